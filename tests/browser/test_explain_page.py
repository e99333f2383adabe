import json
import re

import psutil
import pytest
from playwright.sync_api import expect

TEXT = "Our room on Monday was lovely, but our room on Friday was dirty."
COMPARISON = "Attention vs. attribution"
LONG_SENTENCE = (
    "Although we had booked a quiet table by the window several weeks before our anniversary, the "
    "waiter who finally showed up after forty minutes was so rude to my wife that we left without "
    "ordering any dessert or coffee."
)
# A known tag is not part of an aspect, so the aspect uses an unknown one, which stays text.
MARKUP = "The <meal>bun</meal> was <b>**ok**</b> for $5 or $6 <img src=x onerror=alert(1)> :red[a]"


def get_node(driver, word):
    return driver.page.locator(".graph").get_by_role("button", name=word, exact=True)


def get_aspect_titles(driver):
    return driver.get_component("overview").locator("h4")


def get_word(driver, text, index=0):
    return driver.get_component("aspect-selector").get_by_text(text, exact=True).nth(index)


def press_slider_key(driver, name, key):
    driver.page.get_by_role("slider", name=name).press(key)
    driver.wait_until_idle()


def test_explain_page_shows_demo_example_and_explains_submitted_text(open_app):
    user = open_app()
    expect(get_aspect_titles(user)).to_have_text(["soup", "staff"])
    user.submit_text("The bed was comfortable, but the shower was filthy.")
    expect(get_aspect_titles(user)).to_have_text(["bed", "shower"])
    expect(user.page.locator(".badge")).to_have_text(["▲ positive", "▼ negative"])
    expect(user.page.locator(".card").last.locator("h5")).to_have_text(
        ["Attention", "1-step IG · after K and α", "2-step IG · after K and α"]
    )
    shaded = user.page.locator("[data-method=step2]").last.locator("span[title]")
    assert (
        max(shaded.all(), key=lambda span: float(span.get_attribute("title"))).inner_text()
        == "filthy"
    )
    user.click_label("Same word twice")
    expect(user.get_component("aspect-selector")).to_contain_text("Our room on Monday")


def test_server_listens_on_loopback_only_and_uses_under_two_gigabytes(open_app, server):
    open_app()
    process = psutil.Process(server.pid)
    assert {connection.laddr.ip for connection in process.net_connections()} == {"127.0.0.1"}
    assert process.memory_info().rss < 2e9


def test_aspect_selector_handles_click_drag_and_typed_term(open_app):
    user = open_app()
    user.submit_text(TEXT)
    get_word(user, "room").click()
    expect(user.page.locator(".badge")).to_have_text(["▼ negative"])
    user.click("button", "Accept 1 suggested")
    expect(get_aspect_titles(user)).to_have_count(2)
    get_word(user, "room", 1).drag_to(get_word(user, "Friday"))
    expect(get_aspect_titles(user).first).to_have_text("room on Friday")
    user.type_text("Add an aspect", "LOVELY")
    expect(get_aspect_titles(user)).to_contain_text(["lovely"])
    user.click("button", "Explain")
    expect(get_aspect_titles(user)).to_have_text(["lovely", "room", "room on Friday"])
    user.submit_text(f"Sadly, no view. {TEXT}")
    expect(get_aspect_titles(user)).to_contain_text(["lovely", "room on Friday"])


def test_each_slider_changes_what_is_drawn_and_reset_restores_it(open_app):
    user = open_app()
    regions = ".card >> nth=0 >> .columns", ".graph", ".setting-panel svg"

    def capture_regions():
        user.page.mouse.move(0, 0)
        return [user.page.locator(region).screenshot() for region in regions]

    for region in (".st-key-sliders", *regions):
        expect(user.page.locator(region)).to_be_in_viewport(ratio=1)
    initial_html = user.page.locator(regions[0]).inner_html()
    for name, moves_highlights in (("K:", True), ("α:", True), ("τ₁:", False), ("τ₂:", False)):
        press_slider_key(user, name, "End")
        before, weights = capture_regions(), user.page.locator(".graph").text_content()
        press_slider_key(user, name, "Home")
        expect(user.page.locator(".graph")).not_to_have_text(weights)
        changes = [old != new for old, new in zip(before, capture_regions(), strict=True)]
        assert changes[1:] == [True, True] and (changes[0] or not moves_highlights), name
    expect(user.page.locator(".change").first).to_contain_text("from the defaults")
    user.click("button", "Raw IG")
    expect(user.page.locator(regions[0])).to_contain_text("before K and α")
    user.click("button", "As the model uses it")
    user.click_label("Sensitivity")
    expect(user.page.get_by_text(re.compile(r"K = 1 keeps \d"))).to_be_visible()
    expect(user.page.locator(".js-plotly-plot .scatterlayer .trace")).to_have_count(12)
    user.page.locator(".js-plotly-plot").last.scroll_into_view_if_needed()
    expect(user.page.get_by_role("textbox", name="Type or paste")).not_to_be_in_viewport()
    expect(user.get_component("sliders")).to_be_in_viewport(ratio=0.99)
    user.click("button", "Reset")
    user.click_label("Overview")
    expect(user.page.locator(".change")).to_have_count(0)
    assert user.page.locator(regions[0]).inner_html() == initial_html


