"""Float32 probabilities and word scores equal committed references, to rounding error.

Only documented Python names and the keys of a saved explanation are read.
"""

import json

import pytest

from dman import Analyzer

# Float32 kernels differ between CPUs, and a ReLU or Top-K boundary amplifies that in attributions.
PROBABILITY_TOLERANCE = 2e-4  # absolute
SCORE_TOLERANCE = 5e-3  # relative to the largest magnitude in a vector of word scores

TWO_ASPECTS = "The soup was cold, but the staff were kind."
MULTIWORD_ASPECT = "The battery life of this laptop is shorter than I expected."
LONG_TEXT = (
    "We booked a table for six on a Friday evening and arrived a little early. "
    "The host found our names at once and took us to a corner near the window. "
    "My brother ordered the lamb, which came with beans and a thick brown sauce. "
    "The bread was warm and the butter had been made that morning. "
    "We talked for an hour about the trip that we had planned for the summer. "
    "A band started to play at nine, and some of the guests got up to dance. "
    "The children shared a pizza and drew pictures on the back of the menu. "
    "It began to rain outside, so we decided to stay for another round of drinks. "
    "Sadly the dessert was dry and far too sweet. "
    "We paid the bill and walked back to the hotel along the river."
)
TERM_CASES = {
    "two_aspects": (TWO_ASPECTS, ["soup", "staff"], {}),
    "multiword_aspect": (MULTIWORD_ASPECT, ["battery life"], {}),
    "long_text": (LONG_TEXT, ["bread", "dessert"], {}),
    "extracted_aspects": (TWO_ASPECTS, None, {}),
    "checks": ("The soup was cold.", ["soup"], {"checks": True}),
}
CATEGORY_CASES = {
    "two_aspects": (TWO_ASPECTS, ["food quality", "service general"], {}),
    "long_text": (LONG_TEXT, ["food quality"], {}),
    "extracted_aspects": (TWO_ASPECTS, None, {}),
    "checks": ("The soup was cold.", ["food quality"], {"checks": True}),
}
DMAN_CASES = TERM_CASES | {
    "custom_settings": (MULTIWORD_ASPECT, ["battery life"], {"k": 5, "alpha": 0.2, "tau": 0.3}),
}


def exclude_extraction(cases):
    """Drop the case for which a model with no tagger would load the default checkpoint."""
    return {name: case for name, case in cases.items() if name != "extracted_aspects"}


CASES = {
    "dman": DMAN_CASES,
    "dman-paper": exclude_extraction(DMAN_CASES),
    "tbgcn": exclude_extraction(TERM_CASES),
    "acmagcnn": CATEGORY_CASES,
    "format-1": DMAN_CASES,
    "format-2": exclude_extraction(DMAN_CASES),
}


def round_values(values):
    return [float(f"{value:.6g}") for value in values]


def collect_outputs(checkpoint, cases, saved_path):
    """Return each output of each case, keyed by `case/aspect index/output`."""
    analyzer, outputs = Analyzer.load(checkpoint, device="cpu", exact=True), {}
    for case_name, (text, aspects, options) in cases.items():
        report = analyzer.explain(text, aspects, **options)
        report.save(saved_path)
        saved_explanations = json.loads(saved_path.read_text())["explanations"]
        outputs[f"{case_name}/aspects"] = [explanation.aspect for explanation in report]
        for index, (explanation, saved) in enumerate(zip(report, saved_explanations, strict=True)):
            scores = dict(explanation.scores)
            for number, step in enumerate(saved["steps"], start=1):
                scores[f"mixed{number}"] = step["mixed"]
            if saved["checks"]:
                scores["encoder_attention"] = saved["checks"]["encoder_attention"]
                scores["input_ig"] = saved["checks"]["references"]["input_ig"]
                scores["occlusion"] = saved["checks"]["references"]["occlusion"]
            probabilities = dict(explanation.probabilities)
            if explanation.discussed is not None:
                probabilities["discussed"] = explanation.discussed
            values = {
                "prediction": explanation.prediction,
                "read": saved["read"],
                **({"spans": saved["spans"]} if saved["steps"] else {}),
                **{f"probability/{key}": round(value, 7) for key, value in probabilities.items()},
                **{f"scores/{key}": round_values(value) for key, value in scores.items()},
            }
            outputs |= {f"{case_name}/{index}/{key}": value for key, value in values.items()}
    return outputs


def assert_outputs_match(actual, expected):
    assert actual.keys() == expected.keys()
    for key, value in expected.items():
        if "/probability/" in key:
            assert actual[key] == pytest.approx(value, abs=PROBABILITY_TOLERANCE), key
        elif "/scores/" in key:
            tolerance = max(SCORE_TOLERANCE * max(map(abs, value)), 1e-6)
            assert actual[key] == pytest.approx(value, abs=tolerance), key
        else:
            assert actual[key] == value, key


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dman", "dman-paper", "tbgcn", "acmagcnn"])
def test_bundled_checkpoint_matches_reference(name, load_snapshot, tmp_path):
    actual = collect_outputs(name, CASES[name], tmp_path / "saved.json")
    assert_outputs_match(actual, load_snapshot(f"references/{name}.json", actual))


@pytest.mark.parametrize("name", ["format-1", "format-2"])
def test_stored_checkpoint_matches_reference(name, stored_checkpoints, tmp_path, request):
    """These references record what release 0.2.0 computed, so `UPDATE_SNAPSHOTS` skips them."""
    actual = collect_outputs(stored_checkpoints / name, CASES[name], tmp_path / "saved.json")
    reference_path = request.path.with_name("references") / f"{name}.json"
    assert_outputs_match(actual, json.loads(reference_path.read_text()))
