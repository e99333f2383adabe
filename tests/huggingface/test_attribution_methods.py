"""Captum's methods, ferret's scores and the leaderboard, against transformers on a tiny model."""

import json
from itertools import permutations
from statistics import fmean

import numpy as np
import pandas
import pytest
import torch
from scipy.stats import kendalltau

from dman import Analyzer, InputError, open_analysis
from dman.benchmark.methods import measure_method_speed
from dman.cli.main import main
from dman.explain.aopc import score_faithfulness
from dman.explain.diagnostics import DiagnosticsRunner
from dman.explain.masked_prediction import MaskedPredictor
from dman.export.analysis_export import export_analysis
from dman.schemas.diagnostics import CAPTUM_METHODS

TEXT = "the soup was cold"
LONG_TEXT = "the soup was cold and the bread was bad but the staff were kind"
FRAME = pandas.DataFrame(
    {"text": f"the soup was {opinion} {ending}", "aspect": "soup", "opinions": [[13, 17]]}
    for opinion in ("cold", "good", "kind")
    for ending in ("and bad", "but great")
)


@pytest.fixture
def classifier(load_classifier):
    return load_classifier("bert", "whole-text")


@pytest.fixture
def compute_drop(build_classifier):
    """A function from a text and word indices to the predicted probability's drop."""
    model, tokenizer = build_classifier()

    @torch.no_grad()
    def compute(text, words):
        input_ids = tokenizer([text, text], return_tensors="pt")["input_ids"]
        input_ids[1, [word + 1 for word in words]] = tokenizer.mask_token_id
        original, masked = model(input_ids).logits.softmax(-1)
        return (original - masked)[original.argmax()].item()

    return compute


def test_gradient_x_input_equals_autograd(classifier, build_classifier):
    model, tokenizer = build_classifier()
    input_ids = tokenizer(TEXT, return_tensors="pt")["input_ids"]
    embeddings = model.get_input_embeddings()(input_ids).detach().requires_grad_()
    model(inputs_embeds=embeddings).logits.softmax(-1).max().logit().backward()
    expected = (embeddings * embeddings.grad).sum(-1)[0, 1:-1].tolist()
    attributions = classifier.explain(TEXT, checks=True)[0].checks.captum_attributions
    assert attributions.gradient_x_input == pytest.approx(expected, abs=1e-3)


def test_shap_equals_the_shapley_values_of_a_short_text(classifier, compute_drop):
    expected = np.zeros(4)
    for order in permutations(range(4)):
        expected[[*order]] += np.diff([compute_drop(TEXT, order[:n]) for n in range(5)]) / 24
    attributions = classifier.explain(TEXT, checks=True)[0].checks.captum_attributions
    assert attributions.shap == pytest.approx(expected.tolist(), abs=1e-3)


