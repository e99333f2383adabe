"""Recomputes a sweep's metrics for other gold labels, without running the model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from dman.analysis.metrics import build_confusion_matrix, compute_metrics
from dman.schemas.evaluation import Sweep
from dman.schemas.predictions import PredictionRecord


def relabel_sweep(
    sweep: Sweep,
    examples: Sequence[tuple[PredictionRecord, str | None]],
    labels: Sequence[str],
) -> Sweep:
    """Return `sweep` with the accuracy, macro-F1 and example labels of new gold labels.

    Args:
        sweep: Its `changed_predictions` determine every prediction at every point.
        examples: Each swept record in input order, with its gold label or None to exclude it.
        labels: The model's labels.
    """
    pending_changes = [*reversed(sweep.changed_predictions)]
    changed_predictions = []
    labeled: list[tuple[str, str, Mapping[tuple[str, float], str]]] = []
    for record, label in examples:
        prediction, overrides = record.prediction or "", {}
        change = pending_changes[-1] if pending_changes else None
        if change and (change.text, (change.start, change.end)) == (record.text, record.aspect_key):
            changed_predictions.append(replace(pending_changes.pop(), label=label))
            prediction = change.prediction
            overrides = {(setting, value): other for setting, value, other in change.changes}
        if label:
            labeled.append((label, prediction, overrides))
    gold_labels, points = [label for label, _, _ in labeled], []
    for point in sweep.points:
        key = point.setting, point.value
        predictions = [overrides.get(key, prediction) for _, prediction, overrides in labeled]
        accuracy = macro_f1 = None
        if labeled:
            confusion = build_confusion_matrix(gold_labels, predictions, labels)
            metrics = compute_metrics(confusion, labels)
            accuracy, macro_f1 = metrics.accuracy.value, metrics.macro_f1.value
        points.append(replace(point, accuracy=accuracy, macro_f1=macro_f1))
    changed_predictions += reversed(pending_changes)
    return replace(sweep, points=tuple(points), changed_predictions=tuple(changed_predictions))
