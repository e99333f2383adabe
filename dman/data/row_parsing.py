"""Converts a reader's `RawRow` to a `Row`."""

import json
import re
from typing import Any

from dman.data.cell_values import is_blank, to_text
from dman.data.column_names import normalize_column_name
from dman.data.columns import Layout
from dman.data.labels import normalize_label
from dman.data.sheet import RawRow
from dman.data.text_columns import parse_title
from dman.schemas.examples import Row, Span

_INDEX = re.compile(r"\s*(\d{1,12})(?:[.,]0{0,2})?\s*")


def parse_row(
    row_number: int,
    raw_row: RawRow,
    layout: Layout,
    column_defaults: dict[str, Any],
    annotation_columns: dict[str, str],
) -> Row:
    """Parse one row. An invalid cell sets the row's error message and raises nothing.

    Args:
        row_number: The row's number, from 1.
        raw_row: The cells.
        layout: The resolved columns and label mapping.
        column_defaults: The pass-through columns, each with its value for a missing cell.
        annotation_columns: The column names of "opinions" and "ordinal", where present.

    Returns:
        The parsed row.
    """
    cells = raw_row.cells
    text, aspect, start, end, label = (
        cells.get(column) if column else None
        for column in (layout.text, layout.aspect, layout.start, layout.end, layout.label)
    )
    annotations = {key: cells.get(column) for key, column in annotation_columns.items()}
    error_message, error_code = raw_row.error_message, raw_row.error_code
    for role, value in (("text", text), ("aspect", aspect)):
        if isinstance(value, list | dict | bytes) and not error_message:
            error_message, error_code = f"the {role} is not a string", "invalid_cell_type"
    text, aspect = to_text(text), "" if is_blank(aspect) else to_text(aspect)
    span = None
    try:
        span = _parse_span(start, end, aspect)
        if not span and aspect:
            span = _find_span_by_ordinal(text, aspect, annotations.get("ordinal"))
    except ValueError as error:
        if not error_message:
            error_message, error_code = str(error), "invalid_offsets"
    opinions = _parse_opinions(annotations["opinions"], text) if "opinions" in annotations else ()
    if layout.title and (prefix := _build_title_prefix(parse_title(cells.get(layout.title)), text)):
        text, offset = prefix + text, len(prefix)
        span = span and (span[0] + offset, span[1] + offset)
        opinions = tuple((start + offset, end + offset) for start, end in opinions)
    mapped_label = layout.labels.get(normalize_label(label)) or None
    return Row(
        row_number,
        text,
        aspect,
        start=span[0] if span else None,
        end=span[1] if span else None,
        label=mapped_label,
        opinions=opinions,
        columns={column: cells.get(column, default) for column, default in column_defaults.items()},
        error_message=error_message,
        error_code=error_code if error_message else "",
        label_error_code="" if mapped_label or is_blank(label) else "unknown_label",
    )


def find_annotation_columns(columns: list[str], layout: Layout) -> dict[str, str]:
    """Return the pass-through columns that are also parsed: opinions, and SetFit's ordinal."""
    is_setfit = normalize_column_name(layout.aspect or "") == "span"
    keys = ["opinions", "ordinal"] if is_setfit else ["opinions"]
    return {key: c for c in reversed(columns) if (key := normalize_column_name(c)) in keys}


def _build_title_prefix(title: str, text: str) -> str:
    """Return `title` as a sentence to prepend, or "" if it only repeats the start of `text`."""
    if text.lstrip().startswith(title.rstrip(".… ")):
        return ""
    sentence = title if title.endswith((".", "!", "?", "…")) else f"{title}."
    return sentence if is_blank(text) else f"{sentence} "


def _parse_span(start: Any, end: Any, aspect: str) -> Span | None:
    if is_blank(start) and is_blank(end):
        return None
    start_offset = parse_index("start", start)
    if aspect and is_blank(end):
        return start_offset, start_offset + len(aspect)
    return start_offset, parse_index("end", end)


def parse_index(name: str, value: Any) -> int:
    """Parse the field `name`, such as 5, "5" or 5.0. Raise `ValueError` if it is not an index."""
    if match := _INDEX.fullmatch(to_text(value)):
        return int(match[1])
    raise ValueError(f"{name} must be a non-negative integer, not {to_text(value)[:40]!r}")


def _find_span_by_ordinal(text: str, aspect: str, ordinal: Any) -> Span | None:
    """Resolve SetFit's ordinal, which counts from 0 and includes matches inside other words."""
    if is_blank(ordinal):
        return None
    start = -1
    for _ in range(parse_index("ordinal", ordinal) + 1):
        if (start := text.find(aspect, start + 1)) < 0:
            raise ValueError(f"the text has no occurrence of the span with ordinal {ordinal}")
    return start, start + len(aspect)


def _parse_opinions(value: Any, text: str) -> tuple[Span, ...]:
    """Parse offset pairs into `text`. Any other value is user data, and gives no spans."""
    try:
        pairs = json.loads(value) if isinstance(value, str) else value
        spans = tuple((parse_index("start", s), parse_index("end", e)) for s, e in pairs)
    except (TypeError, ValueError, RecursionError):
        return ()
    return spans if all(start < end <= len(text) for start, end in spans) else ()
