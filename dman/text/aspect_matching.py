"""Resolves an aspect's name or offsets to its spans in a text."""

import re
from collections.abc import Iterable
from numbers import Integral

from dman.errors import InputError
from dman.schemas.examples import Aspect, Span
from dman.text.categories import match_category
from dman.text.normalization import normalize_text
from dman.text.word_edits import align_words


def find_occurrences(text: str, term: str) -> list[Span]:
    """Find a term as whole words, ignoring case, whitespace, quote style and HTML markup.

    Args:
        text: The text as typed.
        term: The term to search for.

    Returns:
        The offsets of each match in `text`. No match lies inside a tag or an entity.
    """
    parts = normalize_text(term).text.split()
    if not parts:
        return []
    before = r"(?<![^\W_])" if parts[0][0].isalnum() else ""
    after = r"(?![^\W_])" if parts[-1][-1].isalnum() else ""
    pattern = before + r"\s+".join(map(re.escape, parts)) + after
    aligned = normalize_text(text)
    matches = re.finditer(pattern, aligned.text, re.IGNORECASE)
    return [aligned.get_source_span(*match.span()) for match in matches]


def resolve_aspect(
    categories: tuple[str, ...],
    text: str,
    name: str = "",
    start: int | None = None,
    end: int | None = None,
) -> list[Aspect]:
    """Resolve a requested aspect to a category or to term spans.

    Args:
        categories: The model's categories; empty for a model of aspect terms.
        text: The text as typed.
        name: The category or the term.
        start: The term's start offset, if known.
        end: The term's exclusive end offset, if known.

    Returns:
        The matching category, or each matching span.

    Raises:
        InputError: The request matches no category or no span.
    """
    if not categories:
        return [*locate_aspect(text, name, start, end)]
    if not name:
        raise InputError(
            "This model accepts no offsets. Name a category, such as 'food quality'.",
            code="offsets_not_supported",
        )
    return [match_category(name, categories)]


def resolve_aspect_list(
    categories: tuple[str, ...], text: str, aspects: str | Iterable[Aspect]
) -> list[Aspect]:
    """Apply `resolve_aspect` to each requested aspect.

    Args:
        categories: The model's categories; empty for a model of aspect terms.
        text: The text as typed.
        aspects: One name, or any number of names and (start, end) offsets.

    Returns:
        The categories or spans, in request order.

    Raises:
        InputError: An aspect has an invalid type, or matches no category or no span.
    """
    resolved: list[Aspect] = []
    for aspect in [aspects] if isinstance(aspects, str) else aspects:
        match aspect:
            case str():
                resolved += resolve_aspect(categories, text, aspect)
            case (Integral() as start, Integral() as end):
                resolved += resolve_aspect(categories, text, "", int(start), int(end))
            case _:
                raise InputError(
                    "Give aspects as a list of terms or of (start, end) pairs.",
                    code="invalid_aspect_type",
                )
    return resolved


def locate_aspect(
    text: str, term: str = "", start: int | None = None, end: int | None = None
) -> list[Span]:
    """Locate an aspect term by its offsets or, without them, by searching.

    Args:
        text: The text as typed.
        term: The term. If offsets are also provided, it must match the text between them.
        start: The start offset, if known.
        end: The exclusive end offset. Defaults to `start + len(term)`.

    Returns:
        The span at the offsets, or the span of each occurrence.

    Raises:
        InputError: `term` does not occur, or the offsets are incomplete, out of range or do not
            match `term`.
    """
    if start is None and end is None:
        if spans := find_occurrences(text, term):
            return spans
        raise InputError(
            f"The aspect {term!r} does not occur in the text as a whole word. "
            "Use the spelling in the text, or provide its offsets.",
            code="aspect_not_found",
            aspect=term,
        )
    if start is None:
        raise InputError(
            "The aspect has an end offset but no start offset. Provide both or neither.",
            code="invalid_offsets",
            start=start,
            end=end,
        )
    end = start + len(term) if end is None else end
    if not 0 <= start < end <= len(text):
        raise InputError(
            f"Offsets {start} to {end} are out of range for the text ({len(text)} characters). "
            "Count characters from 0; the end is exclusive.",
            code="invalid_offsets",
            start=start,
            end=end,
        )
    if term and _normalize_words(text[start:end]) != _normalize_words(term):
        raise InputError(
            f"Characters {start} to {end} are {text[start:end]!r}, not the aspect {term!r}. "
            "Correct the offsets, or omit them.",
            code="offset_mismatch",
            aspect=term,
            start=start,
            end=end,
        )
    return [(start, end)]


def track_span(old_text: str, span: Span, new_text: str) -> Span | None:
    """Map an aspect's span across an edit of its text.

    Args:
        old_text: The text before the edit.
        span: The aspect's offsets in `old_text`.
        new_text: The text after the edit.

    Returns:
        The aspect's offsets in `new_text`, or None if it was removed. If its position in the text
        changed, this is the first occurrence of the term that no other occurrence maps to.
    """
    old_words, new_words = (list(re.finditer(r"\w+|\S", text)) for text in (old_text, new_text))
    indices = align_words(
        [word[0].lower() for word in old_words], [word[0].lower() for word in new_words]
    )

    def map_offset(offset: int) -> int | None:
        for old_index, new_index in indices.items():
            old, new = old_words[old_index], new_words[new_index]
            if old.start() <= offset < old.end():
                return offset + new.start() - old.start()
        return None

    term, start = old_text[slice(*span)], map_offset(span[0])
    if start is not None and new_text.startswith(term, start):
        return start, start + len(term)
    other_starts = {map_offset(old[0]) for old in find_occurrences(old_text, term) if old != span}
    occurrences = find_occurrences(new_text, term)
    return next((new for new in occurrences if new[0] not in other_starts), None)


def _normalize_words(text: str) -> list[str]:
    return normalize_text(text).text.casefold().split()
