"""The app in a real browser, for the benchmark and the tests."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from playwright.sync_api import Browser, sync_playwright

from dman.errors import DmanError
from dman.paths import APP_SCRIPT_PATH

STARTUP_TIMEOUT_SECONDS = 120


class Server(NamedTuple):
    """A running `dman app`."""

    url: str
    pid: int


def start_app_server(
    *options: str, port: int = 0, stdout: IO[bytes] | None = None
) -> AbstractContextManager[Server]:
    """Start `dman app` on the loopback `port`, or on a free one. `stdout` receives its output."""
    return _start_server(["dman", "app", *options], "--port", port=port, stdout=stdout)


def start_script_server(*arguments: Path) -> AbstractContextManager[Server]:
    """Start another Streamlit script, with the app's settings."""
    return _start_server(
        ["streamlit", "run", *map(str, arguments)], "--server.port", APP_SCRIPT_PATH.parent
    )


@contextmanager
def _start_server(
    module: list[str],
    flag: str,
    working_directory: Path | None = None,
    port: int = 0,
    stdout: IO[bytes] | None = None,
) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", port)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", *module, flag, str(port)]
    environment = os.environ | {"STREAMLIT_SERVER_HEADLESS": "true"}
    with subprocess.Popen(
        command, cwd=working_directory, env=environment, stdout=stdout or subprocess.DEVNULL
    ) as process:
        try:
            _wait_for_port(port, process)
            yield Server(f"http://127.0.0.1:{port}", process.pid)
        finally:
            process.kill()


@contextmanager
def launch_chromium() -> Iterator[Browser]:
    """Launch the system's Chromium or Chrome if there is one, and otherwise Playwright's."""
    executables = filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome")))
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=next(executables, None), args=["--disable-quic"]
        )


def _wait_for_port(port: int, process: "subprocess.Popen[bytes]") -> None:
    deadline = time.monotonic() + STARTUP_TIMEOUT_SECONDS
    while process.poll() is None and time.monotonic() < deadline:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise DmanError("The app did not start. Run `dman app` to see why.", code="app_start_failed")
