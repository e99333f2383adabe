"""Plain-text tables and summaries of an analysis, for both the terminal and HTML."""

from collections.abc import Sequence

import pandas as pd

from dman.analysis.aspect_summary import AspectSummary
from dman.analysis.dataset_analysis import Analysis
from dman.analysis.row_counts import REASON_DESCRIPTIONS
from dman.analysis.slices import MIN_SLICE_SIZE, Slice
from dman.render.notes import IMPLICIT_NOTE, mark_implicit
from dman.render.style import get_display_name, truncate_text
from dman.render.text_table import TextTable
from dman.schemas.evaluation import MethodEvaluation, Metrics, PredictionChange, Sweep
from dman.schemas.explanations import TOP_WORD_COUNT

# Within these bounds, as many slices are listed as are significant.
MIN_LISTED_SLICES, MAX_LISTED_SLICES = 8, 30
DROP_DEFINITION = (
    "the decrease in the predicted label's probability, in percentage points, with the top "
    f"{TOP_WORD_COUNT} words masked"
)


def format_summary_lines(analysis: Analysis) -> list[str]:
    """Format the row counts, and notes on the aspects that the metrics exclude."""
    lines = analysis.row_counts.format_lines(unit=analysis.provenance.unit)
    lines += format_correction_notes(analysis.correction_count)
    lines += _format_exclusion_notes(analysis) + format_mention_notes(analysis)
    if implicit_count := int(analysis.scored["implicit"].sum()):
        lines.append(f"Implicit aspects: {implicit_count:,}. {IMPLICIT_NOTE}")
    if not analysis.provenance.attribution_supervised:
        lines.append(
            "This model's word scores were not trained toward opinion words, so its top words may "
            "be uninformative. Check them with the deletion test, or use “dman” for opinion words."
        )
    return lines


def format_row_summary(analysis: Analysis) -> str:
    """Format the numbers of scored rows and of corrections as one short line."""
    counts = analysis.row_counts
    return (
        f"{counts.row_count - counts.reasons.total():,} of {counts.row_count:,} rows scored · "
        f"corrections: {len(analysis.select_corrected()):,}"
    )


def format_mention_notes(analysis: Analysis) -> list[str]:
    """Return a sentence on the categories that the findings omit, or none if there are none."""
    count = len(analysis.scored) - len(analysis.mentions)
    note = f"Not counted in the findings: {count:,} × The text does not discuss the category."
    return [note] if count else []


def _format_exclusion_notes(analysis: Analysis) -> list[str]:
    counts = analysis.scored["exclusion_reason"].value_counts().drop("", errors="ignore")
    if not (analysis.has_metrics or analysis.label_column):  # no metrics are expected
        counts = counts[counts.index == "in_training_set"]
    return [
        f"Scored, but excluded from the metrics: {count:,} × {description}"
        for description, count in counts.rename(REASON_DESCRIPTIONS).items()
    ]


def format_correction_notes(correction_count: int) -> list[str]:
    """Return a sentence on the corrected labels that the metrics use, or none if there are none."""
    noun = "label" if correction_count == 1 else "labels"
    note = f"The metrics use {correction_count:,} {noun} that you corrected or added."
    return [note] if correction_count else []


def format_metrics_summary(metrics: Metrics, unit: str = "aspect") -> str:
    """Format accuracy and macro-F1 as a sentence. `unit` is `Provenance.unit`."""
    return (
        f"Accuracy {metrics.accuracy}, macro-F1 {metrics.macro_f1} on {metrics.count:,} labelled "
        f"{unit}s, in percent with 95% confidence intervals."
    )


def build_class_table(metrics: Metrics) -> TextTable:
    """Build the table of per-label metrics."""
    rows = [
        (
            label,
            *(str(estimate or "n/a") for estimate in (scores.precision, scores.recall, scores.f1)),
            f"{scores.support:,}",
        )
        for label, scores in metrics.classes.items()
    ]
    return TextTable("Metrics by label", ("Label", "Precision", "Recall", "F1", "Support"), rows)


def build_confusion_table(metrics: Metrics) -> TextTable:
    """Build the confusion matrix, with a row for each gold label."""
    rows = [
        (f"labelled {label}", *(f"{count:,}" for count in counts))
        for label, counts in zip(metrics.classes, metrics.confusion, strict=True)
    ]
    header = ("", *(f"predicted {label}" for label in metrics.classes))
    return TextTable("Confusion matrix", header, rows)


