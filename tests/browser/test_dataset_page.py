import csv
import io
import re
from itertools import product

import pytest
from playwright.sync_api import expect

FILE = (
    "Feedback\n\nNo;Opinion;Aspect;Sentiment\n"
    "01;The <b>sauna</b> was wonderful.;sauna;2\n"
    "02;=The towels were filthy.;towels;2\n"
    "03;The café was awful.;café;0\n"
    "04;The bed was fine.;garden;0\n"
).encode("cp1252")


OPINIONS = {"awful": "negative", "there": "neutral", "lovely": "positive"}
TRAINING_CSV = "text,aspect,label\n" + "".join(
    f"Bed {n} was {word}.,Bed,{label}\n"
    for n, (word, label) in product(range(20), OPINIONS.items())
)
OVERFLOW_SCRIPT = "main => main.scrollWidth - main.clientWidth"


def get_chips(driver):
    return driver.get_component("chips").locator(".chip")


def get_example_rows(driver):
    return driver.get_component("examples").locator("tbody tr")


def test_dataset_page_maps_filters_relabels_exports_and_opens_rows(open_app):
    user = open_app("/Dataset")
    user.upload_file("guests.csv", FILE)
    expect(user.page.get_by_role("combobox", name="Text column")).to_have_value("Opinion")
    expect(user.page.get_by_text("until each value is mapped")).to_be_visible()
    user.select_option("Meaning of label 1", "negative")
    user.select_option("Meaning of label 2", "positive")
    expect(user.get_component("preview")).to_contain_text("<b>sauna</b>")
    user.click("button", "Analyse 4 rows")
    expect(user.get_component("metrics")).to_contain_text("Accuracy 66.7")
    expect(user.page.get_by_text("The aspect does not occur")).to_have_count(0)
    user.click("button", "3 of 4 rows scored")
    expect(user.page.get_by_text("1 × The aspect does not occur")).to_be_visible()
    user.page.keyboard.press("Escape")

    user.page.locator("[data-action='cell:negative:negative']").click()
    expect(get_example_rows(user)).to_contain_text(["café"])
    user.click("button", "Cell: labelled negative, predicted negative")
    expect(get_example_rows(user)).to_contain_text(["towels"])
    get_example_rows(user).get_by_role("button", name="neg").click()
    expect(user.get_component("metrics")).to_contain_text("Accuracy 100.0")
    expect(get_example_rows(user)).to_contain_text(["towels"])
    user.click("button", "Refresh")
    expect(user.get_component("chips")).to_contain_text("Errors: 0")

    user.click("button", "Columns and terms")
    user.click("button", "Analyse 4 rows")
    expect(user.get_component("metrics")).to_contain_text("Accuracy 100.0")
    user.select_option("Filter by", "Exclusion reason")
    user.select_option("Filter value", "The aspect does not occur")
    expect(get_example_rows(user)).to_contain_text(["The bed was fine."])
    user.click("button", "Exclusion reason:")

    user.click("button", "Export")
    table = list(csv.DictReader(io.StringIO(user.download_file("CSV").decode("utf-8-sig"))))
    assert [row["No"] for row in table] == ["01", "02", "03", "04"]
    assert (table[1]["text"][:2], table[1]["label"], table[1]["Sentiment"]) == (
        "'=",
        "negative",
        "2",
    )
    report = user.download_file("HTML report")
    assert b"Accuracy 100.0" in report
    assert b"Mentions by No" not in report
    user.select_option("Columns to show in the report", "No")
    user.page.get_by_text("Columns to show in the report").click()
    assert b"Mentions by No" in user.download_file("HTML report")
    with user.page.expect_download() as pending:
        user.page.get_by_role("button", name="The whole analysis").click()
    assert pending.value.suggested_filename == "guests-analysis.dman"
    saved = pending.value.path().read_bytes()
    user.page.keyboard.press("Escape")

    user.click_label("All rows")
    user.type_text("Search the texts", "no such words")
    expect(user.get_component("examples")).to_contain_text("No example matches")
    user.click("button", "Text contains: no such words")
    expect(user.page.get_by_role("textbox", name="Search the texts")).to_have_value("")
    expect(get_example_rows(user)).to_have_count(4)
    user.type_text("Search the texts", "SAUNA")
    expect(get_example_rows(user)).to_have_count(1)
    get_example_rows(user).get_by_role("button", name="Explain").click()
    expect(user.get_component("overview").locator("h4")).to_have_text(["sauna"])
    user.click("link", "Dataset")
    expect(get_example_rows(user)).to_have_count(1)

    other = open_app("/Dataset")
    expect(other.page.get_by_text("guests.csv")).to_have_count(0)
    other.upload_file("saved.dman", saved)
    expect(other.get_component("metrics")).to_contain_text("Accuracy 100.0")


