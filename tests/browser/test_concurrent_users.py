"""Concurrent sessions, which connect before the server has loaded its model."""

import json
import re

import psutil
from playwright.sync_api import expect

DISHES = ["soup", "pasta", "steak", "salad", "pizza", "coffee", "bread", "curry", "cake"]
MAX_MEMORY_GROWTH = 1e9  # bytes
MAX_MEMORY = 4e9  # one model copy for each session would exceed this


def test_app_isolates_nine_sessions_while_one_scores_a_large_file(open_app, server):
    scoring_user, *others = users = [
        open_app(path, wait=False) for path in ["/Dataset", *"/" * len(DISHES)]
    ]
    for user in users:
        user.wait_until_loaded()
    process = psutil.Process(server.pid)
    before = process.memory_info().rss
    scoring_user.upload_file(
        "many.txt", "".join(f"Room {n} was lovely.\n" for n in range(60_000)).encode()
    )
    scoring_user.click("button", "Analyse 60,000 rows")

    texts = [f"The {dish} was {('awful', 'delicious')[n % 2]}." for n, dish in enumerate(DISHES)]
    for user, text in zip(others, texts, strict=True):
        user.page.get_by_role("textbox", name="Type or paste a review").fill(text)
    for user in others:  # submit concurrently
        user.page.get_by_role("button", name="Explain").click()
    for n, user in enumerate(others):
        expect(user.get_component("overview").locator("h4")).to_have_text([DISHES[n]])
        expect(user.get_component("overview").locator(".badge")).to_contain_text(
            ("neg", "pos")[n % 2]
        )
    for user, text in zip(others, texts, strict=True):
        user.click_label("Export")
        saved = json.dumps(json.loads(user.download_file("JSON")))
        assert [other for other in texts if other in saved] == [text]

    expect(scoring_user.page.get_by_text(re.compile(r"of 60,000 rows, about"))).to_be_visible()
    others[0].click("link", "Dataset")
    expect(others[0].page.get_by_role("button", name="Try plain reviews")).to_be_visible()
    for user in users:
        expect(user.page.get_by_role("alert")).to_have_count(0)
    assert process.memory_info().rss < min(before + MAX_MEMORY_GROWTH, MAX_MEMORY)


def test_download_persists_across_reruns_of_other_sessions(open_app):
    user, other = open_app(), open_app()
    user.click_label("Export")
    with user.page.expect_download() as pending:
        user.page.get_by_role("button", name="JSON").click()
    for view in ("Sensitivity", "Overview", "Sensitivity"):
        other.click_label(view)
    assert user.page.request.get(pending.value.url).json()
