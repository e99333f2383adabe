"""The Error analysis view's table of examples, with its subsets, filter controls and chips."""

from functools import partial

import pandas as pd
import streamlit as st

from dman.analysis import example_filters
from dman.analysis.dataset_analysis import Analysis
from dman.analysis.example_filters import CELL_FIELD, EXCLUSION_FIELD, SEARCH_FIELD, ExampleFilter
from dman.render import analysis_html, error_overview
from dman.render.html_components import render_note
from dman.render.style import truncate_text
from dman.ui import components
from dman.ui.dataset.example_selection import (
    ALL_ROWS,
    ANNOTATE,
    CONFIDENT_ERRORS,
    CORRECTIONS,
    CROSS_ASPECT_ERRORS,
    ERRORS,
    EXCLUDED,
    SUBSETS,
    format_selection_key,
)
from dman.ui.dataset.example_table import render_example_table, select_page
from dman.ui.dataset.state import DatasetPageState
from dman.ui.workspace import bind_widget

MAX_FILTER_VALUES = 1_000  # the most frequent values of a field are offered
_FIELD_KEY, _VALUE_KEY = "filter-field", "filter-value"
_ANNOTATION_NOTE = (
    "Click the right label for each row, in order: skipping the hard ones biases the estimate. "
    "The predictions are hidden, and no filter applies."
)
_NO_LABELS_NOTE = (
    "There are no labels to compute metrics from. Annotate estimates the accuracy from a random "
    "sample that you label."
)


def render_browser(state: DatasetPageState, analysis: Analysis, has_file_labels: bool) -> None:
    """Render the subset buttons, the filters and the matching examples."""
    selection, names = state.selection, _list_subsets(analysis, has_file_labels)
    has_cell = CELL_FIELD in selection.filters
    subset = ALL_ROWS if has_cell else selection.subset if selection.subset in names else names[0]
    html = error_overview.render_subset_buttons(
        {name: SUBSETS[name].tooltip for name in names}, "" if has_cell else subset
    )
    if subset == ANNOTATE:
        html += render_note(_ANNOTATION_NOTE) + error_overview.render_annotation_progress(analysis)
    elif not has_file_labels:
        html = render_note(_NO_LABELS_NOTE) + html
    with st.container(horizontal=True, vertical_alignment="bottom", key="filter-toolbar"):
        components.render_html(
            error_overview.add_style(html), "subsets", partial(_on_subset, state)
        )
        with st.container(horizontal=True, width="content", key="filter-controls"):
            filters = [] if subset == ANNOTATE else _render_filter_controls(state, analysis)
    rows = selection.get_rows(analysis, subset, filters)
    heading = f"{'Examples' if has_cell else SUBSETS[subset].title}: {len(rows):,}"
    is_stale = has_file_labels and selection.is_stale(analysis)
    with st.container(horizontal=True, vertical_alignment="center", key="chip-bar"):
        chips = error_overview.render_filter_chips(heading, filters, is_stale)
        components.render_html(error_overview.add_style(chips), "chips", partial(_on_chip, state))
        page = select_page(state, len(rows), format_selection_key(subset, filters))
    render_example_table(state, analysis, _render_rows(analysis, subset, rows[page], bool(filters)))


def _list_subsets(analysis: Analysis, has_file_labels: bool) -> list[str]:
    unavailable = set() if has_file_labels else {ERRORS, CONFIDENT_ERRORS, CROSS_ASPECT_ERRORS}
    if analysis.provenance.is_whole_text:
        unavailable.add(CROSS_ASPECT_ERRORS)
    if analysis.scored.empty:
        unavailable |= {CORRECTIONS, ANNOTATE}
    return [name for name in SUBSETS if name not in unavailable]


def _render_rows(analysis: Analysis, subset: str, rows: pd.Index, has_filters: bool) -> str:
    if rows.empty and has_filters:
        return "<p>No example matches every filter. Click a filter to remove it.</p>"
    if rows.empty and subset == CORRECTIONS:
        return "<p>To correct a label, click the right one in any list of examples.</p>"
    if rows.empty:
        return "<p>There are none.</p>"
    if subset == CORRECTIONS:
        return analysis_html.render_corrections(analysis, rows)
    return analysis_html.render_examples(
        analysis, rows, True, subset == ANNOTATE, show_exclusion_reasons=subset == EXCLUDED
    )


def _render_filter_controls(state: DatasetPageState, analysis: Analysis) -> list[ExampleFilter]:
    """Render the search box and the select boxes that add a filter, and return all filters."""
    query = st.text_input(
        "Search the texts",
        placeholder="Search the texts",
        label_visibility="collapsed",
        icon=":material/search:",
        width=180,
        **bind_widget(_get_search_key(state)),
    )
    fields = example_filters.list_filter_fields(analysis)
    field = st.selectbox(
        "Filter by",
        list(fields),
        None,
        placeholder="Filter by…",
        label_visibility="collapsed",
        key=_FIELD_KEY,
        width=180,
    )
    if field:
        values = fields[field](analysis).value_counts().drop("", errors="ignore")
        counts = values.head(MAX_FILTER_VALUES).to_dict()
        st.selectbox(
            "Filter value",
            list(counts),
            None,
            lambda value: f"{truncate_text(value, 100)} ({counts[value]:,})",
            placeholder="Value (count in the file)",
            label_visibility="collapsed",
            key=_VALUE_KEY,
            on_change=_on_value_change,
            args=(state, analysis, field),
            width=380 if field == EXCLUSION_FIELD else 220,
        )
    search_filters = [example_filters.build_search_filter(query)] if query else []
    return [*state.selection.filters.values(), *search_filters]


def _get_search_key(state: DatasetPageState) -> str:
    return f"search-{state.version}"


def _on_subset(state: DatasetPageState, _: str, subset: str) -> None:
    state.selection.select_subset(subset)


def _on_chip(state: DatasetPageState, action: str, field: str = "") -> None:
    if action == "refresh":
        state.selection.refresh()
    elif field == SEARCH_FIELD:
        st.session_state[_get_search_key(state)] = ""
    else:
        state.selection.filters.pop(field, None)


def _on_value_change(state: DatasetPageState, analysis: Analysis, field: str) -> None:
    if (value := st.session_state[_VALUE_KEY]) is None:
        return
    if field == EXCLUSION_FIELD:  # no excluded row is an error or in a cell
        state.selection.select_subset(EXCLUDED)
    state.selection.add_filter(example_filters.build_value_filter(analysis, field, value))
    st.session_state[_FIELD_KEY] = st.session_state[_VALUE_KEY] = None
