"""Writes records as JSON Lines, CSV, Excel or Parquet."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from dman.data.cell_values import to_json
from dman.data.formats.delimited import write_csv
from dman.data.sheet import make_names_unique
from dman.errors import InputError
from dman.schemas.labels import LABELS

OUTPUT_EXTENSIONS = (".jsonl", ".csv", ".xlsx", ".parquet")


def get_output_extension(path: Path) -> str:
    """Return the lower-case extension of an output path.

    Raises:
        InputError: The extension is not a supported output format.
    """
    extension = path.suffix.lower()
    if extension not in OUTPUT_EXTENSIONS:
        raise InputError(
            f"Cannot write {path.name}. Use one of the extensions {', '.join(OUTPUT_EXTENSIONS)}.",
            code="unsupported_output_format",
            path=path,
        )
    return extension


def format_json_line(record: dict[str, Any]) -> str:
    """Return `record` as one line of strict JSON, with a trailing newline."""
    return to_json(record) + "\n"


def write_records(
    records: Callable[[], Iterable[dict[str, Any]]],
    file: BinaryIO,
    extension: str,
    label_names: Sequence[str] = LABELS,
) -> None:
    """Write records that all have the same keys.

    Args:
        records: Returns a new iterator over the records. May be called more than once.
        file: The destination.
        extension: Selects the format.
        label_names: The labels that get a probability column in CSV and Excel.

    Raises:
        InputError: `extension` is unsupported, or there are too many records for Excel.
    """
    match get_output_extension(Path("results" + extension)):
        case ".jsonl":
            file.writelines(format_json_line(record).encode() for record in records())
        case ".csv":
            write_csv(_flatten_records(records(), label_names), file)
        case ".xlsx":
            from dman.data.formats.xlsx_writer import write_xlsx

            write_xlsx(lambda: _flatten_records(records(), label_names), file)
        case ".parquet":
            from dman.data.formats.parquet_writer import write_parquet

            write_parquet(records, file)


def _flatten_records(
    records: Iterable[dict[str, Any]], label_names: Sequence[str]
) -> Iterator[list[Any]]:
    """Yield a header and one row for each record, with a column for each label's probability."""
    for index, record in enumerate(records):
        cells = []
        for key, value in record.items():
            cells.append((key, value))
            if key == "probabilities":
                cells += [
                    (f"probability_{label}", (value or {}).get(label)) for label in label_names
                ]
        if index == 0:
            yield list(make_names_unique(str(key) for key, _ in cells))
        yield [value for _, value in cells]
