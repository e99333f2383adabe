"""One resumable training run, from examples to a calibrated checkpoint."""

import hashlib
import json
import re
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import TypeVar

import safetensors.torch
import torch
from filelock import FileLock, Timeout
from torch import Tensor, nn
from tqdm import tqdm

from dman.atomic_io import PRIVATE_DIRECTORY_MODE, atomic_write
from dman.checkpoint.loading import (
    ENCODER_PREFIX,
    ModelWithTokenizer,
    get_trainable_parameters,
    save_checkpoint,
)
from dman.devices import guard_device_calls, select_encoder_dtype, translate_memory_errors
from dman.errors import InputError
from dman.models.training_types import TrainingBatch, TrainingFeature, TrainingStage
from dman.schemas.examples import Example
from dman.schemas.training import TrainingConfig, TrainingRecord
from dman.serialization import to_json_object
from dman.training.augmentation import Augmenter
from dman.training.features import batch_features, build_features
from dman.training.occlusion import attach_occlusion, compute_occlusion
from dman.training.parse_cache import ParseCache
from dman.training.sampling import sample_epoch, sample_per_source
from dman.training.trainer_state import load_state, save_state
from dman.training.validation import fit_temperature, validate

T = TypeVar("T")
SAVE_INTERVAL_SECONDS = 60
LOCK_FILE = ".lock"
# The lock, temporary and system files are hidden. The others start with a run's ID.
_STATE_FILE_NAME = re.compile(r"\..*|[0-9a-f]{16}.*")