@pytest.mark.parametrize("color_scheme", ["light", "dark"])
def test_corrected_row_keeps_its_position_at_each_width(open_app, color_scheme):
    user = open_app("/Dataset", color_scheme=color_scheme)
    user.upload_file("beds.csv", TRAINING_CSV.replace("positive", "negative").encode())
    user.click("button", "Analyse 60 rows")
    for index, width in enumerate((420, 760, 1280)):
        user.page.set_viewport_size({"width": width, "height": 800})
        user.wait_until_idle()
        action = get_example_rows(user).nth(index).get_by_role("button", name="pos")
        action = action.get_attribute("data-action")
        button = user.page.locator(f"[data-action='{action}']")
        button.hover()
        position = button.bounding_box()
        button.click()
        expect(button).to_have_attribute("aria-pressed", "true")
        expect(user.page.get_by_text(f"corrections: {index + 1}")).to_be_visible()
        user.wait_until_idle()
        assert button.bounding_box() == pytest.approx(position, abs=1)
        assert user.page.get_by_test_id("stMain").evaluate(OVERFLOW_SCRIPT) == 0


def test_labeled_sample_has_metrics_slices_and_filters(open_app):
    user = open_app("/Dataset")
    user.click("button", "Try a labelled sample")
    metrics = user.get_component("metrics")
    expect(metrics).to_contain_text("Support 480")
    for selector in (".tiles", ".matrix", ".slice-name"):
        expect(metrics.locator(selector)).to_be_in_viewport(ratio=1)
    expect(get_example_rows(user).first).to_be_in_viewport()
    expect(metrics.get_by_text("ECE")).to_have_attribute("title", re.compile("calibration"))
    user.click_label("Calibration")
    expect(user.page.locator(".js-plotly-plot")).to_contain_text("Calibration")
    user.click_label("By label")
    expect(user.get_component("details")).to_contain_text("Precision")

    user.click_label("Top words")
    user.get_component("details").get_by_role("button").first.click()
    expect(get_chips(user)).to_contain_text(["Top word"])
    user.click("button", "Top word:")
    user.click_label("More slices")
    second_slice = user.get_component("details").locator("tbody tr").nth(1)
    name, count = second_slice.locator("td").all_inner_texts()[:2]
    second_slice.get_by_role("button").click()
    expect(get_chips(user)).to_contain_text([name])
    user.click_label("All rows")
    expect(user.get_component("chips")).to_contain_text(f"All rows: {count}")
    user.select_option("Filter by", "Column “stars”")
    user.select_option("Filter value", "5 (")
    user.type_text("Search the texts", "no such words")
    expect(get_chips(user)).to_contain_text([name, "Column “stars”: 5", "no such words"])

    user.click_label("Annotate")
    expect(user.get_component("chips")).to_contain_text("Random sample: 100")
    user.click_label("Findings")
    user.click_label("Split by a column")
    user.select_option("Aspect", "room")
    expect(get_example_rows(user).first).to_contain_text("room", ignore_case=True)


