"""`dman app --host`, here on loopback: users other than the machine's owner."""

import io
import re
import shutil
from itertools import product
from zipfile import ZipFile

import pytest
from playwright.sync_api import expect

from dman import Analyzer
from dman.benchmark.app_server import start_app_server
from dman.checkpoint.registry import list_checkpoints, register_checkpoint
from dman.cli.main import main

OPINIONS = {"awful": "negative", "there": "neutral", "lovely": "positive"}
LABELED_CSV = "text,aspect,label\n" + "".join(
    f"Bed {n} was {word}.,Bed,{label}\n"
    for n, (word, label) in product(range(20), OPINIONS.items())
)
OPEN_WEBSOCKET_SCRIPT = """new Promise(resolve => {
  const socket = new WebSocket(`ws://${location.host}/_stcore/stream`);
  socket.onopen = () => resolve(true);
  socket.onerror = () => resolve(false);
})"""


@pytest.fixture
def server(tiny_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("DMAN_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    register_checkpoint(shutil.copytree(tiny_checkpoint, tmp_path / "owner-model"))
    options = "--host", "127.0.0.1", "--no-token", "--model", str(tiny_checkpoint)
    with start_app_server(*options) as running:
        yield running


def test_fine_tuned_model_is_private_to_its_browser(open_app, tmp_path):
    user = open_app("/Dataset")
    listed_models, owner_checkpoints = user.get_options("Model"), list_checkpoints()
    assert "owner-model" in owner_checkpoints
    assert "owner-model" not in listed_models

    user.upload_file("private.csv", LABELED_CSV.encode())
    user.click("button", "Analyse 60 rows")
    user.click_label("Fine-tune")
    user.click("button", "Fine-tune on these labels")
    user.click("button", "Use the new model")
    assert user.get_options("Model") == [*listed_models, "fine-tuned-1"]
    ZipFile(io.BytesIO(user.download_file("Download it"))).extractall(tmp_path / "downloaded")
    assert Analyzer.load(tmp_path / "downloaded" / "fine-tuned-1").explain("A lovely bed.", "bed")
    user.click("button", re.compile(r"\bModels$"))
    card = user.page.locator(".model").filter(has_text="fine-tuned-1")
    card.get_by_text("Model card", exact=True).click()
    expect(card.get_by_role("heading", name="Before and after")).to_be_visible()
    expect(card.get_by_role("img", name="Training loss")).to_be_visible()
    assert str(tmp_path) not in user.page.locator("body").inner_text()

    user.page.reload()
    expect(user.page.get_by_role("combobox", name="Model")).to_have_value("fine-tuned-1")
    user.click("button", "Score it with this model")
    user.click("button", "rows scored")
    expect(user.page.get_by_text("The model was fine-tuned on the text")).to_be_visible()
    user.page.keyboard.press("Escape")
    assert open_app("/?model=fine-tuned-1").get_options("Model") == listed_models
    assert list_checkpoints() == owner_checkpoints

    user.click("button", "Close this file")
    expect(user.page.get_by_text("8 hours after its last tab closes")).to_be_visible()
    expect(user.page.get_by_text("private.csv")).to_be_visible()
    assert [*tmp_path.rglob("analyses")] == []


def test_shared_app_admits_only_browsers_with_the_token(browser, tiny_checkpoint, tmp_path):
    options, log_path = ("--host", "127.0.0.1", "--model", str(tiny_checkpoint)), tmp_path / "log"
    with log_path.open("wb") as log, start_app_server(*options, stdout=log) as server:
        visitor, guest = browser.new_page(), browser.new_page()
        for path in ("/", "/Results", "/?token=wrong", "/?token=é", "/media/a", "/_stcore/metrics"):
            assert visitor.goto(server.url + path).status == 403
        expect(visitor.get_by_text("needs an access token")).to_be_visible()
        assert visitor.request.put(f"{server.url}/_stcore/upload_file/a/b").status == 403
        assert not visitor.evaluate(OPEN_WEBSOCKET_SCRIPT)

        [link] = re.findall(rf"{server.url}/\?token=\w{{48}}", log_path.read_text())
        guest.goto(link)
        guest.get_by_role("link", name="Dataset", exact=True).click()
        expect(guest.get_by_role("button", name="Try plain reviews")).to_be_visible()
        assert guest.url == f"{server.url}/Dataset"
        assert guest.evaluate(OPEN_WEBSOCKET_SCRIPT)
        assert guest.reload().status == 200
        assert visitor.goto(guest.url).status == 403


def test_corrupt_model_error_omits_path(open_app, tiny_checkpoint, tmp_path):
    (tiny_checkpoint / "weights.safetensors").write_bytes(b"cut")
    user = open_app()
    expect(user.page.get_by_role("alert")).to_contain_text("A model could not be loaded")
    assert str(tmp_path) not in user.page.locator("body").inner_text()
    user.select_option("Model", "acmagcnn")
    expect(user.get_component("overview")).to_be_visible()


@pytest.mark.parametrize("options", [["--host", "0.0.0.0"], ["--host-name", "localhost"]])
def test_app_command_rejects_incomplete_sharing_options(options, capsys, monkeypatch):
    monkeypatch.setattr("streamlit.App.run", lambda *_, **__: pytest.fail("it started"))
    assert main(["app", *options]) == 1
    assert "--host-name" in capsys.readouterr().err


def test_app_command_rejects_a_short_token(capsys, monkeypatch):
    monkeypatch.setattr("streamlit.App.run", lambda *_, **__: pytest.fail("it started"))
    monkeypatch.setenv("DMAN_TOKEN", "secret")
    assert main(["app", "--host", "127.0.0.1"]) == 1
    assert "at least 16 characters" in capsys.readouterr().err
