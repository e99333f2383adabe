"""The layout of the Dataset page."""

from collections.abc import Callable
from typing import NamedTuple

import streamlit as st

from dman.analysis.dataset_analysis import Analysis
from dman.api import Analyzer
from dman.render.tooltips import render_term
from dman.ui import components
from dman.ui.dataset import (
    aspect_summary,
    error_analysis,
    evaluation,
    finetune,
    model_comparison,
    recent,
    title_bar,
    upload,
)
from dman.ui.dataset.library import MAX_IN_MEMORY_DOCUMENTS, get_dataset_state, get_library
from dman.ui.dataset.state import DatasetPageState
from dman.ui.explain.state import get_explain_state
from dman.ui.layout import PAGES


class View(NamedTuple):
    """A tab of the page, and the question that it answers."""

    render: Callable[[DatasetPageState, Analysis], None]
    question: str


def _render_fine_tuning(state: DatasetPageState, analysis: Analysis) -> None:
    if analysis.has_metrics:
        finetune.render_view(state, analysis)
    else:
        components.render_notice(
            "Fine-tuning needs labels on texts that the model was not trained on. Add some under "
            "Error analysis, or open a labelled file."
        )


ERROR_ANALYSIS = "Error analysis"
VIEWS = {
    ERROR_ANALYSIS: View(error_analysis.render_view, "Where does the model fail?"),
    "Findings": View(aspect_summary.render_view, "What do the texts say?"),
    "Faithfulness": View(evaluation.render_faithfulness, "Which explanations can be trusted?"),
    "Sensitivity": View(evaluation.render_sensitivity, "How much do K, α and τ matter?"),
    "Compare models": View(model_comparison.render_view, "Is another model better here?"),
    "Fine-tune": View(_render_fine_tuning, "Do your labels improve the model?"),
}
_STYLE = """<style>
[data-testid=stMainBlockContainer] [data-testid=stVerticalBlock] { row-gap: 0.6rem; }
.st-key-title-bar { gap: 0 1rem; }
.st-key-title-bar [data-testid=stText] span { font-weight: 600; }
.st-key-title-bar button { min-height: 2rem; }
.st-key-title-bar > :last-child { margin-left: auto; }
.st-key-filter-toolbar, .st-key-filter-controls, .st-key-chip-bar,
.st-key-view-bar { gap: 0.5rem; }
.st-key-subsets { flex: 1 1 400px; }
.st-key-chips, .st-key-question { flex: 1 1 300px; }
.st-key-sweep-charts > * { flex: 1 1 340px; }
</style>"""


def render_page(analyzer: Analyzer) -> None:
    """Render the uploader, the preview or the analysis, with any running task's progress."""
    st.html(_STYLE)
    state = get_dataset_state(analyzer)
    if state.analysis and state.pending_example is not None:
        _open_pending_example(state, state.analysis)
    state.clear_finished_task()
    if not state.is_loaded:
        _render_start_screen(state)
        return
    title_bar.render_title_bar(state)
    analysis = None if state.is_editing_columns else state.analysis
    view_name = _select_view(state, analysis) if analysis else "preview"
    if view_name != ERROR_ANALYSIS:
        state.selection.refresh()
    with st.container():  # keeps the positions of the view's elements constant
        _render_messages(state, view_name)
        if state.task:
            _render_progress(state)
    if analysis:
        with components.catch_user_errors():
            VIEWS[view_name].render(state, analysis)
    elif not state.task:
        upload.render_preview(state)


def list_views(state: DatasetPageState, analysis: Analysis) -> list[str]:
    """Return the keys of `VIEWS` that have a stored result, or that the selected model supports."""
    spec, is_scored = state.analyzer.spec, not analysis.scored.empty
    is_available = {
        ERROR_ANALYSIS: True,
        "Findings": len(analysis.mentions),
        "Faithfulness": analysis.comparison
        or analysis.leaderboard
        or (is_scored and spec.supports_masking),
        "Sensitivity": analysis.sweep or (is_scored and spec.step_count),
        "Compare models": is_scored,
        "Fine-tune": state.fine_tuning_result or (is_scored and spec.supports_fine_tuning),
    }
    names = [name for name in VIEWS if is_available[name]]
    if not error_analysis.has_input_labels(analysis):
        names.sort(key=lambda name: name != "Findings")
    return names


def _render_start_screen(state: DatasetPageState) -> None:
    library = get_library()
    if library.is_full:
        components.render_notice(
            f"This server keeps {MAX_IN_MEMORY_DOCUMENTS} files for each browser. "
            "Delete one to upload another."
        )
    uploader = st.container()
    _render_messages(state, "upload")  # runs first, because it may discard an unreadable file
    if not library.is_full:
        with uploader:
            upload.render_uploader(state)
    recent.render_recent(library, state)


def _select_view(state: DatasetPageState, analysis: Analysis) -> str:
    with st.container(horizontal=True, vertical_alignment="center", key="view-bar"):
        name = components.select_view(list_views(state, analysis), f"dataset-view-{state.version}")
        question = f"{render_term(name)} · {VIEWS[name].question}"
        components.render_html(f'<div class="tabs">{question}</div>', "question")
    return name


def _render_messages(state: DatasetPageState, view_name: str) -> None:
    # Streamlit discards a button's key when a run omits the button. So the key is absent after
    # the user has opened another view or another page.
    dismiss_key = f"dismiss-error-{state.id}-{view_name}"
    was_displayed = state.error_message and state.error_message == state.displayed_error_message
    if was_displayed and dismiss_key not in st.session_state:
        state.dismiss_error()
    if message := state.error_message:
        with st.container(horizontal=True, vertical_alignment="center"):
            components.render_error(message)
            st.button("Dismiss", key=dismiss_key, on_click=state.dismiss_error, type="tertiary")
    state.displayed_error_message = message
    if state.save_error_message:
        components.render_error(
            f"Your latest changes are not saved. Export keeps them. {state.save_error_message}"
        )
    if state.notice:
        components.render_notice(state.notice)


@st.fragment(run_every=1)
def _render_progress(state: DatasetPageState) -> None:
    task = state.task
    if task is None or task.is_finished:
        st.rerun()
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.progress(min(task.completed_count / max(task.total_count, 1), 1.0), task.format_status())
        st.button("Cancel", on_click=task.cancel)


def _open_pending_example(state: DatasetPageState, analysis: Analysis) -> None:
    assert state.pending_example is not None
    (text, aspects), state.pending_example = state.pending_example, None
    explain_state = get_explain_state(state.analyzer)
    explain_state.load_text(text, aspects)
    if state.analyzer.matches_checkpoint(analysis.provenance):
        explain_state.settings = analysis.settings
    st.switch_page(PAGES["explain"].script)
