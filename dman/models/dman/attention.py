"""The attribution module: stacked self-attention blocks (eq. 2–3) and their classifier."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from dman.models.batches import AspectPositions
from dman.models.configs import DmanConfig

MAX_SCORE_GAP = 20  # a score this far below the highest has under 2e-9 of the attention


@dataclass(frozen=True)
class AttributionModuleOutput:
    """A pass through the blocks. With a tensor `scale`, each tensor gains a leading node axis."""

    block_inputs: list[Tensor]  # each is [batch, word, dim]
    attention: list[Tensor]  # of each block, from the aspect, [batch, word]
    aspect_states: Tensor  # E_k, [batch, aspect word, dim]
    pooled: Tensor  # E_k at the aspect, [batch, dim]
    logits: Tensor  # [batch, label]


class AttentionBlock(nn.Module):
    """Self-attention and a feed-forward layer.

    There is no LayerNorm: it is scale-invariant, so nothing would change along IG's path from
    zero. The residual and the relative positions added to the keys are not in the paper.
    """

    def __init__(self, config: DmanConfig) -> None:
        """Initialize the block at random."""
        super().__init__()
        size, intermediate_size = config.hidden_size, config.intermediate_size
        self.head_count, self.max_position = (
            config.num_attention_heads,
            config.max_relative_position,
        )
        self.residual_scale = config.residual_scale if config.residual else 0.0
        self.query = nn.Linear(size, size, bias=False)
        self.key = nn.Linear(size, size, bias=False)
        self.value = nn.Linear(size, size, bias=False)
        # The relative position embeddings. The name is a checkpoint's tensor key.
        self.offsets = (
            nn.Parameter(_init_sinusoidal_embeddings(config)) if self.max_position else None
        )
        self.ffn = nn.Sequential(
            nn.Linear(size, intermediate_size), nn.ReLU(), nn.Linear(intermediate_size, size)
        )

    def forward(
        self,
        x: Tensor,
        positions: AspectPositions,
        scale: Tensor | float,
        permutation: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Return the output for `scale · x`, and the attention from the aspect.

        q, k and v are linear in x, so their products are computed once for all nodes of IG's path.
        """
        query, key, value = (self._split_heads(f(x)) for f in (self.query, self.key, self.value))
        scores = _compute_scores(query, key)
        weights, attention = self._attend(query, scores, positions, scale, permutation)
        context = torch.einsum("...hqk,...khd->...qhd", weights, value)  # eq. 2
        output = self.ffn(context.flatten(-2))  # eq. 3
        if self.residual_scale:
            output = output + self.residual_scale * scale * x
        return output, positions.pool_aspect(positions.gather_aspect(attention))

    def _attend(
        self,
        query: Tensor,
        scores: Tensor,
        positions: AspectPositions,
        scale: Tensor | float,
        permutation: Tensor | None,
    ) -> tuple[Tensor, Tensor]:
        """From the scores at x, return the weights of x's values and the mean attention."""
        scale = scale[..., None] if isinstance(scale, Tensor) else scale
        scores = scale * scores
        if self.offsets is not None:
            limit = self.max_position
            indices = positions.relative_positions.clamp(-limit, limit) + limit
            position_keys = self._split_heads(F.embedding(indices, self.offsets))
            scores = scores + _compute_scores(query, position_keys)
        scores = scores * (scale * query.shape[-1] ** -0.5)
        scores = scores.masked_fill(~positions.word_mask[:, None, None], -torch.inf)
        # Vanishing weights would make denormal gradients, which slow an Intel CPU severalfold.
        threshold = scores.detach().amax(-1, keepdim=True) - MAX_SCORE_GAP
        attention = scores.masked_fill(scores < threshold, -torch.inf).softmax(-1)
        if permutation is not None:
            attention = attention.gather(-1, permutation[:, None, None].expand_as(attention))
        return scale * attention, attention.detach().mean(-3)

    def _split_heads(self, x: Tensor) -> Tensor:
        return x.unflatten(-1, (self.head_count, -1))


class LastAttentionBlock(AttentionBlock):
    """A block with no residual, computed only at the aspect's words: no other output is used."""

    def forward(
        self,
        x: Tensor,
        positions: AspectPositions,
        scale: Tensor | float,
        permutation: Tensor | None = None,
    ) -> tuple[Tensor, Tensor]:
        """Apply the key and value matrices to the few queries instead of to every word."""
        query = self._split_heads(self.query(positions.gather_aspect(x)))
        key, value = (f.weight.unflatten(0, (self.head_count, -1)) for f in (self.key, self.value))
        projected_query = torch.einsum("...qhd,hde->...hqe", query, key)
        scores = torch.einsum("...hqe,...ke->...hqk", projected_query, x)
        weights, attention = self._attend(query, scores, positions, scale, permutation)
        weighted_inputs = torch.einsum("...hqk,...ke->...hqe", weights, x)
        context = torch.einsum("...hqe,hde->...qhd", weighted_inputs, value)  # eq. 2
        return self.ffn(context.flatten(-2)), positions.pool_aspect(attention)  # eq. 3


class AttributionModule(nn.Module):
    """The function F of eq. 4: from a block's input to the sentiment of the aspect."""

    def __init__(self, config: DmanConfig) -> None:
        """Initialize one block for each step, and the classifier."""
        super().__init__()
        blocks = [AttentionBlock(config) for _ in range(config.step_count - 1)]
        self.blocks = nn.ModuleList([*blocks, LastAttentionBlock(config)])
        self.classifier = nn.Linear(config.hidden_size, len(config.labels))

    def forward(
        self,
        x: Tensor,
        positions: AspectPositions,
        first_block: int = 0,
        scale: Tensor | float = 1.0,
        permutation: Tensor | None = None,
    ) -> AttributionModuleOutput:
        """Run the blocks from `first_block` on `scale · x`.

        A tensor `scale` is [node, 1, 1, 1]. With `permutation`, [batch, word], word i receives the
        attention weights of word `permutation[i]` in every block and head.
        """
        block_inputs, attention = [], []
        for block in self.blocks[first_block:]:
            block_inputs.append(x)
            x, weights = block(x, positions, scale, permutation)
            attention.append(weights)
            scale = 1.0
        # With no block left to run, x is the last block's output at every word.
        states = x if block_inputs else positions.gather_aspect(scale * x)
        pooled = positions.pool_aspect(states)
        logits = self.classifier(pooled)
        return AttributionModuleOutput(block_inputs, attention, states, pooled, logits)


def _compute_scores(query: Tensor, key: Tensor) -> Tensor:
    return torch.einsum("...qhd,...khd->...hqk", query, key)


def _init_sinusoidal_embeddings(config: DmanConfig) -> Tensor:
    """Return [position, dim] with random frequencies, so that near positions start similar."""
    limit, size = config.max_relative_position, config.hidden_size
    positions = torch.arange(-limit, limit + 1)[:, None]
    frequencies = 50.0 ** -torch.rand(size) * 2
    return torch.sin(positions * frequencies + torch.rand(size) * 2 * torch.pi)
