"""The attention permutation test of Jain and Wallace (2019), as in the DMAN paper's Figure 1."""

from typing import Protocol, cast

import torch
from torch import Tensor

from dman.devices import guard_device_calls
from dman.errors import InputError
from dman.explain.inspection import Inspection
from dman.models.outputs import Features
from dman.schemas.diagnostics import AttentionShuffle
from dman.schemas.settings import Settings
from dman.text.passage import AspectQuery

SHUFFLE_COUNT = 20


class _SupportsPermutation(Protocol):
    def permute_attention(
        self, features: Features, query: AspectQuery, permutations: Tensor
    ) -> Features: ...


class AttentionShuffler:
    """Caches the features of seeded shuffles, so that new settings need no gradient computation."""

    @torch.no_grad()
    @guard_device_calls()
    def __init__(self, inspection: Inspection) -> None:
        """Permute the attention blocks' weights over the words, and recompute the attributions.

        Raises:
            InputError: The model has no attribution steps, and so no attention blocks.
        """
        self._engine, word_count = inspection.engine, len(inspection.passage)
        if not self._engine.spec.step_count:
            raise InputError(
                "This model does not support the attention shuffle test.",
                code="unsupported_capability",
                capability="attention_shuffle",
            )
        generator = torch.Generator().manual_seed(0)
        permutations = torch.rand(SHUFFLE_COUNT, word_count, generator=generator).argsort()
        model = cast(_SupportsPermutation, self._engine.model)
        batches = [
            model.permute_attention(inspection.features, inspection.aspect_input.query, batch)
            for batch in permutations.split(max(self._engine.max_batch_tokens // word_count, 1))
        ]
        self._features = inspection.features.concatenate(batches)

    @guard_device_calls()
    def predict(self, settings: Settings) -> tuple[AttentionShuffle, ...]:
        """Return the last block's attention and the final probabilities of each shuffle."""
        output, labels = self._engine.predict(self._features, settings), self._engine.spec.labels
        assert output.steps
        rows = zip(
            output.steps.attention[:, -1].tolist(), output.logits.softmax(-1).tolist(), strict=True
        )
        return tuple(
            AttentionShuffle(tuple(attention), dict(zip(labels.names, probabilities, strict=True)))
            for attention, probabilities in rows
        )
