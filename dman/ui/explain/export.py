"""The Export view, and the import of a saved report."""

from functools import partial

import streamlit as st

from dman.export.report import Report
from dman.render.cards import render_card
from dman.render.explanation_figures import plot_explanation_figures
from dman.render.notes import format_provenance
from dman.render.setting_figures import plot_dimension_map
from dman.render.style import get_display_name
from dman.ui import components
from dman.ui.explain.state import ExplainPageState
from dman.ui.workspace import bind_widget

_FIGURE_TITLES = {
    "words": "Heatmap of the methods",
    "bars": "Bars of the methods",
    "tree": "Dependency tree",
    "graph": "Weighted graph",
    "spans": "Word and span scores",
    "dimensions": "Top-K dimensions",
}


def render_view(state: ExplainPageState) -> None:
    """Render the download buttons. The report is computed only when one is clicked."""
    include_diagnostics = state.analyzer.spec.supports_masking and st.toggle(
        "Include the deletion test, sensitivity curves and Captum (slow on a CPU)",
        **bind_widget("export-checks"),
    )
    # The arguments are bound now, because the download runs later in another thread.
    build_report = partial(
        state.analyzer.build_report,
        state.text,
        [*state.inspections.values()],
        state.settings,
        include_diagnostics,
    )
    with st.container(horizontal=True):
        components.render_download_button(
            "HTML page", lambda: build_report().to_html().encode(), "explanation.html", "text/html"
        )
        components.render_download_button(
            "JSON", lambda: build_report().to_json(), "explanation.json", "application/json"
        )
    st.caption(
        "The page holds every figure and needs no network. The JSON opens again below, and in "
        "Python with `Report.open`. Both include your graph edits."
    )
    st.text(format_provenance(state.analyzer.provenance, state.settings))
    _render_figure_picker(state)


def _render_figure_picker(state: ExplainPageState) -> None:
    explanation = state.explain_current()
    figures = plot_explanation_figures(explanation)
    if not explanation.graph_methods:
        del figures["tree"]
    for number in range(1, len(explanation.steps) + 1):
        scores = state.get_diagnostics().dimension_scores
        figures[f"dimensions{number}"] = plot_dimension_map(explanation, number, scores)
    binding = bind_widget(state.get_widget_key("figure"))
    name = st.selectbox("Figure", list(figures), format_func=_format_name, width=320, **binding)
    components.render_figure(figures[name], name)


def render_import_button(state: ExplainPageState) -> None:
    """Render the uploader for a saved report."""
    with st.popover("Open a saved explanation", type="tertiary", icon=":material/folder_open:"):
        st.file_uploader(
            "A JSON file from Export", "json", key="saved", on_change=_on_upload, args=(state,)
        )


def render_imported_report(report: Report) -> None:
    """Render the saved results of a report from another checkpoint."""
    components.render_notice(
        "Another checkpoint made this file. "
        f"{format_provenance(report.provenance, report.settings)} "
        "Its results are shown here as saved, and the running model's below."
    )
    components.render_html("".join(map(render_card, report)), "imported-report")


def _format_name(name: str) -> str:
    stem = name.rstrip("0123456789")
    title = _FIGURE_TITLES.get(stem) or get_display_name(stem)
    return title if stem == name else f"{title}, step {name.removeprefix(stem)}"


def _on_upload(state: ExplainPageState) -> None:
    if file := st.session_state.saved:
        state.load_report(file.getvalue(), file.name)
