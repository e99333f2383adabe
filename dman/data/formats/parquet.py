"""Reads Parquet files, with PyArrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dman.data import limits
from dman.data.cell_values import is_blank, to_builtin
from dman.data.columns import Layout
from dman.data.input_file import InputFile
from dman.data.sheet import RawRow, Sheet, make_names_unique
from dman.errors import InputError

ARROW_ERRORS = (pa.ArrowException, OSError, ValueError, TypeError, OverflowError)
BATCH_SIZE = 1_000

_SIZE_CHECK_BATCH_SIZE = 20_000
_MIN_LIST_ITEM_BYTES = 8
# Arrow cannot read these encodings as dictionary arrays.
_DELTA_ENCODINGS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}


def read_parquet(file: InputFile, layout: Layout) -> Sheet:
    """Read the non-empty rows of a Parquet file.

    Raises:
        InputError: The file is corrupt or over a limit.
    """
    with _open_parquet(file) as parquet:
        limits.check_limit(file.name, parquet.metadata.num_rows, limits.MAX_ROWS, "rows")
        limits.check_column_count(file.name, len(parquet.schema_arrow))
        names = make_names_unique(parquet.schema_arrow.names)
        for size in _estimate_uncompressed_sizes(file, parquet.metadata):
            limits.check_limit(
                file.name, size, limits.MAX_UNCOMPRESSED_BYTES, "bytes when unpacked"
            )

    def iter_rows() -> Iterator[RawRow]:
        with _open_parquet(file) as parquet:
            for batch in parquet.iter_batches(BATCH_SIZE, use_threads=False):
                for row in zip(*(column.to_pylist() for column in batch.columns), strict=True):
                    cells = dict(zip(names, map(to_builtin, row), strict=True))
                    if not all(map(is_blank, cells.values())):
                        yield RawRow(cells)

    return Sheet("Parquet", names, iter_rows)


@contextmanager
def _open_parquet(file: InputFile, **options: Any) -> Iterator[pq.ParquetFile]:
    with file.open() as stream:
        try:
            yield pq.ParquetFile(stream, buffer_size=1 << 20, pre_buffer=False, **options)
        except (InputError, MemoryError):
            raise
        except (*ARROW_ERRORS, RecursionError) as error:
            raise InputError(
                f"{file.name} is truncated, corrupt or too deeply nested. Export it again.",
                code="malformed_file",
                file=file.name,
            ) from error


def _estimate_uncompressed_sizes(file: InputFile, metadata: pq.FileMetaData) -> Iterator[int]:
    """Yield lower bounds, cheapest first. The size in `metadata` counts a repeated value once."""
    row_groups = [metadata.row_group(index) for index in range(metadata.num_row_groups)]
    yield sum(group.total_byte_size for group in row_groups)
    size, string_columns = 0, []
    for index, leaf in enumerate(metadata.schema):
        chunks = [group.column(index) for group in row_groups]
        value_bytes = max(leaf.length, _MIN_LIST_ITEM_BYTES if leaf.max_repetition_level else 0)
        size += value_bytes * sum(chunk.num_values for chunk in chunks)
        encodings = {encoding for chunk in chunks for encoding in chunk.encodings}
        if leaf.physical_type == "BYTE_ARRAY" and not encodings & _DELTA_ENCODINGS:
            string_columns.append(leaf.path)
    yield size
    # Dictionary arrays keep repeated strings as indices, so measuring them does not expand them.
    with _open_parquet(file, read_dictionary=string_columns) as parquet:
        for index in range(len(row_groups)):
            for batch in parquet.iter_batches(
                _SIZE_CHECK_BATCH_SIZE, [index], string_columns, use_threads=False
            ):
                size += sum(map(_count_string_bytes, batch.columns))
                yield size


def _count_string_bytes(array: pa.Array) -> int:
    if isinstance(array, pa.DictionaryArray):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices), min_count=0).as_py()
    if isinstance(array, pa.StructArray):
        return sum(map(_count_string_bytes, array.flatten()))
    return _count_string_bytes(array.values) if hasattr(array, "values") else array.nbytes
