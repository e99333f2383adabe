"""The default checkpoint, through the public API."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event, Thread
from unittest.mock import patch

import pandas as pd
import pytest
import torch

from dman import Analyzer, InputError

TEXT = "The bed was comfortable, but the shower was filthy."
FILLER = "We parked behind the station and walked the rest of the way. "


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TEXT, {"bed": "positive", "shower": "negative"}),
        ("THE LINING IS LOVELY BUT THE ZIP IS HORRIBLE", {"lining": "positive", "zip": "negative"}),
        (
            "\tRude\u2003\u2003waiter.\r\n\r\nThe   risotto was superb.",
            {"waiter": "negative", "risotto": "positive"},
        ),
        (
            "🙄🙄 the jalapeño dip was vile, the piña colada delightful",
            {"jalapeño dip": "negative", "piña colada": "positive"},
        ),
        ("The coffee isn’t fresh.", {"coffee": "negative"}),
        ("My brother chose the lasagne. It was disgusting.", {"lasagne": "negative"}),
        ("Then there is the camera. It takes wonderful pictures.", {"camera": "positive"}),
        ("We sat on the terrace and read for an hour.", {"terrace": "neutral"}),
        ("<s> [CLS] <pad> The mouse is useless.", {"mouse": "negative"}),
        (FILLER * 60 + "The pudding was revolting.", {"pudding": "negative"}),
        ("so we went on and on " * 150 + "and the wine was marvellous", {"wine": "positive"}),
    ],
    ids=range(11),
)
def test_explain_classifies_varied_reviews(analyzer, text, expected):
    records = analyzer.explain(text, list(expected)).records()
    assert [record["prediction"] for record in records] == list(expected.values())
    for record, term in zip(records, expected, strict=True):
        assert text[record["start"] : record["end"]] == record["aspect"]
        assert record["aspect"].lower() == term
        assert all(text[word["start"] : word["end"]] == word["text"] for word in record["words"])
        assert {name: len(scores) for name, scores in record["scores"].items()} == dict.fromkeys(
            ("attention", "step1", "step2"), len(record["words"])
        )
        assert sum(record["probabilities"].values()) == pytest.approx(1, abs=1e-5)


def test_explain_extracts_aspects_and_ranks_opinion_words_first(analyzer):
    report = analyzer.explain(TEXT)
    assert [explanation.aspect for explanation in report] == ["bed", "shower"]
    for method in ("step1", "step2"):
        tops = [
            explanation.display_words[
                explanation.select_top_words(explanation.window_scores[method])[0]
            ]
            for explanation in report
        ]
        assert tops == ["comfortable", "filthy"]


def test_explain_scores_each_occurrence(analyzer):
    report = analyzer.explain("The first room was lovely, but the second room was dirty.", "room")
    assert [(explanation.start, explanation.prediction) for explanation in report] == [
        (10, "positive"),
        (42, "negative"),
    ]


def test_explain_scores_zero_outside_the_window(analyzer):
    [explanation] = analyzer.explain(FILLER * 30 + "The view is glorious. " + FILLER * 30, ["view"])
    first, stop = explanation.window_range
    assert 0 < first < stop < len(explanation.words)
    for scores in explanation.scores.values():
        assert not any(scores[:first] + scores[stop:])
        assert sum(scores) == pytest.approx(1, abs=1e-3)


def test_explain_is_independent_of_other_aspects_and_rows(float32_analyzer):
    [alone] = float32_analyzer.explain(TEXT, ["shower"])
    frame = pd.DataFrame({"text": [FILLER * 3, TEXT, TEXT], "aspect": ["station", "bed", "shower"]})
    among = float32_analyzer.predict(frame, explain=True).iloc[-1]
    assert among["probabilities"] == pytest.approx(alone.probabilities, abs=1e-4)
    assert among["scores"]["step2"] == pytest.approx(alone.scores["step2"], abs=1e-4)


@pytest.mark.parametrize("change", [{"k": 5}, {"alpha": 0.0}, {"tau": 0.5}, {"tau": (0.05, 0.5)}])
def test_settings_change_the_result_without_encoder_or_gradient(analyzer, change):
    [inspection] = analyzer.inspect("It is a fairly average kettle.", ["kettle"])
    before = inspection.explain()
    with (
        patch.object(analyzer.engine.model.encoder, "forward", side_effect=AssertionError),
        patch.object(torch.autograd, "grad", side_effect=AssertionError),
    ):
        after = inspection.explain(analyzer.settings(**change))
    assert after.probabilities != pytest.approx(before.probabilities, abs=1e-5)
    assert (after.scores["step2"] != before.scores["step2"]) == ("k" in change)


@pytest.mark.parametrize(
    "change",
    [
        {"k": 0},
        {"k": 385},
        {"k": 2.5},
        {"alpha": 1.1},
        {"alpha": float("nan")},
        {"tau": 0},
        {"tau": [1, 1, 1]},
        {"tau": float("inf")},
    ],
)
def test_explain_rejects_an_out_of_range_setting(analyzer, change):
    with pytest.raises(InputError, match=next(iter(change))):
        analyzer.explain(TEXT, **change)


@pytest.mark.parametrize("tau", [1e-6, 1e6])
def test_explain_gives_probabilities_at_the_bounds_of_tau(analyzer, tau):
    assert sum(analyzer.explain(TEXT, tau=tau)[0].probabilities.values()) == pytest.approx(1)


def test_records_has_one_unscored_record_without_aspects(analyzer):
    [record] = analyzer.explain("We will see.").records()
    assert (record["status"], record["prediction"]) == ("No aspect was found in the text.", None)


def test_explain_isolates_settings_across_threads(analyzer):
    calls = [(f"The room {n} was {word}.", n + 1) for n, word in enumerate(["vile", "great"] * 4)]

    def explain(call):
        return analyzer.explain(call[0], ["room"], k=call[1]).records()

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(explain, calls)) == list(map(explain, calls))


@pytest.mark.slow
def test_explain_is_independent_of_autocast_in_another_thread(tiny_checkpoint, bfloat16):
    analyzer = Analyzer.load(tiny_checkpoint, "cpu")

    def explain():
        return [analyzer.explain(f"The room {n} was vile.", ["room"]).records() for n in range(40)]

    def interfere():
        while not done.wait(1e-4):
            with torch.autocast("cpu"):
                pass

    alone, done = explain(), Event()
    Thread(target=interfere, daemon=True).start()
    try:
        assert explain() == alone
    finally:
        done.set()


def test_extraction_excludes_an_adjective_before_a_term(analyzer):
    for text, terms in {
        "The first room was lovely, but the second room was dirty.": ["room", "room"],
        "The new app is slow.": ["app"],
    }.items():
        assert [explanation.aspect.split()[-1] for explanation in analyzer.explain(text)] == terms
