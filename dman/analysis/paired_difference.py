"""McNemar's exact test, and the confidence interval that is compatible with it.

The interval is the melded interval of Fay and Lumbard (2021), "Confidence intervals for difference
in proportions for matched pairs compatible with exact McNemar's or sign tests". The difference is
θ(2β - 1), where θ is the proportion of discordant pairs and β is the proportion of wins among them.
"""

import numpy as np

from dman.schemas.evaluation import SIGNIFICANCE_LEVEL, Estimate

_TAIL_PROBABILITY = SIGNIFICANCE_LEVEL / 2
_QUADRATURE_POINT_COUNT = 1000


def estimate_paired_difference(
    win_count: int, loss_count: int, pair_count: int
) -> tuple[Estimate, float]:
    """Estimate the difference between two proportions that are measured on the same examples.

    Args:
        win_count: Number of pairs in which only the second outcome is a success.
        loss_count: Number of pairs in which only the first outcome is a success.
        pair_count: Number of pairs, which must be positive.

    Returns:
        The second proportion minus the first, and the two-sided p-value. The interval excludes 0
        exactly when the p-value is below `SIGNIFICANCE_LEVEL`.
    """
    low, win_p_value = _compute_lower_bound(win_count, loss_count, pair_count)
    negated_high, loss_p_value = _compute_lower_bound(loss_count, win_count, pair_count)
    difference = Estimate((win_count - loss_count) / pair_count, low, -negated_high)
    return difference, min(2 * win_p_value, 2 * loss_p_value, 1.0)


def _compute_lower_bound(win_count: int, loss_count: int, pair_count: int) -> tuple[float, float]:
    """Return the difference's lower bound, and the one-sided p-value that determines its sign."""
    from scipy.optimize import brentq  # slow to import, and not needed at startup
    from scipy.special import betainc, betaincinv

    discordant_count = win_count + loss_count
    concordant_count = pair_count - discordant_count
    if loss_count == pair_count:
        return -1.0, 1.0
    if not win_count:  # β's lower bound is 0, so the bound is θ's upper bound, negated
        return -float(betaincinv(loss_count + 1, concordant_count, 1 - _TAIL_PROBABILITY)), 1.0
    p_value = float(betainc(win_count, loss_count + 1, 0.5))
    is_positive = p_value < _TAIL_PROBABILITY
    # A positive bound takes θ's lower confidence distribution, and a negative one its upper.
    levels = (np.arange(_QUADRATURE_POINT_COUNT) + 0.5) / _QUADRATURE_POINT_COUNT
    if is_positive:
        thetas = betaincinv(discordant_count, concordant_count + 1, levels)
    elif concordant_count:
        thetas = betaincinv(discordant_count + 1, concordant_count, levels)
    else:
        thetas = np.ones(1)

    def compute_excess_probability(bound: float) -> float:
        betas = np.clip((1 + bound / thetas) / 2, 0, 1)
        return betainc(win_count, loss_count + 1, betas).mean() - _TAIL_PROBABILITY

    return brentq(compute_excess_probability, 0, 1 if is_positive else -1), p_value