def test_comparison_aligns_selected_methods_and_shuffles_attention(open_app):
    user = open_app()
    user.click_label(COMPARISON)
    methods, shuffle = user.get_component("methods"), user.get_component("shuffle")
    expect(methods.locator(".lead")).to_contain_text("The top word outside the aspect differs")
    expect(methods.locator(".marked").first).to_be_visible()
    expect(shuffle).to_contain_text(re.compile(r"The label changes in \w+ of 20 shuffles"))
    user.click("button", "Next shuffle")
    expect(shuffle).to_contain_text("Shuffle 2")
    for method in ("Block 1 attention", "Input IG", "Occlusion"):
        user.click_label(method)
    expect(methods.locator("thead th")).to_have_count(8)
    expect(methods).to_contain_text("evidence for negative")
    user.click_label("Agreement of each pair of methods")
    expect(user.get_component("agreement").locator("tbody tr")).to_have_count(21)
    user.select_option("Evidence for", "positive")
    expect(methods).to_contain_text("evidence for positive")
    user.click_label("All aspects against all words")
    expect(user.get_component("figure-aspects")).to_contain_text("staff (positive)")


def test_graph_editor_handles_mouse_and_its_edits_reach_views_and_exports(open_app):
    user = open_app()
    graph, edits = user.page.locator(".graph"), user.page.locator(".graph-panel .edited")
    # The arc from "were" to "had" passes above "but", in whose cell it is the highest.
    box = get_node(user, "but").locator("..").bounding_box()
    user.page.mouse.click(box["x"] + box["width"] - 4, box["y"] + 10)
    expect(edits).to_have_text("Graph edits: cut were–had.")
    get_node(user, "soup").click()
    get_node(user, "taste").click()
    expect(edits).to_contain_text("joined soup–taste")
    get_node(user, "had").drag_to(get_node(user, "taste"))
    expected = "Graph edits: cut were–had; joined soup–taste; span “had no taste”."
    expect(edits).to_have_text(expected)
    user.click("button", "Explain")
    user.page.reload()
    expect(edits).to_have_text(expected)
    user.click_label("Counterfactuals")
    expect(user.get_component("counterfactual").get_by_text("graph edited")).to_have_count(2)
    user.click_label("Export")
    assert user.download_file("SVG").startswith(b"<svg")
    assert user.download_file("PNG").startswith(b"\x89PNG")
    assert expected in user.download_file("HTML page").decode()
    saved = user.download_file("JSON")
    assert json.loads(saved)["explanations"][1]["cut_edges"] == [[2, 8, "conj"]]

    other = open_app()
    other.submit_text(TEXT)
    other.click("button", "Open a saved explanation")
    other.upload_file("explanation.json", saved)
    other.page.keyboard.press("Escape")
    other.click_label("Export")
    assert other.download_file("JSON") == saved

    user.click_label("Overview")
    graph.get_by_text("conj", exact=True).click()
    expect(edits).not_to_contain_text("cut")
    user.click("button", "Undo all edits")
    expect(user.page.locator(".edited")).to_have_count(0)


def test_graph_editor_handles_keyboard(open_app):
    user = open_app()
    edits = user.page.locator(".graph-panel .edited")

    def press_keys(keys):
        for key in keys.split():
            user.page.keyboard.press(key)

    user.page.locator(".graph-panel").get_by_role("button", name="2-step IG").focus()
    press_keys("Tab")
    expect(get_node(user, "The")).to_be_focused()
    press_keys("Enter Escape ArrowRight Enter ArrowRight ArrowRight Enter")
    expect(edits).to_have_text("Graph edits: joined staff–kind.")
    expect(get_node(user, "kind")).to_be_focused()
    press_keys("Shift+ArrowLeft Enter")
    expect(edits).to_contain_text("span “were kind”")
    press_keys("ArrowDown Enter")
    expect(edits).not_to_contain_text("span")
    press_keys("ArrowLeft ArrowLeft ArrowUp Enter")
    expect(edits).to_contain_text("cut staff–The")
    press_keys("Enter")
    expect(edits).to_have_text("Graph edits: joined staff–kind.")


