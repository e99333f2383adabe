"""Converts token indices to character offsets."""

from collections.abc import Sequence
from itertools import accumulate

from dman.schemas.examples import Span


class JoinedTokens:
    """A tokenized sentence whose `text` is its tokens joined by single spaces."""

    def __init__(self, tokens: Sequence[str]) -> None:
        self.text = " ".join(tokens)
        self._start_offsets = [0, *accumulate(len(token) + 1 for token in tokens)]

    def get_span(self, start: int, end: int) -> Span:
        """Return the character offsets of `tokens[start:end]`.

        Raises:
            IndexError: The token range is empty or out of bounds.
        """
        if not 0 <= start < end < len(self._start_offsets):
            raise IndexError(f"token range {start}:{end} is empty or out of bounds")
        return self._start_offsets[start], self._start_offsets[end] - 1
