"""Results files of experiments and checkpoints, and the scores quoted from the papers."""

import csv
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from dman.atomic_io import atomic_write
from dman.checkpoint.manifest import read_manifest
from dman.errors import InputError
from dman.experiments.config import Experiment, list_bundled_experiments, load_experiment
from dman.paths import BUNDLED_CHECKPOINTS_DIRECTORY, EXPERIMENTS_DIRECTORY
from dman.schemas.checkpoint_metrics import CheckpointMetrics
from dman.schemas.evaluation import MethodEvaluation, Metrics, PairedAccuracy, SweepPoint
from dman.serialization import FileFormat, StoredAs, from_json_object

FORMAT = FileFormat("results file", 1)
BUNDLED_RESULTS_DIRECTORY = EXPERIMENTS_DIRECTORY / "results"


@dataclass(frozen=True)
class ExperimentResult:
    """The result of one experiment on the test split of one dataset.

    Attributes:
        experiment: Name of the experiment.
        dataset: Name of the dataset.
        metrics: Classification metrics.
        graph_ablation: Accuracy of DMAN's attribution module alone (first) and of the full model
            (second). None for other architectures.
        comparison: Evaluation of the explanation methods, if the experiment requests it.
        sweep: Sweep points, if the experiment requests them.
        training_aspect_count: Number of aspects in the training split.
        model: The model config, by stored key.
        training: The training config ("recipe") and each epoch's metrics ("validation").
        hardware: Description of the machine.
        version: Version of DMAN.
    """

    experiment: str
    dataset: str
    metrics: Metrics
    graph_ablation: Annotated[PairedAccuracy | None, StoredAs("graph")]
    comparison: MethodEvaluation | None
    sweep: tuple[SweepPoint, ...]
    training_aspect_count: Annotated[int, StoredAs("trained_on")]
    model: dict[str, Any]
    training: dict[str, Any]
    hardware: str
    version: str

    def save(self, results_directory: Path) -> None:
        """Write the results file under `results_directory`."""
        path = get_result_path(results_directory, self.experiment, self.dataset)
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_write(path) as file:
            file.write(json.dumps(FORMAT.serialize(self)).encode() + b"\n")


class QuotedScores(NamedTuple):
    """A table of scores from a paper. Each row is a model name and one cell for each dataset."""

    title: str
    datasets: list[str]
    rows: list[list[str]]


@dataclass(frozen=True)
class ExperimentResults:
    """The bundled experiments with their results, and the scores quoted from the papers."""

    experiments: list[Experiment]
    results: dict[str, dict[str, ExperimentResult]]  # by experiment name, then by dataset
    quoted_scores: list[QuotedScores]

    @classmethod
    def load(cls, results_directory: Path = BUNDLED_RESULTS_DIRECTORY) -> "ExperimentResults":
        """Load every bundled experiment and its results files in `results_directory`."""
        experiments = [load_experiment(name) for name in list_bundled_experiments()]
        results = {
            experiment.name: load_results(experiment, results_directory)
            for experiment in experiments
        }
        return cls(experiments, results, _load_quoted_scores())

    def iterate_completed(self) -> Iterator[tuple[Experiment, ExperimentResult]]:
        """Yield each result with its experiment."""
        for experiment in self.experiments:
            for result in self.results[experiment.name].values():
                yield experiment, result


def get_result_path(results_directory: Path, experiment: str, dataset: str) -> Path:
    """Return the path of the results file of `experiment` on `dataset`."""
    return results_directory / experiment / f"{dataset}.json"


def load_results(
    experiment: Experiment, results_directory: Path = BUNDLED_RESULTS_DIRECTORY
) -> dict[str, ExperimentResult]:
    """Load the results files of one experiment.

    Args:
        experiment: The experiment.
        results_directory: The output directory of `dman reproduce`.

    Returns:
        Results by dataset name. Datasets without a file are omitted.

    Raises:
        InputError: A file is invalid.
    """
    paths = {
        dataset: get_result_path(results_directory, experiment.name, dataset)
        for dataset in experiment.datasets
    }
    return {dataset: _load_result(path) for dataset, path in paths.items() if path.is_file()}


def load_checkpoint_metrics(
    checkpoints_directory: Path = BUNDLED_CHECKPOINTS_DIRECTORY,
) -> dict[str, CheckpointMetrics]:
    """Load each checkpoint's `metrics.json` by name, unless it was measured on other weights."""
    checkpoints = {}
    for path in sorted(checkpoints_directory.glob("*/metrics.json")):
        fields = json.loads(path.read_bytes())
        del fields["split"]
        metrics = from_json_object(CheckpointMetrics, fields)
        if metrics.made_with["weights"] == read_manifest(path.parent).weights_checksum:
            checkpoints[path.parent.name] = metrics
    return checkpoints


def _load_result(path: Path) -> ExperimentResult:
    result = FORMAT.load(ExperimentResult, path.read_bytes(), str(path))
    match result.training:
        case _ if result.dataset != path.stem:
            cause = f"dataset is {result.dataset!r}, expected {path.stem!r}"
        case {"recipe": {"epochs": _, "frozen_layers": _, "seed": _}, "validation": [*_, {}]}:
            return result
        case _:
            cause = "training.recipe or training.validation is incomplete"
    raise InputError(
        f"{path} is damaged ({cause}). Run the experiment again.", code="corrupt_file", path=path
    )


def _load_quoted_scores() -> list[QuotedScores]:
    blocks = (EXPERIMENTS_DIRECTORY / "quoted.csv").read_text(encoding="utf-8").split("\n\n")
    tables = ([*csv.reader(block.splitlines())] for block in blocks)
    return [QuotedScores(title, datasets, rows) for (title, *datasets), *rows in tables]
