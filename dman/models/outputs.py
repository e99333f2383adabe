"""What a model returns."""

from dataclasses import dataclass, field
from typing import Self

from torch import Tensor

from dman.models.batches import TensorBatch


@dataclass(frozen=True)
class PassageEncoding:
    """The result of one encoder pass, which extraction and all aspects of a passage share."""

    word_embeddings: Tensor  # [word, dim]
    extraction_probabilities: Tensor | None  # [word, tagger, tag] or [category], on the CPU


@dataclass(frozen=True)
class Features(TensorBatch):
    """The part of a prediction that does not depend on `k`, `alpha` or `tau`."""

    logits: Tensor  # [batch, label]; uncalibrated. Attributions explain their top label.

    def select_example(self, index: int, word_count: int) -> Self:
        """Return one row as a batch of its own, without padding."""
        return self.select_rows([index])


@dataclass(frozen=True)
class WordScoreFeatures(Features):
    """The features of a model that predicts in one forward pass."""

    word_scores: Tensor  # [batch, score, word], in the order of `ModelSpec.scores`

    def select_example(self, index: int, word_count: int) -> Self:
        """Return one row as a batch of its own, without padding."""
        row = slice(index, index + 1)
        return type(self)(self.logits[row], self.word_scores[row, :, :word_count])


@dataclass(frozen=True)
class StepAttributions:
    """The attributions of each step. The scores are [batch, step, word]."""

    attention: Tensor
    word_scores: Tensor  # V_k, after Top-K
    span_scores: Tensor  # V̂_k
    mixed_scores: Tensor  # V̄_k
    top_k_mass: Tensor  # [batch, step]; the fraction of the absolute attribution that Top-K keeps
    output_delta: Tensor  # [batch, step]; the target probability at the input minus the baseline
    convergence_error: Tensor  # [batch, step]; |sum of the attributions - output_delta|


@dataclass(frozen=True)
class ModelOutput:
    """A prediction, with either word scores or step attributions."""

    logits: Tensor  # [batch, label]; calibrated
    word_scores: dict[str, Tensor] = field(default_factory=dict)  # each is [batch, word]
    steps: StepAttributions | None = None
