"""Testing an explanation, and asking "what if"."""

import pytest

from dman import InputError
from dman.explain.counterfactuals import append_distractor, fewest_to_flip
from dman.explain.faithfulness import format_verdict, measure_faithfulness
from dman.explain.masked_prediction import MaskedPredictor

TEXT = "We stayed two nights in May and the sheets were filthy."


@pytest.fixture(scope="module")
def sheets_inspection(float32_analyzer):
    return float32_analyzer.inspect(TEXT, ["sheets"])[0]


@pytest.fixture(scope="module")
def checked_explanation(float32_analyzer):
    return float32_analyzer.explain(TEXT, ["sheets"], checks=True)[0]


def test_toggle_edge_changes_and_restores_the_prediction(sheets_inspection):
    before, words = sheets_inspection.explain(), sheets_inspection.explain().display_words
    pair = words.index("were"), words.index("filthy")
    cut = sheets_inspection.toggle_edge(*pair)
    assert len(cut.explain().edges) == len(before.edges) - 1
    assert cut.explain().probabilities != before.probabilities
    assert cut.toggle_edge(*pair).explain().probabilities == before.probabilities


def test_create_span_shares_a_span_score_until_split(sheets_inspection):
    merged = sheets_inspection.create_span(9, 10)
    step = merged.explain().steps[1]
    assert (
        step.span_scores[9]
        == step.span_scores[10]
        == pytest.approx((step.word_scores[9] + step.word_scores[10]) / 2, abs=1e-6)
    )
    assert merged.split_span(9).explain() == sheets_inspection.explain()


def test_splice_of_the_opinion_word_changes_the_label(sheets_inspection):
    after = sheets_inspection.splice(TEXT.index("filthy"), len(TEXT) - 1, "spotless").explain()
    assert (after.aspect, after.prediction) == ("sheets", "positive")


def test_edit_tracks_the_aspect_or_raises(sheets_inspection):
    assert sheets_inspection.edit("Honestly the sheets were soft.").explain().start == 13
    with pytest.raises(InputError, match="lost the aspect 'sheets'"):
        sheets_inspection.edit("The towels were soft.")


def test_append_distractor_adds_opposite_sentiment_and_keeps_the_prediction(
    sheets_inspection, float32_analyzer
):
    after = append_distractor(sheets_inspection, float32_analyzer.settings()).explain()
    assert after.text == TEXT[:-1] + ", but the parking is wonderful."
    assert (after.aspect, after.prediction) == ("sheets", "negative")


def test_fewest_to_flip_changes_the_prediction(float32_analyzer):
    [inspection] = float32_analyzer.inspect("The curry was not good.", ["curry"])
    flip = fewest_to_flip(inspection, float32_analyzer.settings())
    after = flip.after.explain()
    assert (after.text, after.prediction, flip.is_minimal) == (
        "The curry was good.",
        "positive",
        True,
    )
    assert float32_analyzer.explain(after.text, ["curry"])[0].prediction == "positive"


def test_deletion_curve_equals_masked_predictions(sheets_inspection, checked_explanation):
    result, order = (
        checked_explanation.checks.faithfulness.methods["step2"],
        [
            word
            for [word] in checked_explanation.rank_words(checked_explanation.steps[1].word_scores)
        ],
    )
    masked = [
        sheets_inspection.mask(words).explain().probabilities["negative"]
        for words in (order[:3], order[3:])
    ]
    start = checked_explanation.probabilities["negative"]
    assert (result.curve[0], result.curve[3]) == pytest.approx((start, masked[0]), abs=1e-3)
    assert (result.comprehensiveness, result.sufficiency) == pytest.approx(
        (start - masked[0], start - masked[1]), abs=1e-3
    )


def test_measure_faithfulness_rates_positional_scores_as_random(
    sheets_inspection, float32_analyzer
):
    positional_scores = tuple(-float(word) for word in range(len(sheets_inspection.passage)))
    methods = measure_faithfulness(
        MaskedPredictor(sheets_inspection),
        float32_analyzer.settings(),
        {"left": positional_scores},
    ).methods
    assert methods["left"].verdict.startswith("No better than chance")
    assert not methods["step2"].verdict.startswith("No better")


def test_faithfulness_verdict_ignores_a_negligible_difference():
    assert format_verdict(0.011, 0.001, 1.0).startswith("No better than chance")


def test_captum_attributions_are_signed_for_the_requested_label(
    float32_analyzer, checked_explanation
):
    against = float32_analyzer.explain(TEXT, ["sheets"], checks=True, label="positive")[
        0
    ].checks.captum_attributions
    filthy = checked_explanation.display_words.index("filthy")
    for method in ("input_ig", "occlusion", "lime", "shap"):
        scores = checked_explanation.checks.captum_attributions.scores[method]
        assert max(scores) == scores[filthy] > 0 > against.scores[method][filthy]
    assert checked_explanation.checks.captum_attributions.convergence_error < 0.1


def test_response_curves_contain_the_prediction(checked_explanation):
    assert [curve.setting for curve in checked_explanation.checks.sensitivity_curves] == [
        "k",
        "alpha",
        "tau1",
        "tau2",
    ]
    for curve in checked_explanation.checks.sensitivity_curves:
        here = curve.probabilities["negative"][curve.values.index(curve.current)]
        assert here == pytest.approx(checked_explanation.probabilities["negative"], abs=1e-5)


def test_checks_accept_a_text_that_equals_its_aspect(float32_analyzer):
    report = float32_analyzer.explain("Pizza", ["pizza"], checks=True)
    assert report[0].checks.faithfulness.methods["step1"].verdict.startswith("Too short")
    assert (
        fewest_to_flip(float32_analyzer.inspect("Pizza", ["pizza"])[0], float32_analyzer.settings())
        is None
    )
    assert "Pizza" in report.to_html()
