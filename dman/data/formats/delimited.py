"""Reads CSV and TSV as spreadsheets save them, and writes CSV that they open safely."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, BinaryIO

from dman.data import limits
from dman.data.cell_values import replace_surrogates, to_text
from dman.data.column_names import is_export_header
from dman.data.columns import Layout, count_roles
from dman.data.header_detection import build_sheet, find_header, read_header_candidates
from dman.data.input_file import InputFile
from dman.data.sheet import Sheet
from dman.errors import InputError

DELIMITERS = ",;\t|"
NO_DELIMITER = "\x1f"  # for a single-column file, in which a comma is part of the text
_SEP_DIRECTIVE = re.compile(r'\s*"?sep=([^\r\n"])"?[,;\t]*(?:\r\n?|\n)', re.IGNORECASE)
_SAMPLE_CHARACTERS = 200_000
_MIN_CONSISTENCY = 0.7
_FORMULA = re.compile(r"'*[-=+@\t\r]")  # includes leading apostrophes, so escaping is reversible
_NUMBER = re.compile(r"[-+]?[0-9]+([.,][0-9]+)*([eE][-+]?[0-9]+)?")


@dataclass(frozen=True)
class _DialectCandidate:
    """The result of parsing the start of a file with one delimiter."""

    delimiter: str
    header: list[str]
    role_count: int
    consistency: float  # the fraction of rows with the modal cell count; 0 if that count is 1


def read_csv(file: InputFile, layout: Layout) -> Sheet | None:
    """Read a .csv or .tsv file, or return None for any other extension.

    Raises:
        InputError: The file has only empty cells, or too many columns.
    """
    if file.extension not in (".csv", ".tsv"):
        return None
    return _read_table(file, _detect_dialect(file, layout), layout)


def read_delimited_text(file: InputFile, layout: Layout) -> Sheet | None:
    """Read a text file that has a header or consistent tabs, or return None for any other.

    Raises:
        InputError: The file has only empty cells, or too many columns.
    """
    dialect = _detect_dialect(file, layout)
    is_tsv = (
        dialect.delimiter == "\t" and dialect.consistency == 1 and len(file.prefix.splitlines()) > 1
    )
    has_header = len(dialect.header) > 1 and (
        dialect.role_count > 1
        or (dialect.role_count == 1 and dialect.consistency > _MIN_CONSISTENCY)
    )
    return _read_table(file, dialect, layout) if is_tsv or has_header else None


def write_csv(rows: Iterable[Sequence[Any]], stream: BinaryIO) -> None:
    """Write `rows` as UTF-8 with the byte-order mark that Excel needs, escaping formulas."""
    writer = csv.writer(codecs.getwriter("utf-8-sig")(stream))
    writer.writerows(
        [_escape_formula(replace_surrogates(to_text(value))) for value in row] for row in rows
    )


def _escape_formula(cell: str) -> str:
    return "'" + cell if _FORMULA.match(cell) and not _NUMBER.fullmatch(cell) else cell


def _unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _read_table(file: InputFile, dialect: _DialectCandidate, layout: Layout) -> Sheet:
    is_multi_column = len(dialect.header) > 1
    delimiter = dialect.delimiter if is_multi_column else NO_DELIMITER
    is_padded = is_multi_column and all(cell.startswith(" ") for cell in dialect.header[1:])
    options: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": is_padded}
    if delimiter == "\t" and not _is_quoted_tsv(file, options, len(dialect.header)):
        options["quoting"] = csv.QUOTE_NONE
    is_export = is_export_header(dialect.header)

    def iter_rows() -> Iterator[Sequence[str]]:
        for row in _parse_rows(file, options):
            yield list(map(_unescape_formula, row)) if is_export else row

    first_rows = read_header_candidates(iter_rows())
    limits.check_column_count(file.name, max(map(len, first_rows), default=0))
    header = find_header(first_rows or [[""]], layout)
    return build_sheet("TSV" if delimiter == "\t" else "CSV", header, iter_rows, "")


def _is_quoted_tsv(file: InputFile, options: dict[str, Any], column_count: int) -> bool:
    """Return whether quotes delimit cells. Most programs other than spreadsheets write none."""
    try:
        for row in _parse_rows(file, options):
            # Between two unrelated quotes are whole rows, so each line has all its tabs.
            lines = [line for line in re.split("[\r\n]", "\t".join(row)) if line.strip()]
            if len(lines) > 1 and all(line.count("\t") == column_count - 1 for line in lines):
                return False
    except InputError:
        return False
    return True


def create_csv_reader(lines: Iterable[str], **options: Any) -> Iterator[list[str]]:
    """Return `csv.reader(lines, **options)`, for fields of up to `MAX_LINE_CHARACTERS`."""
    # The csv module has only a process-wide limit, so it is raised on use and never lowered.
    csv.field_size_limit(max(csv.field_size_limit(), limits.MAX_LINE_CHARACTERS))
    return csv.reader(lines, **options)


def _parse_rows(file: InputFile, options: dict[str, Any]) -> Iterator[list[str]]:
    directive = _SEP_DIRECTIVE.match(file.read_text(100))
    line_count = len(directive[0].splitlines()) if directive else 0  # lines consumed
    row_line_number, row_length = line_count + 1, 0

    def iter_lines() -> Iterator[str]:
        nonlocal line_count, row_length
        for line in islice(file.iter_lines(), line_count, None):
            line_count += 1
            row_length += len(line)
            if row_length > limits.MAX_LINE_CHARACTERS:
                limits.check_limit(
                    f"{file.name}, the row from line {row_line_number},",
                    row_length,
                    limits.MAX_LINE_CHARACTERS,
                    "characters",
                    "Check that row for an unclosed quotation mark.",
                )
            yield line

    try:
        for row in create_csv_reader(iter_lines(), strict=True, **options):
            row_line_number, row_length = line_count + 1, 0
            yield row
    except csv.Error as error:
        raise InputError(
            f"{file.name}, line {row_line_number}: a quoted cell is not closed correctly, or the "
            "file is truncated. Double any quotation mark inside a cell, or export it again.",
            code="malformed_file",
            file=file.name,
            line=row_line_number,
        ) from error


def _detect_dialect(file: InputFile, layout: Layout) -> _DialectCandidate:
    text, delimiters = file.read_text(_SAMPLE_CHARACTERS), DELIMITERS
    if directive := _SEP_DIRECTIVE.match(text):
        text, delimiters = text[directive.end() :], directive[1]
    candidates = [_evaluate_delimiter(delimiter, text, layout) for delimiter in delimiters]
    if not all(candidate.header for candidate in candidates):
        raise InputError(
            f"{file.name} has only empty cells. Export it again.", code="empty_file", file=file.name
        )
    return max(
        candidates,
        key=lambda c: (c.role_count if len(c.header) > 1 else 0, c.consistency, len(c.header)),
    )


def _evaluate_delimiter(delimiter: str, text: str, layout: Layout) -> _DialectCandidate:
    reader = create_csv_reader(io.StringIO(text, newline=""), delimiter=delimiter)
    rows = read_header_candidates(reader)
    if not rows:
        return _DialectCandidate(delimiter, [], 0, 0)
    modal_width, row_count = Counter(map(len, rows)).most_common(1)[0]
    header = rows[find_header(rows, layout).start]
    consistency = row_count / len(rows) if modal_width > 1 else 0
    role_count = count_roles(header, layout)
    return _DialectCandidate(delimiter, header, role_count, consistency)
