"""Runs the app's server: its access token, its link, and the expiry of workspaces."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

import streamlit as st
from starlette.middleware import Middleware

from dman.paths import APP_SCRIPT_PATH
from dman.ui import autosave, streamlit_internals
from dman.ui.access_token import TOKEN_PARAMETER, AccessTokenMiddleware
from dman.ui.launch_options import LAUNCH_OPTIONS
from dman.ui.workspace import WORKSPACES

_EXPIRY_INTERVAL_SECONDS = 60


def run_server(
    config: dict[str, Any], token: str | None, on_shutdown: Callable[[], object]
) -> None:
    """Serve the app until the process is interrupted or terminated.

    Args:
        config: Streamlit options that override `.streamlit/config.toml`.
        token: The access token, or None to admit every browser.
        on_shutdown: Called when the server stops. After SIGTERM, this function does not return.
    """

    @asynccontextmanager
    async def run_lifespan(_: st.App) -> AsyncIterator[None]:
        host_name = config.get("browser.serverAddress") or st.get_option("server.address")
        url = streamlit_internals.get_app_url(host_name)
        link = f"{url}/?{TOKEN_PARAMETER}={token}" if token else url
        print(f"DMAN is running at {link}\nPress Ctrl+C to stop it.", flush=True)
        if not st.get_option("server.headless"):
            streamlit_internals.open_browser(link)
        expiry_task = asyncio.create_task(_expire_workspaces())
        yield
        expiry_task.cancel()
        autosave.SAVE_QUEUE.flush()
        on_shutdown()

    streamlit_internals.disable_ip_lookup()
    sys.argv = [str(APP_SCRIPT_PATH)]  # Streamlit reads the config beside `sys.argv[0]`
    middleware = [Middleware(AccessTokenMiddleware, token)] if token else []
    app = st.App(APP_SCRIPT_PATH, lifespan=run_lifespan, middleware=middleware)
    with suppress(KeyboardInterrupt):
        app.run(config=config | {"logger.hideWelcomeMessage": True})


async def _expire_workspaces() -> None:
    while LAUNCH_OPTIONS.shared:
        await asyncio.sleep(_EXPIRY_INTERVAL_SECONDS)
        streamlit_internals.release_expired_sessions()
        WORKSPACES.expire(time.monotonic(), streamlit_internals.is_session_connected)
