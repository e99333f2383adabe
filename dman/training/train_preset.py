"""Trains a preset on the public datasets."""

from dataclasses import replace
from pathlib import Path

import torch

from dman.checkpoint.loading import build_model, load_encoder_weights, load_initial_weights
from dman.checkpoint.manifest import read_manifest
from dman.checkpoint.registry import resolve_checkpoint
from dman.datasets.splits import Splits, load_corpus, remove_held_out
from dman.devices import translate_memory_errors
from dman.schemas.training import TrainingRecord
from dman.training.lexicon import build_lexicon
from dman.training.parse_cache import ParseCache
from dman.training.presets import Preset
from dman.training.trainer import Trainer, check_output_is_new


@translate_memory_errors()
def train_preset(
    preset: Preset,
    splits: Splits,
    output_directory: Path,
    device: torch.device,
    cache: ParseCache | None = None,
) -> None:
    """Train a preset and save its checkpoint.

    A category model takes its categories, and a lexicon if it has none, from the training set.

    Args:
        preset: The architecture, hyperparameters and initial weights.
        splits: The preset's datasets. The test split is used only for deduplication.
        output_directory: Where the checkpoint is saved.
        device: The device to train on.
        cache: Parses to share with other runs.

    Raises:
        InputError: `output_directory` exists, or `preset.start_from` has another architecture.
    """
    check_output_is_new(output_directory)
    model_config, config = preset.model_config, preset.training_config
    if categories := sorted({m.category for e in splits.train for m in e.mentions} - {""}):
        lexicon = model_config.lexicon or build_lexicon(splits.train)
        model_config = replace(model_config, categories=tuple(categories), lexicon=lexicon)
    torch.manual_seed(config.seed)
    network = build_model(model_config)
    record = TrainingRecord(preset.datasets)
    if checkpoint := preset.start_from or preset.encoder_from:
        directory = resolve_checkpoint(checkpoint)
        manifest = read_manifest(directory)
        load = load_initial_weights if preset.start_from else load_encoder_weights
        load(network.model, directory, manifest)
        record = replace(record, initial_weights_sha256=manifest.weights_sha256)
    corpus = load_corpus() if config.augment and not categories else []
    corpus = remove_held_out(corpus, splits.validation + splits.test)
    Trainer(
        network,
        config,
        splits.train,
        splits.validation,
        output_directory,
        device,
        corpus,
        record,
        cache,
    ).train()
