"""The windows of words that are encoded together.

A short text is one window. A long one is split into segments of sentences, and each segment is
encoded with the sentence before it and the one after. The boundaries depend on the text alone, so
one aspect's result never depends on which others were selected.
"""

from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from dman.errors import InputError
from dman.schemas.examples import Span
from dman.text.document import Document
from dman.text.tokenization import TokenAlignment

# The limits for 512 or more positions. For a smaller encoder, they shrink in proportion.
MAX_SINGLE_WINDOW_TOKENS = 128  # a text up to this long is one window
MAX_SEGMENT_TOKENS = 64  # a longer sentence is split
MAX_ASPECT_TOKENS = 128
MAX_WINDOW_TOKENS = 360
RESERVED_POSITIONS = 5  # a pair's three special tokens, and two positions that RoBERTa skips


@dataclass(frozen=True)
class Window:
    """Ranges of words: those that are encoded, and those whose predictions are used."""

    context_range: Span
    target_range: Span


class DocumentWindows:
    """The windows of one document. Their target ranges partition its words."""

    def __init__(self, document: Document, tokens: TokenAlignment, max_positions: int) -> None:
        """Split a document so that any window, paired with any aspect, fits `max_positions`."""
        self._count_tokens = tokens.count_tokens
        pair_length = MAX_WINDOW_TOKENS + MAX_ASPECT_TOKENS
        self._scale = min((max_positions - RESERVED_POSITIONS) / pair_length, 1)
        word_count = len(document.words)
        if word_count and self._fits(0, word_count, MAX_SINGLE_WINDOW_TOKENS):
            self._windows = [Window((0, word_count), (0, word_count))]
        else:
            self._boundaries = self._find_sentence_boundaries(document)
            self._windows = [self._add_context(segment) for segment in self._group_sentences()]

    def __iter__(self) -> Iterator[Window]:
        return iter(self._windows)

    def get_context_range(self, first: int, stop: int) -> Span:
        """Return the range of words to encode for the aspect in words `first` to `stop`.

        Raises:
            InputError: The aspect has too many tokens.
        """
        if not self._fits(first, stop, MAX_ASPECT_TOKENS):
            limit = round(80 * self._scale)
            raise InputError(
                f"The aspect is too long. Pick a phrase of up to about {limit} words.",
                code="aspect_too_long",
                limit=limit,
            )
        windows = self._windows
        window = windows[bisect_right(windows, first, key=lambda w: w.target_range[0]) - 1]
        if stop > window.target_range[1]:
            window = self._add_context((first, stop))
        return window.context_range

    def _fits(self, first: int, stop: int, max_tokens: int) -> bool:
        return self._count_tokens(first, stop) <= max_tokens * self._scale

    def _add_context(self, target: Span) -> Window:
        boundaries = self._boundaries
        first = boundaries[max(bisect_right(boundaries, target[0]) - 2, 0)]
        stop = boundaries[min(bisect_right(boundaries, target[1] - 1) + 1, len(boundaries) - 1)]
        while not self._fits(first, stop, MAX_WINDOW_TOKENS):
            if (first, stop) == target:
                raise InputError(
                    "The text has a word with more tokens than the encoder accepts.",
                    code="word_too_long",
                )
            first, stop = min(first + 1, target[0]), max(stop - 1, target[1])
        return Window((first, stop), target)

    def _find_sentence_boundaries(self, document: Document) -> list[int]:
        boundaries = [0]
        for index, word in enumerate(document.words[1:], start=1):
            if word.sentence == index or not self._fits(
                boundaries[-1], index + 1, MAX_SEGMENT_TOKENS
            ):
                boundaries.append(index)
        return [*boundaries, len(document.words)] if document.words else []

    def _group_sentences(self) -> list[Span]:
        segments: list[Span] = []
        for first, stop in pairwise(self._boundaries):
            if segments and self._fits(segments[-1][0], stop, MAX_SEGMENT_TOKENS):
                segments[-1] = (segments[-1][0], stop)
            else:
                segments.append((first, stop))
        return segments
