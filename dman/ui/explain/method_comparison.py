"""The view that aligns attention and attribution methods, beside the attention shuffle test."""

import streamlit as st

from dman.render import explanation_figures, explanation_tables
from dman.render.html_components import render_note
from dman.render.method_comparison import render_method_table, render_shuffle_test
from dman.render.style import get_display_name
from dman.schemas.diagnostics import SIGNED_METHODS, Scores
from dman.schemas.explanations import Explanation
from dman.ui import components
from dman.ui.explain.state import ExplainPageState
from dman.ui.workspace import bind_widget

_OCCLUSION_NOTE = "1-step IG was trained toward occlusion, so their agreement is expected."


def render_view(state: ExplainPageState) -> None:
    """Render the selected methods, the shuffle test if the model has one, and all aspects."""
    explanation = state.explain_current()
    methods, label = _select_methods(state, explanation)
    left, right = st.columns([3, 2], gap="medium") if explanation.steps else (st.container(), None)
    with left:
        if methods:
            _render_methods(state, explanation, methods, label)
        else:
            components.render_notice("Select the methods to show.")
    if right:
        with right:
            _render_shuffle_test(state, explanation)
    if len(state.unedited) > 1:
        _render_all_aspects(state, explanation.main_method)


def _select_methods(state: ExplainPageState, explanation: Explanation) -> tuple[list[str], str]:
    """Return the selected methods in display order, and the label for the signed ones."""
    options, label = state.get_diagnostics().list_methods(), explanation.prediction
    # A model without attributions of its own needs occlusion, which is slower, for a comparison.
    defaults = {
        "encoder",
        *explanation.window_scores,
        *([] if explanation.steps else ["occlusion"]),
    }
    with st.container(horizontal=True, vertical_alignment="center"):
        selected = st.pills(
            "Methods",
            options,
            selection_mode="multi",
            default=[method for method in options if method in defaults],
            format_func=get_display_name,
            label_visibility="collapsed",
            wrap=True,
            **bind_widget(f"methods-{'-'.join(options)}"),
        )
        if {*selected} & {*SIGNED_METHODS}:
            labels = list(explanation.probabilities)
            label = components.select_inline(
                "Evidence for",
                labels,
                index=labels.index(label),
                width=140,
                **bind_widget(state.get_widget_key(f"signed-label-{label}")),
            )
    return [method for method in options if method in selected], label


def _render_methods(
    state: ExplainPageState, explanation: Explanation, methods: list[str], label: str
) -> None:
    diagnostics, provenance = state.get_diagnostics(), state.analyzer.provenance
    with st.spinner("Computing attributions…"):
        scores = {name: diagnostics.compute_scores(name, explanation, label) for name in methods}
    html = render_method_table(explanation, scores, label)
    if provenance.occlusion_supervised and {"step1", "occlusion"} <= scores.keys():
        html += render_note(_OCCLUSION_NOTE)
    with st.container(gap=None):
        components.render_html(html, "methods")
        title = f"Word scores for the label {label}"
        figure = explanation_figures.plot_word_scores(explanation, scores, title)
        components.render_figure_downloads(figure, "words")
    if label != explanation.prediction:
        scores = {name: scores[name] for name in methods if name not in SIGNED_METHODS}
    if len(scores) > 1:
        _render_agreement(explanation, scores)


def _render_agreement(explanation: Explanation, scores: dict[str, Scores]) -> None:
    if st.toggle("Agreement of each pair of methods", **bind_widget("shows-agreement")):
        table = explanation_tables.render_agreement(explanation, scores)
        components.render_html(f'<div class="figure">{table}</div>', "agreement")


def _render_shuffle_test(state: ExplainPageState, explanation: Explanation) -> None:
    with st.spinner("Shuffling the attention…"):
        shuffles = state.get_diagnostics().shuffle_attention(state.settings)
    components.render_html(
        render_shuffle_test(explanation, shuffles, state.shuffle_index),
        "shuffle",
        lambda _, index: setattr(state, "shuffle_index", int(index)),
    )


def _render_all_aspects(state: ExplainPageState, default_method: str) -> None:
    if not st.toggle("All aspects against all words", **bind_widget("shows-all-aspects")):
        return
    explanations = [*map(state.explain, state.unedited)]
    methods = list(explanations[0].window_scores)
    method = st.radio(
        "Method",
        methods,
        methods.index(default_method),
        format_func=get_display_name,
        horizontal=True,
        **bind_widget(f"leak-method-{methods}"),
    )
    components.render_figure(
        explanation_figures.plot_aspect_heatmap(explanations, method), "aspects"
    )
