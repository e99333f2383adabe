"""Tables, charts and a summary of a fine-tuning result."""

from dman.analysis.finetuning import MIN_UNCHANGED_PREDICTIONS, FineTuningResult
from dman.render.analysis_tables import DROP_DEFINITION
from dman.render.chart import Chart, Series
from dman.render.colors import SERIES_COLORS
from dman.render.model_comparison import describe_significance
from dman.render.style import format_percent, get_display_name
from dman.render.text_table import TextTable

LAST_EPOCH_NOTE = (
    "For DMAN, the last epoch trains only the graph module, with a different loss scale."
)


def describe_accuracy_change(result: FineTuningResult) -> str:
    """Describe the change in held-out accuracy and whether it is significant."""
    accuracy = result.accuracy
    change = (
        f"On {result.metrics[0].count:,} held-out aspects, accuracy was "
        f"{format_percent(accuracy.first.value)} and is now "
        f"{format_percent(accuracy.second.value)}."
    )
    if not accuracy.significant:
        return f"{change} The difference is not significant; label more examples to detect one."
    if accuracy.gain.value > 0:
        return f"{change} The improvement is significant."
    return f"{change} The decrease is significant: keep the base model, and check the labels."


def plot_learning_curves(result: FineTuningResult) -> dict[str, Chart]:
    """Plot "accuracy" on the held-out texts from epoch 0, and the training "loss" from epoch 1."""
    losses, accuracies = zip(*result.curve, strict=True)
    accuracy = [100 * result.accuracy.first.value, *accuracies]
    epochs = range(len(accuracy))
    accuracy_series = [Series("Accuracy", accuracy, SERIES_COLORS[2])]
    loss_series = [Series("Loss", losses, SERIES_COLORS[0])]
    accuracy_range, loss_range = (max(min(accuracy) - 10, 0), 101), (0, 1.1 * max(losses))
    return {
        "accuracy": Chart(
            "Held-out accuracy", "epoch", "percent", epochs, accuracy_series, accuracy_range
        ),
        "loss": Chart("Training loss", "epoch", "loss", epochs[1:], loss_series, loss_range),
    }


def build_training_tables(result: FineTuningResult) -> list[TextTable]:
    """Build the learning curve table, and the table of metrics before and after fine-tuning."""
    return [_build_learning_curve_table(result), _build_metrics_table(result)]


def _build_learning_curve_table(result: FineTuningResult) -> TextTable:
    rows = [
        (str(epoch), f"{loss:.3f}", f"{accuracy:.1f}")
        for epoch, (loss, accuracy) in enumerate(result.curve, start=1)
    ]
    note = f"The peak learning rate was {result.learning_rate:g}. {LAST_EPOCH_NOTE}"
    return TextTable("Learning curve", ("Epoch", "Training loss", "Held-out accuracy"), rows, note)


def _build_metrics_table(result: FineTuningResult) -> TextTable:
    rows = [
        ("Accuracy", *(str(metrics.accuracy) for metrics in result.metrics)),
        ("Macro-F1", *(str(metrics.macro_f1) for metrics in result.metrics)),
    ]
    if extraction := result.extraction:
        rows += [
            ("Extraction precision", *(str(metrics.precision or "–") for metrics in extraction)),
            ("Extraction recall", *(str(metrics.recall or "–") for metrics in extraction)),
        ]
    base_evaluation, new_evaluation = result.method_evaluations
    for method, before in base_evaluation.methods.items():
        after = new_evaluation.methods[method]
        rows.append(
            (
                f"Drop, {get_display_name(method)}",
                str(before.probability_drop),
                str(after.probability_drop),
            )
        )
        if before.hit_at_1:
            rows.append(
                (f"Hit@1, {get_display_name(method)}", str(before.hit_at_1), str(after.hit_at_1))
            )
    note = (
        f"Trained on {result.training_aspect_count:,} aspects and evaluated on "
        f"{result.metrics[0].count:,} "
        f"aspects of held-out texts. {describe_significance('before', 'after', result.accuracy)} "
        f"Drop is {DROP_DEFINITION}. It depends on the label, so it is measured on "
        f"{base_evaluation.count:,} aspects whose prediction is unchanged, unless there are fewer "
        f"than {MIN_UNCHANGED_PREDICTIONS}."
    )
    if result.replayed_labels:
        note += (
            f" The data has few or no {' or '.join(result.replayed_labels)} examples, so training "
            "added some from DMAN's own corpus to preserve that label."
        )
    return TextTable(
        "Before and after", ("Percent, with 95% intervals", "Before", "After"), rows, note
    )
