"""Fixtures that run the app with the bundled checkpoints in Chromium."""

import pytest
from playwright.sync_api import expect

from dman.benchmark.app_server import launch_chromium, start_app_server

TIMEOUT_MS = 240_000  # an evaluation of the sample takes a minute on a slow CPU
expect.set_options(timeout=TIMEOUT_MS)


class AppDriver:
    """One browser session. It records script errors, dialogs and requests to other origins."""

    def __init__(self, browser, url, path, **options):
        self.page = browser.new_context(
            viewport={"width": 1280, "height": 800}, **options
        ).new_page()
        self.page.set_default_timeout(TIMEOUT_MS)
        self.errors = []
        local_prefixes = (url, "blob:", "data:")
        self.page.on(
            "request", lambda r: r.url.startswith(local_prefixes) or self.errors.append(r.url)
        )
        self.page.on("pageerror", self.errors.append)
        self.page.on("dialog", self.errors.append)
        self.page.goto(url + path)

    def wait_until_loaded(self):
        self.page.get_by_role("link", name="Dataset", exact=True).wait_for()
        self.wait_until_idle()

    def get_options(self, label):
        """Return the options of the select box named `label`."""
        self.page.get_by_role("combobox", name=label).click()
        self.page.get_by_role("option").first.wait_for()
        names = self.page.get_by_role("option").all_inner_texts()
        self.page.keyboard.press("Escape")
        return names

    def wait_until_idle(self):
        """Wait until no script is running, and assert that the page shows no exception."""
        idle = self.page.locator("[data-test-script-state=notRunning]")
        for _ in range(2):
            self.page.wait_for_timeout(200)
            idle.wait_for()
        expect(self.page.get_by_test_id("stException")).to_have_count(0)

    def get_component(self, key):
        return self.page.locator(f".st-key-{key}")

    def click(self, role, name):
        self.page.get_by_role(role, name=name).first.click()
        self.wait_until_idle()

    def click_label(self, name):
        """Click the tab, radio button, pill or toggle whose text is `name`."""
        self.page.locator("button, label").get_by_text(name, exact=True).last.click()
        self.wait_until_idle()

    def select_option(self, label, option):
        box = self.page.get_by_role("combobox", name=label)
        box.click()
        box.fill(option)
        self.click("option", option)

    def type_text(self, label, text, key="Enter"):
        box = self.page.get_by_role("textbox", name=label)
        box.fill(text)
        box.press(key)
        self.wait_until_idle()

    def submit_text(self, text):
        self.page.get_by_role("textbox", name="Type or paste a review").fill(text)
        self.click("button", "Explain")

    def upload_file(self, name, content):
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        self.page.locator("input[type=file]").set_input_files(file)
        self.wait_until_idle()

    def download_file(self, name):
        with self.page.expect_download() as pending:
            self.page.get_by_role("button", name=name).first.click()
        return pending.value.path().read_bytes()


@pytest.fixture(scope="module")
def server():
    with start_app_server() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as launched:
        yield launched


@pytest.fixture
def open_app(browser, server):
    drivers = []

    def open_page(path="/", wait=True, **options):
        driver = AppDriver(browser, server.url, path, **options)
        drivers.append(driver)
        if wait:
            driver.wait_until_loaded()
        return driver

    yield open_page
    for driver in drivers:
        driver.page.context.close()
        assert driver.errors == []
