"""Classifies a column by its values, so that a name alone never selects the text column."""

import re
from collections.abc import Iterable
from enum import IntEnum
from typing import Any

from dman.data.cell_values import is_blank

SURVEY_PROMPT = re.compile(
    r".*[?:]\s*$|\W*(please|tell|describe|explain|share|rate|list|enter"
    r"|(what|how|why) (did|do|was|were|would|could|can))\b",
    re.I | re.S,
)
_FLAGS = {"yes", "no", "y", "n", "true", "false", "t", "f"}
_WORD = re.compile(r"(?<!\S)[(\"'“‘]?([^\W\d_][^\s@/_=]*)(?!\S)")  # not a URL, address or ID
_SENTENCE_END = re.compile(r"[.!?…][)\"'”’]?\s*$")
_INSPECTED_CHARACTERS = 300
_MIN_SENTENCE_WORDS = 5  # without final punctuation
_MIN_PROSE_FRACTION = 1 / 3  # many real reviews are one word
_MIN_REPEATED_COUNT = 4  # fewer values cannot show that a column is categorical


class ContentType(IntEnum):
    """What a column contains, ordered by how much it resembles reviews."""

    CODES = 0  # numbers, dates, flags, nested values, or one of two short answers
    BLANK = 1
    WORDS = 2  # single words, proper names, identifiers or a few repeated answers
    PHRASES = 3
    SENTENCES = 4


def classify_value(value: Any) -> ContentType:
    """Return the content type of one cell."""
    if is_blank(value):
        return ContentType.BLANK
    if not isinstance(value, str):
        return ContentType.CODES
    prefix = value.strip()[:_INSPECTED_CHARACTERS]
    if prefix.casefold() in _FLAGS or re.fullmatch(r"[\W\d]*\d[\W\d]*", prefix):
        return ContentType.CODES
    words = _WORD.findall(prefix)
    if len(words) < 2 or prefix.startswith(('{"', '["')):
        return ContentType.WORDS
    has_lowercase_word = any(word[0].islower() for word in words[1:])
    if _SENTENCE_END.search(prefix) and (has_lowercase_word or prefix.isupper()):
        return ContentType.SENTENCES
    if not has_lowercase_word:
        return ContentType.WORDS
    return ContentType.SENTENCES if len(words) >= _MIN_SENTENCE_WORDS else ContentType.PHRASES


def classify_column(values: Iterable[Any], allows_repeats: bool = False) -> ContentType:
    """Classify a sample of a column.

    Args:
        values: The sampled cells.
        allows_repeats: Whether to ignore that values repeat, as texts do in a table that has a
            row for each aspect.

    Returns:
        The highest content type that enough of the non-blank values reach.
    """
    cells = [value for value in values if not is_blank(value)]
    if not cells:
        return ContentType.BLANK
    types = sorted(map(classify_value, cells), reverse=True)
    content_type = types[int((len(types) - 1) * _MIN_PROSE_FRACTION)]
    if allows_repeats:
        return content_type
    if len(cells) >= _MIN_REPEATED_COUNT and len(set(map(str, cells))) <= 2:
        return ContentType.CODES
    if content_type == ContentType.PHRASES and is_categorical(cells):
        return ContentType.WORDS
    return content_type


def is_categorical(values: Iterable[Any]) -> bool:
    """Return whether the non-blank `values` occur twice each or more, on average."""
    texts = [str(value) for value in values if not is_blank(value)]
    return len(texts) >= _MIN_REPEATED_COUNT and 2 * len(set(texts)) <= len(texts)
