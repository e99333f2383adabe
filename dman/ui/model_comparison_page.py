"""The Compare models page: two models' explanations of the Explain page's text."""

import streamlit as st

from dman.api import Analyzer
from dman.render import model_comparison
from dman.ui import components
from dman.ui.explain import aspect_selector
from dman.ui.explain.state import get_explain_state
from dman.ui.layout import PAGES
from dman.ui.model_selector import list_comparison_models, load_model, select_model


def render_page(analyzer: Analyzer) -> None:
    """Render both models' explanations, with default settings and no graph edits."""
    state = get_explain_state(analyzer)
    aspect_selector.render_text_input(state)
    with st.container(horizontal=True, vertical_alignment="center"):
        models = list_comparison_models(analyzer.provenance)
        source = select_model("Compare with", "comparison-model", models)
        st.page_link(
            PAGES["dataset"].script,
            label="Compare on a dataset",
            help="Upload a labelled file for both models' accuracy, and a p-value.",
            icon=":material/arrow_forward:",
        )
    if not state.unedited:
        aspect_selector.render_empty_selection_notice(state)
        return
    report = analyzer.explain(state.parsed_text or state.text, [*state.unedited])
    other = load_model(source)
    other_report = other.answer(report)
    components.render_html(
        model_comparison.render_paired_cards(report, other_report), "model-comparison"
    )
    st.caption(
        f"Left: {analyzer.spec.kind_description}. Right: {other.spec.kind_description}. Both use "
        "their default settings and the parser's graph, without your edits."
    )
