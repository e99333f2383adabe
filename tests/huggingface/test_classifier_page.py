"""The Explain page with classifiers that lack attribution steps, an aspect or a mask token."""

import pytest
from streamlit.testing.v1 import AppTest

MASKING_VIEWS = [
    "Overview",
    "Attention vs. attribution",
    "Faithfulness",
    "Counterfactuals",
    "Export",
]


def render_page(analyzer):
    from dman.ui.explain import page

    page.render_page(analyzer)


@pytest.mark.parametrize(
    ("model_type", "expected_views"),
    [
        ("bert", MASKING_VIEWS),
        ("gpt2", [view for view in MASKING_VIEWS if view != "Faithfulness"]),
    ],
)
def test_explain_page_offers_only_views_that_render(load_classifier, model_type, expected_views):
    analyzer = load_classifier(model_type, "whole-text")
    app = AppTest.from_function(render_page, args=(analyzer,), default_timeout=240).run()
    assert app.get_by_key("explain-view").options == expected_views
    assert not app.slider and not app.text_input
    for view in expected_views:
        app.session_state["explain-view"] = view
        app.run()
        if view == "Faithfulness":
            app.toggle[0].set_value(True).run()
        assert not app.exception, view
        assert not any('role="alert"' in element.proto.body for element in app.get("html")), view
