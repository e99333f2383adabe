"""An analysis as a self-contained HTML document."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from dman.analysis.dataset_analysis import Analysis
from dman.analysis.dates import AmbiguousDateError
from dman.render import analysis_charts, analysis_html, analysis_tables, model_comparison
from dman.render.html_components import CSS
from dman.render.leaderboard import build_leaderboard_tables, plot_leaderboard
from dman.render.notes import format_provenance, list_supervision_notes
from dman.render.templating import render_template
from dman.render.text_table import TextTable
from dman.schemas.evaluation import Sweep

MAX_EXAMPLES = 30  # in each table


def render_analysis_report(analysis: Analysis, columns: Sequence[str] = ()) -> str:
    """Render every section for which `analysis` has data. Of the input, it shows only `columns`."""
    columns = analysis.resolve_columns(columns)
    provenance, evaluation = analysis.provenance, analysis.comparison
    return render_template(
        "analysis_report",
        title=f"Analysis of {analysis.name}",
        css=Markup(CSS),
        summary_lines=[
            *analysis_tables.format_summary_lines(analysis),
            *analysis.input_notes,
            format_provenance(provenance, analysis.settings),
        ],
        errors=_build_error_section(analysis, columns) if analysis.has_metrics else None,
        method_table=analysis_tables.build_method_table(evaluation, provenance.unit)
        if evaluation
        else None,
        leaderboard=_build_leaderboard_section(analysis),
        supervision_notes=list_supervision_notes(provenance),
        model_comparison_tables=_build_model_comparison_tables(analysis),
        sweep=_build_sweep_section(analysis.sweep) if analysis.sweep else None,
        findings=None if analysis.mentions.empty else _build_findings_section(analysis, columns),
    )


def _build_error_section(analysis: Analysis, columns: Sequence[str]) -> dict[str, Any]:
    cross_aspect_examples, confident_examples = (
        Markup(analysis_html.render_examples(analysis, record_indices[:MAX_EXAMPLES]))
        for record_indices in (analysis.cross_aspect_errors, analysis.confident_errors)
    )
    return {
        "summary": analysis_tables.format_metrics_summary(
            analysis.metrics, analysis.provenance.unit
        ),
        "tables": [
            analysis_tables.build_class_table(analysis.metrics),
            analysis_tables.build_confusion_table(analysis.metrics),
            analysis_tables.build_slice_table(analysis, columns),
            analysis_tables.build_error_word_table(analysis),
        ],
        "calibration_chart": analysis_charts.plot_calibration(analysis.calibration),
        "cross_aspect_examples": None
        if analysis.provenance.is_whole_text
        else cross_aspect_examples,
        "confident_examples": confident_examples,
    }


def _build_leaderboard_section(analysis: Analysis) -> dict[str, Any] | None:
    if not (leaderboard := analysis.leaderboard):
        return None
    return {
        "summary": leaderboard.summary,
        "tables": build_leaderboard_tables(leaderboard, analysis.provenance.unit),
        "chart": plot_leaderboard(leaderboard, analysis.provenance.unit),
    }


def _build_model_comparison_tables(analysis: Analysis) -> list[TextTable]:
    if not (result := analysis.model_comparison):
        return []
    return [
        model_comparison.build_accuracy_table(result),
        model_comparison.build_disagreement_table(result, slice(MAX_EXAMPLES)),
    ]


def _build_sweep_section(sweep: Sweep) -> dict[str, Any]:
    return {
        "charts": analysis_charts.plot_sweeps(sweep).values(),
        "table": analysis_tables.build_prediction_change_table(sweep, slice(MAX_EXAMPLES)),
    }


def _build_findings_section(analysis: Analysis, columns: Sequence[str]) -> dict[str, Any]:
    summaries, notes = analysis.findings(), []
    counts = analysis.mention_counts.loc[[summary.group for summary in summaries]]
    title = "Predicted labels" if analysis.provenance.is_whole_text else "Most mentioned aspects"
    charts = [analysis_charts.plot_mentions(title, counts, analysis.implicit_groups)]
    for name in columns:
        try:
            counts = analysis.count_by_column(name)
            charts.append(analysis_charts.plot_mentions(f"Mentions by {name}", counts))
        except AmbiguousDateError as error:
            notes.append(str(error))
    return {
        "charts": charts,
        "notes": notes,
        "cards": [
            Markup(analysis_html.render_summary_card(analysis, summary)) for summary in summaries
        ],
        "legend": Markup(analysis_html.get_legend(analysis)),
    }
