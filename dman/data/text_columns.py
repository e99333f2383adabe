"""Finds the columns that contain a review's text and title, by their names and their values."""

import re
from collections.abc import Sequence

from dman.data.cell_values import to_text
from dman.data.column_content import (
    SURVEY_PROMPT,
    ContentType,
    classify_column,
    classify_value,
    is_categorical,
)
from dman.data.column_names import find_named_columns, get_role_and_rank
from dman.data.sheet import RawRow

_MAX_SPECIFIC_RANK = 1  # "text" or "review text", as opposed to "comments" or "response"
_MAX_REVIEW_RANK = 2  # also "review" or "comments", as opposed to "response"
_LOWERCASE_CONTENT_WORD = re.compile(  # title case capitalizes all other words
    r"\s(?!(?:an?|and|at|by|de|for|from|in|of|on|or|the|to|with)\b)[a-z]{2,}\b"
)
_PLACEHOLDER_TITLE = re.compile(r"(one|two|three|four|five|\d) stars?|n/a|nan|null|none", re.I)
_MIN_SENTENCE_CASE_FRACTION = 0.2


def find_text_columns(
    columns: Sequence[str], first_rows: Sequence[RawRow], has_aspects: bool = False
) -> list[str]:
    """Find the candidates for the text column.

    Args:
        columns: The columns that have no role yet.
        first_rows: A sample of the rows.
        has_aspects: Whether the table has an aspect column, so that a text may fill many rows.

    Returns:
        One column, none if no column contains text, or several if the user must select one.
    """
    values = {column: [row.cells.get(column) for row in first_rows] for column in columns}
    ranks = {c: rank for c in columns for role, rank in [get_role_and_rank(c)] if role == "text"}
    types = {
        column: _classify_candidate(values[column], ranks.get(column), has_aspects)
        for column in columns
        if column in ranks or get_role_and_rank(column)[0] in ("", "title")
    }
    named = [column for column in ranks if types[column] != ContentType.CODES]
    specific = [column for column in named if ranks[column] <= _MAX_SPECIFIC_RANK]
    if specific_prose := [column for column in specific if types[column] >= ContentType.PHRASES]:
        return find_named_columns(specific_prose, "text")
    prose = [column for column in types if types[column] >= ContentType.PHRASES]
    prose = [column for column in prose if get_role_and_rank(column)[0] != "title"] or prose
    best_type = max(map(types.__getitem__, prose), default=ContentType.WORDS)
    best = [column for column in prose if types[column] == best_type]
    if named_best := find_named_columns(best, "text"):
        # Short reviews under a better name may be the text, and longer "responses" their replies.
        better_named = [
            column
            for column in named
            if ranks[column] < ranks[named_best[0]]
            and (column in prose or (column in specific and types[column] == ContentType.WORDS))
        ]
        return [*better_named, *named_best]
    titles = find_named_columns(best, "title")
    if named and (best_type < ContentType.SENTENCES or titles):
        return find_named_columns(
            [c for c in named if types[c] != ContentType.BLANK] or named, "text"
        )
    rivals = [c for c in named if c in specific or types[c] != ContentType.WORDS]
    return _drop_duplicates([*rivals, *best], values)


def find_title_column(columns: Sequence[str], first_rows: Sequence[RawRow]) -> str:
    """Return the one of `columns` that contains each review's title, or "" if there is none."""
    values = {c: [parse_title(row.cells.get(c)) for row in first_rows] for c in columns}
    # A product's title repeats, and a person's title is one word.
    candidates = [
        column
        for column in find_named_columns(columns, "title")
        if classify_column(values[column]) >= ContentType.WORDS
        and not is_categorical(values[column])
        and any(len(title.split()) > 1 for title in values[column])
        and (get_role_and_rank(column)[1] == 0 or not _are_proper_names(values[column]))
    ]
    return candidates[0] if len(candidates) == 1 else ""


def parse_title(value: object) -> str:
    """Return a title cell as text, or "" for a store's placeholder such as "Five Stars"."""
    title = to_text(value).strip()
    return "" if _PLACEHOLDER_TITLE.fullmatch(title) else title


def may_be_review(text_column: str, header: Sequence[str], first_rows: Sequence[RawRow]) -> bool:
    """Return whether the name `text_column` may be the first review of a file with no header."""
    # A recognized name, a question or a name above numbers shows that the row is a header.
    names = [*header, *text_column.split()]
    return (
        classify_value(text_column) >= ContentType.PHRASES
        and not SURVEY_PROMPT.match(text_column)
        and not any(get_role_and_rank(name)[0] == "text" for name in names)
        and not any(get_role_and_rank(name)[0] for name in header)
        and not any(
            classify_column((row.cells.get(name) for row in first_rows), allows_repeats=True)
            == ContentType.CODES
            for name in header
        )
    )


def is_review_name(name: str) -> bool:
    """Return whether `name` is one such as "text" or "review", as opposed to "message"."""
    role, rank = get_role_and_rank(name)
    return role == "text" and rank <= _MAX_REVIEW_RANK


def _are_proper_names(values: list[str]) -> bool:
    """Return whether nearly all multi-word `values` are in title case, as films and jobs are."""
    titles = [title for title in values if len(title.split()) > 1]
    sentence_case_count = sum(bool(_LOWERCASE_CONTENT_WORD.search(title)) for title in titles)
    return sentence_case_count < _MIN_SENTENCE_CASE_FRACTION * len(titles)


def _classify_candidate(values: list[object], rank: int | None, has_aspects: bool) -> ContentType:
    """Classify a column. The more specific its name, the less its repeats count against it."""
    content_type = classify_column(values, allows_repeats=True)
    max_rank = _MAX_REVIEW_RANK if content_type == ContentType.SENTENCES else _MAX_SPECIFIC_RANK
    allows_repeats = rank is not None and (
        rank <= max_rank or (has_aspects and content_type >= ContentType.PHRASES)
    )
    return content_type if allows_repeats else classify_column(values)


def _drop_duplicates(columns: list[str], values: dict[str, list[object]]) -> list[str]:
    """Drop each column that has the same values as an earlier one."""
    return [
        column
        for index, column in enumerate(columns)
        if all(values[column] != values[earlier] for earlier in columns[:index])
    ]
