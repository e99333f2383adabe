"""Experiment configs, loaded from TOML files."""

import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import ValidationError

from dman.datasets.registry import DATASETS
from dman.errors import InputError
from dman.paths import EXPERIMENTS_DIRECTORY
from dman.serialization import StoredAs, format_validation_error, from_json_object


@dataclass(frozen=True)
class Experiment:
    """One model configuration, trained and tested separately on each of its datasets.

    Attributes:
        name: The stem of the config file.
        title: The name in results tables.
        model: Name of a preset.
        datasets: Dataset names.
        study: The results table that lists the experiment.
        encoder: The pretrained encoder.
        encoder_from: An experiment whose fine-tuned encoder initializes this one's.
        steps: Number of attribution steps, or None for the preset's.
        model_overrides: Overrides of the preset's model config.
        training_overrides: Overrides of the baseline training config.
        epochs: Number of epochs, by dataset.
        max_graph_batches: Maximum number of stage 2 batches, by dataset.
        explain: Datasets on which the explanation methods are evaluated.
        sweep: Datasets on which K and α are swept.
        published: Published (accuracy, macro-F1), by dataset.
    """

    name: str
    title: str
    model: str
    datasets: tuple[str, ...]
    study: Literal["papers", "ablations", "explanations"] = "papers"
    encoder: Annotated[Literal["bert", "roberta"], StoredAs("base")] = "bert"
    encoder_from: str | None = None
    steps: int | None = None
    model_overrides: Annotated[dict[str, Any], StoredAs("config")] = field(default_factory=dict)
    training_overrides: Annotated[dict[str, Any], StoredAs("recipe")] = field(default_factory=dict)
    epochs: dict[str, int] = field(default_factory=dict)
    max_graph_batches: Annotated[dict[str, int], StoredAs("graph_batches")] = field(
        default_factory=dict
    )
    explain: tuple[str, ...] = ()
    sweep: tuple[str, ...] = ()
    published: dict[str, tuple[float, float]] = field(default_factory=dict)


def list_bundled_experiments() -> list[str]:
    """List the names of the bundled experiments."""
    return sorted(path.stem for path in EXPERIMENTS_DIRECTORY.glob("*.toml"))


def load_experiment(name: str | Path) -> Experiment:
    """Load and validate an experiment config.

    Args:
        name: The name of a bundled experiment, or the path of a TOML file.

    Returns:
        The config.

    Raises:
        InputError: The file does not exist, is not TOML, or has an invalid key or value.
    """
    bundled_names = list_bundled_experiments()
    path = EXPERIMENTS_DIRECTORY / f"{name}.toml" if name in bundled_names else Path(name)
    if not path.is_file():
        raise InputError(
            f"There is no experiment {name}. Specify a .toml file or one of: "
            f"{', '.join(bundled_names)}.",
            code="unknown_experiment",
            name=name,
        )
    hint = "See docs/configuration.md for the config keys."
    try:
        fields = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        experiment = from_json_object(Experiment, {"name": path.stem} | fields)
    except ValidationError as error:
        raise InputError(
            f"{path}: {format_validation_error(error)}. {hint}",
            code="invalid_experiment",
            path=path,
        ) from error
    except ValueError as error:
        raise InputError(
            f"{path} is not TOML ({error}). {hint}", code="invalid_experiment", path=path
        ) from error
    if unknown_names := {*experiment.datasets} - {*DATASETS}:
        raise InputError(
            f"{path}: datasets must be among {', '.join(DATASETS)}, got {min(unknown_names)!r}.",
            code="unknown_dataset",
            path=path,
        )
    return experiment
