"""The types through which the trainer and a model's losses communicate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import torch
from torch import Tensor

from dman.text.passage import AspectQuery, Passage

IGNORE_INDEX = -100  # torch's cross-entropy skips this target


@dataclass(frozen=True)
class AspectTarget:
    """One labeled aspect. Word indices are relative to its passage."""

    query: AspectQuery
    label: int
    implicit: bool
    opinion_words: list[int]  # as annotated, outside an explicit aspect
    opinion_weights: dict[int, float]  # the same words and their negators
    occlusion: Sequence[float] = ()  # each word's, if it was computed


@dataclass(frozen=True)
class TrainingFeature:
    """One passage and its targets. An extraction target is empty if it is not annotated."""

    passage: Passage
    source: str
    aspects: list[AspectTarget]
    extraction_target: list[int]  # each word's BIO tag, or 0 or 1 for each category
    implicit_target: list[int]  # each word's BIO tag

    def copy(self) -> Self:
        """Return an equal feature with its own passage, and so its own row of the encoder."""
        passage = replace(self.passage)
        aspects = [replace(a, query=replace(a.query, passage=passage)) for a in self.aspects]
        return replace(self, passage=passage, aspects=aspects)


@dataclass(frozen=True)
class TrainingBatch:
    """Features of similar length, of which at least one has an aspect."""

    features: Sequence[TrainingFeature]
    aspects: list[AspectTarget]  # one for each row of the head
    labels: Tensor  # [batch]
    sources: list[str]  # [batch]

    @classmethod
    def from_features(cls, features: Sequence[TrainingFeature], device: torch.device) -> Self:
        """Collate features."""
        aspects = [aspect for feature in features for aspect in feature.aspects]
        return cls(
            features=features,
            aspects=aspects,
            labels=torch.tensor([aspect.label for aspect in aspects], device=device),
            sources=[feature.source for feature in features for _ in feature.aspects],
        )

    @property
    def queries(self) -> list[AspectQuery]:
        """The query of each row of the head."""
        return [aspect.query for aspect in self.aspects]

    @property
    def passages(self) -> list[Passage]:
        """The passage of each feature."""
        return [feature.passage for feature in self.features]

    def pad_targets(self, targets: Sequence[list[int]], size: int) -> Tensor:
        """Return extraction targets as [feature, size], padded with `IGNORE_INDEX`."""
        return self.labels.new_tensor([(row + [IGNORE_INDEX] * size)[:size] for row in targets])


@dataclass(frozen=True)
class TrainingStage:
    """A number of epochs with one loss and one learning-rate schedule.

    Attributes:
        title: The label of the progress bar.
        compute_loss: Returns the loss of a batch.
        epochs: The number of epochs.
        frozen_layers: The number of encoder layers to freeze, from the bottom.
        extra_decay_epochs: The schedule spans this many more epochs than are trained.
        max_batches: The largest number of batches in an epoch.
        trains_extraction: Whether the loss uses texts that have no aspect.
        uses_syntax: Whether the loss needs dependency parses.
        uses_occlusion: Whether the loss needs `AspectTarget.occlusion`.
        trains_prediction: Whether the stage trains `predict`'s logits. If not, validation uses
            `Features.logits`.
        auxiliary_parameters: Parameters of the loss, which are trained but not saved.
        initialize: Initializes the stage's own layers. Fine-tuning does not call it.
    """

    title: str
    compute_loss: Callable[[TrainingBatch], Tensor]
    epochs: int
    frozen_layers: int
    extra_decay_epochs: int = 0
    max_batches: int | None = None
    trains_extraction: bool = False
    uses_syntax: bool = True
    uses_occlusion: bool = False
    trains_prediction: bool = True
    auxiliary_parameters: Mapping[str, Tensor] = field(default_factory=dict)
    initialize: Callable[[], None] | None = None
