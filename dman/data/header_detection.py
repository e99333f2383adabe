"""Locates the header of a spreadsheet-like grid, which may have title rows and empty rows."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import Any

from dman.data.cell_values import is_blank, to_text
from dman.data.column_content import SURVEY_PROMPT, ContentType, classify_column, classify_value
from dman.data.column_names import get_role_and_rank, normalize_column_name
from dman.data.columns import Layout, count_roles
from dman.data.sheet import RawRow, Sheet, make_names_unique

_MAX_HEADER_CANDIDATES = 50
_QUESTION = re.compile(rf"{SURVEY_PROMPT.pattern}|\W*(if|any)\b", SURVEY_PROMPT.flags)
_NUMBER_PREFIX = re.compile(r"\s*\d(?!\d?[.)]\s)")  # not that of a numbered question
_MISSING_VALUE = re.compile(r"\W*(n/?a|nan|null|none)?\W*", re.I)
_MIN_SCALE_VALUE_COUNT = 4  # fewer values such as "5 - very good" may be reviews
_ANSWER_TYPES = {"Response", "Open-Ended Response"}  # SurveyMonkey's second header row
_IMPORT_ID = '{"ImportId"'  # Qualtrics' third header row


@dataclass(frozen=True)
class Header:
    """The header of a grid.

    Attributes:
        names: The column names, which may be blank or repeated.
        start: The number of non-empty rows above the header.
        end: The number of non-empty rows above the data. It equals `start` if there is no header.
    """

    names: list[str]
    start: int
    end: int


def skip_empty_rows(rows: Iterable[Sequence[Any]]) -> Iterator[Sequence[Any]]:
    """Yield the rows that have a non-blank cell."""
    return (row for row in rows if not all(map(is_blank, row)))


def read_header_candidates(rows: Iterable[Sequence[Any]]) -> list[list[str]]:
    """Return the first non-empty rows, with each cell as text."""
    first_rows = islice(skip_empty_rows(rows), _MAX_HEADER_CANDIDATES)
    return [list(map(to_text, row)) for row in first_rows]


def find_header(candidates: list[list[str]], layout: Layout) -> Header:
    """Locate the header, which may have several rows or none, among a grid's first rows.

    Args:
        candidates: The result of `read_header_candidates`; not empty.
        layout: The requested columns.

    Returns:
        The header. It starts at the row that names the most roles or, if none does, at the first
        row with the most common number of cells or at least three.
    """
    start = _find_header_index(candidates, layout)
    names, rows_below = candidates[start], candidates[start + 1 :]
    if not count_roles(names, layout) and _is_data_row(names, rows_below):
        return Header([""] * len(names), start, start)
    extra_row_count = _count_extra_header_rows(names, rows_below)
    if extra_row_count:  # a question with several columns is named only above the first
        pairs = zip_longest(names, rows_below[0], fillvalue="")
        names = [subheading if is_blank(name) else name for name, subheading in pairs]
    return Header(names, start, start + 1 + extra_row_count)


def build_grid_row(names: Sequence[str], cells: Sequence[Any]) -> RawRow:
    """Name a row's `cells`. A non-blank cell beyond `names` gives the row an error message."""
    error_message = ""
    if not all(map(is_blank, cells[len(names) :])):
        error_message = f"the row has {len(cells)} cells, but the header has {len(names)}"
    return RawRow(dict(zip(names, cells, strict=False)), error_message, "too_many_cells")


def build_sheet(
    format: str,
    header: Header,
    iter_grid_rows: Callable[[], Iterable[Sequence[Any]]],
    missing_value: str | None = None,
) -> Sheet:
    """Name the cells of each data row after the header.

    Args:
        format: The format's display name.
        header: The grid's header.
        iter_grid_rows: Returns a new iterator over all rows, including the header's.
        missing_value: The value of a cell beyond the end of a short row.

    Returns:
        A sheet in which a row that is longer than the header has an error message.
    """
    names = make_names_unique(cell.strip() for cell in header.names)

    def iter_rows() -> Iterator[RawRow]:
        for row in islice(skip_empty_rows(iter_grid_rows()), header.end, None):
            if len(row) > 1 and row == header.names:  # concatenated exports repeat the header
                continue
            yield build_grid_row(names, row)

    pairs = zip(names, header.names, strict=True)
    return Sheet(
        format,
        names,
        iter_rows,
        optional_columns=frozenset(name for name, cell in pairs if is_blank(cell)),
        missing_value=missing_value,
        header_row_count=header.end,
    )


