"""States how a file was read, in words that fit every interface."""

from dman.data.column_names import ROLES, find_named_columns, format_names
from dman.data.columns import Layout
from dman.data.sheet import Sheet

_ENCODING_NAMES = {"cp1252": "Windows-1252"}


def describe_reading(name: str, format: str, sheet: Sheet, layout: Layout) -> str:
    """Name the format, encoding, sheets and columns with which the file `name` was read."""
    parts = [format]
    if sheet.encoding:
        parts.append(f"encoding {_ENCODING_NAMES.get(sheet.encoding, sheet.encoding.upper())}")
    if sheet.sheet_names:
        noun = "sheets" if len(sheet.sheet_names) > 1 else "sheet"
        parts.append(f"{noun} {format_names(sheet.sheet_names)}")
    if sheet.header_row_count == 0:
        parts.append("no header row")
    elif sheet.header_row_count not in (None, 1):
        parts.append(f"{sheet.header_row_count} title or header rows")
    columns = [f"{role} {format_names([c])}" for role in ROLES if (c := getattr(layout, role))]
    return f"{name}: {', '.join(parts)}. Columns: {', '.join(columns)}."


def list_ignored_content(
    sheet: Sheet, layout: Layout, uses_labels: bool, unmapped_labels: list[str], detects_label: bool
) -> list[str]:
    """Describe the sheets and the labels that are not used.

    Args:
        sheet: The reader's result.
        layout: The resolved columns.
        uses_labels: Whether a label has something to apply to: an aspect or a whole text.
        unmapped_labels: The values of the label column that denote no known label.
        detects_label: Whether the user left the label column to be detected.

    Returns:
        One sentence for each omission.
    """
    warnings = []
    if skipped := [name for name in sheet.all_sheet_names if name not in {*sheet.sheet_names}]:
        warnings.append(f"Sheets that were not read: {format_names(skipped)}.")
    if layout.label and not uses_labels:
        warnings.append(
            f"The label column {layout.label!r} is not used: a label applies to an aspect, and no "
            "row names one. Specify the aspect column to get metrics."
        )
    elif unmapped_labels:
        warnings.append(
            f"Rows whose label is one of {format_names(unmapped_labels)} are excluded from the "
            "metrics until each value is mapped to a label."
        )
    candidates = find_named_columns(sheet.header, "label")
    if detects_label and not layout.label and len(candidates) > 1:
        warnings.append(
            f"No labels are used: the label column is ambiguous between "
            f"{format_names(candidates)}. Specify one to get metrics."
        )
    return warnings
