"""Fine-tunes a checkpoint on a user's examples."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from math import ceil
from pathlib import Path

from dman.analysis.finetuning import DEFAULT_LEARNING_RATE, FineTuningOptions
from dman.checkpoint.loading import load_checkpoint
from dman.checkpoint.manifest import read_manifest
from dman.datasets.text_hashing import hash_text
from dman.devices import translate_memory_errors
from dman.errors import InputError
from dman.inference.engine import Engine
from dman.schemas.examples import Example
from dman.schemas.labels import LabelSchema
from dman.schemas.training import TrainingConfig, TrainingRecord
from dman.training.replay import sample_replay_examples
from dman.training.trainer import Trainer

MIN_ASPECTS = 50
MIN_TEXTS = 20
MIN_ASPECTS_PER_LABEL = 3
VALIDATION_FRACTION = 0.2  # of the distinct texts
MAX_VALIDATION_TEXTS = 2_000
OCCLUSION_RATIO = 0.2  # texts with an occlusion target, per epoch, for each of the user's texts


def split_train_validation(
    examples: Sequence[Example],
    labels: LabelSchema,
    name: str,
    rejection_reasons: Sequence[str],
    trained_hashes: Collection[int],
) -> tuple[list[Example], list[Example]]:
    """Split examples so that all copies of a text are in the same set.

    Args:
        examples: The user's examples. Only labeled aspects count toward the minimums.
        labels: The model's labels, of which at least two must be represented.
        name: The dataset's name in error messages.
        rejection_reasons: Why other rows gave no example, for error messages.
        trained_hashes: Hashes of the texts that the model was trained on, which are not held out.

    Returns:
        The training set and the validation set.

    Raises:
        InputError: There are too few examples in all, of a second label, or that can be held out.
    """
    hashes = sorted({hash_text(example.text) for example in examples if _count_labels([example])})
    counts = _count_labels(examples)
    if counts.total() < MIN_ASPECTS or len(hashes) < MIN_TEXTS:
        raise InputError(
            f"{name} has {counts.total()} usable labelled aspects, in {len(hashes)} different "
            f"texts. Training needs at least {MIN_ASPECTS} in {MIN_TEXTS}."
            + "".join(f" Not used: {reason}" for reason in rejection_reasons),
            code="too_few_examples",
            file=name,
            count=counts.total(),
        )
    validation_size = min(round(VALIDATION_FRACTION * len(hashes)), MAX_VALIDATION_TEXTS)
    held_out = {*[value for value in hashes if value not in trained_hashes][:validation_size]}
    if not held_out:
        raise InputError(
            f"This model was already trained on all of {name}. Add new examples.",
            code="no_new_examples",
            file=name,
        )
    if len(labels) - len(find_missing_labels(examples, labels)) < 2:
        label_counts = ", ".join(f"{counts[label]} {label}" for label in labels.names)
        raise InputError(
            f"{name} has {label_counts} examples. Training needs two labels with at least "
            f"{MIN_ASPECTS_PER_LABEL} each, in different texts; 20 are better.",
            code="too_few_examples",
            file=name,
            label=min(labels.names, key=counts.__getitem__),
        )
    # Hashes are uniform, so this bound also holds out the same fraction of the unlabeled texts.
    max_hash = max(held_out)
    train: list[Example] = []
    validation: list[Example] = []
    for example in examples:
        text_hash = hash_text(example.text)
        is_held_out = text_hash <= max_hash and text_hash not in trained_hashes
        (validation if is_held_out else train).append(example)
    return train, validation


def find_missing_labels(examples: Sequence[Example], labels: LabelSchema) -> tuple[str, ...]:
    """Return the labels that have fewer than `MIN_ASPECTS_PER_LABEL` aspects in `examples`."""
    counts = _count_labels(examples)
    return tuple(label for label in labels.names if counts[label] < MIN_ASPECTS_PER_LABEL)


@translate_memory_errors()
def build_fine_tuning_trainer(
    checkpoint_directory: Path,
    engine: Engine,
    train: Sequence[Example],
    validation: Sequence[Example],
    output_directory: Path,
    options: FineTuningOptions,
) -> Trainer:
    """Prepare a fine-tuning run.

    Args:
        checkpoint_directory: The checkpoint to start from.
        engine: That checkpoint, loaded on the device to train on.
        train: The training set.
        validation: The validation set.
        output_directory: Where the new checkpoint is saved.
        options: The user's options.

    Raises:
        InputError: `output_directory` exists.
    """
    manifest = read_manifest(checkpoint_directory)
    previous = manifest.training
    original = previous.config or TrainingConfig()
    learning_rate = float(options.learning_rate or DEFAULT_LEARNING_RATE)
    config = replace(
        original,
        seed=original.seed if options.seed is None else options.seed,
        epochs=int(options.epochs or (3 if len(train) < 2_000 else 2)),
        extra_decay_epochs=0,
        graph_epochs=1,
        frozen_layers=0,
        encoder_dropout=False,
        max_batch_tokens=320,
        encoder_learning_rate=learning_rate,
        head_learning_rate=learning_rate,
        probe_loss_weight=0,
        augment=False,
        sampling_rates={},
        max_characters=None,
        validation_texts=None,
        occlusion_texts=min(original.occlusion_texts, ceil(OCCLUSION_RATIO * len(train))),
        occlusion_repeats=1,
    )
    missing_labels = find_missing_labels(train, engine.spec.labels)
    corpus = sample_replay_examples(
        engine, len(train), missing_labels, previous.is_attribution_supervised, config.seed
    )
    text_hashes = {*previous.text_hashes, *(hash_text(example.text) for example in train)}
    record = TrainingRecord(previous.datasets, manifest.weights_sha256, tuple(sorted(text_hashes)))
    network = load_checkpoint(checkpoint_directory, manifest)
    return Trainer(
        network,
        config,
        train,
        validation,
        output_directory,
        engine.device,
        corpus,
        record,
        is_fine_tuning=True,
    )


def _count_labels(examples: Sequence[Example]) -> Counter[str]:
    return Counter(m.label for example in examples for m in example.mentions if m.label)