def _find_header_index(candidates: list[list[str]], layout: Layout) -> int:
    widths = [sum(not is_blank(cell) for cell in row) for row in candidates]
    modal_width = Counter(reversed(widths)).most_common(1)[0][0]
    default_index = next(i for i, width in enumerate(widths) if width >= min(modal_width, 3))

    def is_below_header(index: int) -> bool:
        """Return whether a row's only recognized name is a value, such as a type "Feedback"."""
        row = candidates[index]
        if any(map(str.isdigit, "".join(row))):
            return True
        if widths[index] > widths[default_index]:
            return False
        position = next(i for i, cell in enumerate(row) if get_role_and_rank(cell)[0] == "text")
        content_type = classify_column(_get_column(candidates[index + 1 :], position), True)
        return content_type < ContentType.PHRASES or is_blank(row[0])

    def score_candidate(index: int) -> tuple[int, bool, bool]:
        row, later_widths = candidates[index], widths[index + 1 :]
        role_count = count_roles(row, layout)
        is_data = index > default_index and role_count == 1 and is_below_header(index)
        is_title = (
            widths[index] == 1
            and len(later_widths) > 1
            and min(later_widths) == max(later_widths) > 1
        )
        if is_data or (is_title and normalize_column_name("".join(row)) != "text"):
            return 0, False, False
        return role_count, not any(cell.strip().isdigit() for cell in row), index >= default_index

    best_index = max(range(len(candidates)), key=score_candidate)
    return best_index if score_candidate(best_index)[0] else default_index


def _is_data_row(row: list[str], rows_below: list[list[str]]) -> bool:
    """Return whether `row` has a review, as opposed to a name or a question, above others."""
    cells_above_prose = [
        cell
        for position, cell in enumerate(row)
        if classify_value(cell) > ContentType.BLANK
        and classify_column(_get_column(rows_below, position), True) >= ContentType.PHRASES
    ]
    # The wording of a cell is weaker evidence than whether numbers have a name above them.
    cells_above_numbers = _find_cells_above_numbers(row, rows_below)
    if cells := [cell for cell in cells_above_numbers if not _MISSING_VALUE.fullmatch(cell)]:
        return bool(cells_above_prose) and all(map(_is_number, cells))
    has_code = ContentType.CODES in map(classify_value, row)
    return any(
        classify_value(cell) >= ContentType.PHRASES
        and not _QUESTION.match(cell)
        and (
            has_code or cell.rstrip().endswith((".", "!")) or len(row) == 1 < len(cell.split()) - 2
        )
        for cell in cells_above_prose
    )


def _count_extra_header_rows(names: list[str], rows_below: list[list[str]]) -> int:
    """Count the rows in which a survey tool repeats, describes or subdivides the columns."""
    for index, row in enumerate(rows_below[:2]):
        if row[0].startswith(_IMPORT_ID):
            return index + 1
    if not rows_below:
        return 0
    row, data_rows = rows_below[0], rows_below[1:]
    pairs = list(zip_longest(names, row, fillvalue=""))
    repeated_name_count = sum(
        normalize_column_name(name) == normalize_column_name(cell) != "" for name, cell in pairs
    )
    names_blank_column = any(is_blank(name) and not is_blank(cell) for name, cell in pairs)
    cells_above_numbers = _find_cells_above_numbers(row, data_rows)
    has_subheadings = is_blank(row[0]) and (
        not _ANSWER_TYPES.isdisjoint(row)
        or (
            names_blank_column
            and any(classify_value(c) > ContentType.BLANK for c in cells_above_numbers)
        )
    )
    has_questions = not any(map(_is_number, cells_above_numbers)) and any(
        _QUESTION.match(cell) and len(cell.split()) > 1 for cell in cells_above_numbers
    )
    return int(repeated_name_count > 1 or has_subheadings or has_questions)


def _find_cells_above_numbers(row: list[str], rows_below: list[list[str]]) -> list[str]:
    return [
        cell
        for position, cell in enumerate(row)
        if (values := [value for value in _get_column(rows_below, position) if value.strip()])
        and all(value.strip()[0].isdigit() for value in values)
        and (len(values) >= _MIN_SCALE_VALUE_COUNT or all(map(_is_number, values)))
    ]


def _is_number(cell: str) -> bool:
    """Return whether `cell` is a number, a date or a quantity, unlike "5 stars for the food"."""
    return bool(_NUMBER_PREFIX.match(cell)) and classify_value(cell) < ContentType.PHRASES


def _get_column(rows: list[list[str]], position: int) -> list[str]:
    return [row[position] for row in rows if position < len(row)]
