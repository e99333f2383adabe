"""The Error analysis view: the headline metrics and their details, above the examples."""

from functools import partial

from dman.analysis import example_filters
from dman.analysis.dataset_analysis import Analysis
from dman.render import analysis_charts, analysis_tables, error_overview
from dman.render.html_components import format_action
from dman.ui import components
from dman.ui.dataset import example_browser
from dman.ui.dataset.example_selection import ERRORS, ErrorSnapshot, ExampleSelection
from dman.ui.dataset.state import DatasetPageState


def render_view(state: DatasetPageState, analysis: Analysis) -> None:
    """Render the metrics if the file has labels, and the filtered table of examples."""
    # Annotations alone show no metrics here, because the first one would move the table.
    has_file_labels = has_input_labels(analysis)
    if has_file_labels:
        _render_metrics(state, analysis)
    example_browser.render_browser(state, analysis, has_file_labels)


def has_input_labels(analysis: Analysis) -> bool:
    """Return whether `analysis` has metrics, and labels other than the user's corrections."""
    return analysis.has_metrics and any(record.label for record in analysis.entries)


def _render_metrics(state: DatasetPageState, analysis: Analysis) -> None:
    selection = state.selection
    snapshot = selection.get_snapshot(analysis)
    handle_action = partial(_handle_action, selection, analysis, snapshot)
    cell_filter = selection.filters.get(example_filters.CELL_FIELD)
    overview = error_overview.render_overview(
        analysis,
        snapshot.slices,
        cell_filter.value if cell_filter else "",
        selection.panel,
        snapshot.corrections != analysis.corrections,
    )
    components.render_html(error_overview.add_style(overview), "metrics", handle_action)
    match selection.panel:
        case error_overview.CALIBRATION_PANEL:
            chart = analysis_charts.plot_calibration(analysis.calibration)
            components.render_figure(chart, state.format_download_name("calibration"))
            return
        case error_overview.CLASS_PANEL:
            table, action = analysis_tables.build_class_table(analysis.metrics), ""
        case error_overview.SLICE_PANEL:
            table, action = snapshot.slice_table, "slice"
        case error_overview.WORD_PANEL:
            table, action = snapshot.word_table, "word"
        case _:
            return
    actions = [("Filter", format_action(action, n)) for n in range(len(table.rows)) if action]
    html = error_overview.render_metric_table(table, actions)
    components.render_html(html, "details", handle_action)


def _handle_action(
    selection: ExampleSelection,
    analysis: Analysis,
    snapshot: ErrorSnapshot,
    action: str,
    *arguments: str,
) -> None:
    match action, arguments:
        case "panel", [name]:
            selection.panel = "" if name == selection.panel else name
        case "cell", [label, prediction]:
            selection.add_filter(example_filters.build_cell_filter(label, prediction))
        case "slice", [index]:
            selection.select_subset(ERRORS)
            selection.add_filter(example_filters.build_slice_filter(snapshot.slices[int(index)]))
        case "word", [index]:
            field, word = example_filters.TOP_WORD_FIELD, snapshot.word_table.rows[int(index)][0]
            selection.select_subset(ERRORS)
            selection.add_filter(example_filters.build_value_filter(analysis, field, word))
