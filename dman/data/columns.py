"""Assigns a table's columns to the roles text, aspect, start, end, label and title."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypedDict

from dman.data.cell_values import is_blank, to_text
from dman.data.column_names import (
    ROLES,
    find_named_columns,
    format_names,
    get_role_and_rank,
    is_export_header,
    match_name,
    normalize_column_name,
)
from dman.data.sheet import TERM_COLUMNS, RawRow
from dman.data.text_columns import find_text_columns, find_title_column, may_be_review
from dman.errors import InputError
from dman.schemas.labels import DEFAULT_LABELS, LabelSchema

_INTEGER = re.compile(r"\s*[-+]?\d+(\.0*)?\s*")


@dataclass(frozen=True)
class Layout:
    """How to read a file. A role's value is a column name, None to detect it, or "" for none.

    Attributes:
        text: The column of texts.
        aspect: The column of aspect terms or categories.
        start: The column of start offsets.
        end: The column of exclusive end offsets.
        label: The column of gold labels.
        labels: Maps a value of the label column to a label, or to "" for no label.
        categories: Whether the model's aspects are categories instead of terms.
        label_schema: The model's labels.
        title: The column whose values are prepended to the texts.
        sheet: The worksheet, or the path of a list in a JSON document. None selects the one that
            has reviews, together with all that have the same columns.
        encoding: The name of a text file's encoding, or None to detect it.
    """

    text: str | None = None
    aspect: str | None = None
    start: str | None = None
    end: str | None = None
    label: str | None = None
    labels: Mapping[str, str] = field(default_factory=dict)
    categories: bool = False
    label_schema: LabelSchema = DEFAULT_LABELS
    title: str | None = None
    sheet: str | None = None
    encoding: str | None = None


class ColumnOptions(TypedDict, total=False):
    """The fields of `Layout` as keyword arguments, named like the command line's options."""

    text_column: str | None
    aspect_column: str | None
    start_column: str | None
    end_column: str | None
    label_column: str | None
    title_column: str | None
    sheet: str | None
    encoding: str | None


def build_layout(options: Mapping[str, Any]) -> Layout:
    """Convert `ColumnOptions` to a layout. A column's name may be an integer, as in pandas.

    Raises:
        TypeError: A key of `options` is not one of `ColumnOptions`.
    """
    names = [*ColumnOptions.__annotations__]
    if unknown_names := [name for name in options if name not in names]:
        raise TypeError(
            f"Unexpected keyword argument {unknown_names[0]!r}. The column options are "
            f"{', '.join(names)}."
        )
    fields: dict[str, Any] = {
        name.removesuffix("_column"): str(value)
        for name, value in options.items()
        if value is not None
    }
    return Layout(**fields)


class ColumnsError(InputError):
    """A role's column is missing or ambiguous. The user must select one from `header`."""

    def __init__(
        self, message: str, header: Sequence[str] = (), code: str = "error", **parameters: object
    ) -> None:
        super().__init__(message, code, **parameters)
        self.header = list(header)


def count_roles(names: Iterable[str], layout: Layout) -> int:
    """Count the roles, other than the title, that a candidate header would fill.

    Args:
        names: The candidate header.
        layout: The requested columns. A match for `layout.text` counts twice.

    Returns:
        The number of roles, or 0 if there is no text column.
    """
    names = set(names)
    roles = {get_role_and_rank(name)[0] for name in names} & {*TERM_COLUMNS}
    if layout.text and normalize_column_name(layout.text) in {
        *map(normalize_column_name, names)
    } - {""}:
        return len(roles | {"text"}) + 1
    return len(roles) if "text" in roles else 0


def resolve_columns(
    file_name: str, header: list[str], first_rows: list[RawRow], layout: Layout
) -> Layout:
    """Assign a column to every role.

    Args:
        file_name: The name used in error messages.
        header: The table's column names.
        first_rows: The rows by whose values the columns are classified.
        layout: The requested columns.

    Returns:
        A copy of `layout` in which each role is a name in `header`, or "".

    Raises:
        ColumnsError: A requested column or the text column is missing, or a role is ambiguous.
    """
    requested = {role: getattr(layout, role) for role in ROLES}
    resolved = {
        role: _match_column(file_name, header, role, column)
        for role, column in requested.items()
        if column
    }
    if len(set(resolved.values())) < len(resolved):
        raise ColumnsError(
            f"{file_name}: one column cannot have two roles. Choose a different column.",
            header,
            code="column_conflict",
            file=file_name,
        )
    is_export = is_export_header(header)
    for role in (role for role in TERM_COLUMNS if requested[role] is None):
        unassigned = [column for column in header if column not in resolved.values()]
        if is_export and role in unassigned:
            candidates = [role]
        elif role == "text":
            has_aspects = bool(layout.aspect or find_named_columns(unassigned, "aspect"))
            candidates = find_text_columns(unassigned, first_rows, has_aspects)
            if len(candidates) == 1 and may_be_review(candidates[0], header, first_rows):
                cause = "its first row may be a header or a review; if a review, add a header row"
                raise _build_columns_error(file_name, header, role, cause, "column_ambiguous")
        else:
            candidates = find_named_columns(unassigned, role)
        if role == "aspect":  # "target" is also a common name for numeric class labels
            candidates = [
                column
                for column in candidates
                if normalize_column_name(column) != "target" or not _is_numeric(first_rows, column)
            ]
            if layout.categories and not candidates:
                candidates = [c for c in unassigned if normalize_column_name(c) == "category"]
        elif role in ("start", "end") and "aspect" not in resolved:  # exclude dates and addresses
            candidates = [column for column in candidates if _is_numeric(first_rows, column)]
        if len(candidates) == 1:
            resolved[role] = candidates[0]
        elif candidates and role != "label":  # prediction does not require labels
            cause = f"the {role} column is ambiguous between {format_names(candidates)}"
            raise _build_columns_error(file_name, header, role, cause, "column_ambiguous")
    if "text" not in resolved:
        raise _build_columns_error(file_name, header, "text", "no text column was recognized")
    if not (requested["start"] or requested["end"]) and not {"start", "end"} <= resolved.keys():
        resolved |= {"start": "", "end": ""}
    # Annotations describe the text column alone, and a user who names that column expects only it.
    is_annotated = is_export or resolved.get("aspect") or resolved.get("start")
    if layout.title is None and layout.text is None and not is_annotated:
        unassigned = [column for column in header if column not in resolved.values()]
        resolved["title"] = find_title_column(unassigned, first_rows)
    return replace(layout, **dict.fromkeys(ROLES, "") | resolved)  # type: ignore[arg-type]


def _match_column(file_name: str, header: list[str], role: str, requested: str) -> str:
    if name := match_name(requested, header):
        return name
    raise _build_columns_error(file_name, header, role, f"there is no column {requested!r}")


def _is_numeric(rows: list[RawRow], column: str) -> bool:
    """Return whether `column` contains an integer or is entirely blank."""
    values = [row.cells.get(column) for row in rows]
    texts = [to_text(value) for value in values if not is_blank(value)]
    return not texts or any(map(_INTEGER.fullmatch, texts))


def _build_columns_error(
    file_name: str, header: list[str], role: str, cause: str, code: str = "column_not_found"
) -> ColumnsError:
    return ColumnsError(
        f"{file_name}: {cause}. Its columns are {format_names(header)}. Specify the {role} column.",
        header,
        code=code,
        file=file_name,
        role=role,
    )
