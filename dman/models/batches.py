"""Queries as padded tensors."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Self, TypeVar

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from dman.text.passage import AspectQuery, Passage

T = TypeVar("T")


@dataclass(frozen=True)
class TensorBatch:
    """Tensors that share their first axis."""

    @classmethod
    def concatenate(cls, batches: Sequence[Self]) -> Self:
        """Join the rows of batches that have the same number of words."""
        return cls(*(torch.cat([getattr(b, f.name) for b in batches]) for f in fields(cls)))

    def select_rows(self, indices: Sequence[int]) -> Self:
        """Return the rows at `indices`."""
        return type(self)(*(getattr(self, f.name)[list(indices)] for f in fields(self)))


@dataclass(frozen=True)
class EncoderInputs:
    """The encoder's input, and the alignment of its tokens to words."""

    input_ids: Tensor  # [text, token]
    token_type_ids: Tensor  # [text, token]; 1 on the aspect of a pair input
    attention_mask: Tensor  # [text, token]; False on padding
    pooling_matrix: Tensor  # [text, word, token]; each word's row averages its tokens

    @classmethod
    def from_passages(
        cls,
        passages: Sequence[Passage],
        pad_token_id: int,
        device: torch.device,
        suffixes: Sequence[Sequence[int]] = (),
    ) -> Self:
        """Pad passages. For a pair input, `suffixes` holds the token IDs that follow each."""
        rows = [
            (*passage.input_ids, *suffix)
            for passage, suffix in zip(passages, suffixes or [()] * len(passages), strict=True)
        ]
        input_ids = pad_rows(rows, pad_token_id, device)
        position = torch.arange(input_ids.shape[1], device=device)
        attention_mask = position < torch.tensor([[len(row)] for row in rows], device=device)
        is_suffix = position >= torch.tensor([[len(p.input_ids)] for p in passages], device=device)
        ranges = pad_rows([passage.word_token_ranges for passage in passages], 0, device)
        in_word = (position >= ranges[..., :1]) & (position < ranges[..., 1:])
        pooling_matrix = in_word / in_word.sum(-1, keepdim=True).clamp(min=1)
        return cls(input_ids, (is_suffix & attention_mask).long(), attention_mask, pooling_matrix)

    @classmethod
    def from_pairs(
        cls, queries: Sequence[AspectQuery], pad_token_id: int, device: torch.device
    ) -> Self:
        """Build "[CLS] text [SEP] aspect [SEP]", with one separator for every encoder."""
        suffixes = [(*query.aspect_ids, query.passage.input_ids[-1]) for query in queries]
        return cls.from_passages([q.passage for q in queries], pad_token_id, device, suffixes)

    @classmethod
    def from_aspects(
        cls, queries: Sequence[AspectQuery], pad_token_id: int, device: torch.device
    ) -> Self:
        """Build "[CLS] aspect [SEP]", with the whole aspect as one word."""
        rows = [(q.passage.input_ids[0], *q.aspect_ids, q.passage.input_ids[-1]) for q in queries]
        passages = [Passage(0, ids, ((1, len(ids) - 1),), (), (0,)) for ids in rows]
        return cls.from_passages(passages, pad_token_id, device)

    @property
    def word_mask(self) -> Tensor:
        """[text, word]; False on padding."""
        return self.pooling_matrix.sum(-1) > 0

    @property
    def token_to_word_matrix(self) -> Tensor:
        """[text, word, token]; sums tokens into words, and divides a token that words share."""
        in_word = (self.pooling_matrix > 0).float()
        return in_word / in_word.sum(1, keepdim=True).clamp(min=1)


@dataclass(frozen=True)
class AspectPositions(TensorBatch):
    """The position of each row's aspect."""

    word_mask: Tensor  # [batch, word]; False on padding
    relative_positions: Tensor  # [batch, word]; signed distance to the aspect, 0 inside it
    aspect_indices: Tensor  # [batch, aspect word]
    aspect_weights: Tensor  # [batch, aspect word]; they average over `aspect_indices`

    @classmethod
    def from_queries(
        cls, queries: Sequence[AspectQuery], word_count: int, device: torch.device
    ) -> Self:
        """Locate each query's aspect among `word_count` words."""
        bounds = torch.tensor([(*q.aspect, len(q.passage)) for q in queries], device=device)
        first, stop, length = bounds.T[..., None]
        word = torch.arange(word_count, device=device)
        indices = first + word[: max(q.aspect[1] - q.aspect[0] for q in queries)]
        return cls(
            word_mask=word < length,
            relative_positions=word - word.clamp(first, stop - 1),
            aspect_indices=indices.minimum(stop - 1),
            aspect_weights=(indices < stop) / (stop - first),
        )

    def expand_to_sentence(self) -> Self:
        """Return a copy that pools every word instead of the aspect's."""
        mask = self.word_mask
        indices = torch.arange(mask.shape[1], device=mask.device).expand_as(mask)
        return replace(
            self, aspect_indices=indices, aspect_weights=mask / mask.sum(-1, keepdim=True)
        )

    def gather_aspect(self, x: Tensor) -> Tensor:
        """Map [..., batch, word, any] to [..., batch, aspect word, any]."""
        rows = torch.arange(len(self.aspect_indices), device=x.device)[:, None]
        return x[..., rows, self.aspect_indices, :]

    def pool_aspect(self, x: Tensor) -> Tensor:
        """Average [..., batch, aspect word, any] to [..., batch, any]."""
        return (x * self.aspect_weights[..., None]).sum(-2)

    def scatter_aspect(self, x: Tensor) -> Tensor:
        """Map [batch, aspect word, any] to [batch, word, any], with 0 at the other words."""
        one_hot = F.one_hot(self.aspect_indices, self.word_mask.shape[1])
        return (one_hot * (self.aspect_weights > 0)[..., None]).mT.to(x.dtype) @ x


