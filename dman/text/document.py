"""A parsed text. Every offset refers to the text as typed."""

from bisect import bisect_left, bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from dman.schemas.examples import Span


class Word(NamedTuple):
    """One spaCy token. `head`, `span` and `sentence` are word indices in the same document."""

    start: int
    end: int
    normalized_text: (
        str  # the encoder's input, such as "(thumbs up)"; its length may differ from end - start
    )
    leading_separator: (
        str  # precedes it in the encoder's input: "", " ", or ". " for a block-level tag
    )
    head: int  # its own index, for a root
    relation: str
    pos: str
    span: int  # the first word of its entity or noun chunk; otherwise its own index
    sentence: int  # the first word of its sentence


@dataclass(frozen=True)
class Document:
    """A text and its words, which cover every visible character outside HTML markup."""

    text: str
    words: tuple[Word, ...]

    @cached_property
    def word_offsets(self) -> tuple[Span, ...]:
        """The character offsets of each word."""
        return tuple((word.start, word.end) for word in self.words)

    def get_word_range(self, start: int, end: int) -> Span:
        """Return the index range of the words that overlap `text[start:end]`."""
        first = bisect_right(self.words, start, key=lambda word: word.end)
        return first, max(first, bisect_left(self.words, end, key=lambda word: word.start))

    def get_character_span(self, first: int, stop: int) -> Span:
        """Return the character offsets of `words[first:stop]`, which must not be empty."""
        return self.words[first].start, self.words[stop - 1].end
