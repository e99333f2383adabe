"""Every architecture and DMAN variant, over a small random encoder."""

from dataclasses import replace

import pandas as pd
import pytest
import torch

from dman import Analyzer
from dman.checkpoint.loading import build_model, save_checkpoint
from dman.models.acmagcnn import build_concept_graph
from dman.training.presets import ACMAGCNN_CONFIG, BERT_SPC_CONFIG, DMAN_PAPER_CONFIG, TBGCN_CONFIG

CATEGORIES = {
    "categories": ("food quality", "service general"),
    "lexicon": {"entity food": {"soup": 1}, "attribute quality": {"cold": 2, "soup": 0}},
}
CONFIGS = {
    "tbgcn": TBGCN_CONFIG,
    "acmagcnn": replace(ACMAGCNN_CONFIG, **CATEGORIES),
    "spc": BERT_SPC_CONFIG,
    "paper": DMAN_PAPER_CONFIG,
    "outputs": replace(DMAN_PAPER_CONFIG, attribute_outputs=True),
    "sentence": replace(
        DMAN_PAPER_CONFIG, pool_sentence=True, attribute_outputs=True, graph_at_aspect=True
    ),
    "ablated": replace(DMAN_PAPER_CONFIG, syntax=False, weighted_graph=False),
}
SHORT = "The soup was cold."
LONG = "The soup, which we waited an hour for in the corner of a very noisy room, was cold."


@pytest.fixture(scope="module")
def models(tiny_config, tmp_path_factory):
    def load(name):
        config = CONFIGS[name]
        if config.spec.step_count:
            config = replace(
                config, settings=tiny_config.settings, intermediate_size=16, ig_nodes=32
            )
        config = replace(config, encoder=tiny_config.encoder, hidden_size=16)
        torch.manual_seed(0)
        directory = tmp_path_factory.mktemp(name)
        save_checkpoint(build_model(config).model, directory)
        return Analyzer.load(directory, "cpu", exact=True)

    return {name: load(name) for name in CONFIGS}


def get_aspect(model):
    return "food quality" if model.categories else "soup"


@pytest.mark.parametrize("name", CONFIGS)
def test_predict_is_independent_of_padding(models, name):
    model = models[name]
    alone = model.explain(SHORT, [get_aspect(model)])[0]
    frame = pd.DataFrame({"text": [SHORT, LONG], "aspect": get_aspect(model)})
    together = model.predict(frame, explain=True).iloc[0]
    assert together["probabilities"] == pytest.approx(alone.probabilities, abs=1e-5)
    for method, scores in alone.scores.items():
        assert together["scores"][method] == pytest.approx(scores, abs=1e-5)


@pytest.mark.parametrize("name", CONFIGS)
def test_checks_converge_and_cover_every_method(models, name):
    [explanation] = report = models[name].explain(SHORT, [get_aspect(models[name])], checks=True)
    assert (
        explanation.checks.captum_attributions.convergence_error
        < 0.1 * abs(sum(explanation.checks.captum_attributions.input_ig)) + 1e-4
    )
    assert {*explanation.checks.faithfulness.methods} >= {
        "attention",
        "input_ig",
        "occlusion",
        "encoder",
    }
    assert type(report).from_json(report.to_json(), "saved") == report


@pytest.mark.parametrize("name", ["paper", "outputs", "sentence"])
def test_step_attributions_are_complete(models, name):
    for step in models[name].explain(LONG, ["soup"])[0].steps:
        assert step.convergence_error < 0.05 * abs(step.output_delta) + 1e-5


def test_tree_weights_are_one_within_three_edges_and_then_fall(models):
    [inspection] = models["tbgcn"].inspect("soup b c d e f g h", [(0, 4)])
    chain = inspection.replace_graph(
        [(n, n + 1) for n in range(6)]
    ).explain()  # h is cut off: 8 away
    assert chain.model_scores["tree_weight"] == pytest.approx(
        [1, 1, 1, 1, 7 / 8, 6 / 8, 5 / 8, 3 / 8]
    )
    assert chain.probabilities != inspection.explain().probabilities


def test_relevance_is_one_over_hops_plus_one_and_a_mask_hides_it(models):
    [inspection] = models["acmagcnn"].inspect(SHORT, ["food quality"])
    assert inspection.explain().model_scores["entity"] == pytest.approx([0, 1 / 2, 0, 0, 0])
    assert inspection.explain().model_scores["attribute"] == pytest.approx(
        [0, 1, 0, 1 / 3, 0], abs=1e-6
    )
    assert inspection.mask([1]).explain().model_scores["attribute"] == pytest.approx(
        [0, 0, 0, 1 / 3, 0], abs=1e-6
    )


def test_concept_graph_adds_both_words_and_their_edge():
    tree = torch.tensor([[[1.0, 1, 0, 0], [1, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 0]]])
    graph = build_concept_graph(
        torch.tensor([[0.5, 0, 0.25, 0]]), tree, torch.tensor([[1, 1, 1, 0]]) > 0
    )
    assert graph[0].tolist() == [[1, 1.5, 0.75, 0], [1.5, 1, 0.25, 0], [0.75, 0.25, 1, 0], [0] * 4]


@pytest.mark.parametrize("name", CONFIGS)
def test_spec_lists_the_scores_of_an_explanation(models, name):
    [explanation] = models[name].explain(SHORT, [get_aspect(models[name])])
    assert [*explanation.scores] == [*models[name].spec.scores]
