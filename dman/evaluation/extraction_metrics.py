"""Metrics of aspect extraction. Each argument has one sequence of aspects for each text."""

from collections.abc import Sequence
from statistics import fmean

from dman.schemas.examples import Aspect, Span


def compute_exact_f1(
    predicted: Sequence[Sequence[Aspect]], gold: Sequence[Sequence[Aspect]]
) -> float:
    """Return the micro-averaged F1 of exact matches."""
    predicted_set, gold_set = (
        {(index, aspect) for index, aspects in enumerate(texts) for aspect in aspects}
        for texts in (predicted, gold)
    )
    return 2 * len(predicted_set & gold_set) / max(len(predicted_set) + len(gold_set), 1)


def compute_overlap_fraction(
    spans: Sequence[Sequence[Span]], references: Sequence[Sequence[Span]]
) -> float:
    """Return the fraction of `spans` that share a character with a reference in the same text."""
    overlaps = [
        any(start < other_end and other_start < end for other_start, other_end in others)
        for own, others in zip(spans, references, strict=True)
        for start, end in own
    ]
    return fmean(overlaps) if overlaps else 0.0
