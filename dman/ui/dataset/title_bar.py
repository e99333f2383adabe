"""The bar above the views: the file's name, its row summary, its settings and its exports."""

from functools import partial
from pathlib import Path

import streamlit as st

from dman.analysis.dataset_analysis import Analysis
from dman.export import analysis_export
from dman.render import analysis_tables
from dman.render.notes import format_provenance
from dman.render.style import truncate_text
from dman.ui import components
from dman.ui.dataset.library import get_library
from dman.ui.dataset.state import DatasetPageState
from dman.ui.workspace import bind_widget

EXPORT_FILE_NAMES = {
    "HTML report": "report.html",
    "The whole analysis": "analysis.dman",
    "CSV": "results.csv",
    "Excel": "results.xlsx",
    "JSON Lines": "results.jsonl",
    "Parquet": "results.parquet",
}


def render_title_bar(state: DatasetPageState) -> None:
    """Render the bar of a loaded document, and a notice if its results are another model's."""
    analysis = state.analysis
    with st.container(horizontal=True, vertical_alignment="center", key="title-bar"):
        st.text(truncate_text(state.name, 60))
        if analysis:
            _render_row_summary(analysis)
        with st.container(
            horizontal=True, horizontal_alignment="right", width="content", key="file-actions"
        ):
            if analysis and state.file:
                st.button(
                    "Back to the results" if state.is_editing_columns else "Columns and terms",
                    on_click=setattr,
                    args=(state, "is_editing_columns", not state.is_editing_columns),
                    type="tertiary",
                    icon=":material/tune:",
                )
            if analysis:
                with st.popover("Export", type="tertiary", icon=":material/download:"):
                    _render_export(state, analysis)
            st.button(
                "Close this file",
                help="It stays under Recent analyses.",
                on_click=get_library().close,
                args=(state,),
                type="tertiary",
                icon=":material/close:",
            )
    if analysis and not state.analyzer.matches_checkpoint(analysis.provenance):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.text(f"These results are from {analysis.provenance.model}.")
            if state.table and not state.task:
                is_same_type = state.analyzer.matches_aspect_type(analysis.provenance)
                terms = state.terms if is_same_type else []
                st.button("Score it with this model", on_click=state.start_analysis, args=(terms,))


def _render_row_summary(analysis: Analysis) -> None:
    with st.popover(analysis_tables.format_row_summary(analysis), type="tertiary", key="summary"):
        lines = [*analysis_tables.format_summary_lines(analysis), *analysis.input_notes]
        st.text("\n".join([*lines, format_provenance(analysis.provenance, analysis.settings)]))


def _render_export(state: DatasetPageState, analysis: Analysis) -> None:
    report_columns = []
    if column_names := list(analysis.columns):
        report_columns = st.multiselect(
            "Columns to show in the report",
            column_names,
            placeholder="None",
            help="The report charts these input columns and lists their slices. It shows no other.",
            **bind_widget(f"report-columns-{state.version}-{hash(tuple(column_names))}"),
        )
    with st.container(horizontal=True, gap="xsmall", width=440):
        for label, file_name in EXPORT_FILE_NAMES.items():
            build_content = partial(
                analysis_export.export_analysis, analysis, Path(file_name).suffix, report_columns
            )
            download_name = state.format_download_name(file_name)
            components.render_download_button(label, build_content, download_name)
        st.caption(
            "The report needs no network. The whole analysis opens again on this page, with your "
            "corrections, groups and evaluations. The tables have a row for each "
            f"{analysis.provenance.unit}, with corrected labels and all of your columns."
        )
