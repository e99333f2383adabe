"""Pagination and row actions, which all tables of examples share."""

import math
from functools import partial

import streamlit as st

from dman.analysis.dataset_analysis import Analysis
from dman.render.error_overview import add_style
from dman.ui import components
from dman.ui.dataset.state import DatasetPageState
from dman.ui.workspace import bind_widget

PAGE_SIZE = 20


def render_example_table(state: DatasetPageState, analysis: Analysis, html: str) -> None:
    """Display a table from `analysis_html`, and handle its buttons."""
    components.render_html(
        add_style(f'<div class="examples">{html}</div>'),
        "examples",
        partial(handle_record_action, state, analysis),
    )


def select_page(state: DatasetPageState, item_count: int, list_name: str) -> slice:
    """Render a page number input if there are several pages, and return the selected range."""
    page_count, key = math.ceil(item_count / PAGE_SIZE), f"page-{state.version}-{hash(list_name)}"
    if page_count <= 1:
        return slice(PAGE_SIZE)
    binding, label = bind_widget(key), f"Page, of {page_count:,}"
    st.session_state[key] = min(st.session_state.get(key, 1), page_count)
    with st.container(horizontal=True, vertical_alignment="center", width="content", gap="xsmall"):
        st.text(label)
        page_number = st.number_input(
            label, 1, page_count, width=140, label_visibility="collapsed", **binding
        )
    return slice((page_number - 1) * PAGE_SIZE, page_number * PAGE_SIZE)


def handle_record_action(
    state: DatasetPageState, analysis: Analysis, action: str, record_index: str, label: str = ""
) -> None:
    """Open an entry on the Explain page if `action` is "open", or else change its gold label."""
    if action == "open":
        record = analysis.entries[int(record_index)]
        state.pending_example = record.text, [record.aspect_key] if record.aspect_key else None
    elif action == "undo":
        state.edit_analysis(analysis, partial(analysis.undo_correction, int(record_index)))
    elif label != analysis.label_of(int(record_index)):
        state.edit_analysis(analysis, partial(analysis.correct, int(record_index), label))
