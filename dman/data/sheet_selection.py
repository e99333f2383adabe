"""Selects and concatenates the sheets of a workbook, or the lists of a JSON document."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from dman.data.column_names import format_names, match_name, normalize_column_name
from dman.data.sheet import RawRow, Sheet, make_names_unique
from dman.errors import InputError


def select_sheets(
    file_name: str, sheets: Mapping[str, Sheet], candidates: list[str], requested: str | None
) -> Sheet:
    """Select the requested sheet, or concatenate the best one and all with the same columns.

    Args:
        file_name: The name used in error messages.
        sheets: Every non-empty sheet by name, in file order.
        candidates: The names that may be selected by default, best first.
        requested: The name that the user specified, or None.

    Returns:
        One sheet. If it concatenates several, its column "sheet" has each row's sheet name.

    Raises:
        InputError: No sheet is named `requested`.
    """
    best = match_name(requested, [*sheets]) if requested else candidates[0]
    if best is None:
        raise build_sheet_error(file_name, requested or "", [*sheets])
    main = sheets[best]
    columns = _get_named_columns(main)
    eligible = {best} if requested else {*candidates}
    names = [
        name
        for name, sheet in sheets.items()
        if name in eligible and _get_named_columns(sheet).keys() == columns.keys()
    ]
    main = replace(main, sheet_names=tuple(names), all_sheet_names=tuple(sheets))
    if len(names) == 1:
        return main
    unnamed = [c for n in names for c in sheets[n].header if c in sheets[n].optional_columns]
    header = make_names_unique([*dict.fromkeys([*main.header, *unnamed]), "sheet"])

    def iter_rows() -> Iterator[RawRow]:
        for name in names:
            renames = {old: columns[key] for key, old in _get_named_columns(sheets[name]).items()}
            for row in sheets[name].iter_rows():
                cells = {renames.get(column, column): value for column, value in row.cells.items()}
                yield replace(row, cells=cells | {header[-1]: name})

    return replace(main, header=header, iter_rows=iter_rows, optional_columns=frozenset(unnamed))


def build_sheet_error(file_name: str, requested: str, names: list[str]) -> InputError:
    """Return the error for a file whose sheets, `names`, do not include `requested`."""
    remedy = f"Specify one of {format_names(names)}." if names else "Omit the sheet."
    return InputError(
        f"{file_name} has no sheet {requested!r}. {remedy}",
        code="sheet_not_found",
        file=file_name,
        sheet=requested,
    )


def _get_named_columns(sheet: Sheet) -> dict[str, str]:
    """Return the columns that have a name in the file, by normalized name."""
    names = [name for name in sheet.header if name not in sheet.optional_columns] or sheet.header
    return dict(zip(make_names_unique(map(normalize_column_name, names)), names, strict=True))
