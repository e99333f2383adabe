from itertools import product

import pytest
from scipy.stats import binomtest, multinomial

from dman.analysis.paired_difference import estimate_paired_difference
from dman.schemas.evaluation import Estimate


@pytest.mark.parametrize("concordant_count", [0, 1, 5000])
def test_interval_excludes_zero_exactly_when_mcnemar_is_significant(concordant_count):
    for wins, losses in product([0, 1, 2, 5, 6, 8, 9, 10, 40], repeat=2):
        if not (count := wins + losses + concordant_count):
            continue
        (value, low, high), p_value = estimate_paired_difference(wins, losses, count)
        expected_p_value = binomtest(wins, wins + losses).pvalue if wins + losses else 1
        assert p_value == pytest.approx(expected_p_value)
        assert (not low <= 0 <= high) == (expected_p_value < 0.05)
        assert -1 <= low <= value <= high <= 1 and low < high


def test_interval_has_nominal_coverage():
    count = 15
    outcomes = [(w, n, count - w - n) for w in range(count + 1) for n in range(count + 1 - w)]
    intervals = [estimate_paired_difference(w, n, count)[0] for w, n, _ in outcomes]
    for win_rate, loss_rate in product([0.01, 0.1, 0.3, 0.6], [0.01, 0.1, 0.3]):
        is_covered = [low <= win_rate - loss_rate <= high for _, low, high in intervals]
        rates = [win_rate, loss_rate, 1 - win_rate - loss_rate]
        assert multinomial.pmf(outcomes, count, rates)[is_covered].sum() >= 0.95


def test_format_difference_rounds_no_bound_to_zero():
    assert Estimate(0.01, 0.0002, 0.02).format_difference() == "1.00 (0.02–2.00)"
    assert Estimate(0.01, -0.01, 0.03).format_difference() == "1.0 (-1.0 to 3.0)"
