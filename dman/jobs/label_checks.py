"""Validates a table's gold labels. It imports no torch, so a caller can fail early."""

from dman.data.table import Table
from dman.errors import InputError


def check_labels(table: Table, required: bool, is_whole_text: bool = False) -> None:
    """Check that a table's labels are usable.

    Args:
        table: The table to check.
        required: Whether the table must have labeled aspects.
        is_whole_text: Whether the labels are those of whole texts, so that no aspects are needed.

    Raises:
        InputError: A label is unmapped, or `required` is true and labels or aspects are missing.
    """
    if required or table.unmapped_labels:
        table.require_labels()
    if required and not (table.has_aspects or is_whole_text):
        raise InputError(
            f"{table.name} has labels but no aspects. Specify its aspect column.",
            code="missing_aspect_column",
            file=table.name,
        )
