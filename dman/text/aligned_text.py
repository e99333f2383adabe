"""A rewritten text that maps each of its characters to offsets in the source text."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, Self

from dman.schemas.examples import Span


class Replacement(NamedTuple):
    """Replaces the non-empty character range `[start, end)` with `text`."""

    start: int
    end: int
    text: str


class AlignedText(NamedTuple):
    """A text whose character `i` derives from `source[starts[i] : ends[i]]`."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]

    @classmethod
    def from_source(cls, source: str) -> Self:
        """Return `source` with the identity alignment."""
        return cls(source, range(len(source)), range(1, len(source) + 1))

    def get_source_span(self, start: int, end: int) -> Span:
        """Return the source offsets of the non-empty range `text[start:end]`."""
        return self.starts[start], self.ends[end - 1]

    def apply_replacements(self, replacements: Iterable[Replacement]) -> "AlignedText":
        """Rewrites the text and keeps its alignment to the source.

        Args:
            replacements: Non-overlapping ranges of `text`, in ascending order.

        Returns:
            The new text. Each inserted character maps to the whole range that it replaces.
        """
        parts: list[str] = []
        starts: list[int] = []
        ends: list[int] = []
        offset = 0
        for start, end, text in replacements:
            parts += self.text[offset:start], text
            starts += [*self.starts[offset:start], *[self.starts[start]] * len(text)]
            ends += [*self.ends[offset:start], *[self.ends[end - 1]] * len(text)]
            offset = end
        if not parts:
            return self
        return AlignedText(
            "".join(parts) + self.text[offset:],
            [*starts, *self.starts[offset:]],
            [*ends, *self.ends[offset:]],
        )