def build_slice_table(analysis: Analysis, columns: Sequence[str] | None = None) -> TextTable:
    """Build the table of the least accurate slices. `columns` limits the input columns shown."""
    slices = analysis.slices if columns is None else analysis.select_slices(columns)
    significant_count = sum(data_slice.is_significant for data_slice in slices)
    limit = min(max(significant_count, MIN_LISTED_SLICES), MAX_LISTED_SLICES)
    rows = [
        (
            truncate_text(data_slice.name, 60),
            f"{len(data_slice.members):,}",
            str(data_slice.accuracy),
            f"{100 * data_slice.complement_accuracy:.1f}",
            _format_slice_verdict(data_slice),
        )
        for data_slice in slices[:limit]
    ]
    note = (
        f"{len(analysis.slices)} slices of at least {MIN_SLICE_SIZE} examples were "
        "tested against their "
        "complements, with Fisher's exact test and Holm's correction for multiple comparisons. "
        "Each interval is of one slice's accuracy, and is not that test."
    )
    if omitted_count := len(analysis.slices) - len(slices):
        note += f" {omitted_count} slices are omitted, because their columns were not selected."
    header = ("Slice", "Count", "Accuracy", "Complement accuracy", "Verdict")
    return TextTable("Least accurate slices", header, rows, note)


def build_error_word_table(analysis: Analysis) -> TextTable:
    """Build the table of the most frequent top words of errors."""
    rows = [
        (word, f"{error_count:,}", f"{count:,}")
        for word, error_count, count in analysis.error_top_words.itertuples()
    ]
    note = f"High-confidence errors, whose labels may be wrong: {len(analysis.confident_errors):,}."
    if not analysis.provenance.is_whole_text:
        cross_aspect_count = len(analysis.cross_aspect_errors)
        note = f"Errors that use another aspect's evidence: {cross_aspect_count:,}. {note}"
    return TextTable("Top words of errors", ("Top word", "Errors", "Predictions"), rows, note)


def build_method_table(
    evaluation: MethodEvaluation, unit: str = "aspect", drop_name: str = "Drop"
) -> TextTable:
    """Build the table of each explanation method's faithfulness and plausibility."""
    rows, errors = [], evaluation.convergence_error
    for method, metrics in evaluation.methods.items():
        verdict = (
            "better than chance" if metrics.margin_over_random.low > 0 else "no better than chance"
        )
        rows.append(
            (
                get_display_name(method),
                str(metrics.probability_drop),
                "" if method == "random" else metrics.margin_over_random.format_difference(),
                "" if method == "random" else verdict,
                str(metrics.hit_at_1 or "no opinion words"),
                f"{errors[method]:.3f}" if method in errors else "",
            )
        )
    note = (
        f"{drop_name} is {DROP_DEFINITION}, over {evaluation.count:,} {unit}s. Hit@1 is how often "
        f"the top word is an annotated opinion word, over {evaluation.annotated_count:,}. "
        "Both are averaged over ties, and rank an aspect's own words only if it is implicit."
    )
    header = ("Method", drop_name, "Margin over random", "Verdict", "Hit@1", "Convergence error")
    return TextTable("Attention against attribution", header, rows, note)


def describe_sweep(sweep: Sweep) -> str:
    """Describe in one sentence how far the settings move the predictions and the explanations."""
    curves, clauses = sweep.get_curves(), []
    for metric in ("Accuracy", "Comprehensiveness"):
        if metric not in curves:
            continue
        values_by_setting = {
            setting: [100 * curves[metric][index] for index in indices]
            for setting, indices in sweep.group_point_indices().items()
        }
        setting, values = max(values_by_setting.items(), key=lambda i: max(i[1]) - min(i[1]))
        low, high = f"{min(values):.1f}", f"{max(values):.1f}"
        clauses.append(
            f"{metric.lower()} stays at {low}"
            if low == high
            else f"{metric.lower()} varies most with {get_display_name(setting)} ({low} to {high})"
        )
    change_count = max(point.change_count for point in sweep.points)
    sentence = (
        f"One setting changes at most {change_count:,} of {sweep.count:,} predictions"
        if change_count
        else f"No setting changes any of the {sweep.count:,} predictions"
    )
    return f"{sentence}; {', and '.join(clauses)}." if clauses else f"{sentence}."