def test_sweep_and_deletion_test_show_results(open_app):
    user = open_app("/Dataset")
    user.upload_file("beds.csv", "\n".join(TRAINING_CSV.splitlines()[:7]).encode())
    user.click("button", "Analyse 6 rows")
    user.click_label("Sensitivity")
    user.click("button", "Sweep K, α and τ")
    expect(user.page.locator(".js-plotly-plot")).to_contain_text(["Comprehensiveness"] * 3)
    expect(user.page.locator(".js-plotly-plot").first).to_contain_text("current, 200")
    expect(user.get_component("sweep-summary")).to_contain_text("6 predictions; accuracy")
    rows = csv.DictReader(io.StringIO(user.download_file("Sweep as CSV").decode("utf-8-sig")))
    assert {row["setting"] for row in rows if row["comprehensiveness"]} == {"k", "alpha", "tau"}
    user.click_label("Faithfulness")
    user.click("button", "Test attention against attribution")
    expect(user.get_component("comparison").locator("tbody tr")).to_have_count(4)
    user.click_label("Leaderboard")
    expect(user.page.get_by_role("button", name="Rank the methods")).to_be_enabled()


def test_unlabeled_sample_has_findings_and_accuracy_estimate(open_app):
    user = open_app("/Dataset")
    user.click("button", "Try plain reviews")
    expect(user.get_component("finding-cards").locator(".card")).to_have_count(12)
    top = user.get_component("finding-cards").locator("h4").first.inner_text()
    user.click_label("Edit groups")
    user.select_option("Terms to move", f"{top} (in {top})")
    user.page.keyboard.press("Escape")
    user.type_text("To the group named", "mine")
    expect(user.get_component("groups")).to_contain_text("mine")
    user.click_label("Split by a column")
    user.select_option("Column", "date")
    expect(user.page.locator(".js-plotly-plot")).to_contain_text("2026-03")
    user.click_label("Error analysis")
    user.click_label("Annotate")
    expect(user.page.locator(".badge")).to_have_count(0)
    get_example_rows(user).get_by_role("button", name="pos").first.click()
    expect(user.get_component("subsets")).to_contain_text(re.compile(r"1 of 100\s*Accuracy \d"))


def test_background_task_persists_across_pages_and_can_be_canceled(open_app):
    user = open_app("/Dataset")
    user.upload_file("many.txt", "".join(f"Room {n} was lovely.\n" for n in range(60_000)).encode())
    user.click("button", "Analyse 60,000 rows")
    user.click("link", "Explain")
    user.submit_text("The soup was cold.")
    expect(user.get_component("overview").locator("h4")).to_have_text(["soup"])
    user.click("link", "Dataset")
    expect(user.page.get_by_text(re.compile(r"of 60,000 rows, about \d+ \w+ left"))).to_be_visible()
    user.click("button", "Cancel")
    expect(user.page.get_by_role("alert")).to_contain_text("was cancelled")
    user.click("link", "Explain")
    user.click("link", "Dataset")
    expect(user.page.get_by_role("button", name="Analyse 60,000 rows")).to_be_visible()
    expect(user.page.get_by_role("alert")).to_have_count(0)


def test_upload_error_names_corrupt_file(open_app):
    user = open_app("/Dataset")
    user.upload_file("cut.xlsx", b"PK\x03\x04 and no more")
    expect(user.page.get_by_role("alert")).to_contain_text("cut.xlsx")
    user.click("button", "Dismiss")
    expect(user.page.get_by_role("alert")).to_have_count(0)


def test_preview_shows_rows_without_recognized_text_column(open_app):
    user = open_app("/Dataset")
    user.upload_file("codes.csv", b"x1,x2\n17,4242\n18,4343\n")
    expect(user.page.get_by_role("alert")).to_contain_text("no text column")
    expect(user.get_component("preview").locator("tbody tr")).to_contain_text(["4242", "4343"])


def test_fine_tune_button_trains_default_model(open_app):
    user = open_app("/Dataset")
    user.upload_file("beds.csv", TRAINING_CSV.encode())
    user.click("button", "Analyse 60 rows")
    user.click_label("Fine-tune")
    user.click("button", "Fine-tune on these labels")
    user.click("button", "Use the new model")
    expect(user.page.get_by_role("combobox", name="Model")).not_to_have_value("dman")
    expect(user.page.get_by_role("button", name="Score it with this model")).to_be_visible()