class Trainer:
    """Trains a model's stages. A trainer with the same arguments resumes an interrupted run."""

    @guard_device_calls()
    def __init__(
        self,
        network: ModelWithTokenizer,
        config: TrainingConfig,
        train_examples: Sequence[Example],
        validation_examples: Sequence[Example],
        output_directory: Path,
        device: torch.device,
        corpus: Sequence[Example] = (),
        record: TrainingRecord | None = None,
        cache: ParseCache | None = None,
        is_fine_tuning: bool = False,
    ) -> None:
        """Prepare a run.

        Args:
            network: The model to train, in place.
            config: The hyperparameters.
            train_examples: The training set.
            validation_examples: Examples for the metrics of each epoch and for calibration.
            output_directory: Where the checkpoint is saved.
            device: The device to train on.
            corpus: More training examples, whose terms augmentation substitutes for others.
            record: The origin of the data and the weights, to store in the checkpoint. It must
                identify any initial weights, since it decides whether a saved state is resumed.
            cache: Parses to share with other runs.
            is_fine_tuning: Whether every stage's layers are already trained, and are kept.

        Raises:
            InputError: `output_directory` exists.
        """
        check_output_is_new(output_directory)
        self.network, self.output_directory = network, output_directory
        self.model, self.cache = network.model.to(device), cache or ParseCache()
        self.config = config if self.model.spec.step_count else replace(config, graph_epochs=0)
        self.record = replace(record or TrainingRecord(datasets=()), config=self.config)
        self.is_fine_tuning = is_fine_tuning
        self.examples = [*train_examples, *corpus]
        self.augmenter = Augmenter(train_examples, corpus)
        validation_sample = sample_per_source(validation_examples, config.validation_texts)
        self.validation_features = build_features(validation_sample, network, self.cache, True)

        self.model.config = replace(self.model.config, temperature=1.0)
        self.model.encoder.set_precision(select_encoder_dtype(device))
        self.stages = self.model.build_training_stages(self.config)
        # For each epoch of the run: the index of its stage, and its own index in that stage.
        self.schedule = [(i, n) for i, stage in enumerate(self.stages) for n in range(stage.epochs)]
        self.parameters = get_trainable_parameters(self.model)
        for stage in self.stages:
            self.parameters.update(stage.auxiliary_parameters)
        groups: tuple[list[Tensor], list[Tensor]] = ([], [])
        for name, parameter in self.parameters.items():
            groups[not name.startswith(ENCODER_PREFIX)].append(parameter)
        self.optimizer = torch.optim.AdamW([{"params": group} for group in groups], fused=True)

        self.partial_directory = output_directory.with_name(output_directory.name + ".partial")
        configs = [to_json_object(self.model.config), to_json_object(self.record)]
        arguments = json.dumps([configs, self.examples], default=vars)
        self.run_id = hashlib.sha256(arguments.encode()).hexdigest()[:16]
        self.state_path = self.partial_directory / f"{self.run_id}.safetensors"

    @translate_memory_errors()
    def train(
        self,
        on_progress: Callable[[float], object] = lambda fraction: None,
        on_checkpoint_saved: Callable[[Path], T] | None = None,
    ) -> T | None:
        """Train the remaining epochs, fit the temperature, and save the checkpoint.

        Args:
            on_progress: Called after each batch with the completed fraction in [0, 1].
                An exception from it stops training.
            on_checkpoint_saved: Called with the temporary checkpoint directory before it is
                renamed to `output_directory`.

        Returns:
            The result of `on_checkpoint_saved`.

        Raises:
            InputError: Another run holds the lock on `output_directory`, or the directory for
                partial results holds other files.
            AllocationError: The device is out of memory.
        """
        self._create_partial_directory()
        try:
            lock = FileLock(self.partial_directory / LOCK_FILE).acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"Another run is writing {self.output_directory}. Wait, or choose another name.",
                code="output_in_use",
                path=self.output_directory,
            ) from None
        with lock:
            self.state = load_state(self.state_path, self.parameters, self.optimizer)
            checkpoint_directory = self.partial_directory / self.output_directory.name
            self._train_and_save(checkpoint_directory, on_progress)
            result = on_checkpoint_saved(checkpoint_directory) if on_checkpoint_saved else None
            checkpoint_directory.rename(self.output_directory)
        shutil.rmtree(self.partial_directory)
        return result

    def _create_partial_directory(self) -> None:
        """Create the private directory for the run's state. It is deleted when the run ends."""
        directory = self.partial_directory
        directory.mkdir(PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
        if not all(
            path.name == self.output_directory.name or _STATE_FILE_NAME.fullmatch(path.name)
            for path in directory.iterdir()
        ):
            raise InputError(
                f"{directory} holds files that DMAN did not write. Move it, or choose another "
                "output directory.",
                code="output_directory_exists",
                path=directory,
            )

    def _train_and_save(self, directory: Path, on_progress: Callable[[float], object]) -> None:
        state, model, result = self.state, self.model, None
        for stage_index, stage_epoch in self.schedule[state.epoch :]:
            stage = self.stages[stage_index]
            model.encoder.freeze_layers(stage.frozen_layers)
            if stage.initialize and not (stage_epoch or state.batch or self.is_fine_tuning):
                with guard_device_calls():
                    stage.initialize()
            self._train_epoch(stage, stage_epoch, on_progress)
            result = validate(model, self.validation_features, stage.trains_prediction)
            metrics = {"loss": round(state.loss / state.batch, 3), **result.metrics}
            summary = ", ".join(f"{name} {value}" for name, value in metrics.items())
            tqdm.write(f"epoch {state.epoch + 1}: {summary}")
            state.history.append({"stage": stage_index + 1, **metrics})
            state.epoch, state.batch, state.loss = state.epoch + 1, 0, 0.0
            self._save_state()

        result = result or validate(model, self.validation_features)
        temperature = fit_temperature(result.logits, result.labels)
        model.config = replace(model.config, temperature=temperature)
        with guard_device_calls():
            save_checkpoint(model, directory, replace(self.record, history=tuple(state.history)))

    def _train_epoch(
        self, stage: TrainingStage, stage_epoch: int, on_progress: Callable[[float], object]
    ) -> None:
        config, state, model = self.config, self.state, self.model
        batches = self._build_batches(stage)
        title = f"{stage.title} {stage_epoch + 1}/{stage.epochs}"
        schedule_epochs = stage.epochs + stage.extra_decay_epochs
        last_save_time = time.monotonic()
        model.train().encoder.train(config.encoder_dropout)
        remaining = batches[state.batch :]
        for features in tqdm(
            remaining, title, len(batches), False, initial=state.batch, disable=None
        ):
            epoch_fraction = (state.batch + 0.5) / len(batches)
            self._set_learning_rates((stage_epoch + epoch_fraction) / schedule_epochs)
            loss = self._train_batch(stage, features)
            state.batch, state.loss = state.batch + 1, state.loss + loss
            if time.monotonic() - last_save_time > SAVE_INTERVAL_SECONDS:
                self._save_state()
                last_save_time = time.monotonic()
            on_progress((state.epoch + epoch_fraction) / len(self.schedule))

    @guard_device_calls()
    def _train_batch(self, stage: TrainingStage, features: list[TrainingFeature]) -> float:
        """Take one optimizer step, and return its loss."""
        torch.manual_seed(hash((self.config.seed, self.state.epoch, self.state.batch)))
        loss = stage.compute_loss(TrainingBatch.from_features(features, self.model.device))
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters.values(), 1.0)  # MPS rejects `foreach=True`
        self.optimizer.step()
        self.optimizer.zero_grad()
        return loss.item()

    def _build_batches(self, stage: TrainingStage) -> list[list[TrainingFeature]]:
        """Return the current epoch's batches, which are the same after resuming."""
        config = self.config
        random = Random(f"{config.seed}/{self.state.epoch}")
        # A text with no aspect trains only extraction, for which half of them are enough.
        examples = [
            example
            for example in sample_epoch(self.examples, config, self.state.epoch)
            if example.mentions or (stage.trains_extraction and random.random() < 0.5)
        ]
        if config.augment:
            examples = [self.augmenter.augment(example, random) for example in examples]
        features = [
            feature
            for feature in build_features(examples, self.network, self.cache, stage.uses_syntax)
            if feature.aspects
            or (stage.trains_extraction and (feature.extraction_target or feature.implicit_target))
        ]
        random.shuffle(features)
        if stage.uses_occlusion:
            features = self._add_occlusion_targets(features)
            random.shuffle(features)
        batches = batch_features(features, self.model.config, config.max_batch_tokens)
        labeled = [batch for batch in batches if any(feature.aspects for feature in batch)]
        random.shuffle(labeled)
        return labeled[: stage.max_batches]

    def _add_occlusion_targets(self, features: list[TrainingFeature]) -> list[TrainingFeature]:
        """Give the first short features the occlusion scores of the epoch's initial weights."""
        config = self.config
        selected = [
            feature
            for feature in features
            if feature.aspects and len(feature.passage.input_ids) <= config.occlusion_max_tokens
        ][: config.occlusion_texts]
        if not selected:
            return features
        path = self.partial_directory / f"{self.run_id}-occlusion-{self.state.epoch}.safetensors"
        if not path.exists():
            mask_token_id = self.network.tokenizer.mask_token_id
            occlusion = compute_occlusion(self.model, mask_token_id, selected)
            with atomic_write(path, is_private=True) as file:
                file.write(safetensors.torch.save({"occlusion": occlusion}))
        selected = attach_occlusion(selected, safetensors.torch.load_file(path)["occlusion"])
        passages = {feature.passage for feature in selected}
        others = [feature for feature in features if feature.passage not in passages]
        repeats = [f.copy() for f in selected for _ in range(config.occlusion_repeats)]
        return others + repeats

    def _set_learning_rates(self, completed_fraction: float) -> None:
        config, warmup_ratio = self.config, self.config.warmup_ratio
        factor = min(
            completed_fraction / warmup_ratio, (1 - completed_fraction) / (1 - warmup_ratio)
        )
        learning_rates = (config.encoder_learning_rate, config.head_learning_rate)
        for group, learning_rate in zip(self.optimizer.param_groups, learning_rates, strict=True):
            group["lr"] = learning_rate * factor

    def _save_state(self) -> None:
        save_state(self.state_path, self.state, self.parameters, self.optimizer)


def check_output_is_new(output_directory: Path) -> None:
    """Raise `InputError` if `output_directory` exists, so that training overwrites nothing."""
    if output_directory.exists():
        raise InputError(
            f"{output_directory} already exists. Choose another output directory, or delete it.",
            code="output_directory_exists",
            path=output_directory,
        )
