"""A browser's work across reloads, tabs, dropped connections and restarts."""

import re
import shutil
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

from dman.benchmark.app_server import start_app_server
from dman.checkpoint.registry import register_checkpoint

LABELED_CSV = (
    b"text,aspect,label\nThe bed was lovely.,bed,positive\nThe tea was vile.,tea,neutral\n"
)
CORRECTION_NOTE = "rows scored · corrections: 1"
RECORD_WEBSOCKET_SCRIPT = """window.WebSocket = class extends WebSocket {
  constructor(...parameters) { super(...parameters); window.latestSocket = this; }
}"""


@pytest.fixture
def server(tiny_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("DMAN_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("STREAMLIT_SERVER_DISCONNECTED_SESSION_TTL", "0")
    register_checkpoint(shutil.copytree(tiny_checkpoint, tmp_path / "second"))
    with start_app_server("--model", str(tiny_checkpoint)) as running:
        yield running


def test_workspace_survives_reload_closed_tab_and_dropped_connection(open_app, server):
    user, text = open_app(), "The soup was cold."
    user.select_option("Model", "second")
    user.submit_text(text)
    user.click("link", "Dataset")
    user.upload_file("many.txt", "".join(f"Room {n} was nice.\n" for n in range(200_000)).encode())
    user.click("button", "Analyse 200,000 rows")
    progress = re.compile("Scoring: .* of 200,000 rows")

    context = user.page.context
    context.add_init_script(RECORD_WEBSOCKET_SCRIPT)
    user.page.reload()
    expect(user.page.get_by_text(progress)).to_be_visible()

    # With a disconnect timeout of 0, the reconnection starts a new session.
    user.page.evaluate("window.closedSocket = latestSocket; closedSocket.close()")
    user.page.wait_for_function("latestSocket !== closedSocket && latestSocket.readyState === 1")
    user.wait_until_idle()
    expect(user.page.get_by_text(progress)).to_be_visible()
    user.click("button", "Close this file")
    expect(user.page.get_by_text("running: Scoring")).to_be_visible()

    user.page.close()
    user.page = context.new_page()
    user.page.goto(server.url)
    expect(user.page.get_by_role("combobox", name="Model")).to_have_value("second")
    expect(user.page.get_by_role("textbox", name="Type or paste a review")).to_have_value(text)
    user.click("link", "Dataset")
    user.click_label("Open")
    expect(user.page.get_by_text(progress)).to_be_visible()
    expect(user.page.get_by_role("combobox", name="Model")).to_have_value("second")
    user.click("button", "Cancel")

    other = open_app("/Dataset")
    expect(other.page.get_by_role("button", name="Try plain reviews")).to_be_visible()
    expect(other.page.get_by_text("many.txt")).to_have_count(0)
    expect(other.page.get_by_role("combobox", name="Model")).to_have_value("tiny (given)")
    secret = user.page.evaluate("localStorage.getItem('dman-workspace-secret')")
    assert secret not in user.page.url + str(context.cookies())


def test_analysis_survives_restart_until_it_is_deleted(open_app, server, tiny_checkpoint, tmp_path):
    user = open_app("/Dataset")
    user.upload_file("<b>guests.csv", LABELED_CSV)
    user.click("button", "Analyse 2 rows")
    user.click_label("All rows")
    user.page.locator("[data-action='label:1:negative']").click()
    expect(user.page.get_by_text(CORRECTION_NOTE)).to_be_visible()
    process = psutil.Process(server.pid)
    process.terminate()
    process.wait()

    with start_app_server("--model", str(tiny_checkpoint), port=urlsplit(server.url).port):
        user.page.reload()
        expect(
            user.page.get_by_text(re.compile("<b>guests.csv.*1 correction", re.S))
        ).to_be_visible()
        other = open_app("/Dataset")
        expect(other.page.get_by_role("button", name="Try plain reviews")).to_be_visible()
        expect(other.page.get_by_text("guests.csv")).to_have_count(0)

        user.click_label("Open")
        user.click("button", "Columns and terms")
        user.click("button", "Analyse 2 rows")
        user.click_label("Corrections")
        expect(user.page.get_by_text(CORRECTION_NOTE)).to_be_visible()
        user.click("button", "Undo")
        expect(user.get_component("chips")).to_contain_text("Corrections: 0")
        expect(user.page.get_by_text(CORRECTION_NOTE)).to_have_count(0)

        user.click("button", "Close this file")
        user.click("button", "Delete")
        user.click("button", "Delete it with its corrections")
        expect(user.page.get_by_text("guests.csv")).to_have_count(0)
        assert [*(tmp_path / "home" / "analyses").glob("*/*")] == []
