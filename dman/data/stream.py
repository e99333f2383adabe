"""Reads rows from a stream in one pass: JSON Lines, CSV or TSV with a header, or plain text."""

import csv
import io
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import chain, count
from typing import BinaryIO

from dman.data import limits
from dman.data.cell_values import is_blank, replace_surrogates
from dman.data.column_names import ROLES
from dman.data.columns import Layout, count_roles, resolve_columns
from dman.data.formats.delimited import DELIMITERS, NO_DELIMITER, create_csv_reader
from dman.data.formats.json import parse_json_line
from dman.data.header_detection import build_grid_row
from dman.data.input_file import resolve_encoding
from dman.data.nested_cells import flatten_cells, requires_flattening
from dman.data.row_parsing import find_annotation_columns, parse_row
from dman.data.sheet import RawRow, Sheet, make_names_unique
from dman.data.sheet_selection import build_sheet_error
from dman.data.table_description import describe_reading
from dman.errors import InputError
from dman.schemas.examples import Row

STREAM_NAME = "Standard input"
# The first line of a JSON document, of XML, or of binary data, which includes UTF-16.
_UNSUPPORTED_PREFIX = re.compile(r'\s*(\[\s*(\{|"|$)|\{\s*$|<\?xml)|.*[\x00-\x08]')
_JSON_OBJECT_PREFIX = re.compile(r'\s*\{\s*["}]')
_UNDECODED_BYTE = re.compile("[\udc80-\udcff]")


def read_stream(
    stream: BinaryIO, layout: Layout, on_layout: Callable[[str], object]
) -> Iterator[Row]:
    """Yield each row as soon as its line is complete. A blank or invalid line is also a row.

    Args:
        stream: The input. Its first non-blank line decides the format.
        layout: The requested columns and encoding. A title column is not detected.
        on_layout: Called with a description of the format and the columns when those change.

    Raises:
        InputError: The format cannot be streamed, or a column is missing or ambiguous.
    """
    if layout.sheet:
        raise build_sheet_error(STREAM_NAME, layout.sheet, [])
    encoding = resolve_encoding(layout.encoding or "utf-8")
    format, raw_rows = _detect_format(_iter_lines(stream, encoding), layout)
    requested = replace(layout, title=layout.title or "", label=layout.label or "")
    header: dict[str, None] = {}
    resolved = Layout()
    for row_number, raw_row in enumerate(raw_rows, 1):
        if requires_flattening([*raw_row.cells], [raw_row], requested):
            raw_row = replace(raw_row, cells=flatten_cells(raw_row.cells))
        if raw_row.cells.keys() - header.keys():  # JSON objects may add keys at any line
            header |= dict.fromkeys(raw_row.cells)
            limits.check_column_count(STREAM_NAME, len(header))
            previous = resolved
            resolved = resolve_columns(STREAM_NAME, [*header], [raw_row], requested)
            assigned = {role: column for role in ROLES if (column := getattr(resolved, role))}
            requested = replace(requested, **assigned)  # a column keeps its role
            if resolved != previous:
                sheet = Sheet(format, [*header], list, encoding=encoding)
                on_layout(describe_reading(STREAM_NAME, format, sheet, resolved))
        input_columns = {resolved.text, resolved.aspect, resolved.start, resolved.end}
        columns = [column for column in header if column not in input_columns]
        annotation_columns = find_annotation_columns(columns, resolved)
        row = parse_row(row_number, raw_row, resolved, dict.fromkeys(columns), annotation_columns)
        if _UNDECODED_BYTE.search(row.text + row.aspect):
            message = f"the row is not valid {encoding.upper()}"
            row = replace(row, error_message=message, error_code="invalid_encoding")
        yield replace(row, text=replace_surrogates(row.text))


def _iter_lines(stream: BinaryIO, encoding: str) -> Iterator[str]:
    """Yield each line with its line ending. Undecodable bytes become surrogate code points."""
    codec = "utf-8-sig" if encoding == "utf-8" else encoding
    text = io.TextIOWrapper(stream, codec, "surrogateescape", newline="\n")
    max_length = limits.MAX_LINE_CHARACTERS
    try:
        for line_number in count(1):
            if not (line := text.readline(max_length + 1)):
                return
            location = f"{STREAM_NAME}, line {line_number},"
            limits.check_limit(location, len(line), max_length, "characters")
            yield line
    except UnicodeError as error:  # surrogates cannot represent every error of UTF-16
        raise InputError(
            f"{STREAM_NAME} is not text in {encoding}. Specify its encoding.",
            code="invalid_encoding",
            file=STREAM_NAME,
        ) from error


def _detect_format(lines: Iterator[str], layout: Layout) -> tuple[str, Iterator[RawRow]]:
    blank_count, first_line = 0, ""
    for first_line in lines:
        if first_line.strip():
            break
        blank_count += 1
    if not first_line.strip():
        return "Plain text", (RawRow({}) for _ in range(blank_count))
    if _UNSUPPORTED_PREFIX.match(first_line):
        raise InputError(
            f"{STREAM_NAME} is not JSON Lines, CSV, TSV or plain text in the expected encoding. "
            "Pass another format as a file.",
            code="unsupported_input_format",
            file=STREAM_NAME,
        )
    all_lines = chain(("" for _ in range(blank_count)), [first_line], lines)
    if _JSON_OBJECT_PREFIX.match(first_line):
        return "JSON Lines", (
            parse_json_line(line, number) if line.strip() else RawRow({})
            for number, line in enumerate(all_lines, 1)
        )
    header_line = " ".join(first_line.splitlines())
    headers = {d: next(create_csv_reader([header_line], delimiter=d)) for d in DELIMITERS}
    delimiter = max(headers, key=lambda d: (count_roles(headers[d], layout), len(headers[d])))
    if layout.text or count_roles(headers[delimiter], layout):
        header = make_names_unique(headers[delimiter])
        rows = _iter_delimited_rows(lines, header, delimiter, blank_count + 1)
        return "TSV" if delimiter == "\t" else "CSV", rows
    texts = (line.rstrip("\r\n") for line in all_lines)
    return "Plain text", (RawRow({} if is_blank(text) else {"text": text}) for text in texts)


def _iter_delimited_rows(
    lines: Iterator[str], header: list[str], delimiter: str, header_line_number: int
) -> Iterator[RawRow]:
    line_number = header_line_number

    def count_lines() -> Iterator[str]:
        nonlocal line_number
        for line in lines:
            line_number += 1
            yield line

    delimiter = delimiter if len(header) > 1 else NO_DELIMITER
    reader = create_csv_reader(count_lines(), delimiter=delimiter, strict=True)
    while True:
        first_line_number = line_number + 1
        try:
            row = build_grid_row(header, next(reader))
        except StopIteration:
            return
        except csv.Error:
            location = f"lines {first_line_number} to {line_number}"
            row = RawRow({}, f"{location} have a quoted cell that is not closed correctly")
        yield replace(row, cells=dict.fromkeys(header, "") | row.cells)
