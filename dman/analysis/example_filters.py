"""Filters over the entries of an analysis."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import NamedTuple

import pandas as pd

from dman.analysis.dataset_analysis import Analysis
from dman.analysis.row_counts import REASON_DESCRIPTIONS
from dman.analysis.slices import Slice, bin_values

CELL_FIELD, SLICE_FIELD, TOP_WORD_FIELD = "Cell", "Slice", "Top word"
EXCLUSION_FIELD, SEARCH_FIELD = "Exclusion reason", "Text contains"


class ExampleFilter(NamedTuple):
    """A condition on entries.

    Attributes:
        field: The display name of what the condition tests.
        value: The display string of the required value.
        select: Returns the indices of an analysis's entries that satisfy the condition.
    """

    field: str
    value: str
    select: Callable[[Analysis], pd.Index]


def list_filter_fields(analysis: Analysis) -> dict[str, Callable[[Analysis], pd.Series]]:
    """Return, by field name, a function that gives each entry's value, or "" if it has none."""
    fields: dict[str, Callable[[Analysis], pd.Series]] = {
        "Prediction": lambda analysis: analysis.frame["prediction"].fillna(""),
        TOP_WORD_FIELD: lambda analysis: analysis.frame["word"],
    }
    if not analysis.provenance.is_whole_text:
        fields["Aspect"] = lambda analysis: analysis.frame["group"]
    if analysis.frame["exclusion_reason"].ne("").any():
        fields[EXCLUSION_FIELD] = describe_exclusion_reasons
    return fields | {f"Column “{name}”": partial(_bin_column, name) for name in analysis.columns}


def describe_exclusion_reasons(analysis: Analysis) -> pd.Series:
    """Return why the metrics exclude each entry, as a sentence, or "" if they include it."""
    return analysis.frame["exclusion_reason"].replace(REASON_DESCRIPTIONS)


def build_value_filter(analysis: Analysis, field: str, value: str) -> ExampleFilter:
    """Build a filter on one of the `list_filter_fields` of `analysis`."""
    get_values = list_filter_fields(analysis)[field]
    return ExampleFilter(
        field, value, lambda analysis: analysis.frame.index[get_values(analysis) == value]
    )


def build_cell_filter(label: str, prediction: str) -> ExampleFilter:
    """Build a filter on one cell of the confusion matrix."""
    return ExampleFilter(
        CELL_FIELD,
        f"labelled {label}, predicted {prediction}",
        lambda analysis: analysis.select_confusion_cell(label, prediction),
    )


def build_slice_filter(data_slice: Slice) -> ExampleFilter:
    """Build a filter on the members of a slice."""
    return ExampleFilter(SLICE_FIELD, data_slice.name, lambda _: data_slice.members)


def build_search_filter(query: str) -> ExampleFilter:
    """Build a filter on the texts that contain `query`, in any letter case."""
    return ExampleFilter(
        SEARCH_FIELD, query, lambda analysis: analysis.search_texts(query, analysis.frame.index)
    )


def apply_filters(
    analysis: Analysis, record_indices: pd.Index, filters: Iterable[ExampleFilter]
) -> pd.Index:
    """Return those of `record_indices` that satisfy all `filters`, in their given order."""
    for example_filter in filters:
        record_indices = record_indices[record_indices.isin(example_filter.select(analysis))]
    return record_indices


def _bin_column(name: str, analysis: Analysis) -> pd.Series:
    return bin_values(analysis.columns[name])
