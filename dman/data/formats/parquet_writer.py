"""Writes Parquet files, with PyArrow."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from itertools import islice
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from dman.data.cell_values import replace_surrogates, to_builtin, to_text
from dman.data.formats.parquet import ARROW_ERRORS, BATCH_SIZE
from dman.data.sheet import make_names_unique

# The types of record fields whose values are all null.
_NULL_COLUMN_TYPES = {
    "start": pa.int64(),
    "end": pa.int64(),
    "implicit": pa.bool_(),
    "prediction": pa.string(),
}

RecordSource = Callable[[], Iterable[dict[str, Any]]]


def write_parquet(iter_records: RecordSource, stream: BinaryIO) -> None:
    """Write records as Parquet. A column whose values have no common type is written as text.

    Args:
        iter_records: Returns a new iterator over the records. Called up to three times.
        stream: The destination.
    """
    types = _infer_column_types(iter_records)
    names = make_names_unique(map(replace_surrogates, types))
    data_types = (pa.string() if data_type is None else data_type for data_type in types.values())
    schema = pa.schema(zip(names, data_types, strict=True))
    with pq.ParquetWriter(stream, schema) as writer:
        for batch in _iter_batches(iter_records):
            arrays = [_build_array(values, types[name]) for name, values in batch.items()]
            writer.write_batch(pa.record_batch(arrays, schema=schema))


def _iter_batches(iter_records: RecordSource) -> Iterator[dict[str, list[Any]]]:
    iterator = iter(iter_records())
    while batch := list(islice(iterator, BATCH_SIZE)):
        yield {
            name: [_sanitize_strings(to_builtin(record[name])) for record in batch]
            for name in batch[0]
        }


def _sanitize_strings(value: Any) -> Any:
    if isinstance(value, dict):
        return {replace_surrogates(key): _sanitize_strings(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_sanitize_strings, value))
    return replace_surrogates(value) if isinstance(value, str) else value


def _build_array(values: list[Any], data_type: pa.DataType | None) -> pa.Array:
    if data_type is None:
        return pa.array(
            [v if v is None else replace_surrogates(to_text(v)) for v in values], pa.string()
        )
    return pa.array(values, data_type)


def _infer_column_types(iter_records: RecordSource) -> dict[str, pa.DataType | None]:
    """Infer each column's type. None means that its values must be converted to text."""
    batch_types: dict[str, dict[pa.DataType | None, None]] = defaultdict(dict)
    for batch in _iter_batches(iter_records):
        for name, values in batch.items():
            batch_types[name][_infer_batch_type(values)] = None
    types = {name: _unify_types(name, list(data_types)) for name, data_types in batch_types.items()}
    if promoted_columns := [
        name for name, data_types in batch_types.items() if len(data_types.keys() - {pa.null()}) > 1
    ]:
        for batch in _iter_batches(iter_records):
            for name in promoted_columns:
                try:
                    _build_array(batch[name], types[name])
                except ARROW_ERRORS:  # such as an integer that float64 cannot represent
                    types[name] = None
    return types


def _infer_batch_type(values: list[Any]) -> pa.DataType | None:
    # Arrow would coerce a string to bytes, a datetime to a date and a naive time to UTC.
    python_types = {
        (datetime, value.tzinfo is None) if isinstance(value, datetime) else type(value)
        for value in values
        if value is not None
    }
    if len(python_types) > 1 and python_types != {int, float}:
        return None
    try:
        return pa.array(values).type
    except ARROW_ERRORS:
        return None


def _unify_types(name: str, data_types: list[pa.DataType | None]) -> pa.DataType | None:
    if any(data_type is None for data_type in data_types) or {pa.string(), pa.binary()} <= set(
        data_types
    ):
        return None
    try:
        schemas = [pa.schema([("column", data_type)]) for data_type in data_types]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        pq.ParquetWriter(pa.BufferOutputStream(), schema).close()  # rejects an empty struct
    except ARROW_ERRORS:
        return None
    data_type = schema.field(0).type
    return _NULL_COLUMN_TYPES.get(name, data_type) if data_type == pa.null() else data_type
