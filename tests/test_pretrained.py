"""The download of spaCy's pipeline, from a conda channel on a loopback server."""

import hashlib
import io
import json
import os
import signal
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dman import DmanError, ModelError, pretrained
from dman.datasets import download

PIPELINE = "en_core_web_sm-3.8.0"
PACKAGE_NAME = "spacy-model-en_core_web_sm-3.8.0-0.tar.bz2"


def build_package():
    package = io.BytesIO()
    with tarfile.open(fileobj=package, mode="w:bz2") as archive:
        archive.addfile(tarfile.TarInfo(f"site-packages/en_core_web_sm/{PIPELINE}/config.cfg"))
    return package.getvalue()


class ChannelHandler(BaseHTTPRequestHandler):
    """Serves `server.files`. A request for the package first runs one of `server.faults`."""

    def do_GET(self):
        self.server.paths.append(self.path)
        if self.path.startswith("http"):  # only a request to a proxy has an absolute URL
            return self.send_error(407)
        name = self.path.rpartition("/")[2]
        if name == PACKAGE_NAME and self.server.faults:
            return self.server.faults.pop(0)(self)
        if name not in self.server.files:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", len(self.server.files[name]))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(self.server.files[name])

    do_HEAD = do_GET


def block_response(handler):
    handler.server.is_closed.wait()


@pytest.fixture
def server(tmp_path, monkeypatch):
    package = build_package()
    digest = hashlib.sha256(package).hexdigest()
    record = {"name": "spacy-model-en_core_web_sm", "version": "3.8.0", "build": "0"}
    record |= {"build_number": 0, "subdir": "noarch", "depends": [], "sha256": digest}
    index = json.dumps({"packages": {PACKAGE_NAME: record}}).encode()
    with ThreadingHTTPServer(("127.0.0.1", 0), ChannelHandler) as server:
        server.files = {"repodata.json": index, PACKAGE_NAME: package}
        server.paths, server.faults, server.is_closed = [], [], threading.Event()
        server.address = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("DMAN_PRETRAINED", str(tmp_path))
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
        monkeypatch.setattr(pretrained, "PARSER_CHANNEL", f"http://{server.address}/channel")
        monkeypatch.setattr(pretrained, "PARSER_SHA256", digest)
        yield server
        server.is_closed.set()
        server.shutdown()


def test_parser_download_retries_after_a_server_error(server, tmp_path):
    server.faults = [lambda handler: handler.send_error(503)] * 2
    assert (pretrained.get_parser_directory() / "config.cfg").is_file()
    assert not server.faults and [*tmp_path.iterdir()] == [tmp_path / PIPELINE]


def test_parser_download_times_out(server, tmp_path, monkeypatch):
    server.faults = [block_response] * 2
    monkeypatch.setattr(pretrained, "PARSER_TIMEOUTS_SECONDS", (0.2, 0.2))
    with pytest.raises(ModelError, match=r"TimeoutError.*Check the network.*dman fetch"):
        pretrained.get_parser_directory()
    assert [*tmp_path.iterdir()] == []


@pytest.mark.skipif(os.name != "posix", reason="needs pthread_kill")
def test_parser_download_stops_on_an_interrupt(server, tmp_path, monkeypatch):
    def send_interrupt(handler):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        block_response(handler)

    server.faults = [send_interrupt]
    monkeypatch.setattr(pretrained, "PARSER_TIMEOUTS_SECONDS", (None,))
    original_handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            pretrained.get_parser_directory()
    finally:
        signal.signal(signal.SIGINT, original_handler)
    assert [*tmp_path.iterdir()] == []


def test_parser_download_sends_no_request_in_offline_mode(server, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match=f"{PIPELINE} is not in .*HF_HUB_OFFLINE is set"):
        pretrained.get_parser_directory()
    assert server.paths == []


@pytest.mark.parametrize("resource", ["parser", "dataset"])
def test_download_error_names_the_proxy_without_credentials(
    server, tmp_path, monkeypatch, resource
):
    monkeypatch.setenv("http_proxy", f"http://ann:secret@{server.address}")
    monkeypatch.setattr(download, "HOST", f"http://{server.address}")
    monkeypatch.setattr("urllib.request._opener", None)  # it caches the proxy settings
    with pytest.raises(DmanError, match=f"the proxy {server.address}: .*HTTP_PROXY") as caught:
        if resource == "parser":
            pretrained.get_parser_directory()
        else:
            download.download_file(download.PublicFile("a", "b", "c", "d", "e"), tmp_path)
    assert server.paths[0].startswith("http")
    assert "secret" not in str(caught.value) and "Check the network" not in str(caught.value)