@pytest.mark.parametrize(("width", "color_scheme"), [(420, "dark"), (760, "light"), (1280, "dark")])
def test_long_sentence_fits_the_page_width(open_app, width, color_scheme):
    user = open_app(color_scheme=color_scheme)
    user.page.set_viewport_size({"width": width, "height": 800})
    user.submit_text(LONG_SENTENCE)
    nodes = user.page.locator(".graph .node")
    expect(nodes).to_have_count(41)
    assert nodes.evaluate_all(
        "nodes => nodes.every(n => n.getBoundingClientRect().right < innerWidth)"
    )
    for view in (COMPARISON, "Counterfactuals", "Overview"):
        user.click_label(view)
        assert user.page.get_by_test_id("stMain").evaluate(
            "main => main.scrollWidth <= main.clientWidth"
        )


def test_faithfulness_view_shows_verdict_for_each_method(open_app):
    user = open_app()
    user.click_label("Faithfulness")
    expect(user.page.get_by_text("trained toward opinion words")).to_be_visible()
    expect(
        user.get_component("verdicts").get_by_text(re.compile("better than chance"))
    ).to_have_count(3)
    expect(user.page.locator(".js-plotly-plot")).to_contain_text("Random")
    user.click_label("Test every method")
    verdicts, scores = (user.get_component("verdicts").locator("tbody").nth(i) for i in (0, 1))
    expect(verdicts.locator("tr")).to_have_count(10)
    expect(scores).to_contain_text("SHAP")


def test_counterfactuals_view_shows_before_and_after(open_app):
    user = open_app()
    user.submit_text("The curry wasn't good.")
    user.click_label("Counterfactuals")
    after, badges = (
        user.get_component("counterfactual").locator(".card").last,
        user.get_component("counterfactual").locator(".badge"),
    )
    expect(after).to_contain_text("▒")
    user.click_label("Replace a word")
    user.select_option("Word", "n't (4)")
    user.type_text("Replace it with", "very")
    expect(badges).to_have_text(["▼ negative", "▲ positive"])
    expect(after).to_contain_text("The curry was very good.")
    expect(after.locator(".changed")).to_have_text(["very"] * 3)
    user.click_label("Edit the text")
    user.type_text("Edited text", "Sadly the curry was cold.", "Control+Enter")
    expect(after).to_contain_text("Sadly the curry was cold.")
    user.click_label("Add a distractor")
    expect(after).to_contain_text("but the parking is wonderful")
    user.click_label("Fewest words to flip")
    expect(user.page.get_by_text("Removing “n't” changes the label")).to_be_visible()


def test_state_persists_across_pages_and_is_isolated_by_session(open_app):
    first, second = open_app(), open_app(color_scheme="dark")
    first.submit_text("The harpsichord was dreadful.")
    press_slider_key(first, "K:", "Home")
    first.click("link", "How it works")
    expect(first.get_component("aspect-selector")).to_contain_text("harpsichord")
    expect(first.page.get_by_text(re.compile("K = 1 keeps"))).to_be_visible()
    second.click("link", "How it works")
    expect(second.page.get_by_text(re.compile("K = 200 keeps"))).to_be_visible()
    expect(second.get_component("aspect-selector")).to_contain_text("The staff were kind")
    first.click("link", "Explain")
    expect(first.page.get_by_role("textbox", name="Type or paste")).to_have_value(
        "The harpsichord was dreadful."
    )
    expect(first.page.get_by_role("slider", name="K:")).to_have_value("1")


def test_invalid_input_shows_error_message(open_app):
    user = open_app()
    alert = user.page.get_by_role("alert")
    user.type_text("Add an aspect", "*pool*")
    expect(alert).to_contain_text("'*pool*' does not occur")
    user.submit_text("  ")
    expect(alert).to_contain_text("no text")
    user.submit_text("Das Bett war sehr hart und das Bad war kalt.")
    expect(alert).to_contain_text("not English")


def test_markup_is_escaped_in_every_view(open_app):
    user = open_app()
    user.submit_text(MARKUP)
    user.type_text("Add an aspect", "<meal>bun</meal>")
    expect(user.page.locator("[data-method=step1] p").first).to_have_text(MARKUP)
    for view in (COMPARISON, "Faithfulness", "Counterfactuals"):
        user.click_label(view)
        expect(user.get_component("headline").locator("h4")).to_have_text("<meal>bun</meal>")
        expect(user.page.locator("img[src=x], .katex")).to_have_count(0)


def test_long_text_shows_count_of_words_outside_window(open_app):
    user = open_app()
    user.submit_text(
        "We walked there and walked back again that day. " * 55 + "The pudding was revolting."
    )
    user.type_text("Add an aspect", "pudding")
    expect(user.page.locator(".card").first).to_contain_text(
        re.compile(r"negative.*\d+ words not read")
    )
    user.click_label(COMPARISON)
    expect(user.get_component("methods")).to_contain_text("top words and largest differences")
    expect(user.get_component("methods").locator("tbody th > span")).to_contain_text(["revolting"])
    assert user.get_component("methods").locator("tbody tr").count() <= 20
    assert user.page.get_by_test_id("stMain").evaluate(
        "main => main.scrollWidth <= main.clientWidth"
    )
