"""Reads Excel workbooks, with openpyxl."""

import re
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from itertools import islice
from typing import IO, Any, BinaryIO

from openpyxl import Workbook
from openpyxl.reader.excel import ExcelReader
from openpyxl.utils.escape import unescape

from dman.data import limits
from dman.data.cell_values import to_text
from dman.data.column_names import match_name
from dman.data.columns import Layout, count_roles
from dman.data.formats.xml_limits import XmlLimitChecker
from dman.data.header_detection import build_sheet, find_header, read_header_candidates
from dman.data.input_file import InputFile
from dman.data.sheet import RawRow, Sheet
from dman.data.sheet_selection import select_sheets
from dman.data.text_columns import find_text_columns
from dman.errors import InputError

_CONTINUATION_COLUMN = re.compile(r".* \(continued \d+\)", re.DOTALL)  # see `xlsx_writer`


def read_xlsx(file: InputFile, layout: Layout) -> Sheet:
    """Read `layout.sheet`, or the visible worksheets that have the reviews' columns.

    A formula cell gives its cached value.

    Raises:
        InputError: The workbook is corrupt, empty or over a limit.
    """
    # openpyxl warns about the styles and extensions that it drops; no value depends on them.
    # `catch_warnings` cannot scope this filter: rows are read lazily, and from several threads.
    warnings.filterwarnings("ignore", category=UserWarning, module=r"openpyxl\.")
    checker = XmlLimitChecker(file.name, {"row", "si"})
    sheets, scores = {}, {}
    with _open_workbook(file, checker) as workbook:
        for worksheet in workbook.worksheets:
            if first_rows := read_header_candidates(_iter_rows(worksheet)):
                title = worksheet.title
                sheets[title] = _build_worksheet(file, checker, title, first_rows, layout)
                if worksheet.sheet_state == "visible":
                    scores[title] = _score_worksheet(sheets[title], first_rows, layout)
    if not scores and not (sheets and layout.sheet):
        raise InputError(
            f"{file.name} has only empty cells. Export it again.", code="empty_file", file=file.name
        )
    candidates = sorted(scores, key=scores.__getitem__, reverse=True)
    return select_sheets(file.name, sheets, candidates, layout.sheet)


def _build_worksheet(
    file: InputFile,
    checker: XmlLimitChecker,
    title: str,
    first_rows: list[list[str]],
    layout: Layout,
) -> Sheet:
    column_count = max(map(len, first_rows))
    header = find_header(first_rows, layout)
    names = header.names + [""] * (column_count - len(header.names))
    continuation_indices = [
        index for index, name in enumerate(names) if index and _CONTINUATION_COLUMN.fullmatch(name)
    ]

    def iter_rows() -> Iterator[Sequence[Any]]:
        with _open_workbook(file, checker) as workbook:
            for row in _iter_rows(workbook[title]):
                yield list(map(_unescape_value, _join_continuations(row, continuation_indices)))

    names = [unescape(name) for i, name in enumerate(names) if i not in continuation_indices]
    return build_sheet("Excel", replace(header, names=names), iter_rows)


def _score_worksheet(
    sheet: Sheet, first_rows: list[list[str]], layout: Layout
) -> tuple[bool, int, int]:
    """Rank a worksheet by whether it has text, then by its roles, then by its sampled rows."""
    rows = [
        RawRow(dict(zip(sheet.header, row, strict=False)))
        for row in first_rows[sheet.header_row_count :]
    ]
    if layout.text:
        has_text = bool(match_name(layout.text, sheet.header))
    else:
        has_text = bool(find_text_columns(sheet.header, rows))
    return has_text and bool(rows), count_roles(sheet.header, layout), len(rows)


class _CheckedArchive(zipfile.ZipFile):
    """Checks each part's limits when it is first opened. Unused parts are never parsed."""

    def __init__(self, stream: BinaryIO, checker: XmlLimitChecker) -> None:
        super().__init__(stream)
        self._checker = checker

    def open(self, name: Any, *args: Any, **kwargs: Any) -> IO[bytes]:
        with super().open(name) as part:
            self._checker.check_part(part, name)
        return super().open(name, *args, **kwargs)


@contextmanager
def _open_workbook(file: InputFile, checker: XmlLimitChecker) -> Iterator[Workbook]:
    with file.open() as stream:
        try:
            reader = ExcelReader(stream, read_only=True, data_only=True, keep_links=False)
            reader.archive = _CheckedArchive(stream, checker)  # undocumented attribute
            size = sum(member.file_size for member in reader.archive.infolist())
            limits.check_limit(
                file.name, size, limits.MAX_UNCOMPRESSED_BYTES, "bytes when unpacked"
            )
            reader.read()
            with closing(reader.wb):
                yield reader.wb
        except (InputError, MemoryError):
            raise
        except Exception as error:  # openpyxl has no exception type for a corrupt part
            if isinstance(error.__cause__, InputError):  # openpyxl wraps every ValueError
                raise error.__cause__ from None
            raise InputError(
                f"{file.name} is truncated or is not a workbook. "
                "Save it again from Excel, as .xlsx or CSV.",
                code="malformed_file",
                file=file.name,
            ) from error


def _iter_rows(worksheet: Any) -> Iterator[list[Any]]:
    worksheet.reset_dimensions()  # some programs write incorrect dimensions
    for cells in islice(worksheet.iter_rows(values_only=True), limits.MAX_EXCEL_ROWS):
        row = list(cells)
        while row and row[-1] is None:
            row.pop()
        yield row


def _join_continuations(row: Sequence[Any], continuation_indices: list[int]) -> list[Any]:
    cells = list(row)
    for index in reversed(continuation_indices):
        if index < len(cells) and (chunk := cells.pop(index)) is not None:
            cells[index - 1] = to_text(cells[index - 1]) + to_text(chunk)
    return cells


def _unescape_value(value: Any) -> Any:
    return unescape(value) if isinstance(value, str) else value
