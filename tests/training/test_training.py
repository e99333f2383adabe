from dataclasses import replace
from functools import partial
from random import Random

import pytest
import torch
from safetensors.torch import load_file

from dman import Analyzer
from dman.checkpoint.loading import build_model
from dman.checkpoint.manifest import read_manifest
from dman.data.formats.inline_annotations import parse_annotated_line
from dman.datasets.splits import load_corpus
from dman.models.dman import training_stages
from dman.schemas.examples import Example, Mention
from dman.schemas.training import TrainingConfig
from dman.training import trainer
from dman.training.augmentation import Augmenter, defer_opinion
from dman.training.contrasts import negate
from dman.training.presets import BASELINE_TRAINING_CONFIG, DMAN_PAPER_CONFIG
from dman.training.validation import fit_temperature

OPINIONS = {"great": "+", "lovely": "+", "awful": "-", "vile": "-"}
EXAMPLES = [
    replace(
        parse_annotated_line(f"The [{thing}|{sign}|{word}] was {word}.", "rest14"),
        implicit_exhaustive=True,
    )
    for thing in ("soup", "wine", "staff", "view", "bread", "table")
    for word, sign in OPINIONS.items()
]
QUICK = {"max_batch_tokens": 48, "encoder_learning_rate": 0.01, "head_learning_rate": 0.01}


def train(config, training_config, output):
    torch.manual_seed(0)
    trainer.Trainer(
        build_model(config),
        training_config,
        EXAMPLES[:-4],
        EXAMPLES[-4:],
        output,
        torch.device("cpu"),
    ).train()


@pytest.mark.slow
def test_trainer_learns_labels_aspects_and_opinion_words(tiny_config, tmp_path):
    train(tiny_config, TrainingConfig(epochs=40, augment=False, **QUICK), tmp_path / "out")
    [explanation] = Analyzer.load(tmp_path / "out").explain("The wine was vile.")
    top = explanation.display_words[explanation.top_word]
    assert (explanation.aspect, explanation.prediction, top) == ("wine", "negative", "vile")


@pytest.mark.slow
def test_trainer_learns_to_extract_implicit_aspects(tiny_config, tmp_path):
    implicit = [
        parse_annotated_line(f"So {{{word}|-}}.", "rest14") for word in ("dear", "slow", "loud")
    ]
    examples = [replace(e, implicit_exhaustive=True) for e in EXAMPLES + implicit * 3]
    config = TrainingConfig(epochs=30, augment=False, occlusion_texts=8, **QUICK)
    torch.manual_seed(0)
    network = build_model(tiny_config)
    trainer.Trainer(
        network, config, examples, EXAMPLES, tmp_path / "out", torch.device("cpu")
    ).train()
    analyzer = Analyzer.load(tmp_path / "out")
    results = [*analyzer.explain("So slow."), *analyzer.explain("The wine was great.")]
    assert [(result.aspect, result.implicit, result.prediction) for result in results] == [
        ("slow", True, "negative"),
        ("wine", False, "positive"),
    ]


def test_trainer_trains_the_paper_variant(tiny_config, tmp_path, analyzer):
    config = replace(
        DMAN_PAPER_CONFIG,
        encoder=tiny_config.encoder,
        settings=tiny_config.settings,
        hidden_size=32,
        intermediate_size=32,
    )
    train(
        config,
        replace(BASELINE_TRAINING_CONFIG, epochs=40, frozen_layers=0, **QUICK),
        tmp_path / "out",
    )
    analyzer = Analyzer.load(tmp_path / "out")
    assert analyzer.explain("The wine was vile.", ["wine"], checks=True)[0].prediction == "negative"
    assert not analyzer.provenance.attribution_supervised
    assert [explanation.aspect for explanation in analyzer.explain("The wine was vile.")] == [
        "wine"
    ]


