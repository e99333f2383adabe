"""Adapts a table's layout to a model. It imports no torch, so a caller can fail early."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dman.data.columns import Layout, build_layout
from dman.data.table import Table, open_table
from dman.errors import InputError
from dman.inference.preconditions import require_aspect_input
from dman.schemas.model_spec import ModelSpec


def open_model_table(data: Any, spec: ModelSpec, column_options: Mapping[str, Any] = {}) -> Table:
    """Return `data` as a table with the model's labels, and log any content that is not used.

    Raises:
        InputError: `data` cannot be read, or is a `Table` and `column_options` are specified.
    """
    layout = build_layout(column_options)
    if isinstance(data, Table):
        if layout != Layout():
            raise InputError(
                f"{data.name} is already open, so column options cannot apply. Pass them to "
                "`open_table` in a `Layout`.",
                code="invalid_argument",
            )
        return data.with_label_schema(spec.labels)
    table = open_table(data, adapt_layout(layout, spec))
    for warning in table.list_warnings(spec.is_whole_text):
        logging.getLogger(__name__).warning("%s: %s", table.name, warning)
    return table


def adapt_layout(layout: Layout, spec: ModelSpec) -> Layout:
    """Return `layout` with the model's aspect type and labels.

    For a whole-text model, no aspect or offset column is detected, so such columns pass through.
    If that kind is only assumed they are detected, and `check_aspect_columns` rejects them.
    """
    layout = replace(layout, categories=bool(spec.categories), label_schema=spec.labels)
    if not spec.is_whole_text or spec.is_kind_assumed:
        return layout
    return replace(
        layout, aspect=layout.aspect or "", start=layout.start or "", end=layout.end or ""
    )


def check_aspect_columns(table: Table, spec: ModelSpec) -> None:
    """Raise `InputError` if `table` names aspects that the model would ignore."""
    if table.has_aspects:
        remedy = (
            f"To ignore the aspects in {table.name}, set its kind to 'whole-text'"
            if spec.is_kind_assumed
            else f"Open {table.name} with no aspect, start or end column"
        )
        require_aspect_input(spec, remedy)
