"""`dman evaluate` on tiny public datasets, against values recomputed from single explanations."""

import json
import re
from collections import defaultdict
from itertools import combinations
from statistics import fmean

import numpy as np
import pytest
from sklearn.metrics import accuracy_score, f1_score

from dman import Analyzer
from dman.cli.main import main
from dman.datasets.registry import DATASETS

# (text, aspect, opinion word, label). The texts have no punctuation, so `split` gives their words.
EXPLICIT_ASPECTS = [
    ("The soup was cold and the staff were kind", "soup", "cold", "negative"),
    ("The soup was cold and the staff were kind", "staff", "kind", "positive"),
    ("We had a lovely room with a view", "room", "lovely", "positive"),
    ("Our table was in the room too", "table", "room", "neutral"),
]
IMPLICIT_TEXT = "It is too slow for the price"
SENTIMENT_CODES = {"negative": "NEG", "neutral": "NEU", "positive": "POS"}


def find_span(text, word):
    return re.search(rf"\b{word}\b", text).span()


def format_dmaste(aspects):
    triplets_by_text = defaultdict(list)
    for text, aspect, opinion, label in aspects:
        words = text.split()
        aspect_index = words.index(aspect) if aspect else -1
        triplet = [aspect_index], [words.index(opinion)], SENTIMENT_CODES[label]
        triplets_by_text[text].append(triplet)
    return "".join(f"{text}####{items}####Home\n" for text, items in triplets_by_text.items())


@pytest.fixture
def tiny_analyzer(tiny_checkpoint, monkeypatch):
    """The tiny checkpoint in float32, which the command also gets."""
    config = json.loads((tiny_checkpoint / "config.json").read_text())
    config["training"]["datasets"] = ["dmaste"]
    (tiny_checkpoint / "config.json").write_text(json.dumps(config))
    analyzer = Analyzer.load(tiny_checkpoint, "cpu", exact=True)
    monkeypatch.setattr(Analyzer, "load", lambda *args, **kwargs: analyzer)
    return analyzer


@pytest.fixture
def run_evaluate(tiny_analyzer, tiny_checkpoint, tmp_path, capsys):
    """Return a function that writes a test set and returns the exit status and the output."""

    def run(aspects, *options):
        dataset = DATASETS["dmaste"]
        for name in (*dataset.train, *dataset.validation, *dataset.test):
            path = tmp_path / "data" / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(format_dmaste(aspects) if name == dataset.test[0] else "")
        paths = ["--model", str(tiny_checkpoint), "--data", str(tmp_path / "data")]
        return main(["evaluate", *paths, *options]), capsys.readouterr()

    return run


@pytest.fixture
def output(run_evaluate):
    aspects = [*EXPLICIT_ASPECTS, (IMPLICIT_TEXT, None, "slow", "negative")]
    exit_status, captured = run_evaluate(aspects, "--json", "--occlusion", "2")
    assert exit_status == 0, captured.err
    return json.loads(captured.out)


@pytest.fixture
def explanations(tiny_analyzer):
    return [tiny_analyzer.explain(text, [aspect])[0] for text, aspect, *_ in EXPLICIT_ASPECTS]


def rank_context_words(text, aspect, scores):
    indices = [index for index, word in enumerate(text.split()) if word != aspect]
    return sorted(indices, key=lambda index: -scores[index])


def test_evaluate_json_has_stable_keys(output):
    dataset = output["datasets"]["dmaste"]
    assert [*output] == ["split", "made_with", "datasets", "occlusion"]
    assert [*output["occlusion"]] == ["count", "drops", "margins_over_attention"]
    assert [*dataset] == [
        *("metrics", "refused", "calibration_error", "extraction_f1"),
        *("implicit", "attributions", "comparison", "arts"),
    ]
    assert [*dataset["implicit"]] == ["count", "precision", "recall", "accuracy"]
    assert [*dataset["attributions"]] == ["top_word_proportion", "step_distance", "hit"]


def test_evaluate_classification_metrics_cover_explicit_aspects(output, explanations):
    dataset, labels = output["datasets"]["dmaste"], [row[3] for row in EXPLICIT_ASPECTS]
    predictions = [explanation.prediction for explanation in explanations]
    gaps_by_bin = defaultdict(float)
    for explanation, label in zip(explanations, labels, strict=True):
        confidence = max(explanation.probabilities.values())
        gaps_by_bin[int(confidence * 10)] += confidence - (explanation.prediction == label)
    assert (dataset["metrics"]["count"], dataset["refused"]) == (4, 0)
    assert dataset["metrics"]["accuracy"][0] == accuracy_score(labels, predictions)
    expected_f1 = f1_score(labels, predictions, average="macro")
    assert dataset["metrics"]["macro_f1"][0] == pytest.approx(expected_f1)
    expected_error = sum(map(abs, gaps_by_bin.values())) / 4
    assert dataset["calibration_error"] == pytest.approx(expected_error, abs=1e-5)


def test_evaluate_attribution_metrics_match_single_explanations(output, explanations):
    actual = output["datasets"]["dmaste"]["attributions"]
    proportions, hits = defaultdict(list), defaultdict(list)
    for explanation, (text, aspect, opinion, _) in zip(explanations, EXPLICIT_ASPECTS, strict=True):
        for method, scores in explanation.scores.items():
            proportions[method].append(np.array(scores) / sum(scores))
            hits[method].append(
                text.split()[rank_context_words(text, aspect, scores)[0]] == opinion
            )
    steps = zip(proportions["step1"], proportions["step2"], strict=True)
    expected_distance = fmean(1 - np.minimum(first, second).sum() for first, second in steps)
    assert actual["step_distance"] == pytest.approx(expected_distance, abs=1e-4)
    assert actual["top_word_proportion"] == pytest.approx(
        {method: fmean(map(max, rows)) for method, rows in proportions.items()}, abs=1e-4
    )
    assert actual["hit"] == {method: fmean(values) for method, values in hits.items()}


