"""The probabilities of one aspect with different sets of words masked."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import torch
from torch import Tensor

from dman.devices import guard_device_calls
from dman.explain.inspection import Inspection
from dman.models.outputs import Features
from dman.schemas.settings import Settings

MAX_CACHED_MASKS = 400
MAX_CACHED_WORDS = 12_000  # over all masks, if that allows more than `MAX_CACHED_MASKS`
CHUNK_SIZE = 256  # masks whose features are concatenated at once


class MaskedPredictor:
    """Caches the features of each mask, so that new settings need no encoder pass."""

    def __init__(self, inspection: Inspection) -> None:
        """Start with an empty cache."""
        self.inspection = inspection
        self._features: dict[frozenset[int], Features] = {}

    def predict_probabilities(self, masks: Sequence[Collection[int]], settings: Settings) -> Tensor:
        """Return the calibrated probabilities, [mask, label].

        Args:
            masks: For each row, the indices of the words to mask.
            settings: K, α and τ.
        """
        chunks = (masks[start : start + CHUNK_SIZE] for start in range(0, len(masks), CHUNK_SIZE))
        return torch.cat([self._predict_chunk(chunk, settings) for chunk in chunks])

    @guard_device_calls()
    def _predict_chunk(self, masks: Sequence[Collection[int]], settings: Settings) -> Tensor:
        engine, query = self.inspection.engine, self.inspection.aspect_input.query
        keys = [frozenset(mask) for mask in masks]
        cache: dict[frozenset[int], Features] = {frozenset(): self.inspection.features}
        capacity = max(MAX_CACHED_MASKS, MAX_CACHED_WORDS // len(query.passage))
        cache |= self._features if len(self._features) < capacity else {}
        missing = [key for key in dict.fromkeys(keys) if key not in cache]
        passages = (
            query.passage.mask_words(key, engine.tokenizer.mask_token_id) for key in missing
        )
        queries = [replace(query, passage=passage) for passage in passages]
        cache.update(zip(missing, engine.compute_example_features(queries), strict=True))
        self._features = cache
        features = self.inspection.features.concatenate([cache[key] for key in keys])
        return engine.predict(features, settings).logits.softmax(-1).cpu()
