"""The leaderboard of explanation methods, which runs on request in the background."""

import streamlit as st

from dman.analysis.dataset_analysis import Analysis
from dman.render.html_components import render_note, render_titled_table
from dman.render.leaderboard import build_leaderboard_tables, plot_leaderboard
from dman.render.notes import list_supervision_notes
from dman.schemas.leaderboard import LEADERBOARD_SAMPLE_SIZE
from dman.ui import components
from dman.ui.dataset.state import DatasetPageState
from dman.ui.workspace import bind_widget

_SAMPLE_SIZES = (10, LEADERBOARD_SAMPLE_SIZE, 100, 300)


def render_view(state: DatasetPageState, analysis: Analysis) -> None:
    """Render the button that ranks the methods, and `analysis.leaderboard` if there is one."""
    st.caption(
        "Ranks attention, gradient × input, IG, occlusion, LIME and SHAP by how much the "
        "predictions depend on their top words."
    )
    _render_controls(state, analysis)
    if not (leaderboard := analysis.leaderboard):
        return
    unit = analysis.provenance.unit
    components.render_notice(leaderboard.summary)
    first_table, *tables = map(render_titled_table, build_leaderboard_tables(leaderboard, unit))
    components.render_html(first_table, "leaderboard")
    download_name = state.format_download_name("faithfulness-against-time")
    components.render_figure(plot_leaderboard(leaderboard, unit), download_name)
    notes = map(render_note, list_supervision_notes(analysis.provenance))
    components.render_html("".join([*tables, *notes]), "leaderboard-tests")


def _render_controls(state: DatasetPageState, analysis: Analysis) -> None:
    if not state.analyzer.matches_checkpoint(analysis.provenance):
        components.render_notice(
            "Another model made these results. Pick it, or score the file with this one."
        )
        return
    if not state.analyzer.spec.supports_masking:
        components.render_notice("This model has no mask token, which the leaderboard needs.")
        return
    scored_count, unit = len(analysis.scored), analysis.provenance.unit
    sizes = sorted({min(size, scored_count) for size in _SAMPLE_SIZES})
    with st.container(horizontal=True, vertical_alignment="bottom"):
        sample_size = st.selectbox(
            "Sample size",
            sizes,
            sizes.index(min(LEADERBOARD_SAMPLE_SIZE, scored_count)),
            width=140,
            **bind_widget(f"leaderboard-size-{sizes[-1]}"),
        )
        st.button(
            "Rank the methods",
            on_click=state.start_ranking,
            args=(analysis, sample_size),
            disabled=bool(state.task),
            type="primary",
        )
    st.caption(
        f"It uses a seeded sample of the {scored_count:,} scored {unit}s, and runs the model "
        "several hundred times on each."
    )
