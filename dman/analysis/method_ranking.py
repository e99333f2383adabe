"""Summarizes each method's per-aspect scores as a leaderboard, with paired tests."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median, stdev
from typing import NamedTuple

import numpy as np

from dman.analysis.metrics import estimate_mean, estimate_proportion
from dman.schemas.diagnostics import FaithfulnessScores
from dman.schemas.evaluation import Estimate
from dman.schemas.leaderboard import MIN_TEST_COUNT, Leaderboard, LeaderboardEntry, PairedTest

MIN_STANDARD_ERROR = 1e-6  # smaller differences in probability are rounding errors


class PlausibilityScores(NamedTuple):
    """The results of `dman.analysis.plausibility` for one ranking."""

    auprc: float
    token_f1: float
    hit_at_1: float


class MethodSample(NamedTuple):
    """One method's scores on one aspect."""

    faithfulness: FaithfulnessScores
    plausibility: PlausibilityScores | None  # None without annotated opinion words
    seconds: float


def build_leaderboard(
    aspects: Sequence[Mapping[str, MethodSample]],
    ig_methods: Sequence[str],
    skipped_count: int,
    hardware: str,
) -> Leaderboard:
    """Rank the methods by mean AOPC comprehensiveness.

    Args:
        aspects: For each aspect, the samples of the same methods, with "random" and "attention".
        ig_methods: The methods to test against "attention".
        skipped_count: Stored in the result.
        hardware: Stored in the result.

    Returns:
        The leaderboard, without its `summary`.
    """
    samples = {method: [aspect[method] for aspect in aspects] for method in aspects[0]}
    values = {
        method: [sample.faithfulness.aopc_comprehensiveness for sample in method_samples]
        for method, method_samples in samples.items()
    }
    best, *others = sorted(values, key=lambda method: (method == "random", -fmean(values[method])))
    against_best = compare_with_reference({name: values[name] for name in others}, values[best])
    return Leaderboard(
        count=len(aspects),
        annotated_count=sum(sample.plausibility is not None for sample in samples[best]),
        skipped_count=skipped_count,
        methods={
            method: _build_entry(samples[method], against_best.get(method))
            for method in (best, *others)
        },
        ig_against_attention=compare_with_reference(
            {method: values[method] for method in ig_methods}, values["attention"]
        ),
        hardware=hardware,
    )


def compare_with_reference(
    values: Mapping[str, Sequence[float]], reference: Sequence[float]
) -> dict[str, PairedTest]:
    """Run a paired t-test of each of `values` against `reference`, with Holm's correction.

    Args:
        values: One value for each aspect, by method.
        reference: The reference method's value for each aspect.

    Returns:
        The test by method. With fewer than `MIN_TEST_COUNT` aspects, every p-value is 1.
    """
    differences = {name: np.subtract(row, reference).tolist() for name, row in values.items()}
    p_values = {name: _compute_p_value(row) for name, row in differences.items()}
    adjusted, running_maximum = {}, 0.0
    for rank, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        running_maximum = max(running_maximum, (len(p_values) - rank) * p_values[name])
        adjusted[name] = min(running_maximum, 1.0)
    return {name: PairedTest(estimate_mean(differences[name]), adjusted[name]) for name in values}


def _compute_p_value(differences: Sequence[float]) -> float:
    from scipy.special import stdtr  # slow to import, and not needed at startup

    if (count := len(differences)) < MIN_TEST_COUNT:
        return 1.0
    standard_error = max(stdev(differences) / count**0.5, MIN_STANDARD_ERROR)
    return float(2 * stdtr(count - 1, -abs(fmean(differences)) / standard_error))


def _build_entry(
    samples: Sequence[MethodSample], against_best: PairedTest | None
) -> LeaderboardEntry:
    faithfulness = [sample.faithfulness for sample in samples]
    auprc = token_f1 = hit_at_1 = None
    if annotated := [sample.plausibility for sample in samples if sample.plausibility]:
        auprc = _estimate_bounded_mean([scores.auprc for scores in annotated], 0)
        token_f1 = _estimate_bounded_mean([scores.token_f1 for scores in annotated], 0)
        hit_at_1 = estimate_proportion(sum(scores.hit_at_1 for scores in annotated), len(annotated))
    return LeaderboardEntry(
        _estimate_bounded_mean([scores.aopc_comprehensiveness for scores in faithfulness], -1),
        _estimate_bounded_mean([scores.aopc_sufficiency for scores in faithfulness], -1),
        _estimate_bounded_mean([scores.loo_correlation for scores in faithfulness], -1),
        auprc,
        token_f1,
        hit_at_1,
        median(sample.seconds for sample in samples),
        against_best,
    )


def _estimate_bounded_mean(values: Sequence[float], minimum: float) -> Estimate:
    """Estimate the mean of values in [`minimum`, 1], with the interval clipped to that range."""
    return Estimate(*np.clip(estimate_mean(values), minimum, 1).tolist())
