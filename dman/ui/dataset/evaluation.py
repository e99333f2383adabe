"""The Sensitivity and Faithfulness views, which run the model again on a sample."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import streamlit as st

from dman.analysis.dataset_analysis import DEFAULT_SAMPLE_SIZE, Analysis
from dman.export.sweep_export import export_sweep_csv
from dman.render import analysis_charts, analysis_tables
from dman.render.error_overview import render_metric_table
from dman.render.html_components import render_note, render_titled_table
from dman.render.notes import list_supervision_notes
from dman.render.style import escape
from dman.schemas.evaluation import Sweep
from dman.ui import components
from dman.ui.dataset import leaderboard
from dman.ui.dataset.example_table import select_page
from dman.ui.dataset.state import DatasetPageState


def render_sensitivity(state: DatasetPageState, analysis: Analysis) -> None:
    """Render the sweeps of K, α and τ, and the predictions that they change."""
    if not (analysis.sweep and analysis.sweep.comprehensiveness):
        st.caption("Varies each setting alone, and measures the predictions and the explanations.")
        _render_start_button(state, analysis, "Sweep K, α and τ", state.start_sweep)
    if not (sweep := analysis.sweep):
        return
    sweep = replace(sweep, settings=sweep.settings or analysis.settings)
    summary = f'<p class="lead">{escape(analysis_tables.describe_sweep(sweep))}</p>'
    note = render_note(analysis_tables.format_comprehensiveness_note(sweep))
    components.render_html(summary + note, "sweep-summary")
    with st.container(horizontal=True, key="sweep-charts"):
        for setting, chart in analysis_charts.plot_sweeps(sweep).items():
            components.render_figure(chart, state.format_download_name(f"sweep-{setting}"))
    components.render_download_button(
        "Sweep as CSV",
        partial(export_sweep_csv, sweep),
        state.format_download_name("sweep.csv"),
        "text/csv",
    )
    if sweep.changed_predictions:
        _render_changed_predictions(state, sweep)


def _render_changed_predictions(state: DatasetPageState, sweep: Sweep) -> None:
    changes = sweep.changed_predictions
    page = select_page(state, len(changes), "flipped")
    actions = [("Explain", f"open:{index}") for index in range(len(changes))[page]]

    def open_example(_: str, index: str) -> None:
        change = changes[int(index)]
        state.pending_example = change.text, [(change.start, change.end)]

    table = render_titled_table(analysis_tables.build_prediction_change_table(sweep, page), actions)
    components.render_html(f'<div class="figure">{table}</div>', "flipped", open_example)


def render_faithfulness(state: DatasetPageState, analysis: Analysis) -> None:
    """Render the deletion test of the model's own scores, or the leaderboard of all methods."""
    sections = {"Deletion test": _render_deletion_test, "Leaderboard": leaderboard.render_view}
    sections[components.select_option("Show", list(sections), "faithfulness-section")](
        state, analysis
    )


def _render_deletion_test(state: DatasetPageState, analysis: Analysis) -> None:
    st.caption(
        "Masks each method's top words, and random ones, to show whose highlights the predictions "
        "rest on."
    )
    _render_start_button(
        state,
        analysis,
        "Test attention against attribution",
        state.start_method_evaluation,
    )
    if analysis.comparison:
        table = analysis_tables.build_method_table(
            analysis.comparison, analysis.provenance.unit, drop_name="Comprehensiveness"
        )
        components.render_html(render_metric_table(table), "comparison")
    for note in list_supervision_notes(analysis.provenance):
        st.caption(note)


def _render_start_button(
    state: DatasetPageState,
    analysis: Analysis,
    title: str,
    start_task: Callable[[Analysis, str], None],
) -> None:
    if not state.analyzer.matches_checkpoint(analysis.provenance):
        components.render_notice(
            "Another model made these results. Pick it at the top right, or score the file with "
            "this one."
        )
        return
    st.button(
        title,
        on_click=start_task,
        args=(analysis, title),
        disabled=bool(state.task),
        type="primary",
    )
    scored_count, unit = len(analysis.scored), analysis.provenance.unit
    st.caption(
        f"It uses a seeded sample of {DEFAULT_SAMPLE_SIZE:,} of the {scored_count:,} "
        f"scored {unit}s. The command line and Python take the whole file."
        if scored_count > DEFAULT_SAMPLE_SIZE
        else f"It uses all {scored_count:,} scored {unit}s."
    )
