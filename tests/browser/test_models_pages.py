from playwright.sync_api import expect


def test_explain_page_shows_only_views_that_model_supports(open_app):
    user = open_app()
    user.submit_text("The pasta was delicious, but the waiter was rude.")
    user.select_option("Model", "tbgcn")
    expect(user.get_component("overview")).to_contain_text("Tree-distance weight")
    expect(user.page.get_by_role("slider")).to_have_count(0)
    expect(user.page.locator(".graph")).to_contain_text("pasta")
    expect(user.page.locator(".setting-panel, .bracket")).to_have_count(0)

    user.select_option("Model", "acmagcnn")
    user.click("button", "Attribute graph")
    expect(user.page.locator(".graph-panel")).to_contain_text("the category's attribute")
    user.select_option("Categories", "laptop price")
    expect(user.get_component("overview")).to_contain_text("probably not about this category")
    user.page.keyboard.press("Escape")
    user.click_label("Faithfulness")
    user.click_label("Test every method")
    expect(user.get_component("verdicts")).to_contain_text("Input IG")
    user.click("link", "How it works")
    expect(user.get_component("figure-entity")).to_be_visible()


def test_sliders_show_settings_of_selected_model(open_app):
    user = open_app()
    for model in ("dman-paper", "dman"):
        user.select_option("Model", model)
        expect(user.page.get_by_test_id("stSlider").first).to_contain_text("200")


def test_unsubmitted_text_persists_across_model_change(open_app):
    user = open_app()
    user.page.get_by_role("textbox", name="Type or paste a review").fill("The soup was cold.")
    user.select_option("Model", "acmagcnn")
    user.click("button", "Explain")
    expect(user.get_component("overview")).to_contain_text("The soup was cold.")


def test_model_comparison_runs_on_text_and_on_file(open_app):
    user = open_app("/Two_models")
    user.select_option("Compare with", "tbgcn")
    expect(user.get_component("model-comparison")).to_contain_text("Tree-distance weight")
    expect(user.get_component("model-comparison")).to_contain_text("2-step IG")
    user.click("link", "Dataset")
    user.upload_file(
        "two.csv", b"text,aspect,label\nLovely bed.,bed,positive\nVile soup.,soup,negative"
    )
    user.click("button", "Analyse 2 rows")
    user.click_label("Compare models")
    user.click("button", "Compare on this file")
    expect(user.get_component("model-comparison")).to_contain_text("not significant")
    user.click_label("Fine-tune")
    user.click("button", "Fine-tune on these labels")
    expect(user.page.get_by_role("alert")).to_contain_text("Training needs at least 50")
    user.click_label("Error analysis")
    expect(user.page.get_by_role("alert")).to_have_count(0)


def test_benchmarks_page_shows_published_scores_references_and_sweep_charts(open_app):
    user = open_app("/Results")
    user.click_label("Reproduction")
    expect(user.get_component("results")).to_contain_text("82.29")
    expect(user.page.get_by_role("link", name="Dynamic Multi-granularity")).to_be_visible()
    user.click_label("Sensitivity")
    expect(user.page.locator(".js-plotly-plot")).to_have_count(3)


def test_walkthrough_page_substitutes_selected_word_into_equations(open_app):
    user = open_app("/How_it_works")
    user.submit_text("The price is reasonable although the service is poor.")
    expect(user.get_component("diagram")).to_contain_text("Graph convolution")
    user.select_option("Word i", "7. service")
    expect(user.get_component("equations-4")).to_contain_text("is “the service”")
    expect(user.page.locator(".katex-error")).to_have_count(0)
    user.select_option("Model", "tbgcn")
    expect(user.page.get_by_text("This model has no attribution steps")).to_be_visible()
    expect(user.page.locator(".katex")).to_have_count(0)