@pytest.mark.parametrize(
    "training_config", [BASELINE_TRAINING_CONFIG, TrainingConfig()], ids=["plain", "guided"]
)
def test_trainer_autocasts_both_stages_unless_attributions_are_supervised(
    tiny_config, tmp_path, monkeypatch, bfloat16, training_config
):
    autocast_states = set()

    def record_autocast_state(stage, compute_loss, *arguments):
        autocast_states.add((stage, torch.is_autocast_enabled("cpu")))
        return compute_loss(*arguments)

    for stage in (1, 2):
        name = f"compute_stage{stage}_loss"
        wrapper = partial(record_autocast_state, stage, getattr(training_stages, name))
        monkeypatch.setattr(training_stages, name, wrapper)
    train(
        tiny_config, replace(training_config, epochs=1, frozen_layers=0, **QUICK), tmp_path / "out"
    )
    history = read_manifest(tmp_path / "out").training.history
    assert [(epoch["stage"], epoch["loss"] > 0) for epoch in history] == [(1, True), (2, True)]
    expected = not training_config.attribution_loss_weight
    assert autocast_states == {(1, expected), (2, expected)}
    weights = load_file(tmp_path / "out" / "weights.safetensors")
    assert all(tensor.isfinite().all() for tensor in weights.values())


@pytest.mark.parametrize("stage", ["compute_stage1_loss", "compute_stage2_loss"])
@pytest.mark.slow
def test_trainer_resumes_to_the_same_weights(tiny_config, tmp_path, monkeypatch, stage):
    training_config, loss, calls = (
        TrainingConfig(epochs=2, occlusion_texts=4, **QUICK),
        getattr(training_stages, stage),
        [],
    )
    monkeypatch.setattr(
        training_stages, stage, lambda *arguments: calls.append(1) or loss(*arguments)
    )
    train(tiny_config, training_config, tmp_path / "uninterrupted")
    call_count, calls = len(calls), []

    def interrupt_third_call(*arguments):
        calls.append(1)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return loss(*arguments)

    monkeypatch.setattr(trainer, "SAVE_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(training_stages, stage, interrupt_third_call)
    with pytest.raises(KeyboardInterrupt):
        train(tiny_config, training_config, tmp_path / "resumed")
    assert not (tmp_path / "resumed").exists()
    train(tiny_config, training_config, tmp_path / "resumed")
    assert len(calls) == 1 + call_count  # only the batch that was cut off is done twice
    assert read_manifest(tmp_path / "resumed") == read_manifest(tmp_path / "uninterrupted")


def test_fit_temperature_is_at_least_one():
    assert fit_temperature(torch.eye(3), torch.arange(3)) == 1


def test_fit_temperature_recovers_the_scale():
    torch.manual_seed(0)
    logits = torch.randn(5000, 3) * 2
    labels = torch.multinomial(logits.softmax(-1), 1)[:, 0]
    assert fit_temperature(logits * 3, labels) == pytest.approx(3, rel=0.1)


def test_negate_flips_the_label():
    negated = negate(EXAMPLES[0], Random(1))
    assert (negated.text, negated.mentions[0].label) == ("The soup was never great.", "negative")


def test_defer_opinion_moves_the_opinion_to_the_next_sentence():
    example = defer_opinion(EXAMPLES[0], Random(0))
    [mention] = example.mentions
    assert example.text.endswith("soup. It was great.")
    assert [example.text[a:b] for a, b in [(mention.start, mention.end), *mention.opinions]] == [
        "soup",
        "great",
    ]


def test_augmenter_keeps_offsets_aligned():
    corpus, random = load_corpus(), Random(0)
    augment = Augmenter(EXAMPLES, corpus)
    terms = {e.text[m.start : m.end].lower() for e in EXAMPLES + corpus for m in e.mentions}
    for example in (augment.augment(example, random) for example in EXAMPLES * 30):
        for mention in example.mentions:
            assert example.text[mention.start : mention.end].lower() in terms
            assert all(example.text[a:b] in OPINIONS for a, b in mention.opinions)


@pytest.mark.parametrize(
    "inner", [Mention(14, 19, "neutral"), Mention(21, 25, "neutral", ((4, 9),))]
)
def test_augmenter_keeps_a_term_with_a_nested_annotation(inner):
    example = Example("The great big pizza, wine.", (Mention(4, 19, "positive"), inner), "mams")
    augment, random = (
        Augmenter([example], [parse_annotated_line("An [inn|0].", "travel")]),
        Random(0),
    )
    for varied in (augment.augment(example, random) for _ in range(200)):
        spans = [span for m in varied.mentions for span in ((m.start, m.end), *m.opinions)]
        assert {varied.text[a:b] for a, b in spans} <= {
            "great big pizza",
            "great",
            "pizza",
            "wine",
            "inn",
        }