def format_comprehensiveness_note(sweep: Sweep) -> str:
    """Define the sweep's comprehensiveness, or return "" if it was not measured."""
    note = (
        f"Comprehensiveness is {DROP_DEFINITION}. The words are the last step's, after K and α; "
        "τ changes the probabilities, and not the words. "
        f"It is measured on {sweep.comprehensiveness_count:,} of the aspects, with a 95% interval."
    )
    return note if sweep.comprehensiveness else ""


def build_sweep_table(sweep: Sweep) -> TextTable:
    """Build the table of every point of a sweep."""
    rows = [
        [
            get_display_name(point.setting),
            f"{point.value:g}"
            + (" (current)" if sweep.get_base_values(point.setting) == (point.value,) else ""),
            *(
                "" if metric is None else f"{100 * metric:.2f}"
                for metric in (point.accuracy, point.macro_f1)
            ),
            f"{point.change_count:,}",
        ]
        for point in sweep.points
    ]
    header = ["Setting", "Value", "Accuracy", "Macro-F1", "Changed predictions"]
    if sweep.comprehensiveness:
        header.append("Comprehensiveness")
        for row, estimate in zip(rows, sweep.comprehensiveness, strict=True):
            row.append(str(estimate))
    note = f"{describe_sweep(sweep)} {format_comprehensiveness_note(sweep)}".rstrip()
    return TextTable(f"Sweep of {sweep.count:,} aspects", header, rows, note)


def build_prediction_change_table(sweep: Sweep, page: slice) -> TextTable:
    """Build the table of the examples in `page` of `sweep.changed_predictions`."""
    rows = [
        (
            mark_implicit(example.text[example.start : example.end], example.implicit),
            truncate_text(example.text, 160),
            example.label or "",
            example.prediction,
            _format_changes(example),
        )
        for example in sweep.changed_predictions[page]
    ]
    note = (
        f"{len(sweep.changed_predictions):,} predictions change in the sweep; "
        f"{len(rows):,} are shown."
    )
    header = ("Aspect", "Text", "Label", "Prediction", "Changes to")
    return TextTable("Changed predictions", header, rows, note)


def build_summary_table(summaries: Sequence[AspectSummary]) -> TextTable:
    """Build the table of each aspect group's mention counts and opinion words."""
    header = ["Aspect", "Mentions"]
    if summaries:
        header += [*summaries[0].counts, *map(format_opinion_title, summaries[0].words)]
    rows = [
        (
            mark_implicit(aspect.group, aspect.implicit),
            *(f"{count:,}" for count in (aspect.mentions, *aspect.counts.values())),
            *(format_opinion_words(aspect, label) for label in aspect.words),
        )
        for aspect in summaries
    ]
    note = IMPLICIT_NOTE if any(aspect.implicit for aspect in summaries) else ""
    return TextTable("Findings", header, rows, note)


def format_opinion_title(label: str) -> str:
    """Format the heading of the opinion words for `label`."""
    return f"Top {label} words"


def format_opinion_words(aspect: AspectSummary, label: str) -> str:
    """Format a group's opinion words for `label`, as in "clean ×3, quiet"."""
    return ", ".join(
        f"{word} ×{count}" if count > 1 else word for word, count in aspect.words[label]
    )


def build_column_count_table(column: str, counts: pd.DataFrame) -> TextTable:
    """Build the table of the `counts` that `Analysis.count_by_column` returns for `column`."""
    rows = [
        (truncate_text(str(value)), *map("{:,}".format, row)) for value, *row in counts.itertuples()
    ]
    return TextTable(f"Mentions by {column}", (column, *counts.columns), rows)


def _format_slice_verdict(data_slice: Slice) -> str:
    if data_slice.is_significant:
        return "significantly worse"
    return "not significant" if data_slice.is_less_accurate else "no worse"


def _format_changes(example: PredictionChange) -> str:
    values_by_change: dict[tuple[str, str], list[str]] = {}
    for setting, value, label in example.changes:
        values_by_change.setdefault((label, setting), []).append(f"{value:g}")
    return "; ".join(
        f"{label} at {get_display_name(setting)} = {', '.join(values)}"
        for (label, setting), values in values_by_change.items()
    )
