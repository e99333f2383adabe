"""Selects a file's reader from its extension and its first bytes."""

import re
from dataclasses import replace

from dman.data import limits
from dman.data.columns import Layout
from dman.data.formats import registry
from dman.data.formats.json import JSON_EXTENSIONS, JSON_PREFIX
from dman.data.formats.semeval import XML_PREFIX
from dman.data.input_file import GZIP_SIGNATURE, InputFile
from dman.data.sheet import Sheet
from dman.data.sheet_selection import build_sheet_error
from dman.errors import InputError

# For a file that no binary reader accepts: its signature, then its type and the remedy.
_REJECTED_SIGNATURES = {
    registry.ZIP_SIGNATURE: "a workbook or a zip archive. Rename a workbook to .xlsx, or extract "
    "the archive",
    registry.PARQUET_SIGNATURE: "a Parquet file. Rename it to .parquet",
    b"\xd0\xcf\x11\xe0": "a legacy or password-protected Office file. Save it as unprotected "
    ".xlsx or as CSV",
    GZIP_SIGNATURE: "a saved analysis, or is compressed twice. Specify the original data file",
    b"%PDF-": "a PDF. Export the reviews as CSV",
    b"{\\rtf": "rich text (RTF). Save it as plain text",
    b"\x89PNG": "an image. Export the reviews as CSV",
    b"\xff\xd8\xff": "an image. Export the reviews as CSV",
}
_SIGNATURE_BYTES = 8
_BINARY_PREFIX = re.compile(r"([^\r\n]*[\x00-\x08]){2}")  # two control characters in line 1
_HTML_PREFIX = re.compile(r"<(!doctype html|html)", re.IGNORECASE)


def read_file(file: InputFile, layout: Layout) -> Sheet:
    """Read a file with the first registered reader that accepts it.

    Args:
        file: The file to read.
        layout: The requested columns, which help to locate the header.

    Returns:
        The file's header and rows.

    Raises:
        InputError: The file is empty, malformed, over a limit or in an unsupported format.
    """
    unit = "bytes when unpacked" if file.is_compressed else "bytes"
    limits.check_limit(file.name, file.size, limits.MAX_FILE_BYTES, unit)
    for reader_name in _list_candidate_readers(file):
        if sheet := registry.load_reader(reader_name)(file, layout):
            if layout.sheet and not sheet.sheet_names:
                raise build_sheet_error(file.name, layout.sheet, [])
            if reader_name not in registry.SELF_DECODING_READERS:
                return replace(sheet, encoding=file.encoding)
            if layout.encoding:
                raise InputError(
                    f"{file.name} is {sheet.format}, which defines its own encoding. Omit the "
                    "encoding.",
                    code="encoding_not_applicable",
                    file=file.name,
                )
            return sheet
    raise InputError(
        f"{file.name} is in an unsupported format. Export the reviews as CSV.",
        code="unsupported_input_format",
        file=file.name,
    )


def _list_candidate_readers(file: InputFile) -> tuple[str, ...]:
    first_bytes = file.read_bytes(_SIGNATURE_BYTES)
    formats = [entry for entry in registry.BINARY_FORMATS if file.extension in entry.extensions]
    if names := tuple(f.reader_name for f in formats if first_bytes.startswith(f.signature)):
        if file.is_compressed:  # these formats need random access
            raise InputError(
                f"{file.name} is a {file.extension} file inside a gzip file. Decompress it.",
                code="unsupported_input_format",
                file=file.name,
            )
        return names
    for signature, description in _REJECTED_SIGNATURES.items():
        if first_bytes.startswith(signature):
            raise InputError(
                f"{file.name} is {description}.", code="unsupported_input_format", file=file.name
            )
    if first_bytes and formats:
        raise InputError(
            f"{file.name} is not a {file.extension} file. Rename it with the extension of its "
            "actual format, such as .csv, or export it again.",
            code="wrong_extension",
            file=file.name,
        )
    _validate_text_file(file)
    return registry.TEXT_READERS


def _validate_text_file(file: InputFile) -> None:
    limits.check_limit(file.name, file.count_lines(), limits.MAX_LINES, "lines")
    if not file.prefix:
        raise InputError(
            f"{file.name} is empty. Export it again.", code="empty_file", file=file.name
        )
    if _BINARY_PREFIX.match(file.prefix):
        raise file.build_encoding_error()
    file.check_single_encoding()
    if _HTML_PREFIX.match(file.prefix):
        raise InputError(
            f"{file.name} is a web page (HTML). Download the data file itself.",
            code="unsupported_input_format",
            file=file.name,
        )
    if XML_PREFIX.match(file.prefix) and file.extension in (".csv", ".tsv", *JSON_EXTENSIONS):
        raise InputError(
            f"{file.name} contains XML. Rename it to .xml.", code="wrong_extension", file=file.name
        )
    if JSON_PREFIX.match(file.prefix) and file.extension in (".csv", ".tsv"):
        raise InputError(
            f"{file.name} contains JSON. Rename it to .json.",
            code="wrong_extension",
            file=file.name,
        )
