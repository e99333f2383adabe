"""Training hyperparameters, and a checkpoint's record of its training."""

from dataclasses import dataclass, field
from typing import Annotated

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt, StrictInt

from dman.serialization import StoredAs

Probability = Annotated[float, Field(ge=0, le=1)]


@dataclass(frozen=True)
class TrainingConfig:
    """Hyperparameters. The stored keys are also those of an experiment's `[recipe]` table."""

    seed: int = 1

    # Stage 1 trains everything but DMAN's GCN.
    epochs: NonNegativeInt = 5
    # The learning-rate schedule spans `epochs + extra_decay_epochs`; training stops after `epochs`.
    extra_decay_epochs: Annotated[NonNegativeInt, StoredAs("spare_epochs")] = 1
    frozen_layers: NonNegativeInt = 0  # of the encoder, from the bottom
    encoder_dropout: bool = True  # slow on a CPU, and of little use in a short run
    max_batch_tokens: Annotated[PositiveInt, StoredAs("pieces_per_batch")] = 640  # with padding
    encoder_learning_rate: Annotated[NonNegativeFloat, StoredAs("encoder_rate")] = 4e-4
    head_learning_rate: Annotated[NonNegativeFloat, StoredAs("head_rate")] = 3e-4
    # After this fraction of a stage's steps, the learning rate decays linearly to zero.
    warmup_ratio: Annotated[float, Field(gt=0, lt=1), StoredAs("warmup")] = 0.06
    label_smoothing: Annotated[Probability, StoredAs("smoothing")] = 0.05
    extraction_loss_weight: Annotated[NonNegativeFloat, StoredAs("tagging")] = 3.0
    # The probe is a linear classifier on the aspect's own words.
    probe_loss_weight: Annotated[NonNegativeFloat, StoredAs("probe")] = 0.5

    # Attribution supervision. Step 2's target is the opinion words. Step 1's is mostly occlusion,
    # on the texts that have it, or the opinion words if `occlusion_texts` is 0.
    attribution_loss_weight: Annotated[NonNegativeFloat, StoredAs("guidance")] = 0.5
    occlusion_texts: NonNegativeInt = 0  # per epoch; each costs one forward pass per word
    occlusion_max_tokens: PositiveInt = 28  # of such a text
    occlusion_repeats: PositiveInt = 1  # times that such a text is trained on in its epoch
    # Of step 1's attribution loss, relative to step 2's.
    occlusion_loss_weight: Annotated[NonNegativeFloat, StoredAs("occlusion_weight")] = 1.0

    # Data. The keys of the mappings are values of `Example.source`; the default value is 1.
    augment: bool = True  # for terms, also adds the project's own corpus
    # How often an example is used per epoch.
    sampling_rates: dict[str, NonNegativeFloat] = field(default_factory=dict)
    extraction_source_weights: Annotated[
        dict[str, NonNegativeFloat], StoredAs("tagging_weights")
    ] = field(default_factory=dict)
    # Far more of MAMS's labels are neutral than of the other datasets'.
    mams_loss_weight: Annotated[NonNegativeFloat, StoredAs("mams_weight")] = 0.6
    max_characters: PositiveInt | None = None  # longer training texts are skipped
    validation_texts: PositiveInt | None = None  # at most, from each source

    # Stage 2 trains DMAN's GCN and final classifier.
    graph_epochs: NonNegativeInt = 1
    max_graph_batches: Annotated[PositiveInt | None, StoredAs("graph_batches")] = None  # per epoch
    tune_blocks: bool = False  # also train the attention blocks
    pooled_dropout: Probability = 0.3  # probability of predicting from the GCN alone


@dataclass(frozen=True)
class TrainingRecord:
    """How a checkpoint was trained.

    Attributes:
        datasets: The public datasets. Format 1 does not store them, and always used the default.
        initial_weights_sha256: The checksum of the checkpoint that initialized the weights.
        text_hashes: A 32-bit hash of each user text that the model was fine-tuned on.
        config: The hyperparameters, or None if the model is untrained.
        history: Each epoch's stage, training loss and validation metrics.
    """

    datasets: tuple[str, ...] = ("lap14", "rest14", "mams")
    initial_weights_sha256: Annotated[str | None, StoredAs("started_from")] = None
    text_hashes: Annotated[tuple[StrictInt, ...], StoredAs("trained_on")] = ()
    config: Annotated[TrainingConfig | None, StoredAs("recipe")] = None
    history: Annotated[tuple[dict[str, int | float], ...], StoredAs("validation")] = ()

    @property
    def is_attribution_supervised(self) -> bool:
        """Whether the attributions were trained toward opinion words."""
        return bool(self.config and self.config.attribution_loss_weight)

    @property
    def is_occlusion_supervised(self) -> bool:
        """Whether step 1's attribution was trained toward occlusion scores."""
        return bool(self.config and self.config.occlusion_texts)
