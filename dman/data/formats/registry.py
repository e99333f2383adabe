"""The file readers. To add one, write its module in this package and list it here.

A reader is a function `(file: InputFile, layout: Layout) -> Sheet | None`. It is listed as
"module:function" and imported on first use, so reading CSV loads neither openpyxl nor PyArrow.
"""

import pkgutil
from collections.abc import Callable
from typing import NamedTuple

from dman.data.columns import Layout
from dman.data.input_file import InputFile
from dman.data.sheet import Sheet

Reader = Callable[[InputFile, Layout], Sheet | None]

ZIP_SIGNATURE = b"PK\x03\x04"
PARQUET_SIGNATURE = b"PAR1"


class BinaryFormat(NamedTuple):
    """A format that is identified by its extension together with its first bytes."""

    reader_name: str
    extensions: tuple[str, ...]
    signature: bytes


BINARY_FORMATS = (
    BinaryFormat("xlsx:read_xlsx", (".xlsx", ".xlsm"), ZIP_SIGNATURE),
    BinaryFormat("parquet:read_parquet", (".parquet", ".pq"), PARQUET_SIGNATURE),
)

# Tried in order. Each returns None for a file that is not in its format.
TEXT_READERS = (
    "semeval:read_semeval_file",
    "json:read_json",
    "towe:read_towe_file",
    "delimited:read_csv",
    "line_based:read_annotated_lines",
    "delimited:read_delimited_text",
    "line_based:read_plain_text",
)

# Their formats define the encoding, so `Layout.encoding` does not apply.
SELF_DECODING_READERS = ("semeval:read_semeval_file", *(f.reader_name for f in BINARY_FORMATS))


def load_reader(name: str) -> Reader:
    """Import the reader that is listed as `name`."""
    return pkgutil.resolve_name(f"{__package__}.{name}")
