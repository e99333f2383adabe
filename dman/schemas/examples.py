"""Annotated text: the output of the readers, and the input of training and evaluation."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

Span = tuple[int, int]
"""A start and an exclusive end, in characters unless the name specifies words or tokens."""

Aspect = Span | str
"""The character offsets of an aspect term, or the name of an aspect category."""


@dataclass(frozen=True)
class Mention:
    """One occurrence of an aspect term, or an aspect category, whose offsets are unused."""

    start: int
    end: int
    label: str | None = None  # as written in the source; "conflict" is not one of LABELS
    opinions: tuple[Span, ...] = ()
    category: str = ""
    implicit: bool = False  # the offsets are those of an opinion whose aspect is not named

    @property
    def spans(self) -> tuple[Span, ...]:
        """The mention's offsets, followed by those of each opinion."""
        return (self.start, self.end), *self.opinions

    def map_spans(self, transform: Callable[[Span], Span]) -> "Mention":
        """Return a copy with `transform` applied to its own offsets and to each opinion's."""
        start, end = transform((self.start, self.end))
        return replace(self, start=start, end=end, opinions=tuple(map(transform, self.opinions)))


@dataclass(frozen=True)
class Example:
    """A text and its annotated aspects."""

    text: str
    mentions: tuple[Mention, ...] = ()
    source: str = ""  # the dataset's name
    sentence_id: str = ""  # the sentence's ID in that dataset
    exhaustive: bool = True  # every explicit aspect is annotated, so it can train extraction
    implicit_exhaustive: bool = False  # every implicit aspect is annotated


@dataclass(frozen=True)
class Row:
    """One row of a user's file: a text and, optionally, one of its aspects."""

    number: int  # from 1; excludes title rows, the header and empty rows
    text: str
    aspect: str = ""
    start: int | None = None
    end: int | None = None
    label: str | None = None  # one of the model's labels; None if it is missing or unusable
    opinions: tuple[Span, ...] = ()
    columns: dict[str, Any] = field(default_factory=dict)  # pass-through cells, with the raw label
    error_message: str = ""  # why the row cannot be scored, if the reader detected an error
    error_code: str = ""  # the status code of that error
    label_error_code: str = ""  # why `label` is None although the label cell is not blank
