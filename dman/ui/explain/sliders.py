"""The sliders for K, α and each step's τ."""

from typing import Any

import streamlit as st

from dman.explain.sensitivity import TAUS, get_setting, get_sweep_grid, replace_setting
from dman.ui.explain.state import ExplainPageState

_K_HELP = "Top-K: a word's score is the sum of the K largest dimensions of its attribution."
_ALPHA_HELP = "At 1 each word keeps its own score. At 0 it gets the mean of its span (phrase)."
_TAU_HELP = "Divides the edge weights of step {}'s graph. A lower temperature gives stronger edges."
_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
# Streamlit does not expose the theme's background to CSS, so every ancestor passes it down.
STYLE = """
.stApp :has(.st-key-sliders) { background: inherit; }
div:has(> .st-key-sliders) { position: sticky; top: 0; z-index: 100; }
.st-key-sliders { flex-wrap: nowrap; gap: 0 2vw; padding-top: 4px; border-bottom: 1px solid #8884; }
.st-key-sliders > div:has(.stSlider) { flex: 1 1 0; min-width: 0; }
@media (max-width: 900px) {
  .st-key-sliders { padding-right: 2rem; }
  .st-key-sliders label p { font-size: 0.78rem; white-space: nowrap; }
}
@media (max-width: 640px) {
  .st-key-sliders { display: grid; grid-template-columns: 1fr 1fr auto; padding-right: 0; }
  .st-key-sliders > div:has(.stButton) { grid-column: 3; grid-row: 1 / span 2; }
}
"""


def render_sliders(state: ExplainPageState) -> None:
    """Render the sliders and the reset button in a bar that stays in view, given `STYLE`."""
    spec = state.analyzer.spec
    bar = st.container(horizontal=True, vertical_alignment="center", key="sliders")
    for name in get_sweep_grid(spec):
        # The key includes the range, because Streamlit resets a slider whose range changes.
        key, value = f"setting-{name}-{spec.max_k}", get_setting(state.settings, name)
        if st.session_state.get(key) != value:  # first render, reset, or imported report
            st.session_state[key] = value
        kwargs: dict[str, Any] = {"key": key, "on_change": _on_change, "args": (state, name, key)}
        if name == "k":
            bar.slider("K: dimensions kept", 1, spec.max_k, help=_K_HELP, **kwargs)
        elif name == "alpha":
            bar.slider("α: word vs. span", 0.0, 1.0, step=0.05, help=_ALPHA_HELP, **kwargs)
        else:
            step = name.removeprefix("tau")
            label = f"τ{step.translate(_SUBSCRIPTS)}: edge temperature"
            bar.select_slider(label, sorted({*TAUS, value}), help=_TAU_HELP.format(step), **kwargs)
    is_default = state.settings == spec.default_settings
    bar.button("Reset", on_click=_on_reset, args=(state,), disabled=is_default, type="tertiary")


def _on_change(state: ExplainPageState, name: str, key: str) -> None:
    state.settings = replace_setting(state.settings, name, st.session_state[key])
    state.focused_setting = name.rstrip("0123456789")
    if state.focused_setting == "tau":
        state.requested_graph_method = name.replace("tau", "step")
    else:
        state.shows_raw_scores = False  # K and α do not change the raw scores


def _on_reset(state: ExplainPageState) -> None:
    state.settings = state.analyzer.spec.default_settings
