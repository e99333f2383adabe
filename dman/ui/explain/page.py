"""The layout of the Explain page."""

from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

from dman.api import Analyzer
from dman.render.cards import render_card_header
from dman.render.overview import render_aspect_tabs
from dman.render.tooltips import render_term
from dman.ui import components
from dman.ui.explain import (
    aspect_selector,
    counterfactuals,
    export,
    faithfulness,
    method_comparison,
    overview,
    sensitivity,
    sliders,
)
from dman.ui.explain.state import ExplainPageState, get_explain_state


class View(NamedTuple):
    """A tab of the page, and the question that it answers, if it has a heading."""

    render: Callable[[ExplainPageState], None]
    question: str = ""


VIEWS = {
    "Overview": View(overview.render_view),
    "Attention vs. attribution": View(
        method_comparison.render_view, "Do the methods point to the same words?"
    ),
    "Sensitivity": View(sensitivity.render_view, "How much does each setting matter?"),
    "Faithfulness": View(faithfulness.render_view, "Does masking the top words change the result?"),
    "Counterfactuals": View(counterfactuals.render_view, "What if the text were different?"),
    "Export": View(export.render_view),
}
_STYLE = f"""<style>{sliders.STYLE}
[data-testid=stMainBlockContainer] [data-testid=stVerticalBlock] {{ row-gap: 0.6rem; }}
.st-key-aspect-tabs {{ flex: 1 1 260px; }}
@media (max-width: 900px) {{
  .stMain [data-testid=stMainBlockContainer] {{ padding-inline: 1rem; }}
  .st-key-bar {{ padding-right: 2rem; }}
}}
</style>"""


def render_page(analyzer: Analyzer) -> None:
    """Render the text input, the selected view and the import button."""
    st.html(_STYLE)
    state = get_explain_state(analyzer)
    aspect_selector.render_text_input(state)
    if state.imported_report:
        export.render_imported_report(state.imported_report)
    if state.unedited:
        _render_views(state)
    else:
        aspect_selector.render_empty_selection_notice(state)
    export.render_import_button(state)


@st.fragment
def _render_views(state: ExplainPageState) -> None:
    """Render the sliders and everything that depends on them, as one fragment."""
    view_names = list(VIEWS)
    if state.analyzer.spec.step_count:
        sliders.render_sliders(state)
    else:
        view_names.remove("Sensitivity")
    if not state.analyzer.spec.supports_masking:
        view_names.remove("Faithfulness")
    with st.container(horizontal=True, vertical_alignment="center"):
        view_name = components.select_view(view_names, "explain-view")
        if len(state.unedited) > 1:
            _render_aspect_tabs(state)
    view = VIEWS[view_name]
    if view.question:
        header = render_card_header(
            state.explain_current(), *state.get_baseline(state.current_aspect)
        )
        html = (
            f'<section class="card">{header}</section>'
            f"<h5>{render_term(view_name)}<small> · {view.question}</small></h5>"
        )
        components.render_html(f'<div class="headline">{html}</div>', "headline")
    with components.catch_user_errors():
        view.render(state)


def _render_aspect_tabs(state: ExplainPageState) -> None:
    aspects = [*state.unedited]
    tabs = render_aspect_tabs([*map(state.explain, aspects)], aspects.index(state.current_aspect))
    components.render_html(
        f'<div class="tabs">{tabs}</div>',
        "aspect-tabs",
        lambda _, index: setattr(state, "requested_aspect", aspects[int(index)]),
    )
