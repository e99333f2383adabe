"""Runs several experiments on several datasets, and saves each result."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from dman.errors import InputError
from dman.experiments.config import Experiment, list_bundled_experiments, load_experiment
from dman.experiments.results import ExperimentResult


def run_experiments(
    names: Sequence[str],
    datasets: Sequence[str],
    *,
    data_directory: Path,
    work_directory: Path,
    output_directory: Path,
    device: str | None,
    on_start: Callable[[Experiment, str], object],
) -> Iterator[tuple[Experiment, ExperimentResult]]:
    """Validate every experiment, then train and test each. Existing checkpoints are reused.

    Args:
        names: Experiment names or .toml paths, or `["all"]` for every bundled experiment.
        datasets: The datasets to run on. If empty, each experiment runs on all of its own.
        data_directory: The directory of the public datasets.
        work_directory: Where checkpoints are saved.
        output_directory: Where results files are saved.
        device: A device name, or None for the fastest available.
        on_start: Called with the experiment and the dataset's name before each run.

    Yields:
        Each experiment and its result on one dataset, after the result is saved.

    Raises:
        InputError: An experiment is invalid, or none uses one of `datasets`.
    """
    experiments = [
        load_experiment(name)
        for name in (list_bundled_experiments() if [*names] == ["all"] else names)
    ]
    used_datasets = [
        *dict.fromkeys(dataset for experiment in experiments for dataset in experiment.datasets)
    ]
    if unknown := {*datasets} - {*used_datasets}:
        raise InputError(
            f"No selected experiment runs on {min(unknown)}. Use: {', '.join(used_datasets)}.",
            code="unknown_dataset",
            dataset=min(unknown),
        )

    # These import torch, which takes seconds, so they follow the validation.
    from dman.devices import select_device
    from dman.evaluation.experiment_runner import ExperimentRunner, resolve_experiment_config

    for experiment in experiments:
        resolve_experiment_config(experiment)
    for dataset in datasets or used_datasets:
        runner = ExperimentRunner(dataset, data_directory, work_directory, select_device(device))
        for experiment in experiments:
            if dataset in experiment.datasets:
                on_start(experiment, dataset)
                result = runner.run(experiment)
                result.save(output_directory)
                yield experiment, result
