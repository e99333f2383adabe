"""The result of every reader: rows of named cells, before columns are assigned to roles."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dman.schemas.examples import Example, Mention, Span

if TYPE_CHECKING:
    from pandas import DataFrame

TERM_COLUMNS = ("text", "aspect", "start", "end", "label")
"""The column of each role, in formats that annotate aspects without a header."""


@dataclass(frozen=True)
class RawRow:
    """One row's cells by column name. A column that is absent from `cells` is empty."""

    cells: dict[str, Any]
    error_message: str = ""  # why the row cannot be scored
    error_code: str = "malformed_row"  # applies if `error_message` is set


@dataclass(frozen=True)
class Sheet:
    """A file of any format, as a raw table.

    Attributes:
        format: The format's display name.
        header: The unique column names.
        iter_rows: Returns a new iterator over the rows.
        label_codes: The label mapping that the format defines, such as "-1" to "negative".
        optional_columns: Columns to drop if all their cells are empty.
        missing_value: The value of a cell that a row lacks.
        has_fixed_columns: Whether the format, not the file's author, names the columns.
        header_row_count: In a grid, the number of non-empty rows above the data.
        encoding: The codec that decoded the file, or "" if the format defines it.
        sheet_names: The worksheets, or the paths of the JSON lists, that the rows are from.
        all_sheet_names: Those that the file has.
        frame: The DataFrame that the rows are from, with the names of `header`.
    """

    format: str
    header: list[str]
    iter_rows: Callable[[], Iterable[RawRow]]
    label_codes: Mapping[str, str] = field(default_factory=dict)
    optional_columns: frozenset[str] = frozenset()
    missing_value: str | None = None
    has_fixed_columns: bool = False
    header_row_count: int | None = None
    encoding: str = ""
    sheet_names: tuple[str, ...] = ()
    all_sheet_names: tuple[str, ...] = ()
    frame: "DataFrame | None" = None


def make_names_unique(header: Iterable[str]) -> list[str]:
    """Rename a blank column like "column 3", and a repeated one like "note (2)"."""
    original_names = list(header)
    reserved_names = set(original_names)
    unique_names: dict[str, None] = {}
    copy_counts: dict[str, int] = {}
    for column_number, name in enumerate(original_names, 1):
        stem = candidate = name if name.strip() else f"column {column_number}"
        while candidate in unique_names or (candidate != name and candidate in reserved_names):
            copy_counts[stem] = copy_counts.get(stem, 1) + 1
            candidate = f"{stem} ({copy_counts[stem]})"
        unique_names[candidate] = None
    return list(unique_names)


def iter_term_rows(example: Example, **extra_cells: Any) -> Iterator[RawRow]:
    """Convert an example to rows with the `TERM_COLUMNS`.

    Args:
        example: The text and its mentions. Mentions with equal offsets are merged.
        **extra_cells: Cells to add to every row.

    Yields:
        One row for each distinct aspect, or one row without an aspect if there is none.
    """
    text = example.text
    mentions_by_span: dict[Span, list[Mention]] = {}
    for mention in example.mentions:
        mentions_by_span.setdefault((mention.start, mention.end), []).append(mention)
    for (start, end), mentions in mentions_by_span.items():
        label = merge_labels(mention.label for mention in mentions)
        values = text, text[start:end], start, end, label
        cells: dict[str, Any] = dict(zip(TERM_COLUMNS, values, strict=True))
        if opinions := sorted({span for mention in mentions for span in mention.opinions}):
            cells["opinions"] = [list(span) for span in opinions]
        yield RawRow(cells | extra_cells)
    if not mentions_by_span:
        yield RawRow({"text": text} | extra_cells)


def merge_labels(labels: Iterable[str | None]) -> str | None:
    """Return the common label of one aspect, "conflict" if `labels` differ, or None if empty."""
    distinct_labels = set(filter(None, labels))
    return "conflict" if len(distinct_labels) > 1 else next(iter(distinct_labels), None)
