"""A user's file of any format, as rows of texts and aspects."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, islice
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from dman.data import limits
from dman.data.cell_values import is_blank
from dman.data.column_names import format_names
from dman.data.columns import ColumnsError as ColumnsError
from dman.data.columns import Layout, resolve_columns
from dman.data.file_version import FileVersion
from dman.data.format_detection import read_file
from dman.data.formats.dataframe import read_dataframe, read_texts
from dman.data.input_file import InMemoryFile, InputFile
from dman.data.labels import infer_label_mapping, normalize_label, parse_label_mapping
from dman.data.nested_cells import flatten_sheet, requires_flattening
from dman.data.row_parsing import find_annotation_columns, parse_row
from dman.data.sheet import Sheet
from dman.data.table_description import describe_reading, list_ignored_content
from dman.errors import InputError
from dman.schemas.examples import Row
from dman.schemas.labels import LabelSchema

if TYPE_CHECKING:
    from pandas import DataFrame

_DETECTION_ROW_COUNT = 100  # rows that column detection inspects
_PREVIEW_ROW_COUNT = 6
_MAX_LABEL_VALUES = 200  # a column with more distinct values is not a label column
_DEFAULT_LAYOUT = Layout()


@dataclass(frozen=True)
class Table:
    """The summary of one pass over a file. The rows are streamed from the file on request.

    Attributes:
        name: The file name.
        format: The format's display name.
        header: The column names.
        layout: The resolved columns and label mapping.
        other_columns: The pass-through columns: all except the text, aspect and offsets.
        row_count: The number of data rows.
        has_aspects: Whether any row has an aspect or offsets.
        path: The file's path, if it is on disk.
        file_version: The version of the file that was scanned.
    """

    name: str
    format: str
    header: list[str]
    layout: Layout
    other_columns: list[str]
    row_count: int
    has_aspects: bool
    _label_values: list[str] = field(repr=False)
    _user_mapping: dict[str, str] = field(repr=False)
    _detects_label: bool = field(repr=False)
    _sheet: Sheet = field(repr=False, compare=False)
    path: Path | None = None
    file_version: FileVersion = field(default=FileVersion(), repr=False, compare=False)

    @property
    def description(self) -> str:
        """The format, encoding, sheets and columns that were used, as one line."""
        return describe_reading(self.name, self.format, self._sheet, self.layout)

    @property
    def encoding(self) -> str:
        """The codec that decoded the file, or "" if the format defines it."""
        return self._sheet.encoding

    @property
    def sheet_names(self) -> tuple[str, ...]:
        """The worksheets, or the paths of the JSON lists, that were read."""
        return self._sheet.sheet_names

    @property
    def all_sheet_names(self) -> tuple[str, ...]:
        """The values that `Layout.sheet` can have."""
        return self._sheet.all_sheet_names

    @property
    def frame(self) -> DataFrame | None:
        """The source as a DataFrame with unique column names, or None for a file."""
        return self._sheet.frame

    @property
    def has_labels(self) -> bool:
        """Whether any row has one of the model's labels."""
        return any(map(self.layout.labels.get, self._label_values))

    @property
    def unmapped_labels(self) -> list[str]:
        """The values of the label column that `layout.labels` does not map."""
        return [value for value in self._label_values if value not in self.layout.labels]

    def list_warnings(self, is_whole_text: bool = False) -> list[str]:
        """Describe each sheet or label that is not used. A whole-text model needs no aspects."""
        uses_labels = self.has_aspects or is_whole_text
        return list_ignored_content(
            self._sheet, self.layout, uses_labels, self.unmapped_labels, self._detects_label
        )

    def list_notes(self, is_whole_text: bool = False) -> tuple[str, ...]:
        """Return `description`, followed by `list_warnings(is_whole_text)`."""
        return self.description, *self.list_warnings(is_whole_text)

    def iter_rows(self) -> Iterator[Row]:
        """Read the file again, and yield each row."""
        column_defaults = dict.fromkeys(self.other_columns, self._sheet.missing_value)
        annotation_columns = find_annotation_columns(self.other_columns, self.layout)
        for row_number, raw_row in enumerate(self._sheet.iter_rows(), 1):
            yield parse_row(row_number, raw_row, self.layout, column_defaults, annotation_columns)

    @cached_property
    def preview_rows(self) -> list[Row]:
        """The rows of a preview, cached because reopening a large workbook is slow."""
        return [*islice(self.iter_rows(), _PREVIEW_ROW_COUNT)]

    def with_label_mapping(self, value: str, label: str) -> Table:
        """Map one value of the label column, without reading the file again.

        Args:
            value: A key of `layout.labels` or an item of `unmapped_labels`.
            label: The label that `value` denotes, or "" for no label.

        Returns:
            A copy of the table with the mapping added.

        Raises:
            InputError: `label` is unknown.
        """
        table = replace(self, _user_mapping={**self._user_mapping, value: label})
        return table.with_label_schema(self.layout.label_schema)

    def with_label_schema(self, schema: LabelSchema) -> Table:
        """Map the label column to a model's labels, without reading the file again.

        Args:
            schema: The model's labels.

        Returns:
            A copy of the table whose rows have labels in `schema`.

        Raises:
            InputError: The user's mapping names a label that is not in `schema`.
        """
        mapping = infer_label_mapping(self._label_values, self._sheet.label_codes, schema)
        mapping |= parse_label_mapping(self._user_mapping, schema)
        return replace(self, layout=replace(self.layout, labels=mapping, label_schema=schema))

    def require_labels(self) -> None:
        """Check that the table can be used for evaluation or training.

        Raises:
            InputError: The label column is missing, has unmapped values or has no labels.
        """
        if self.unmapped_labels:
            raise InputError(
                f"{self.name}: column {self.layout.label!r} has ambiguous labels: "
                f"{format_names(self.unmapped_labels)}. Map each to a label.",
                code="unmapped_labels",
                column=self.layout.label,
                values=self.unmapped_labels,
            )
        if not self.layout.label:
            raise InputError(
                f"{self.name} has no unique label column among {format_names(self.header)}. "
                "Specify the label column, and map any codes or star ratings to labels.",
                code="missing_labels",
                file=self.name,
            )
        if not self.has_labels:
            raise InputError(
                f"{self.name}: no row of column {self.layout.label!r} is one of "
                f"{', '.join(self.layout.label_schema.names)}. Specify another label column, or "
                "map its values to labels.",
                code="missing_labels",
                file=self.name,
            )