def test_evaluate_extraction_metrics_separate_explicit_and_implicit_aspects(
    tiny_analyzer, run_evaluate, monkeypatch
):
    # Explicit: 1 of 2 predictions is among 4 gold aspects. Implicit: 1 of 3 overlaps the 1 gold.
    soup_text, room_text = EXPLICIT_ASPECTS[0][0], EXPLICIT_ASPECTS[2][0]
    explicit = {soup_text: ["soup"], room_text: ["lovely room"]}
    implicit = {IMPLICIT_TEXT: ["too slow", "price"], soup_text: ["kind"]}

    def find_spans(review, *words_by_text):
        text = review.document.text
        return [find_span(text, word) for words in words_by_text for word in words.get(text, ())]

    engine = tiny_analyzer.engine
    monkeypatch.setattr(
        engine,
        "extract_aspects",
        lambda reviews: [find_spans(r, explicit, implicit) for r in reviews],
    )
    monkeypatch.setattr(engine, "is_implicit", lambda r, span: span in find_spans(r, implicit))
    label = tiny_analyzer.explain(IMPLICIT_TEXT, ["slow"])[0].prediction
    _, captured = run_evaluate([*EXPLICIT_ASPECTS, (IMPLICIT_TEXT, None, "slow", label)], "--json")
    dataset = json.loads(captured.out)["datasets"]["dmaste"]
    assert dataset["extraction_f1"] == pytest.approx(1 / 3)
    expected = {"count": 1, "precision": 1 / 3, "recall": 1, "accuracy": 1}
    assert dataset["implicit"] == pytest.approx(expected)


def test_evaluate_occlusion_drops_match_masked_predictions(output, tiny_analyzer):
    settings = tiny_analyzer.settings()

    def compute_drops(text, aspect):
        [inspection] = tiny_analyzer.inspect(text, [aspect])
        original = inspection.explain(settings)

        def compute_drop(indices):
            masked, label = inspection.mask(indices).explain(settings), original.prediction
            return original.probabilities[label] - masked.probabilities[label]

        occlusion = [compute_drop([index]) for index in range(len(text.split()))]
        return {
            method: compute_drop(rank_context_words(text, aspect, scores)[:3])
            for method, scores in (original.scores | {"occlusion": occlusion}).items()
        }

    drops = [compute_drops(text, aspect) for text, aspect, *_ in EXPLICIT_ASPECTS]
    sample_means = [
        pytest.approx({method: (first[method] + second[method]) / 2 for method in first}, abs=1e-6)
        for first, second in combinations(drops, 2)
    ]
    study = output["occlusion"]
    actual = {method: study["drops"][method][0] for method in drops[0]}
    assert study["count"] == 2
    assert sum(actual == expected for expected in sample_means) == 1
    for method, drop in actual.items():
        margin = study["margins_over_attention"][method][0]
        assert margin == pytest.approx(drop - actual["attention"], abs=1e-9)


def test_evaluate_counts_refused_aspects_separately(run_evaluate):
    russian = ("Суп был холодный и совсем невкусный", "Суп", "холодный", "negative")
    _, captured = run_evaluate([*EXPLICIT_ASPECTS, russian], "--json")
    dataset = json.loads(captured.out)["datasets"]["dmaste"]
    assert (dataset["metrics"]["count"], dataset["refused"]) == (4, 1)


def test_evaluate_rejects_a_dataset_with_no_scored_aspect(run_evaluate):
    exit_status, captured = run_evaluate([(IMPLICIT_TEXT, None, "slow", "negative")])
    assert exit_status == 1
    assert "dmaste" in captured.err


def test_evaluate_prints_tables_without_json(run_evaluate):
    exit_status, captured = run_evaluate(EXPLICIT_ASPECTS, "--occlusion", "2", "--compare")
    assert exit_status == 0
    for title in ("Model tiny", "Attributions", "Comprehensiveness", "attribution: dmaste"):
        assert title in captured.out


def test_measure_robustness_requires_every_variant_to_be_correct(tiny_analyzer, tmp_path):
    from dman.evaluation.evaluate_checkpoint import measure_robustness

    text = EXPLICIT_ASPECTS[0][0]
    prediction = tiny_analyzer.explain(text, ["soup"])[0].prediction
    correct = {"sentence": text, "term": "soup", "polarity": prediction, "from": 4, "to": 8}
    wrong_label = correct | {"polarity": min(SENTIMENT_CODES.keys() - {prediction})}
    wrong_offsets = correct | {"from": 400, "to": 404}
    groups = [[correct, correct], [wrong_label, correct], [correct, wrong_offsets], [correct]]
    variants = {
        f"{group_id}_{index}": variant | {"id": str(group_id)}
        for group_id, group in enumerate(groups)
        for index, variant in enumerate(group)
    }
    (tmp_path / "arts.json").write_text(json.dumps(variants, indent=1))
    assert measure_robustness(tiny_analyzer, tmp_path / "arts.json").value == 0.5
