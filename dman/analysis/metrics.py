"""Classification metrics with 95% confidence intervals. Point estimates equal scikit-learn's."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dman.analysis.paired_difference import estimate_paired_difference
from dman.schemas.evaluation import Calibration, ClassMetrics, Estimate, Metrics, PairedAccuracy

Z_95 = 1.959964  # the 97.5th percentile of the standard normal distribution
BOOTSTRAP_SAMPLE_COUNT = 2000
CALIBRATION_BIN_COUNT = 10


def estimate_proportion(success_count: float, count: int) -> Estimate:
    """Estimate a proportion with its Wilson interval.

    Args:
        success_count: Number of successes. For a fractional value, which is an expectation over
            tie-breaks, the interval is conservative.
        count: Number of trials.

    Returns:
        The estimate. If `count` is 0, it is 0 with the interval [0, 1].
    """
    # SciPy's only public Wilson interval is `binomtest`'s. That rejects fractional counts, and
    # computes a p-value too, which costs about 2 ms for each of an analysis's slices.
    if not count:
        return Estimate(0.0, 0.0, 1.0)
    proportion, shrinkage = success_count / count, Z_95**2 / count
    center = (proportion + shrinkage / 2) / (1 + shrinkage)
    variance = proportion * (1 - proportion) / count + shrinkage / (4 * count)
    half_width = Z_95 * variance**0.5 / (1 + shrinkage)
    return Estimate(proportion, max(center - half_width, 0.0), min(center + half_width, 1.0))


def estimate_mean(values: ArrayLike) -> Estimate:
    """Estimate the mean of `values` with Student's t interval."""
    from scipy.special import stdtrit  # slow to import, and not needed at startup

    values = np.asarray(values, dtype=float)
    center = float(values.mean())
    count, half_width = len(values), 1.0
    if count > 1:
        half_width = float(stdtrit(count - 1, 0.975) * values.std(ddof=1) / count**0.5)
    return Estimate(center, center - half_width, center + half_width)


def build_confusion_matrix(
    gold_labels: Iterable[str], predictions: Iterable[str], labels: Sequence[str]
) -> NDArray[np.int64]:
    """Build a confusion matrix.

    Args:
        gold_labels: The gold label of each example.
        predictions: The predicted label of each example.
        labels: The model's labels.

    Returns:
        Counts indexed by [gold, predicted], in the order of `labels`.
    """
    matrix = np.zeros((len(labels), len(labels)), dtype=np.int64)
    for (gold, predicted), count in Counter(zip(gold_labels, predictions, strict=True)).items():
        matrix[labels.index(gold), labels.index(predicted)] = count
    return matrix


def compute_metrics(confusion: NDArray[np.int64], labels: Sequence[str]) -> Metrics:
    """Compute classification metrics.

    Args:
        confusion: Counts indexed by [gold, predicted]. Their sum must be positive.
        labels: The label of each row and column.

    Returns:
        Accuracy, macro-F1 and per-label metrics. A label that is neither a gold label nor a
        prediction has no F1, in `confusion` and in each bootstrap resample alike.
    """
    count, correct_counts = int(confusion.sum()), confusion.diagonal().tolist()
    gold_counts, predicted_counts = confusion.sum(1).tolist(), confusion.sum(0).tolist()
    # Resampling examples is a multinomial draw over the cells, whose cost is independent of count.
    generator = np.random.default_rng(0)
    samples = generator.multinomial(count, confusion.ravel() / count, BOOTSTRAP_SAMPLE_COUNT)
    f1, bootstrap_f1 = _compute_f1(confusion), _compute_f1(samples.reshape(-1, *confusion.shape))
    classes = {
        label: ClassMetrics(
            precision=_estimate_rate(correct_counts[index], predicted_counts[index]),
            recall=_estimate_rate(correct_counts[index], gold_counts[index]),
            f1=None
            if np.isnan(f1[index])
            else _build_bootstrap_estimate(f1[index], bootstrap_f1[:, index]),
            support=gold_counts[index],
        )
        for index, label in enumerate(labels)
    }
    macro_f1 = _build_bootstrap_estimate(float(np.nanmean(f1)), np.nanmean(bootstrap_f1, 1))
    return Metrics(
        count,
        estimate_proportion(sum(correct_counts), count),
        macro_f1,
        classes,
        confusion.tolist(),
    )


def compute_calibration_curve(confidence: ArrayLike, is_correct: ArrayLike) -> Calibration:
    """Compute the reliability curve and the expected calibration error.

    Args:
        confidence: The predicted label's probability for each example.
        is_correct: Whether each prediction equals the gold label.

    Returns:
        The curve over the non-empty bins of `CALIBRATION_BIN_COUNT` equal-width bins.
    """
    confidence = np.asarray(confidence, dtype=float)
    bins = np.minimum(confidence * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    counts, confidence_sums = np.bincount(bins), np.bincount(bins, confidence)
    correct_counts = np.bincount(bins, np.asarray(is_correct, dtype=float))
    non_empty = counts.nonzero()[0]
    return Calibration(
        (confidence_sums[non_empty] / counts[non_empty]).tolist(),
        [
            estimate_proportion(int(correct_counts[index]), int(counts[index]))
            for index in non_empty
        ],
        float(np.abs(confidence_sums - correct_counts).sum() / counts.sum()),
    )


def compare_paired_accuracy(
    first_is_correct: ArrayLike, second_is_correct: ArrayLike
) -> PairedAccuracy:
    """Compare the accuracy of two models on the same examples with McNemar's exact test.

    Args:
        first_is_correct: Whether the first model predicts each example correctly.
        second_is_correct: The same for the second model.

    Returns:
        Both accuracies, their difference and the p-value. The difference's interval excludes 0
        exactly when the test is significant.
    """
    first = np.asarray(first_is_correct, dtype=bool)
    second = np.asarray(second_is_correct, dtype=bool)
    only_first, only_second = int((first & ~second).sum()), int((second & ~first).sum())
    gain, p_value = estimate_paired_difference(only_second, only_first, len(first))
    return PairedAccuracy(
        first=estimate_proportion(int(first.sum()), len(first)),
        second=estimate_proportion(int(second.sum()), len(second)),
        only_first=only_first,
        only_second=only_second,
        gain=gain,
        p_value=p_value,
    )


def _estimate_rate(success_count: int, count: int) -> Estimate | None:
    return estimate_proportion(success_count, count) if count else None


def _compute_f1(confusion: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return each label's F1, which is NaN if the label does not occur."""
    denominators = confusion.sum(-1) + confusion.sum(-2)
    return 2 * confusion.diagonal(0, -2, -1) / np.where(denominators, denominators, np.nan)


def _build_bootstrap_estimate(value: float, bootstrap_values: NDArray[np.float64]) -> Estimate:
    return Estimate(float(value), *np.nanpercentile(bootstrap_values, [2.5, 97.5]).tolist())
