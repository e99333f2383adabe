"""The difference between an edited graph and the parser's, and its transfer to another text."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

from dman.schemas.examples import Span
from dman.text.passage import Passage


@dataclass(frozen=True)
class GraphEdits:
    """Changes to a passage's edges and spans. Word indices are relative to the passage.

    Attributes:
        cut_edges: The (head, dependent) of each of the parser's edges that was removed.
        added_edges: The edges that the parser did not produce.
        spans: The word indices of each span that the parser did not produce.
    """

    cut_edges: tuple[Span, ...]
    added_edges: tuple[Span, ...]
    spans: tuple[tuple[int, ...], ...]

    @classmethod
    def from_passages(cls, parsed: Passage, edited: Passage) -> Self:
        """Compare two passages that have the same words."""
        parsed_spans = {*_group_words(parsed.spans)}
        return cls(
            subtract_edges(parsed.edges, edited.edges),
            subtract_edges(edited.edges, parsed.edges),
            tuple(span for span in _group_words(edited.spans) if span not in parsed_spans),
        )

    def __bool__(self) -> bool:
        return bool(self.cut_edges or self.added_edges or self.spans)

    def apply(self, passage: Passage, indices: Mapping[int, int]) -> Passage:
        """Repeat the edits on another passage.

        Args:
            passage: The passage to edit.
            indices: Each word's index in `passage`. Edits of other words are dropped.
        """

        def map_edges(edges: Iterable[Span]) -> list[Span]:
            return [(indices[i], indices[j]) for i, j in edges if i in indices and j in indices]

        edges = subtract_edges(passage.edges, map_edges(self.cut_edges))
        span_ids = passage.spans
        for span in self.spans:
            if words := [indices[word] for word in span if word in indices]:
                span_ids = assign_span(span_ids, min(words), max(words))
        added_edges = subtract_edges(map_edges(self.added_edges), edges)
        return replace(passage, edges=edges + added_edges, spans=span_ids)


def subtract_edges(edges: Iterable[Span], excluded: Iterable[Span]) -> tuple[Span, ...]:
    """Return the `edges` that are not in `excluded`, in either direction."""
    excluded_pairs = {*map(frozenset, excluded)}
    return tuple(edge for edge in edges if frozenset(edge) not in excluded_pairs)


def assign_span(span_ids: Sequence[int], first: int, last: int) -> tuple[int, ...]:
    """Make the words from `first` to `last` one span. Spans that it overlaps keep their rest."""
    return tuple(
        span_id if word < first else first if word <= last else max(span_id, last + 1)
        for word, span_id in enumerate(span_ids)
    )


def _group_words(span_ids: Sequence[int]) -> list[tuple[int, ...]]:
    groups: dict[int, list[int]] = {}
    for word, span_id in enumerate(span_ids):
        groups.setdefault(span_id, []).append(word)
    return [*map(tuple, groups.values())]
