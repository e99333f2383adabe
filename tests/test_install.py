"""The wheel, installed outside the checkout and used in the C locale with no network."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import psutil
import pytest
from playwright.sync_api import expect

from dman.benchmark.app_server import launch_chromium, start_app_server
from dman.pretrained import get_encoder_directory, get_parser_directory
from dman.schemas.encoders import ROBERTA

ROOT = Path(__file__).parent.parent
TEXT = "The soup was superb."
# Python runs this at start-up. It logs and blocks each non-loopback connection.
NETWORK_BLOCKER_SOURCE = """
import sys
def block_connection(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo") and "127.0.0.1" not in str(arguments[:2]):
        with open("connections.log", "a") as log:
            print(arguments, file=log)
        raise OSError("no network")
sys.addaudithook(block_connection)
"""


@pytest.fixture(scope="module")
def install_directory(tmp_path_factory):
    wheel_directory = tmp_path_factory.mktemp("wheel")
    pip, target = [sys.executable, "-m", "pip", "--quiet"], wheel_directory / "installed here"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", wheel_directory, ROOT], check=True)
    [wheel] = wheel_directory.glob("*.whl")
    subprocess.run([*pip, "install", "--no-deps", "--target", target, wheel], check=True)
    (target / "sitecustomize.py").write_text(NETWORK_BLOCKER_SOURCE, encoding="ascii")
    return target


@pytest.fixture
def working_directory(install_directory, analyzer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    locale_variables = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    for name, value in (locale_variables | {"PYTHONPATH": str(install_directory)}).items():
        monkeypatch.setenv(name, value)
    command = [sys.executable, "-c", "import dman; print(dman.__file__)"]
    assert subprocess.check_output(command, text=True).startswith(str(install_directory))
    return tmp_path


def run_dman(*arguments, **environment):
    command = [sys.executable, "-m", "dman", *arguments]
    return subprocess.run(command, capture_output=True, text=True, env=os.environ | environment)


def test_installed_predict_opens_no_connection(working_directory):
    text = "The crème brûlée was superb."
    (working_directory / "in.csv").write_text(
        f"text,aspect\n{text},crème brûlée\n", encoding="utf-8"
    )
    process = run_dman("predict", "in.csv", "--output", "out.jsonl")
    assert process.returncode == 0, process.stderr
    record = json.loads((working_directory / "out.jsonl").read_bytes())
    assert (record["text"], record["prediction"]) == (text, "positive")
    assert not (working_directory / "connections.log").exists()


def test_installed_explain_reads_the_pretrained_directory(working_directory):
    pretrained_directory = working_directory / "my models"
    shutil.copytree(get_encoder_directory(ROBERTA), pretrained_directory / "roberta-base")
    shutil.copytree(get_parser_directory(), pretrained_directory / "en_core_web_sm-3.8.0")
    process = run_dman(
        "explain",
        TEXT,
        DMAN_PRETRAINED=str(pretrained_directory),
        HF_HOME=str(working_directory / "empty"),
    )
    shutil.rmtree(pretrained_directory)
    assert (process.returncode, process.stderr) == (0, "")
    assert "positive" in process.stdout
    assert [
        *working_directory.iterdir()
    ] == []  # no connection was logged, and no cache was created


def test_installed_explain_names_the_missing_encoder_when_offline(working_directory):
    shutil.copytree(get_parser_directory(), working_directory / "mine" / "en_core_web_sm-3.8.0")
    process = run_dman("explain", TEXT, DMAN_PRETRAINED="mine", HF_HUB_OFFLINE="1")
    [message] = process.stderr.splitlines()
    assert process.returncode == 1
    assert "roberta-base is not in mine" in message
    assert "dman fetch" in message


def test_installed_app_serves_every_page_and_opens_no_connection(working_directory):
    expected_texts = {
        "Results": "Published",
        "Dataset": "Try a labelled sample",
        "How_it_works": "From this review to a label",
        "Two_models": "2-step IG",
        "": "2-step IG",
    }
    with launch_chromium() as browser, start_app_server() as server:
        requested = []
        for path, expected_text in expected_texts.items():
            page = browser.new_page()
            page.on("request", lambda request: requested.append(request.url))
            page.goto(f"{server.url}/{path}")
            expect(page.get_by_text(expected_text).first).to_be_visible(timeout=120_000)
            expect(page.get_by_test_id("stSidebarNav")).to_have_count(0)  # the config was read
        handshake = {
            "Connection": "Upgrade",
            "Upgrade": "websocket",
            "Sec-WebSocket-Version": "13",
            "Sec-WebSocket-Key": "A" * 22 + "==",
            "Origin": "http://another-site.test",
        }
        with closing(HTTPConnection(server.url.removeprefix("http://"))) as connection:
            connection.request("GET", "/_stcore/stream", headers=handshake)
            assert connection.getresponse().status == 403
        sockets = psutil.Process(server.pid).net_connections()
    assert {socket.laddr.ip for socket in sockets} == {"127.0.0.1"}
    assert [url for url in requested if not url.startswith((server.url, "blob:", "data:"))] == []
    assert not (working_directory / "connections.log").exists()
