"""The workspace: the state that all Streamlit sessions of one browser share."""

import hashlib
import re
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from importlib.resources import files
from threading import Lock
from typing import Any

import streamlit as st

from dman.ui.streamlit_internals import get_session_id

SHARED_RETENTION_HOURS = 8
_SECRET_KEY = "browser-secret"
_SESSION_KEY = "workspace"
_BINDINGS_KEY = "widget-bindings"
_SECRET_PATTERN = re.compile(r"[0-9a-f]{64}")
_SCRIPT = files("dman.ui").joinpath("browser_secret.js").read_text(encoding="utf-8")


@dataclass(eq=False)
class Workspace:
    """One browser's work. A reload or a new tab starts a new session, with the same workspace.

    Attributes:
        id: A hash of the browser's secret. It names the workspace's files, and grants no access.
        state: The pages' state objects by name. Use it in place of `st.session_state` for anything
            that a reload must not discard. Several tabs may access it concurrently.
        widget_values: The latest value of each widget that `bind_widget` bound, by key.
        cleanup: Callbacks that release resources when the workspace expires.
        session_ids: The sessions that have attached to the workspace.
        last_active_time: When a session was last known to be connected, from `time.monotonic`.
    """

    id: str
    state: dict[str, Any] = field(default_factory=dict)
    widget_values: dict[str, Any] = field(default_factory=dict)
    cleanup: ExitStack = field(default_factory=ExitStack)
    session_ids: set[str] = field(default_factory=set)
    last_active_time: float = 0


class WorkspaceRegistry:
    """The workspaces of a server, which only their browsers' secrets can retrieve."""

    def __init__(self) -> None:
        self._workspaces: dict[str, Workspace] = {}
        self._lock = Lock()

    def attach(self, secret: str, session_id: str) -> Workspace:
        """Add a session to the workspace of `secret`, which is created if there is none."""
        workspace_id = hashlib.sha256(secret.encode()).hexdigest()[:32]
        with self._lock:
            workspace = self._workspaces.setdefault(workspace_id, Workspace(workspace_id))
            workspace.session_ids.add(session_id)
            workspace.last_active_time = time.monotonic()
        return workspace

    def expire(self, now: float, is_connected: Callable[[str], bool]) -> None:
        """Discard the workspaces that have had no connected session for `SHARED_RETENTION_HOURS`.

        Args:
            now: The current `time.monotonic`.
            is_connected: Whether the session with a given ID is connected.
        """
        with self._lock:
            for workspace in [*self._workspaces.values()]:
                if any(map(is_connected, workspace.session_ids)):
                    workspace.last_active_time = now
                elif now - workspace.last_active_time > SHARED_RETENTION_HOURS * 3600:
                    del self._workspaces[workspace.id]
                    workspace.cleanup.close()
                    workspace.state.clear()
                    workspace.widget_values.clear()


WORKSPACES = WorkspaceRegistry()


def get_workspace() -> Workspace:
    """Return the browser's workspace. A new session's run stops here until the browser replies."""
    if _SESSION_KEY not in st.session_state:
        st.session_state[_SESSION_KEY] = WORKSPACES.attach(_request_secret(), get_session_id())
    return st.session_state[_SESSION_KEY]


def bind_widget(key: str, options: Sequence[object] = ()) -> dict[str, Any]:
    """Keep a widget's value in the workspace, as in `st.toggle(label, **bind_widget(key))`.

    A value that changed in this session is stored. Otherwise the widget receives the stored value,
    which may be from another session. Call it before the widget is created.

    Args:
        key: The widget key.
        options: If given, the first option replaces a value that is not one of them.

    Returns:
        The widget's `key` and `persist_state` arguments.
    """
    session_state, stored_values = st.session_state, get_workspace().widget_values
    synced_values, urls = session_state.setdefault(_BINDINGS_KEY, ({}, {}))
    if key in session_state and (key, session_state[key]) not in synced_values.items():
        stored_values[key] = session_state[key]
    if options and stored_values.get(key) not in options:
        stored_values[key] = options[0]
    if key in stored_values:
        synced_values[key] = value = stored_values[key]
        # On another page the widget has another ID, which may start with the default value.
        is_new_page = urls.get(key) != st.context.url
        if is_new_page or key not in session_state or session_state[key] != value:
            session_state[key], urls[key] = value, st.context.url
    return {"key": key, "persist_state": "session"}


def _request_secret() -> str:
    if st.context.url is None:  # the client is not a browser, so it cannot hold a secret
        return secrets.token_hex(32)
    component = st.components.v2.component("dman_browser_secret", js=_SCRIPT)
    secret = component(key=_SECRET_KEY, on_secret_change=lambda: None).get("secret")
    if not (isinstance(secret, str) and _SECRET_PATTERN.fullmatch(secret)):
        st.stop()
    return secret
