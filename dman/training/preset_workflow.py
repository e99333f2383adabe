"""Trains a preset by name: applies overrides, loads its datasets and registers the checkpoint."""

from dataclasses import replace
from pathlib import Path

from dman.checkpoint.registry import get_unused_output_directory, register_checkpoint
from dman.datasets.splits import load_splits
from dman.errors import InputError
from dman.inference.preconditions import require_attribution_steps
from dman.training.presets import PRESETS


def train_named_preset(
    name: str,
    data_directory: Path,
    output_directory: Path | None = None,
    *,
    device: str | None = None,
    epochs: int | None = None,
    seed: int | None = None,
    step_count: int | None = None,
    start_from: str | None = None,
) -> Path:
    """Train a preset on its public datasets. The same call resumes an interrupted run.

    Args:
        name: A key of `PRESETS`.
        data_directory: The directory of the public datasets.
        output_directory: A new directory for the checkpoint, or None for one in `~/.dman/models`.
        device: A device name, or None for the fastest available.
        epochs: Overrides the preset's number of epochs.
        seed: Overrides the preset's random seed.
        step_count: Overrides the preset's number of attribution steps.
        start_from: The name or directory of a checkpoint with the initial weights.

    Returns:
        The checkpoint's directory.

    Raises:
        InputError: `name` or an override is invalid, a dataset is missing, or the output exists.
    """
    if name not in PRESETS:
        raise InputError(
            f"There is no preset {name!r}. The model must be one of {', '.join(PRESETS)}.",
            code="unknown_preset",
            name=name,
        )
    preset = PRESETS[name]
    model_config, config = preset.model_config, preset.training_config
    if step_count:
        require_attribution_steps(model_config.spec)
        model_config = model_config.with_step_count(step_count)
    config = replace(
        config, epochs=epochs or config.epochs, seed=config.seed if seed is None else seed
    )
    preset = preset._replace(
        model_config=model_config, training_config=config, start_from=start_from
    )
    splits = load_splits(data_directory, preset.datasets)

    # These import torch, which takes seconds, so they follow the validation.
    from dman.devices import select_device
    from dman.training.train_preset import train_preset

    output_directory = output_directory or get_unused_output_directory(f"my-{name}")
    train_preset(preset, splits, output_directory, select_device(device))
    register_checkpoint(output_directory)
    return output_directory
