"""The Overview: the highlights, the editable graph, and the effect of the last moved slider."""

from dataclasses import replace
from functools import partial

from dman.render import setting_figures
from dman.render.cards import render_card, render_card_legend
from dman.render.html_components import render_note
from dman.render.notes import list_supervision_notes
from dman.render.overview import render_choices, render_graph_panel, render_setting_panel
from dman.schemas.examples import Aspect
from dman.schemas.explanations import Explanation
from dman.ui import components
from dman.ui.explain.state import ExplainPageState

NO_ATTRIBUTIONS_NOTE = (
    "This model has no attributions of its own. Attention vs. attribution computes IG, "
    "occlusion, LIME and SHAP for it, and Faithfulness tests them."
)
_HIGHLIGHT_OPTIONS = {"applied": "As the model uses it", "raw": "Raw IG"}


def render_view(state: ExplainPageState) -> None:
    """Render the current aspect's card and panels, and then the other aspects' cards."""
    aspect, explanation = state.current_aspect, state.explain_current()
    notes, choices, panels = list_supervision_notes(state.analyzer.provenance), "", ""
    if methods := explanation.graph_methods:
        method = state.requested_graph_method
        method = method if method in methods else methods[0]
        panels = render_graph_panel(explanation, method)
        if explanation.steps:
            panels += _render_setting_panel(state, explanation, methods.index(method) + 1)
            selected = "raw" if state.shows_raw_scores else "applied"
            choices = str(render_choices("highlights", _HIGHLIGHT_OPTIONS, selected))
    if not explanation.steps and state.analyzer.spec.supports_masking:
        notes.append(NO_ATTRIBUTIONS_NOTE)
    other_cards = (_render_card(state, other) for other in state.unedited if other != aspect)
    html = (
        f"{_render_card(state, aspect)}"
        f'<div class="toolbar">{render_card_legend([explanation])}{choices}</div>'
        f'<div class="panels">{panels}</div>'
        f"{''.join(other_cards)}{''.join(map(render_note, notes))}"
    )
    components.render_html(html, "overview", partial(_handle_action, state, state.version, aspect))


def _render_card(state: ExplainPageState, aspect: Aspect) -> str:
    explanation, raw_scores = state.explain(aspect), None
    if state.shows_raw_scores and explanation.steps:
        settings = replace(state.settings, k=state.analyzer.spec.max_k)
        raw_scores = state.inspections[aspect].explain(settings).window_scores
    return render_card(explanation, *state.get_baseline(aspect), raw_scores=raw_scores)


def _render_setting_panel(
    state: ExplainPageState, explanation: Explanation, step_number: int
) -> str:
    diagnostics, setting = state.get_diagnostics(), state.focused_setting
    name = f"tau{step_number}" if setting == "tau" else setting
    effect = diagnostics.measure_setting_effect(state.settings, name)
    if setting == "k":
        scores = diagnostics.dimension_scores
        figure = setting_figures.plot_dimension_map(explanation, step_number, scores)
    elif setting == "alpha":
        figure = setting_figures.plot_span_mix(explanation, step_number)
    else:
        figure = setting_figures.plot_temperature_curve(effect.curve)
    summary = setting_figures.describe_setting_effect(explanation, effect)
    return render_setting_panel(setting, figure, summary)


def _handle_action(
    state: ExplainPageState, version: int, aspect: Aspect, action: str, *arguments: str
) -> None:
    if action == "graph":
        state.requested_graph_method = arguments[0]
    elif action == "setting":
        state.focused_setting = arguments[0]
    elif action == "highlights":
        state.shows_raw_scores = arguments[0] == "raw"
    elif version == state.version and aspect in state.unedited:  # another tab may change both
        inspection = state.inspections[aspect]
        words = [*map(int, arguments)]
        if action == "edge":
            state.apply_graph_edit(inspection.toggle_edge(*words))
        elif action == "span":
            state.apply_graph_edit(inspection.create_span(*words))
        elif action == "split":
            state.apply_graph_edit(inspection.split_span(*words))
        else:
            state.apply_graph_edit(state.unedited[aspect])
