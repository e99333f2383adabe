"""What the default checkpoint was trained to do, on texts outside its training data."""

import pandas as pd
import pytest

from dman.explain.counterfactuals import fewest_to_flip


def get_word_scores(explanation, method):
    words = [explanation.text[start:end] for start, end in explanation.words]
    return dict(zip(words, explanation.scores[method], strict=True))


@pytest.mark.parametrize("method", ["step1", "step2"])
def test_attribution_covers_the_negator_and_the_opinion(analyzer, method):
    [explanation] = analyzer.explain("The curry was not very good.", ["curry"])
    scores = get_word_scores(explanation, method)
    assert min(scores["not"], scores["good"]) > 0.1
    assert max(scores.values()) < 0.7


def test_alpha_spreads_attribution_over_a_predicate(analyzer):
    [explanation] = analyzer.explain("The curry was not very good.", ["curry"], alpha=0)
    predicate_scores = explanation.steps[1].mixed_scores[3:6]
    assert predicate_scores == pytest.approx([predicate_scores[0]] * 3)


def test_explain_extracts_implicit_aspects_beside_explicit_ones(analyzer):
    report = analyzer.explain("Lovely interface. Keeps crashing. Too expensive.")
    assert [(r["aspect"], r["implicit"], r["prediction"]) for r in report.records()] == [
        ("interface", False, "positive"),
        ("Keeps crashing", True, "negative"),
        ("Too expensive", True, "negative"),
    ]


def test_explain_reads_markup_emoji_and_hyphens_at_their_typed_offsets(analyzer):
    report = analyzer.explain("<p>The <b>Wi-Fi</b> wasn&#39;t reliable</p><p>breakfast😍</p>")
    assert [(e.text[e.start : e.end], e.prediction) for e in report] == [
        ("Wi-Fi", "negative"),
        ("breakfast", "positive"),
    ]


def test_build_training_examples_marks_implicit_aspects(analyzer):
    rows = [("Keeps crashing.", "Keeps crashing", "negative"), ("Nice icons.", "icons", "positive")]
    job = analyzer.job(pd.DataFrame(rows, columns=["text", "aspect", "label"]))
    examples, _ = job.build_training_examples("user")
    assert [example.mentions[0].implicit for example in examples] == [True, False]


def test_fewest_to_flip_accepts_a_variant_of_only_loan_words(analyzer):
    [inspection] = analyzer.inspect("Bad arroz con pollo", ["arroz con pollo"])
    counterfactual = fewest_to_flip(inspection, analyzer.settings())
    assert counterfactual.after.explain().text == "arroz con pollo"
