"""The HTML above the table of examples: headline metrics, the worst slice and the filters."""

from collections.abc import Iterable, Mapping, Sequence

from markupsafe import Markup

from dman.analysis.dataset_analysis import Analysis
from dman.analysis.example_filters import ExampleFilter
from dman.analysis.slices import MIN_SLICE_SIZE, Slice
from dman.render.analysis_html import render_confusion_matrix
from dman.render.html_components import format_action, render_titled_table
from dman.render.style import truncate_text
from dman.render.templating import render_template
from dman.render.text_table import TextTable
from dman.render.tooltips import DEFINITIONS, render_term, render_tooltip
from dman.schemas.evaluation import Estimate

CLASS_PANEL, CALIBRATION_PANEL = "By label", "Calibration"
SLICE_PANEL, WORD_PANEL = "More slices", "Top words"
_WORST_SLICE_DEFINITION = (
    "A slice is the examples that share a property. Slices are ranked by significance, then by "
    "the upper bound of their accuracy."
)


def add_style(html: str) -> str:
    """Prepend the stylesheet that this module's fragments and the table of examples require."""
    return render_template("error_analysis_style") + html


def render_overview(
    analysis: Analysis, slices: Sequence[Slice], cell_value: str, open_panel: str, is_stale: bool
) -> str:
    """Render the headline metrics, the confusion matrix and the worst slice.

    Args:
        analysis: An analysis with metrics.
        slices: Its slices, the worst first.
        cell_value: The value of the active cell filter, or "".
        open_panel: The name of the panel whose button is pressed, or "".
        is_stale: Whether `slices` predate a correction.

    Returns:
        HTML with the actions "cell:GOLD:PREDICTED", "slice:0" and "panel:NAME".
    """
    metrics = analysis.metrics
    tiles = [
        (render_term("Accuracy"), *_split_estimate(metrics.accuracy)),
        (render_term("Macro-F1"), *_split_estimate(metrics.macro_f1)),
        (render_term("ECE"), f"{100 * analysis.calibration.error:.1f}", "points"),
        (render_term("Support"), f"{metrics.count:,}", f"of {len(analysis.entries):,}"),
    ]
    worst_slice = slices[0] if slices and slices[0].is_less_accurate else None
    return render_template(
        "error_overview",
        tiles=_render_tiles(tiles),
        confusion_matrix=Markup(render_confusion_matrix(analysis, cell_value)),
        slice_heading=render_tooltip("Worst slice", _WORST_SLICE_DEFINITION),
        slice_name=truncate_text(worst_slice.name, 80) if worst_slice else "",
        slice_summary=describe_worst_slice(slices, analysis.provenance.unit),
        metric_panels=(CLASS_PANEL, CALIBRATION_PANEL),
        error_panels=(SLICE_PANEL, WORD_PANEL) if slices else (WORD_PANEL,),
        open_panel=open_panel,
        is_stale=is_stale,
        render_term=render_term,
        format_action=format_action,
    )


def describe_worst_slice(slices: Sequence[Slice], unit: str) -> str:
    """Describe the first of `Analysis.slices`. `unit` is `Provenance.unit`."""
    if not slices:
        return f"No slice has {MIN_SLICE_SIZE} labelled {unit}s. Label more, or open a larger file."
    worst = slices[0]
    if not worst.is_less_accurate:
        return f"None of the {len(slices):,} slices is less accurate than the other {unit}s."
    verdict = "significant" if worst.is_significant else "not significant"
    return (
        f"Accuracy is {worst.accuracy} on its {len(worst.members):,} {unit}s, and "
        f"{100 * worst.complement_accuracy:.1f} on the others. The difference is {verdict}, "
        f"given that {len(slices):,} slices were tested."
    )


def render_annotation_progress(analysis: Analysis) -> str:
    """Render how much of the annotation sample is labeled, and the accuracy on that part."""
    labeled_count, accuracy = analysis.estimate_annotated_accuracy()
    tiles = [
        ("Labelled", f"{labeled_count:,}", f"of {len(analysis.sample_for_annotation()):,}"),
        (render_term("Accuracy"), *(_split_estimate(accuracy) if labeled_count else ("–", ""))),
    ]
    return f'<div class="annotation">{_render_tiles(tiles)}</div>'


def render_subset_buttons(tooltips: Mapping[str, str], selected: str) -> str:
    """Render a button with the action "subset:NAME" for each name in `tooltips`."""
    return render_template(
        "subset_buttons", tooltips=tooltips, selected=selected, format_action=format_action
    )


def render_filter_chips(heading: str, filters: Iterable[ExampleFilter], is_stale: bool) -> str:
    """Render a heading, a "remove:FIELD" chip for each filter and, if `is_stale`, "refresh"."""
    return render_template(
        "filter_chips",
        heading=heading,
        filters=filters,
        is_stale=is_stale,
        format_action=format_action,
        truncate_text=truncate_text,
    )


def render_metric_table(text_table: TextTable, actions: Sequence[tuple[str, str]] = ()) -> str:
    """Call `render_titled_table`, with a tooltip on each column name that `DEFINITIONS` has."""
    header = [render_term(name) if name in DEFINITIONS else name for name in text_table.header]
    table = render_titled_table(text_table._replace(header=header), actions)
    return add_style(f'<div class="details scrollable">{table}</div>')


def _render_tiles(tiles: Iterable[tuple[str, str, str]]) -> Markup:
    return Markup(render_template("metric_tiles", tiles=tiles))


def _split_estimate(estimate: Estimate) -> tuple[str, str]:
    value, _, interval = str(estimate).partition(" ")
    return value, interval
