"""The Sensitivity view: the probabilities as each of K, α and τ varies."""

import streamlit as st

from dman.render.explanation_figures import plot_sensitivity_curve
from dman.render.explanation_tables import describe_top_k_mass
from dman.render.html_components import render_note
from dman.render.setting_figures import describe_setting_effect
from dman.ui import components
from dman.ui.explain.state import ExplainPageState


def render_view(state: ExplainPageState) -> None:
    """Render a curve and a summary for each setting."""
    explanation, diagnostics = state.explain_current(), state.get_diagnostics()
    names = diagnostics.list_settings()
    columns = [column for _ in names[::2] for column in st.columns(2, gap="medium")]
    for name, column in zip(names, columns, strict=False):
        effect = diagnostics.measure_setting_effect(state.settings, name)
        summary = describe_setting_effect(explanation, effect)
        if name == "k":
            summary += f" {describe_top_k_mass(explanation)}"
        with column:
            components.render_html(render_note(summary), f"effect-{name}")
            components.render_figure(plot_sensitivity_curve(effect.curve), f"response-{name}")
