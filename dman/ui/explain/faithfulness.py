"""The Faithfulness view: the deletion test of each explanation method."""

import streamlit as st

from dman.render import explanation_figures, explanation_tables
from dman.render.html_components import render_note
from dman.render.notes import list_supervision_notes
from dman.ui import components
from dman.ui.explain.state import ExplainPageState
from dman.ui.workspace import bind_widget


def render_view(state: ExplainPageState) -> None:
    """Render each method's verdict and deletion curve for the current aspect."""
    explanation, diagnostics = state.explain_current(), state.get_diagnostics()
    include_all_methods = st.toggle(
        "Test every method",
        help="Adds the other attention scores, gradient × input, input IG, occlusion, LIME, SHAP "
        "and the AOPC scores. It takes several hundred passes of the model.",
        **bind_widget("test-all"),
    )
    captum = None
    with st.spinner("Masking words…"):
        if include_all_methods:
            captum = diagnostics.compute_captum_attributions(state.settings, explanation.prediction)
        result = diagnostics.measure_faithfulness(state.settings, captum)
    table = explanation_tables.render_faithfulness_table(explanation, result, captum)
    notes = "".join(map(render_note, list_supervision_notes(state.analyzer.provenance)))
    components.render_html(f'<div class="figure">{table}</div>{notes}', "verdicts")
    components.render_figure(
        explanation_figures.plot_deletion_curves(explanation, result), "deletion"
    )