@dataclass(frozen=True)
class SyntaxGraph:
    """Each row's dependency graph and spans."""

    adjacency: Tensor  # [batch, word, word]
    spans: Tensor  # [batch, word]; equal for the words of one span, -1 on padding

    @classmethod
    def from_queries(
        cls, queries: Sequence[AspectQuery], word_count: int, device: torch.device
    ) -> Self:
        """Build the graph of each query's passage, padded to `word_count`."""
        adjacency = np.zeros((len(queries), word_count, word_count), dtype=np.float32)
        spans = np.full((len(queries), word_count), -1)
        for row, query in enumerate(queries):
            passage = query.passage
            heads, dependents = np.array(passage.edges, dtype=int).reshape(-1, 2).T
            words = np.arange(len(passage))
            adjacency[row, heads, dependents] = adjacency[row, dependents, heads] = 1  # eq. 10
            adjacency[row, words, words] = 1
            spans[row, words] = passage.spans
        return cls(torch.from_numpy(adjacency).to(device), torch.from_numpy(spans).to(device))


@dataclass(frozen=True)
class AspectBatch:
    """The encoder's and the head's inputs for some queries."""

    inputs: EncoderInputs
    text_indices: Tensor  # [batch]; each query's row of `inputs`
    positions: AspectPositions
    graph: SyntaxGraph

    @classmethod
    def from_inputs(
        cls, inputs: EncoderInputs, text_indices: Sequence[int], queries: Sequence[AspectQuery]
    ) -> Self:
        """Add the head's inputs to the encoder's."""
        word_count, device = inputs.pooling_matrix.shape[1], inputs.input_ids.device
        return cls(
            inputs,
            torch.tensor(text_indices, device=device),
            AspectPositions.from_queries(queries, word_count, device),
            SyntaxGraph.from_queries(queries, word_count, device),
        )

    @classmethod
    def from_shared_passages(
        cls,
        queries: Sequence[AspectQuery],
        pad_token_id: int,
        device: torch.device,
        passages: Sequence[Passage] = (),
    ) -> Self:
        """Give each distinct passage one encoder row, starting with `passages`."""
        distinct = list(dict.fromkeys([*passages, *(query.passage for query in queries)]))
        rows = {passage: index for index, passage in enumerate(distinct)}
        inputs = EncoderInputs.from_passages(distinct, pad_token_id, device)
        return cls.from_inputs(inputs, [rows[query.passage] for query in queries], queries)


def batch_by_length(
    items: Iterable[T],
    get_length: Callable[[T], int],
    max_tokens: int,
    count_rows: Callable[[T], int] = lambda _: 1,
) -> Iterator[list[T]]:
    """Yield batches of items of similar length.

    Args:
        items: The items to batch.
        get_length: Returns an item's length.
        max_tokens: The largest padded size of a batch. A longer item is a batch of its own.
        count_rows: Returns the number of rows that an item occupies.
    """
    batch: list[T] = []
    row_count = 0
    for item in sorted(items, key=get_length):
        if batch and get_length(item) * (row_count + count_rows(item)) > max_tokens:
            yield batch
            batch, row_count = [], 0
        batch.append(item)
        row_count += count_rows(item)
    if batch:
        yield batch


def pad_rows(rows: Sequence[Sequence[object]], value: int, device: torch.device) -> Tensor:
    """Stack rows of integers, and pad the shorter ones on the right with `value`."""
    arrays = [np.array(row, dtype=np.int64) for row in rows]
    shape = len(rows), max(map(len, arrays)), *arrays[0].shape[1:]
    padded = np.full(shape, value, dtype=np.int64)
    for index, array in enumerate(arrays):
        padded[index, : len(array)] = array
    return torch.from_numpy(padded).to(device)
