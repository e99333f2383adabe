"""A checkpoint's metrics as tables, for the terminal and for its model card."""

from dman.render.analysis_tables import build_method_table
from dman.render.style import get_display_name
from dman.render.text_table import TextTable
from dman.schemas.checkpoint_metrics import CheckpointMetrics


def build_checkpoint_tables(metrics: CheckpointMetrics) -> list[TextTable]:
    """Return the tables that have at least one row."""
    tables = [
        _build_accuracy_table(metrics),
        _build_implicit_table(metrics),
        _build_attribution_table(metrics),
        _build_occlusion_table(metrics),
        *(
            build_method_table(dataset.comparison)._replace(
                title=f"Attention against attribution: {name}"
            )
            for name, dataset in metrics.datasets.items()
            if dataset.comparison
        ),
    ]
    return [table for table in tables if table.rows]


def _build_accuracy_table(metrics: CheckpointMetrics) -> TextTable:
    header = ("Dataset", "Aspects", "Accuracy", "Macro-F1", "ECE", "Extraction F1", "ARTS")
    rows = [
        (
            name,
            f"{dataset.metrics.count:,}"
            + (f" (+{dataset.refused} refused)" if dataset.refused else ""),
            str(dataset.metrics.accuracy),
            str(dataset.metrics.macro_f1),
            _format_percent(dataset.calibration_error),
            _format_percent(dataset.extraction_f1),
            str(dataset.arts or ""),
        )
        for name, dataset in metrics.datasets.items()
    ]
    note = "Percent, with 95% intervals. ECE is the expected calibration error."
    return TextTable(f"Model {metrics.made_with['model']}", header, rows, note)


def _build_implicit_table(metrics: CheckpointMetrics) -> TextTable:
    header = ("Dataset", "Aspects", "Precision", "Recall", "Sentiment accuracy")
    rows = [
        (
            name,
            f"{implicit.count:,}",
            *map(_format_percent, (implicit.precision, implicit.recall, implicit.accuracy)),
        )
        for name, dataset in metrics.datasets.items()
        if (implicit := dataset.implicit)
    ]
    note = "Percent. An extracted span matches an annotated one if they overlap."
    return TextTable("Implicit aspects", header, rows, note)


def _build_attribution_table(metrics: CheckpointMetrics) -> TextTable:
    header = ("Dataset", "Top word's proportion", "Hit@1", "Distance between steps")
    rows = [
        (
            name,
            " / ".join(f"{value:.2f}" for value in attributions.top_word_proportion.values()),
            " / ".join(map(_format_percent, attributions.hit.values())),
            f"{attributions.step_distance:.2f}",
        )
        for name, dataset in metrics.datasets.items()
        if (attributions := dataset.attributions)
    ]
    method_names = dict.fromkeys(
        get_display_name(method)
        for dataset in metrics.datasets.values()
        if dataset.attributions
        for method in dataset.attributions.top_word_proportion
    )
    note = (
        f"Means for {' / '.join(method_names)}. Hit@1 is how often the top word outside the "
        "aspect is an annotated opinion word. The distance is total variation."
    )
    return TextTable("Attributions", header, rows, note)


def _build_occlusion_table(metrics: CheckpointMetrics) -> TextTable:
    title = "Comprehensiveness"
    header = ("Method", "Drop", "Percent of occlusion's", "Margin over attention")
    if not (study := metrics.occlusion):
        return TextTable(title, header, [])
    occlusion_drop = study.drops["occlusion"].value
    rows = [
        (
            get_display_name(method),
            str(drop),
            f"{100 * drop.value / occlusion_drop:.0f}" if occlusion_drop > 0 else "",
            "" if method == "attention" else str(study.margins_over_attention[method]),
        )
        for method, drop in study.drops.items()
    ]
    note = (
        "Drop in the predicted probability, in percentage points, with the top three words "
        f"masked, over {study.count:,} sampled aspects. Margins are paired. Intervals are 95%."
    )
    return TextTable(title, header, rows, note)


def _format_percent(fraction: float | None) -> str:
    return "" if fraction is None else f"{100 * fraction:.1f}"
