"""Summary statistics of the deletion test's random baseline."""

from statistics import fmean, quantiles
from typing import NamedTuple

from dman.schemas.diagnostics import Faithfulness


class RandomBaseline(NamedTuple):
    """Statistics over the random orders, with 0, 1, 2, … words masked."""

    mean: list[float]
    lower_quartile: list[float]
    upper_quartile: list[float]


def summarize_random_curves(faithfulness: Faithfulness) -> RandomBaseline:
    """Compute the mean and the quartiles of the random deletion curves."""
    columns = list(zip(*faithfulness.random_curves, strict=True))
    lower, _, upper = zip(
        *(quantiles(column, method="inclusive") for column in columns), strict=True
    )
    return RandomBaseline([*map(fmean, columns)], [*lower], [*upper])
