"""Integrated Gradients, by its axioms and against Captum."""

from dataclasses import replace

import pytest
import torch
from captum.attr import IntegratedGradients

from dman.checkpoint.loading import build_model
from dman.inference.engine import Engine
from dman.models.batches import AspectPositions
from dman.models.dman.attribution import (
    average_over_spans,
    build_gauss_legendre,
    compute_integrated_gradients,
    sum_top_k,
)
from dman.schemas.settings import Settings
from dman.text.parser import Parser
from dman.training.presets import DMAN_PAPER_CONFIG

CPU = torch.device("cpu")
SHORT = "The soup was cold.", (4, 8)
LONG = "I liked the long walk, but the battery life of this phone is dreadful.", (31, 43)


@pytest.fixture(scope="module", params=["default", "paper", "three steps", "one step"])
def engine(request, tiny_config):
    config = {
        "default": tiny_config,
        "paper": replace(
            DMAN_PAPER_CONFIG,
            encoder=tiny_config.encoder,
            settings=tiny_config.settings,
            hidden_size=32,
            intermediate_size=32,
        ),
        "three steps": tiny_config.with_step_count(3),
        "one step": tiny_config.with_step_count(1),
    }[request.param]
    torch.manual_seed(1)
    network = build_model(replace(config, ig_nodes=512))
    for parameter in network.model.stack.parameters():  # far enough from zero for F to bend
        parameter.data *= 2
    return Engine(network, Parser(), CPU, exact=True)


def attribute(engine, *cases):
    reviews = engine.parse_texts([text for text, _ in cases])
    queries = [review.build_query(*span) for review, (_, span) in zip(reviews, cases, strict=True)]
    [batch] = engine.compute_features(queries)
    return batch, queries


def test_integrated_gradients_of_a_linear_function_gives_weight_times_input():
    x, w = torch.tensor([[[1.0, -2.0], [3.0, 0.0]]]), torch.tensor([[2.0, 1.0], [-1.0, 5.0]])
    attributions = compute_integrated_gradients(
        lambda x, t: (t * x * w).sum((-1, -2)), x, build_gauss_legendre(1)
    )
    assert attributions.tolist() == [[[2.0, -2.0], [-3.0, 0.0]]]


def test_integrated_gradients_splits_a_product_and_ignores_an_unused_input():
    x = torch.tensor([[[2.0, 3.0, 4.0, 9.0]]])
    attributions = compute_integrated_gradients(
        lambda x, t: (t * x)[..., 0, :3].prod(-1), x, build_gauss_legendre(2)
    )
    assert attributions.flatten().tolist() == pytest.approx([8, 8, 8, 0])


def test_top_k_sums_the_largest_absolute_dimensions():
    assert sum_top_k(torch.tensor([[1.0, -5.0, 2.0], [0.0, 0.5, -0.25]]), 2).tolist() == [7, 0.75]


def test_average_over_spans_gives_each_word_its_span_mean():
    scores, spans = torch.tensor([[[1.0, 3.0, 5.0, 7.0]]]), torch.tensor([[0, 0, 2, 3]])
    assert average_over_spans(scores, spans).tolist() == [[[2, 2, 5, 7]]]


def test_attributions_are_complete(engine):
    features = attribute(engine, SHORT, LONG)[0].features
    assert features.output_delta.abs().max() > 0.02
    assert features.convergence_error.max() < 0.003


def test_attributions_equal_captum(engine):
    batch, queries = attribute(engine, LONG)
    features, stack = batch.features, engine.model.stack
    positions = AspectPositions.from_queries(queries, len(queries[0].passage), CPU)
    for step, x in enumerate(stack(features.word_embeddings, positions).block_inputs):
        expected = IntegratedGradients(
            lambda x, step=step: stack(
                x, positions.concatenate([positions] * len(x)), step
            ).logits.softmax(-1)
        ).attribute(x, target=features.logits.argmax(-1), n_steps=512)
        torch.testing.assert_close(
            features.attributions[:, step], expected.float(), atol=2e-5, rtol=1e-3
        )


def test_batched_equals_single_and_padding_gets_nothing(engine):
    together, queries = attribute(engine, SHORT, LONG)
    for row, case in enumerate((SHORT, LONG)):
        alone, words = attribute(engine, case)[0], len(queries[row].passage)
        close = {"atol": 2e-5, "rtol": 1e-3}
        torch.testing.assert_close(
            together.features.select_example(row, words).attributions,
            alone.features.attributions,
            **close,
        )
        assert not together.features.attributions[row, :, words:].any()
        logits = [
            engine.predict(g.features, engine.spec.default_settings).logits
            for g in (together, alone)
        ]
        torch.testing.assert_close(logits[0][row], logits[1][0], **close)


def test_predict_follows_equations_8_to_15(engine):
    batch, [query] = attribute(engine, LONG)
    model, features, passage = engine.model, batch.features, query.passage
    settings = Settings(
        5, 0.25, tuple(0.04 + 0.01 * step for step in range(engine.spec.step_count))
    )
    words, hidden = range(len(passage)), features.word_embeddings[0]
    linked = {frozenset(edge) for edge in passage.edges}
    for step, layer in enumerate(model.graph):
        v = features.attributions[0, step].abs().sort(descending=True).values[:, :5].sum(1)
        v = v / v.sum() if engine.config.normalize_scores else v
        spans = [
            v[[j for j in words if passage.spans[j] == passage.spans[i]]].mean() for i in words
        ]
        mixed = (0.25 * v + 0.75 * torch.stack(spans)) / settings.tau[step]
        sums = [
            sum(mixed[j] * hidden[j] for j in words if i == j or {i, j} in linked) for i in words
        ]
        hidden = layer(engine.config.adjacency_scale * torch.stack(sums)).relu()
    expected = model.classifier(torch.cat([hidden.sum(0), features.pooled[0]]))
    logits = engine.predict(features, settings).logits[0]
    torch.testing.assert_close(logits, expected, atol=1e-4, rtol=1e-4)