def open_table(
    source: str | Path | InMemoryFile | DataFrame | Iterable[str | None],
    layout: Layout = _DEFAULT_LAYOUT,
) -> Table:
    """Open a table and scan all its rows, so that a malformed file fails before any inference.

    Args:
        source: A path, an in-memory file, a pandas DataFrame, or a list or Series of texts.
        layout: The sheet, encoding, columns and label mapping. By default all are detected.

    Returns:
        The table, with its layout resolved.

    Raises:
        ColumnsError: A column is missing or ambiguous.
        InputError: The file is unreadable, empty, malformed or over a limit.
    """
    user_mapping = parse_label_mapping(layout.labels, layout.label_schema)
    if not isinstance(source, str | PathLike | InMemoryFile):
        if hasattr(source, "itertuples"):
            return _scan_table("The DataFrame", read_dataframe(source), layout, user_mapping)
        return _scan_table("The input", read_texts(source), layout, user_mapping)
    file = InputFile(source if isinstance(source, InMemoryFile) else Path(source))
    file_version = FileVersion.from_source(file.source)
    file = InputFile(source if isinstance(source, InMemoryFile) else Path(source), layout.encoding)
    table = _scan_table(file.name, read_file(file, layout), layout, user_mapping)
    if not table.row_count:
        raise InputError(
            f"{file.name} has no rows. Add at least one, or export it again.",
            code="empty_file",
            file=file.name,
        )
    return replace(table, path=file_version.path, file_version=file_version)


def list_sheet_names(file: InMemoryFile) -> tuple[str, ...]:
    """Return the values that `Layout.sheet` can have, or none if `file` is unreadable."""
    try:
        return read_file(InputFile(file), _DEFAULT_LAYOUT).all_sheet_names
    except InputError:
        return ()


def _scan_table(name: str, sheet: Sheet, layout: Layout, user_mapping: dict[str, str]) -> Table:
    limits.check_column_count(name, len(sheet.header))
    rows = iter(sheet.iter_rows())
    first_rows = list(islice(rows, _DETECTION_ROW_COUNT))
    if requires_flattening(sheet.header, first_rows, layout):
        return _scan_table(name, flatten_sheet(name, sheet), layout, user_mapping)
    if sheet.has_fixed_columns and layout.text is None:
        layout = replace(layout, text="text")
    detects_label = layout.label is None
    layout = resolve_columns(name, sheet.header, first_rows, layout)
    aspect_columns = [column for column in (layout.aspect, layout.start, layout.end) if column]
    row_count, has_aspects = 0, False
    label_values: set[str] = set()
    nonempty_columns: set[str] = set()
    for row_count, row in enumerate(chain(first_rows, rows), 1):
        limits.check_limit(name, row_count, limits.MAX_ROWS, "rows")
        has_aspects = has_aspects or not all(is_blank(row.cells.get(c)) for c in aspect_columns)
        nonempty_columns.update(c for c in sheet.optional_columns if not is_blank(row.cells.get(c)))
        if layout.label and len(label_values) < _MAX_LABEL_VALUES:
            label_values.add(normalize_label(row.cells.get(layout.label)))
    input_columns = {layout.text, *aspect_columns}
    dropped_columns = sheet.optional_columns - nonempty_columns - input_columns
    dropped_columns -= {layout.label, layout.title}
    header = [column for column in sheet.header if column not in dropped_columns]
    other_columns = [column for column in header if column not in input_columns]
    is_setfit = "ordinal" in find_annotation_columns(other_columns, layout)
    return Table(
        name=name,
        format=f"{sheet.format}, SetFit's columns" if is_setfit else sheet.format,
        header=header,
        layout=layout,
        other_columns=other_columns,
        row_count=row_count,
        has_aspects=has_aspects,
        _label_values=sorted(label_values - {""}),
        _user_mapping=user_mapping,
        _detects_label=detects_label,
        _sheet=sheet,
    ).with_label_schema(layout.label_schema)
