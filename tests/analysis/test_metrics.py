import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest, ttest_1samp
from sklearn import metrics as reference

from dman.analysis.metrics import (
    build_confusion_matrix,
    compute_calibration_curve,
    compute_metrics,
    estimate_mean,
    estimate_proportion,
)
from dman.render.analysis_tables import build_class_table
from dman.serialization import to_json_object


@pytest.mark.parametrize("labels", ["ab", "abc", "abcde"])
@given(data=st.data())
def test_metrics_equal_scikit_learn(labels, data):
    label_strategy = st.sampled_from(labels)
    pairs = data.draw(st.lists(st.tuples(label_strategy, label_strategy), min_size=1, max_size=60))
    gold, predicted = zip(*pairs, strict=True)
    actual = compute_metrics(build_confusion_matrix(gold, predicted, labels), labels)
    assert actual.accuracy.value == pytest.approx(reference.accuracy_score(gold, predicted))
    assert actual.macro_f1.value == pytest.approx(
        reference.f1_score(gold, predicted, average="macro", zero_division=0)
    )
    expected = reference.precision_recall_fscore_support(
        gold, predicted, labels=[*labels], zero_division=np.nan
    )
    by_label = [
        (
            *(e.value if e else np.nan for e in (scores.precision, scores.recall, scores.f1)),
            scores.support,
        )
        for scores in actual.classes.values()
    ]
    assert pytest.approx(np.array(expected), nan_ok=True) == np.array(by_label).T


@pytest.mark.parametrize(("success_count", "count"), [(0, 10), (83, 100), (7, 7)])
def test_proportion_interval_equals_scipy_wilson(success_count, count):
    assert estimate_proportion(success_count, count)[1:] == pytest.approx(
        binomtest(success_count, count).proportion_ci(method="wilson"), abs=1e-6
    )


def test_proportion_interval_accepts_fractional_counts():
    estimate = estimate_proportion(2.5, 10)
    assert estimate.value == 0.25
    assert estimate_proportion(2, 10).low < estimate.low < estimate_proportion(3, 10).low


def test_calibration_error_weights_each_bin_by_its_size():
    result = compute_calibration_curve([0.95, 0.95, 1.0, 0.55], [True, True, False, True])
    assert result.error == pytest.approx((abs(2.9 - 2) + abs(0.55 - 1)) / 4)


def test_f1_bootstrap_ignores_a_label_that_a_resample_lacks():
    metrics = compute_metrics(np.diag([10, 1, 10]), "abc")
    assert metrics.macro_f1 == metrics.classes["b"].f1 == (1, 1, 1)


def test_undefined_class_metrics_are_not_available():
    metrics = compute_metrics(np.array([[3, 0, 1], [0, 0, 0], [0, 0, 0]]), "abc")
    _, absent_row, predicted_only_row = build_class_table(metrics).rows
    assert absent_row == ("b", "n/a", "n/a", "n/a", "0")
    assert [cell[:3] for cell in predicted_only_row] == ["c", "0.0", "n/a", "0.0", "0"]
    expected = {"precision": None, "recall": None, "f1": None, "support": 0}
    assert to_json_object(metrics)["classes"]["b"] == expected


def test_mean_interval_equals_scipy_t_interval():
    values = [0.1, 0.2, 0.4]
    assert estimate_mean(values)[1:] == pytest.approx(ttest_1samp(values, 0).confidence_interval())
