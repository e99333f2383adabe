"""All uses of Streamlit's private runtime API. Check them when upgrading Streamlit."""

from collections.abc import Callable
from threading import Thread
from typing import Any

from streamlit import cli_util, net_util, runtime
from streamlit.runtime.scriptrunner import add_script_run_ctx, get_script_run_ctx
from streamlit.web.server import server_util


def disable_ip_lookup() -> None:
    """Stop Streamlit from looking up this host's IP addresses when it checks a request's origin."""
    for function_name in ("get_internal_ip", "get_external_ip"):
        setattr(net_util, function_name, lambda: None)


def get_app_url(host_name: str) -> str:
    """Return the app's URL at `host_name`, with the port that the server has bound."""
    return server_util.get_url(f"[{host_name}]" if ":" in host_name else host_name)


def open_browser(url: str) -> None:
    """Open `url` in the default browser, without blocking or printing the browser's output."""
    cli_util.open_browser(url)


def get_session_id() -> str:
    """Return the ID of the current session."""
    context = get_script_run_ctx()
    assert context
    return context.session_id


def is_session_connected(session_id: str) -> bool:
    """Return whether a browser tab is connected to the session."""
    return runtime.get_instance().is_active_session(session_id)


def release_expired_sessions() -> None:
    """Free the sessions past their disconnect timeout, which Streamlit does only lazily."""
    session_manager: Any = runtime.get_instance()._session_mgr
    session_manager._session_storage._cache.expire()


def retain_download(
    build_content: Callable[[], bytes], file_name: str, mime_type: str
) -> Callable[[], bytes]:
    """Wrap `build_content` so that this session references the file until its next rerun.

    Streamlit registers a deferred download with no session, so another session's rerun can delete
    it before the browser requests it. Equal content has the same file ID, so registering it again
    adds the missing reference.
    """
    context = get_script_run_ctx()

    def build_and_register() -> bytes:
        content, file_manager = build_content(), runtime.get_instance().media_file_mgr
        arguments = content, mime_type, f"retained-{file_name}", file_name, True
        thread = Thread(target=file_manager.add, args=arguments)
        add_script_run_ctx(thread, context).start()
        thread.join()
        return content

    return build_and_register


def release_uploads() -> None:
    """Free this session's uploaded files, which Streamlit retains until the session ends."""
    context = get_script_run_ctx()
    assert context
    context.uploaded_file_mgr.remove_session_files(context.session_id)
