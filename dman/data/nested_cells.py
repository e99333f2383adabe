"""Flattens cells that are objects into columns, so that a nested text can be selected."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from dman.data import limits
from dman.data.column_names import find_named_columns, is_export_header, match_name
from dman.data.columns import Layout
from dman.data.sheet import RawRow, Sheet
from dman.data.text_columns import find_text_columns


def flatten_cells(cells: Mapping[str, Any]) -> dict[str, Any]:
    """Replace each object in `cells` with its members, which get names such as "review.text"."""
    flat_cells: dict[str, Any] = {}
    for name, value in cells.items():
        if isinstance(value, dict):
            for key, member in flatten_cells(value).items():
                flat_cells.setdefault(f"{name}.{key}", member)
        else:
            flat_cells[name] = value
    return flat_cells


def requires_flattening(header: list[str], first_rows: list[RawRow], layout: Layout) -> bool:
    """Return whether `first_rows` contain objects, and the text is not in a top-level column."""
    if not any(isinstance(value, dict) for row in first_rows for value in row.cells.values()):
        return False
    if is_export_header(header) and not layout.text:
        return False
    if layout.text:
        return not match_name(layout.text, header)
    return not find_named_columns(find_text_columns(header, first_rows), "text")


def flatten_sheet(file_name: str, sheet: Sheet) -> Sheet:
    """Apply `flatten_cells` to every row of `sheet`.

    Raises:
        InputError: The result has too many rows or columns.
    """

    def iter_rows() -> Iterator[RawRow]:
        return (replace(row, cells=flatten_cells(row.cells)) for row in sheet.iter_rows())

    header: dict[str, Any] = {}
    for row_count, row in enumerate(iter_rows(), 1):
        header |= row.cells
        limits.check_limit(file_name, row_count, limits.MAX_ROWS, "rows")
        limits.check_column_count(file_name, len(header))
    return replace(sheet, header=[*header], iter_rows=iter_rows)
