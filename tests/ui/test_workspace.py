"""Workspaces, their expiry, and the widget values that they hold."""

import time

from streamlit.testing.v1 import AppTest

from dman.ui.workspace import SHARED_RETENTION_HOURS, Workspace, WorkspaceRegistry

RETENTION_SECONDS = SHARED_RETENTION_HOURS * 3600


def test_attach_returns_one_workspace_for_each_secret():
    registry, secret = WorkspaceRegistry(), "a" * 64
    workspace = registry.attach(secret, "tab 1")
    assert registry.attach(secret, "tab 2") is workspace
    assert registry.attach("b" * 64, "tab 3") is not workspace
    assert registry.attach(workspace.id, "tab 4") is not workspace


def test_expire_discards_a_workspace_only_after_its_last_tab_has_closed():
    registry, released = WorkspaceRegistry(), []
    workspace = registry.attach("secret", "tab")
    workspace.state["text"] = "private"
    workspace.cleanup.callback(released.append, "task")
    closing_time = time.monotonic() + 5 * RETENTION_SECONDS
    registry.expire(closing_time, lambda _: True)
    registry.expire(closing_time + RETENTION_SECONDS - 1, lambda _: False)
    assert (workspace.state, released) == ({"text": "private"}, [])
    registry.expire(closing_time + RETENTION_SECONDS + 1, lambda _: False)
    assert (workspace.state, released) == ({}, ["task"])
    assert registry.attach("secret", "tab") is not workspace


def render_radio():
    import streamlit as st

    from dman.ui.workspace import bind_widget

    st.radio("Model", ["a", "b", "c"], **bind_widget("model", ["a", "b", "c"]))


def test_bind_widget_gives_every_tab_the_latest_value():
    workspace = Workspace("id")

    def open_tab():
        tab = AppTest.from_function(render_radio, default_timeout=60)
        tab.session_state["workspace"] = workspace
        return tab.run()

    first, second = open_tab(), open_tab()
    second.radio[0].set_value("b").run()
    assert [tab.run().radio[0].value for tab in (first, second, open_tab())] == ["b"] * 3
    first.radio[0].set_value("a").run()
    assert second.run().radio[0].value == "a"
