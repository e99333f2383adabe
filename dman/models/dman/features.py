"""The output of DMAN's attribution module."""

from dataclasses import dataclass
from typing import Self

from torch import Tensor

from dman.models.outputs import Features


@dataclass(frozen=True)
class DmanFeatures(Features):
    """The inputs of `DMAN.predict`. `logits` are the attribution module's."""

    word_embeddings: Tensor  # E_0, [batch, word, dim]
    pooling_weights: Tensor  # [batch, word]; they pool the GCN's output H (eq. 14)
    pooled: Tensor  # E_k at the aspect, [batch, dim]
    attention: Tensor  # [batch, step, word]
    attributions: Tensor  # signed Integrated Gradients, [batch, step, word, dim]
    output_delta: Tensor  # [batch, step]; the target probability at the input minus at zero
    adjacency: Tensor  # [batch, word, word]
    spans: Tensor  # [batch, word]

    def select_example(self, index: int, word_count: int) -> Self:
        """Return one row as a batch of its own, without padding."""
        row, words = slice(index, index + 1), slice(word_count)
        return type(self)(
            logits=self.logits[row],
            word_embeddings=self.word_embeddings[row, words],
            pooling_weights=self.pooling_weights[row, words],
            pooled=self.pooled[row],
            attention=self.attention[row, :, words],
            attributions=self.attributions[row, :, words],
            output_delta=self.output_delta[row],
            adjacency=self.adjacency[row, words, words],
            spans=self.spans[row, words],
        )

    @property
    def convergence_error(self) -> Tensor:
        """[batch, step]; by the completeness axiom, it is 0 for an exact integral."""
        return (self.attributions.sum((-1, -2)) - self.output_delta).abs()
