"""Size limits of input and output files. docs/files.md states the same values."""

from dman.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
MAX_JSON_BYTES = 200_000_000  # a JSON document is parsed in memory; JSON Lines is streamed
MAX_UNCOMPRESSED_BYTES = 1_000_000_000
MAX_ROWS = 2_000_000
MAX_LINES = 50_000_000  # includes blank lines; some formats use one line for each word
MAX_COLUMNS = 2_000
MAX_LINE_CHARACTERS = 10_000_000  # also applies to a row that spans several lines
MAX_EXCEL_ROWS = 1_048_576  # defined by Excel
MAX_NESTING_DEPTH = 32
MAX_ROW_ELEMENTS = 100_000  # XML elements or tagged tokens
MAX_IN_MEMORY_ITEMS = (
    20_000_000  # in memory: JSON lists and objects, or a workbook's rows and strings
)
MAX_NON_ROW_ELEMENTS = 5_000_000  # XML elements outside rows


def check_limit(name: str, amount: int, limit: int, unit: str, hint: str = "Split it.") -> None:
    """Check that a measured amount is within its limit.

    Args:
        name: The file, or the location in it, that the error message names.
        amount: The measured value.
        limit: The largest allowed value.
        unit: The plural unit of `amount` and `limit`.
        hint: The last sentence of the error message.

    Raises:
        InputError: `amount` exceeds `limit`.
    """
    if amount > limit:
        raise InputError(
            f"{name} has more than {limit:,} {unit}, the limit. {hint}",
            code="limit_exceeded",
            file=name,
            limit=limit,
            unit=unit,
        )


def check_column_count(name: str, column_count: int) -> None:
    """Raise `InputError` if the file `name` has more than `MAX_COLUMNS` columns."""
    check_limit(name, column_count, MAX_COLUMNS, "columns", "Remove unused columns.")


def check_excel_row_count(row_count: int) -> None:
    """Raise `InputError` if `row_count`, including the header, exceeds `MAX_EXCEL_ROWS`."""
    hint = "Write .csv, .parquet or .jsonl instead."
    check_limit("The Excel sheet", row_count, MAX_EXCEL_ROWS, "rows", hint)
