"""Trains and tests an experiment on one dataset. An interrupted run resumes."""

from dataclasses import replace
from pathlib import Path
from random import Random

import torch
from pydantic import ValidationError

from dman.analysis.metrics import build_confusion_matrix, compare_paired_accuracy, compute_metrics
from dman.api import Analyzer
from dman.checkpoint.loading import load_checkpoint
from dman.checkpoint.manifest import read_manifest
from dman.data.formats.dataframe import build_examples_dataframe
from dman.datasets.registry import DATASETS
from dman.datasets.splits import Splits, load_splits
from dman.devices import describe_hardware, select_encoder_dtype
from dman.errors import InputError
from dman.experiments.config import Experiment, load_experiment
from dman.experiments.results import ExperimentResult
from dman.models.configs import ModelConfig
from dman.models.registry import parse_model_config
from dman.schemas.encoders import BERT, ROBERTA
from dman.schemas.training import TrainingConfig
from dman.serialization import format_validation_error, from_json_object, to_json_object
from dman.training.features import build_features
from dman.training.lexicon import load_senticnet_lexicon
from dman.training.parse_cache import ParseCache
from dman.training.presets import BASELINE_TRAINING_CONFIG, PRESETS, Preset
from dman.training.train_preset import train_preset
from dman.training.validation import validate
from dman.version import __version__

MAX_EXPLAINED_ASPECTS = 250  # test aspects with annotated opinion words, for the deletion test


class ExperimentRunner:
    """Runs experiments on one dataset. They share its parses."""

    def __init__(
        self, dataset: str, data_directory: Path, work_directory: Path, device: torch.device
    ) -> None:
        """Load the dataset. Checkpoints are saved in `work_directory`."""
        self.dataset, self.device = dataset, device
        self.data_directory, self.work_directory = data_directory, work_directory
        self.splits: Splits = load_splits(data_directory, [dataset])
        self.cache = ParseCache()

    def run(self, experiment: Experiment) -> ExperimentResult:
        """Train the experiment's model if needed, and test its last epoch on every test aspect.

        Raises:
            InputError: The experiment is invalid, or its checkpoint has another config.
        """
        directory = self._train_if_missing(experiment)
        manifest = read_manifest(directory)
        network = load_checkpoint(directory, manifest)
        model = network.model.to(self.device)
        model.encoder.set_precision(select_encoder_dtype(self.device))
        test = validate(model, build_features(self.splits.test, network, self.cache, True))
        predictions, label_names = test.logits.argmax(-1), model.spec.labels.names
        gold_names, predicted_names = (
            [label_names[i] for i in labels.tolist()] for labels in (test.labels, predictions)
        )
        graph_effect = None
        if model.spec.step_count:
            before_graph = test.feature_logits.argmax(-1)
            graph_effect = compare_paired_accuracy(
                before_graph == test.labels, predictions == test.labels
            )
        result = ExperimentResult(
            experiment=experiment.name,
            dataset=self.dataset,
            metrics=compute_metrics(
                build_confusion_matrix(gold_names, predicted_names, label_names), label_names
            ),
            graph_ablation=graph_effect,
            comparison=None,
            sweep=(),
            training_aspect_count=len(build_examples_dataframe(self.splits.train)),
            model=to_json_object(replace(manifest.model, categories=(), lexicon={})),
            training=to_json_object(manifest.training),
            hardware=describe_hardware(self.device),
            version=__version__,
        )
        return self._evaluate_explanations(experiment, directory, result)

    def _evaluate_explanations(
        self, experiment: Experiment, directory: Path, result: ExperimentResult
    ) -> ExperimentResult:
        if self.dataset not in (*experiment.explain, *experiment.sweep):
            return result
        analyzer, test = (
            Analyzer.load(directory, str(self.device)),
            build_examples_dataframe(self.splits.test),
        )
        if self.dataset in experiment.explain:
            annotated = [*test.index[test["opinions"].map(bool)]] or [*test.index]
            rows = sorted(Random(0).sample(annotated, min(MAX_EXPLAINED_ASPECTS, len(annotated))))
            result = replace(result, comparison=analyzer.job(test.loc[rows]).compare_methods())
        if self.dataset in experiment.sweep:
            result = replace(result, sweep=analyzer.job(test).sweep().points)
        return result

    def _train_if_missing(self, experiment: Experiment) -> Path:
        directory = self.work_directory / experiment.name / self.dataset
        preset = self._build_preset(experiment)
        if not directory.exists():
            train_preset(preset, self.splits, directory, self.device, self.cache)
        manifest, expected = read_manifest(directory), preset.model_config
        before_fitting = replace(
            manifest.model,
            temperature=expected.temperature,
            categories=expected.categories,
            lexicon=expected.lexicon,
        )
        if (before_fitting, manifest.training.config) != (expected, preset.training_config):
            raise InputError(
                f"{directory} is from another config. Delete it, or use another work directory.",
                code="stale_experiment_checkpoint",
                path=directory,
            )
        return directory

    def _build_preset(self, experiment: Experiment) -> Preset:
        model_config, training_config = resolve_experiment_config(experiment, self.dataset)
        domain = DATASETS[self.dataset].categories
        if ("category" if domain else "term") not in model_config.ASPECT_TYPES:
            raise InputError(
                f"{experiment.model} cannot read the aspects of {self.dataset}.",
                code="aspect_type_mismatch",
                model=experiment.model,
                dataset=self.dataset,
            )
        if domain and model_config.USES_LEXICON:
            lexicon = load_senticnet_lexicon(self.data_directory, domain)
            model_config = replace(model_config, lexicon=lexicon)
        encoder_from = None
        if experiment.encoder_from:
            encoder_from = str(self._train_if_missing(load_experiment(experiment.encoder_from)))
        return Preset(model_config, training_config, (self.dataset,), encoder_from)


def resolve_experiment_config(
    experiment: Experiment, dataset: str = ""
) -> tuple[ModelConfig, TrainingConfig]:
    """Apply an experiment's `[config]` and `[recipe]` tables to its preset.

    Args:
        experiment: The experiment.
        dataset: The dataset whose entries in `[epochs]` and `[graph_batches]` apply.

    Raises:
        InputError: The preset or a key is unknown, or a value is invalid.
    """
    if experiment.model not in PRESETS:
        raise InputError(
            f"{experiment.name}: model must be one of {', '.join(PRESETS)}.",
            code="invalid_experiment",
            experiment=experiment.name,
        )
    encoder = {"bert": BERT, "roberta": ROBERTA}[experiment.encoder]
    model_config = replace(
        PRESETS[experiment.model].model_config,
        encoder=encoder,
        lora_rank=16,
        extracts_aspects=False,
    )
    step_count = experiment.steps or model_config.spec.step_count
    training_config = replace(BASELINE_TRAINING_CONFIG, graph_epochs=min(step_count, 1))
    try:
        model_fields = to_json_object(model_config.with_step_count(step_count))
        model_config = parse_model_config(model_fields | experiment.model_overrides)
        training_fields = to_json_object(training_config)
        training_config = from_json_object(
            TrainingConfig, training_fields | experiment.training_overrides
        )
    except ValidationError as error:
        raise InputError(
            f"{experiment.name}: {format_validation_error(error)}. Fix its config.",
            code="invalid_experiment",
            experiment=experiment.name,
        ) from error
    return model_config, replace(
        training_config,
        epochs=experiment.epochs.get(dataset, training_config.epochs),
        max_graph_batches=experiment.max_graph_batches.get(
            dataset, training_config.max_graph_batches
        ),
    )
