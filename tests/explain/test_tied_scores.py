"""The deletion test, method comparison and evidence when scores tie."""

from statistics import fmean

import pandas as pd
import pytest

from dman.explain import method_evaluation
from dman.explain.counterfactuals import fewest_to_flip
from dman.explain.faithfulness import measure_faithfulness
from dman.explain.masked_prediction import MaskedPredictor
from dman.inference import batch_prediction
from dman.jobs.prediction_records import build_prediction_record
from dman.schemas.examples import Row
from dman.schemas.explanations import TOO_SHORT_VERDICT, Explanation

LONG_TEXT = "We stayed two nights in May and the sheets were filthy."  # 11 context words
SHORT_TEXT = "The sheets were filthy."  # 4 context words


def build_scores(explanation, weights):
    return tuple(weights.get(word, 0.0) for word in explanation.display_words)


def run_deletion_test(analyzer, text, **weights_by_method):
    [inspection] = analyzer.inspect(text, ["sheets"])
    scores = {
        method: build_scores(inspection.explain(), weights)
        for method, weights in weights_by_method.items()
    }
    return measure_faithfulness(MaskedPredictor(inspection), analyzer.settings(), scores)


def patch_scores(monkeypatch, **weights_by_method):
    """Replace the scores of every explanation; the first method becomes the main one."""

    def get_scores(explanation):
        return {m: build_scores(explanation, weights) for m, weights in weights_by_method.items()}

    monkeypatch.setattr(Explanation, "window_scores", property(get_scores))
    monkeypatch.setattr(Explanation, "main_method", next(iter(weights_by_method)))


def plan_row(analyzer, text):
    start = text.index("filthy")
    row = Row(1, text, aspect="sheets", opinions=((start, start + len("filthy")),))
    return batch_prediction.resolve_aspects(analyzer.engine, [row], extract_aspects=False)


def test_deletion_test_ignores_trailing_spaces(float32_analyzer):
    first, second = (
        run_deletion_test(float32_analyzer, text, saturated={"were": 1.0})
        for text in (LONG_TEXT, LONG_TEXT + "  ")
    )
    assert first == second


@pytest.mark.parametrize("text", [LONG_TEXT, SHORT_TEXT])
def test_constant_scores_equal_the_random_baseline(float32_analyzer, text):
    faithfulness = run_deletion_test(float32_analyzer, text, constant={})
    result = faithfulness.methods["constant"]
    assert result.curve == tuple(map(fmean, zip(*faithfulness.random_curves, strict=True)))
    assert result.win_rate_vs_random == 0.5
    assert result.verdict.startswith("No better than chance")


def test_deletion_test_averages_over_tie_breaks(float32_analyzer):
    common = {"We": 9.0, "two": 8.0, "in": 2.0, "and": 1.0}
    methods = run_deletion_test(
        float32_analyzer,
        LONG_TEXT,
        tied=common | {"filthy": 5.0, "May": 5.0},
        first=common | {"filthy": 6.0, "May": 5.0},
        second=common | {"filthy": 5.0, "May": 6.0},
    ).methods
    tied, first, second = (methods[name] for name in ("tied", "first", "second"))
    assert first.curve != second.curve
    assert tied.curve == pytest.approx(
        list(map(fmean, zip(first.curve, second.curve, strict=True)))
    )
    assert tied.sufficiency == pytest.approx((first.sufficiency + second.sufficiency) / 2)
    assert tied.comprehensiveness == pytest.approx(
        (first.comprehensiveness + second.comprehensiveness) / 2
    )


@pytest.mark.parametrize(
    ("text", "is_too_short"),
    [("sheets", True), ("Filthy sheets.", True), ("The sheets stank.", True), (SHORT_TEXT, False)],
)
def test_faithfulness_verdict_requires_four_context_words(float32_analyzer, text, is_too_short):
    methods = run_deletion_test(float32_analyzer, text).methods
    assert {result.verdict == TOO_SHORT_VERDICT for result in methods.values()} == {is_too_short}


@pytest.mark.parametrize(("text", "context_size"), [(LONG_TEXT, 11), (SHORT_TEXT, 4)])
def test_compare_methods_averages_over_ties(float32_analyzer, monkeypatch, text, context_size):
    patch_scores(monkeypatch, constant={}, tied={"were": 0.5, "filthy": 0.5}, unique={"filthy": 1})
    planned = [plan_row(float32_analyzer, text)]
    methods = method_evaluation.compare_methods(
        float32_analyzer.engine, planned, float32_analyzer.settings()
    ).methods
    assert methods["constant"] == methods["random"]
    assert methods["constant"].margin_over_random.value == 0
    hit_rates = [methods[name].hit_at_1.value for name in ("constant", "tied", "unique")]
    assert hit_rates == pytest.approx([1 / context_size, 0.5, 1])


@pytest.mark.parametrize("weights", [{}, {"were": 0.5, "filthy": 0.5}])
def test_entry_has_no_evidence_without_a_unique_top_word(float32_analyzer, monkeypatch, weights):
    patch_scores(monkeypatch, attention=weights)
    [outcome] = batch_prediction.score_aspects(
        float32_analyzer.engine, plan_row(float32_analyzer, SHORT_TEXT), float32_analyzer.settings()
    )
    entry = build_prediction_record(outcome, ())
    assert (entry.top_words, entry.top_word, entry.opinion_phrase, entry.top_word_distance) == (
        (),
        "",
        "",
        0,
    )


def test_analyse_accepts_a_category_without_a_top_word(load_bundled_model, monkeypatch):
    patch_scores(monkeypatch, attention={})
    frame = pd.DataFrame({"text": ["It cost a fortune."], "aspect": ["laptop price"]})
    [entry] = load_bundled_model("acmagcnn").analyse(frame).entries
    assert (entry.status, entry.top_words, entry.cues) == ("ok", (), ())


def test_fewest_to_flip_does_not_require_a_top_word(float32_analyzer, monkeypatch):
    patch_scores(monkeypatch, attention={})
    [inspection] = float32_analyzer.inspect("The curry was not good.", ["curry"])
    flip = fewest_to_flip(inspection, float32_analyzer.settings())
    assert flip.after.explain().prediction != inspection.explain().prediction
