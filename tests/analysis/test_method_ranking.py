"""Plausibility scores, paired tests, and the leaderboard's sentence, tables and chart."""

from itertools import chain, permutations, product
from statistics import fmean

import numpy as np
import pytest
from scipy.stats import ttest_rel
from sklearn.metrics import auc, f1_score, precision_recall_curve

from dman.analysis.method_ranking import MethodSample, build_leaderboard, compare_with_reference
from dman.analysis.plausibility import compute_auprc, compute_token_f1
from dman.render.leaderboard import build_leaderboard_tables, describe_leaderboard, plot_leaderboard
from dman.schemas.diagnostics import FaithfulnessScores


def build_example_leaderboard(count=20, **means):
    """Each method's AOPC is its mean, plus a large shared term and small noise of mean 0."""
    generator, aspects = np.random.default_rng(0), [{} for _ in range(count)]
    shared = generator.uniform(-0.3, 0.3, count)
    for method, mean in means.items():
        noise = generator.normal(0, 0.02, count)
        for aspect, value in zip(aspects, mean + shared + noise - noise.mean(), strict=True):
            aspect[method] = MethodSample(FaithfulnessScores(value, 0.1, 0.2), None, 0.5)
    return build_leaderboard(aspects, ["input_ig"], 0, "CPU, float32")


@pytest.mark.parametrize(
    "ranking",
    [
        [[3], [0], [5], [1], [2], [4], [6]],
        [[0, 1, 2], [3], [4, 5, 6]],
        [[6], [1, 2], [0, 3, 4, 5]],
    ],
)
def test_plausibility_equals_scikit_learn_averaged_over_tie_breaks(ranking):
    opinion_words, areas, f1_scores = {0, 2, 4}, [], []
    for groups in product(*map(permutations, ranking)):
        is_opinion = [word in opinion_words for word in chain(*groups)]
        precision, recall, _ = precision_recall_curve(is_opinion, range(7, 0, -1))
        areas.append(auc(recall, precision))
        f1_scores.append(f1_score(is_opinion, [rank < 5 for rank in range(7)]))
    assert compute_auprc(ranking, opinion_words) == pytest.approx(fmean(areas))
    assert compute_token_f1(ranking, opinion_words) == pytest.approx(fmean(f1_scores))


def test_token_f1_is_zero_without_positive_scores():
    assert compute_token_f1([], {1}) == 0


def test_compare_with_reference_is_a_paired_t_test_with_holm_correction():
    reference, first, second = np.random.default_rng(0).normal(size=(3, 30))
    first, second = first + 1.2, second + 0.6
    tests = compare_with_reference({"a": first, "b": second, "same": reference}, reference)
    expected = ttest_rel(first, reference)
    assert tests["a"].p_value == pytest.approx(3 * expected.pvalue)
    assert tests["b"].p_value == pytest.approx(2 * ttest_rel(second, reference).pvalue)
    assert tests["a"].difference[1:] == pytest.approx(tuple(expected.confidence_interval()))
    assert tests["same"].p_value == 1


@pytest.mark.parametrize(
    ("means", "expected"),
    [
        ((0.2, 0.3, 0.5, 0.1), "SHAP is the most faithful method; Input IG beats attention."),
        (
            (0.4, 0.3, 0.401, 0.1),
            "SHAP and Attention tie as the most faithful methods; Input IG loses to attention.",
        ),
        (
            (0.2, 0.2, 0.201, 0.2),
            "No method is significantly more faithful than random words; "
            "Input IG ties with attention.",
        ),
        (
            (0.1, 0.1, 0.2, 0.5),
            "No method is significantly more faithful than random words; "
            "Input IG ties with attention.",
        ),
    ],
)
def test_describe_leaderboard_states_only_significant_differences(means, expected):
    means = dict(zip(("attention", "input_ig", "shap", "random"), means, strict=True))
    assert describe_leaderboard(build_example_leaderboard(**means)) == expected


def test_describe_leaderboard_omits_a_tied_method_that_scores_below_random_words():
    values = {
        "shap": [0.8] * 6,
        "lime": [0.8, -0.8] * 3,
        "attention": [0.4] * 6,
        "random": [0.3] * 6,
    }
    aspects = [
        {
            name: MethodSample(FaithfulnessScores(row[index], 0, 0), None, 1)
            for name, row in values.items()
        }
        for index in range(6)
    ]
    leaderboard = build_leaderboard(aspects, [], 0, "CPU, float32")
    assert not leaderboard.methods["lime"].against_best.significant
    assert describe_leaderboard(leaderboard) == "SHAP is the most faithful method."


def test_describe_leaderboard_names_no_winner_on_few_aspects():
    leaderboard = build_example_leaderboard(3, attention=0.1, input_ig=0.6, random=0.0)
    assert describe_leaderboard(leaderboard).startswith("No method can win")
    assert not leaderboard.ig_against_attention["input_ig"].significant


def test_leaderboard_figures_show_every_method_and_mark_the_reference():
    leaderboard = build_example_leaderboard(attention=0.1, input_ig=0.2, occlusion=0.4, random=0.0)
    faithfulness, _ = build_leaderboard_tables(leaderboard)
    names = ["Occlusion", "Input IG", "Attention", "Random words"]
    assert [row[0] for row in faithfulness.rows] == names
    assert faithfulness.rows[0][3] == "reference"
    chart = plot_leaderboard(leaderboard)
    traces = chart.to_plotly().data
    assert [trace.name for trace in traces] == names
    best = leaderboard.methods["occlusion"].aopc_comprehensiveness
    assert (traces[0].x, traces[0].y) == ((0.5,), (100 * best.value,))
    assert traces[0].error_y.array == pytest.approx([100 * (best.high - best.value)])
    assert "<svg" in chart.to_svg()
