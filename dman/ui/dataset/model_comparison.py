"""The Compare models view: a second model's predictions on the same aspects."""

from functools import partial

import streamlit as st

from dman.analysis.dataset_analysis import Analysis
from dman.render import model_comparison
from dman.render.error_overview import render_metric_table
from dman.render.html_components import render_note, render_titled_table
from dman.render.tooltips import render_term
from dman.ui import components
from dman.ui.dataset.example_table import handle_record_action, select_page
from dman.ui.dataset.state import DatasetPageState
from dman.ui.model_selector import list_comparison_models, load_model, select_model


def render_view(state: DatasetPageState, analysis: Analysis) -> None:
    """Render the model selector, the paired metrics and the disagreements."""
    if models := list_comparison_models(analysis.provenance, compatible_only=True):
        with st.container(horizontal=True, vertical_alignment="center"):
            checkpoint_directory = select_model("Compare with", "comparison-model", models)
            if st.button("Compare on this file", type="primary", disabled=bool(state.task)):
                state.start_comparison(analysis, load_model(checkpoint_directory))
                st.rerun()
    else:
        components.render_notice(
            "No other model takes this kind of aspect. Fine-tune this one to get one."
        )
    if not (comparison := analysis.model_comparison):
        st.caption(
            "The second model scores the same examples. You get those on which the two disagree "
            "and, where there are labels, which is right more often."
        )
        return
    html = render_metric_table(model_comparison.build_accuracy_table(comparison))
    if comparison.accuracy:
        html += render_note("p is the " + render_term("p-value") + " of the difference.")
    components.render_html(html, "model-comparison")
    if comparison.disagreements.empty:
        return
    page = select_page(state, len(comparison.disagreements), "disagreements")
    actions = [("Explain", f"open:{index}") for index in comparison.disagreements.index[page]]
    table = render_titled_table(
        model_comparison.build_disagreement_table(comparison, page), actions
    )
    components.render_html(
        f'<div class="figure">{table}</div>',
        "disagreements",
        partial(handle_record_action, state, analysis),
    )