def test_checks_score_every_method_as_ferret_defines(classifier, compute_drop):
    [explanation] = classifier.explain(LONG_TEXT, checks=True)
    results, words = explanation.checks.faithfulness.scores, range(14)
    assert {*results} == {"attention", "encoder", "random", *CAPTUM_METHODS}
    leave_one_out = [compute_drop(LONG_TEXT, [word]) for word in words]
    methods = explanation.checks.captum_attributions.scores | explanation.window_scores
    for method, scores in methods.items():
        order = [word for word in np.argsort(scores)[::-1].tolist() if scores[word] > 0]
        tops = {frozenset(order[: 14 * percent // 100]) for percent in range(10, 101, 10)}
        expected = {
            "aopc_comprehensiveness": fmean(compute_drop(LONG_TEXT, top) for top in tops),
            "aopc_sufficiency": fmean(compute_drop(LONG_TEXT, {*words} - top) for top in tops),
            "loo_correlation": kendalltau(scores, leave_one_out).statistic,
        }
        assert vars(results[method]) == pytest.approx(expected, abs=1e-4)


def test_score_faithfulness_gives_constant_scores_the_random_baseline(classifier):
    predictor = MaskedPredictor(classifier.inspect(LONG_TEXT)[0])
    methods = {"constant": (0.3,) * 14, "negative": (-1.0,) * 14}
    results = score_faithfulness(predictor, classifier.settings(), methods)
    assert results["constant"] == results["random"]
    assert results["negative"].aopc_comprehensiveness == results["random"].loo_correlation == 0


@pytest.mark.parametrize("text", ["soup", "cold soup", TEXT])
def test_surrogates_never_mask_the_aspect(load_classifier, text):
    [explanation] = load_classifier("bert", "sentence-pair").explain(text, "soup", checks=True)
    attributions = explanation.checks.captum_attributions
    for scores in (attributions.lime, attributions.shap):
        assert [word for word, score in enumerate(scores) if score] == explanation.context_words


def test_model_without_mask_token_has_gradient_x_input_but_no_leaderboard(load_classifier):
    analyzer = load_classifier("gpt2", "whole-text")
    runner = DiagnosticsRunner(analyzer.inspect(TEXT)[0])
    explanation = runner.inspection.explain()
    assert {*runner.list_methods()} & {*CAPTUM_METHODS} == {"gradient_x_input"}
    assert all(runner.compute_scores("gradient_x_input", explanation, explanation.prediction))
    with pytest.raises(InputError, match="mask token"):
        analyzer.job(FRAME[["text"]]).rank_methods()


def test_rank_methods_scores_dman_steps_and_accounts_for_every_row(tiny_checkpoint):
    skipped = pandas.DataFrame({"text": ["soup", "the bread"], "aspect": "soup"})
    frame, row_counts = pandas.concat([FRAME[:2], FRAME[:1], skipped]), []
    job = Analyzer.load(tiny_checkpoint, "cpu").job(frame, progress=row_counts.append)
    leaderboard = job.rank_methods()
    assert (leaderboard.count, leaderboard.annotated_count, leaderboard.skipped_count) == (2, 2, 3)
    assert row_counts == [1] * 5
    assert {*leaderboard.methods} >= {"attention", "step1", "step2", "random", *CAPTUM_METHODS}
    assert [*leaderboard.ig_against_attention] == ["step2", "input_ig"]


def test_evaluate_compare_prints_and_saves_the_leaderboard(get_directory, tmp_path, capsys):
    FRAME.to_json(tmp_path / "rows.jsonl", orient="records", lines=True)
    command = ["evaluate", str(tmp_path / "rows.jsonl"), "--compare", "--kind", "sentence-pair"]
    command += ["--model", str(get_directory("bert"))]
    assert main([*command, "--output", str(tmp_path / "saved.dman")]) == 0
    analysis, output = open_analysis(tmp_path / "saved.dman"), capsys.readouterr().out
    leaderboard, html = analysis.leaderboard, export_analysis(analysis, ".html").decode()
    assert leaderboard.count == leaderboard.annotated_count == len(FRAME)
    assert leaderboard.methods["random"].hit_at_1.value == pytest.approx(1 / 5)
    assert leaderboard.methods["occlusion"].loo_correlation.value == pytest.approx(1)
    for text in (leaderboard.summary, "Paired tests", "Plausibility"):
        assert text and text in output and text in html
    assert "Faithfulness against time" in html
    assert main([*command, "--leaderboard-size", "2", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["comparison"]["count"], result["leaderboard"]["count"]) == (len(FRAME), 2)


def test_benchmark_finds_equal_quality_for_the_deterministic_methods(load_classifier):
    rows = measure_method_speed(load_classifier("roberta", "whole-text"), text_count=1).rows
    quality = {row[0]: row[4:] for row in rows}
    assert len(quality) == len(CAPTUM_METHODS)
    for captum_aopc, own_aopc, verdict in (quality["Gradient × input"], quality["Occlusion"]):
        assert (own_aopc, verdict) == (captum_aopc, "yes")
