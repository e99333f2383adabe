import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dman.cli.main import main
from dman.datasets import download
from dman.datasets.registry import DATASETS

FILE = download.PublicFile(
    "a/b.xml", "owner/name", "abc", "b.xml", hashlib.sha256(b"data").hexdigest()
)


@pytest.fixture
def served_file(tmp_path, monkeypatch):
    """Serve dataset file locally, change to a temporary directory and yield the file's path."""
    served = tmp_path / "served" / "owner" / "name" / "abc" / "b.xml"
    served.parent.mkdir(parents=True)
    served.write_bytes(b"data")
    manifest_path = tmp_path / "public_files.csv"
    manifest_path.write_text("\n".join(map(",".join, (FILE._fields, FILE))))
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setattr(download, "HOST", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(download, "PUBLIC_FILES_PATH", manifest_path)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        yield served
        server.shutdown()


def test_data_command_requires_terms_and_downloads_once(served_file, tmp_path, capsys):
    assert main(["data"]) == 1
    assert "Non-commercial" in capsys.readouterr().out
    assert not (tmp_path / "data").exists()
    assert main(["data", "--accept-terms"]) == 0
    served_file.unlink()
    assert main(["data", "--accept-terms"]) == 0
    assert (tmp_path / "data" / FILE.path).read_bytes() == b"data"


def test_data_command_writes_nothing_for_changed_or_missing_file(served_file, tmp_path, capsys):
    served_file.write_bytes(b"dat")
    assert main(["data", "--accept-terms"]) == 1
    assert "wrong checksum" in capsys.readouterr().err
    served_file.unlink()
    assert main(["data", "--accept-terms"]) == 1
    assert "could not be downloaded" in capsys.readouterr().err
    assert not (tmp_path / "data").exists()


def test_public_files_cover_every_dataset():
    required_paths = set()
    for dataset in DATASETS.values():
        required_paths |= {*dataset.train, *dataset.test, *dataset.validation, dataset.arts}
        required_paths |= {
            dataset.towe and f"{dataset.towe}/{split}.tsv" for split in ("train", "test")
        }
    assert required_paths - {None} <= {file.path for file in download.list_public_files()}
