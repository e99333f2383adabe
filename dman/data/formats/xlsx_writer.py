"""Writes Excel workbooks, with XlsxWriter."""

import io
import re
import traceback
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, datetime, time
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.worksheet import Worksheet

from dman.data import limits
from dman.data.cell_values import replace_surrogates, to_builtin, to_text

_MAX_CELL_LENGTH = 32_767  # UTF-16 code units
_CHUNK_LENGTH = 16_000  # characters; fits in a cell even if each needs two code units
_MAX_EXACT_NUMBER = 10**15
_ESCAPED_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_DATE_FORMATS = {datetime: "yyyy-mm-dd h:mm:ss", date: "yyyy-mm-dd", time: "h:mm:ss"}
_WORKBOOK_OPTIONS = {
    "constant_memory": True,
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "use_zip64": True,
}


def write_xlsx(iter_rows: Callable[[], Iterable[Sequence[Any]]], stream: BinaryIO) -> None:
    """Write a workbook with one worksheet, in which no cell is a formula or a link.

    A value that is too long for one cell overflows into "name (continued N)" columns.

    Args:
        iter_rows: Returns a new iterator over the header and the data rows. Called twice.
        stream: The destination.

    Raises:
        InputError: There are more rows than a worksheet can hold.
        OSError: `stream` or a temporary file cannot be written.
    """
    chunk_counts: list[int] = []  # the maximum of each column
    for row_count, row in enumerate(iter_rows(), 1):
        limits.check_excel_row_count(row_count)
        row_chunk_counts = [len(_split_value(value)) for value in row]
        chunk_counts = list(map(max, chunk_counts or row_chunk_counts, row_chunk_counts))
    with _create_workbook(stream) as (workbook, worksheet):
        date_formats = {
            date_type: workbook.add_format({"num_format": pattern})
            for date_type, pattern in _DATE_FORMATS.items()
        }
        worksheet.freeze_panes(1, 0)
        for row_index, row in enumerate(iter_rows()):
            for column_index, value in enumerate(_expand_row(row, chunk_counts, row_index == 0)):
                if isinstance(value, str):  # `write` would make an array formula of "{=A1}"
                    worksheet.write_string(row_index, column_index, value)
                elif value is not None:
                    formats = (f for type_, f in date_formats.items() if isinstance(value, type_))
                    worksheet.write(row_index, column_index, value, next(formats, None))


class _LosslessWorksheet(Worksheet):
    """Escapes every "_xHHHH". XlsxWriter misses those that an adjacent escape completes."""

    @staticmethod
    def _escape_control_characters(data: str | float) -> str:
        return _ESCAPED_CHARACTER.sub(lambda match: f"_x{ord(match[0]):04X}_", str(data))


@contextmanager
def _create_workbook(stream: BinaryIO) -> Iterator[tuple[Workbook, Worksheet]]:
    """Write a workbook to `stream` on success. No temporary file outlives a failure."""
    # The archive is buffered: XlsxWriter leaves its ZipFile open after an error, and that object's
    # finalizer would print a traceback when it writes to a full disk or a closed stream.
    archive = io.BytesIO()
    with TemporaryDirectory(prefix="dman-xlsx-", ignore_cleanup_errors=True) as directory:
        workbook = Workbook(archive, _WORKBOOK_OPTIONS | {"tmpdir": directory})
        worksheet = workbook.add_worksheet("Results", _LosslessWorksheet)
        try:
            yield workbook, worksheet
            workbook.close()
        except FileCreateError as error:
            os_error = error.args[0]
            traceback.clear_frames(os_error.__traceback__)  # finalizes it while `archive` is open
            raise os_error from None
        finally:
            with suppress(OSError):
                worksheet.row_data_fh.close()  # Windows cannot delete an open file
    stream.write(archive.getbuffer())


def _expand_row(row: Sequence[Any], chunk_counts: list[int], is_header: bool) -> Iterator[Any]:
    """Yield `chunk_counts[i]` cells for value `i` of `row`."""
    for value, chunk_count in zip(row, chunk_counts, strict=True):
        chunks = _split_value(value)
        yield from chunks
        for index in range(len(chunks), chunk_count):
            yield f"{chunks[0]} (continued {index})" if is_header else None


def _split_value(value: Any) -> list[Any]:
    """Return the cells of one value: itself, its text, or chunks of its text."""
    value = to_builtin(value)
    if _has_native_type(value):
        return [value]
    text = replace_surrogates(to_text(value))
    if len(text) <= _CHUNK_LENGTH or len(text.encode("utf-16-le")) <= 2 * _MAX_CELL_LENGTH:
        return [text]
    chunks, start = [], 0
    while start < len(text):
        end = start + _CHUNK_LENGTH
        # Chunks are escaped separately but unescaped after joining, so none may split "_xHHHH".
        if (escape_start := text.rfind("_", end - 5, end)) >= 0:
            end = escape_start
        chunks.append(text[start:end])
        start = end
    return chunks


def _has_native_type(value: Any) -> bool:
    """Return whether Excel can store `value` without converting it to text."""
    if isinstance(value, date | time):
        return getattr(value, "tzinfo", None) is None and getattr(value, "year", 1901) > 1900
    return value is None or (isinstance(value, int | float) and abs(value) < _MAX_EXACT_NUMBER)
