"""Sampling and the targets of the attribution loss."""

from collections import Counter

import pytest
import torch

from dman.checkpoint.loading import build_model
from dman.data.formats.inline_annotations import parse_annotated_line
from dman.schemas.examples import Example
from dman.schemas.training import TrainingConfig
from dman.training.features import build_features
from dman.training.occlusion import compute_occlusion
from dman.training.parse_cache import ParseCache
from dman.training.sampling import sample_epoch


@pytest.fixture(scope="module")
def network(tiny_config):
    torch.manual_seed(0)
    return build_model(tiny_config)


def build(network, *lines):
    return build_features(
        [parse_annotated_line(line, "") for line in lines], network, ParseCache(), False
    )


def test_sample_epoch_uses_each_example_at_its_sources_rate():
    examples = [Example(f"{source} {n}", source=source) for source in "abc" for n in range(50)]
    config = TrainingConfig(sampling_rates={"a": 0.25, "b": 1.5})
    uses = Counter(e for epoch in range(4) for e in sample_epoch(examples, config, epoch))
    assert {(e.source, uses[e]) for e in examples} == {("a", 1), ("b", 6), ("c", 4)}


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("The [soup|-|good] was not very good.", {3, 5}),
        ("No, good [soup|+|good].", {2}),
        ("It {never loads|-} here.", {1, 2}),
    ],
)
def test_opinion_target_covers_the_opinion_and_its_negator(network, line, expected):
    [feature] = build(network, line)
    assert {*feature.aspects[0].opinion_weights} == expected


def test_compute_occlusion_equals_masking_one_word_at_a_time(network):
    model, mask_id = network.model, network.tokenizer.mask_token_id
    features = build(network, "Good [soup|+], bad [wine|-].", "So {dear|-}")
    occlusion = compute_occlusion(model, mask_id, features)

    @torch.no_grad()
    def predict_log_odds(aspect, masked_words):
        query = type(aspect.query)(
            aspect.query.passage.mask_words(masked_words, mask_id), aspect.query.aspect
        )
        logits = model([query]).logits
        return logits.softmax(-1)[0, aspect.label].logit().item()

    aspects = [aspect for feature in features for aspect in feature.aspects]
    for row, aspect in zip(occlusion.tolist(), aspects, strict=True):
        expected = [0.0] * len(row)
        for word in (
            range(len(aspect.query.passage)) if aspect.implicit else aspect.query.context_words
        ):
            expected[word] = max(predict_log_odds(aspect, []) - predict_log_odds(aspect, [word]), 0)
        assert row == pytest.approx(expected, abs=1e-6)
    assert occlusion.max() > 1e-5
