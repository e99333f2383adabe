"""What the Error analysis view lists: one subset of the entries, narrowed by filters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import pandas as pd

from dman.analysis.dataset_analysis import Analysis
from dman.analysis.error_analysis import HIGH_CONFIDENCE_THRESHOLD
from dman.analysis.example_filters import CELL_FIELD, ExampleFilter, apply_filters
from dman.render import analysis_tables

ERRORS, CROSS_ASPECT_ERRORS, CONFIDENT_ERRORS = "Errors", "Cross-aspect", "High-confidence"
ALL_ROWS, EXCLUDED, CORRECTIONS, ANNOTATE = "All rows", "Excluded", "Corrections", "Annotate"


class Subset(NamedTuple):
    """A predefined list of entries."""

    title: str
    tooltip: str
    select: Callable[[Analysis], pd.Index]


SUBSETS = {
    ERRORS: Subset("Errors", "The prediction differs from the label.", Analysis.select_errors),
    CONFIDENT_ERRORS: Subset(
        "High-confidence errors",
        f"Errors with a probability of at least {HIGH_CONFIDENCE_THRESHOLD:.0%}. "
        "Their labels may be wrong.",
        lambda analysis: analysis.confident_errors,
    ),
    CROSS_ASPECT_ERRORS: Subset(
        "Cross-aspect errors",
        "Errors that have the top word and the label of another aspect in the text.",
        lambda analysis: analysis.cross_aspect_errors,
    ),
    ALL_ROWS: Subset("All rows", "Every row of the file.", lambda analysis: analysis.frame.index),
    EXCLUDED: Subset(
        "Excluded from the metrics",
        "The rows that the metrics exclude, each with its reason.",
        lambda analysis: analysis.frame.index[analysis.frame["exclusion_reason"] != ""],
    ),
    CORRECTIONS: Subset(
        "Corrections", "The labels that you corrected or added.", Analysis.select_corrected
    ),
    ANNOTATE: Subset(
        "Random sample",
        "Label a random sample, to estimate the accuracy on this data.",
        Analysis.sample_for_annotation,
    ),
}


class ErrorSnapshot:
    """The slices and top words at one time, so that corrections do not reorder them."""

    def __init__(self, analysis: Analysis) -> None:
        self.slices, self.corrections = analysis.slices, dict(analysis.corrections)
        self.slice_table = analysis_tables.build_slice_table(analysis)
        self.word_table = analysis_tables.build_error_word_table(analysis)


@dataclass
class ExampleSelection:
    """The state of the Error analysis view. No other view reads it.

    Attributes:
        subset: A key of `SUBSETS`, or "" for the default. A cell filter replaces the subset.
        filters: The active filters except the search, by field.
        panel: The name of the open detail panel, or "".
    """

    subset: str = ""
    filters: dict[str, ExampleFilter] = field(default_factory=dict)
    panel: str = ""
    _snapshot: ErrorSnapshot | None = None
    _rows: tuple[str, pd.Index, dict[int, str]] | None = None  # key, indices and corrections

    def select_subset(self, subset: str) -> None:
        """List `subset` with the current labels, instead of any cell."""
        self.subset, self._rows = subset, None
        self.filters.pop(CELL_FIELD, None)

    def add_filter(self, example_filter: ExampleFilter) -> None:
        """Add a filter, or replace that of its field. The panel closes to reveal the table."""
        self.filters[example_filter.field] = example_filter
        self.panel, self._rows = "", None
        if self.subset == ANNOTATE:  # a filter would bias the sample
            self.subset = ""

    def refresh(self) -> None:
        """Discard the rows and the snapshot, so that they are computed with the current labels."""
        self._snapshot = self._rows = None

    def get_snapshot(self, analysis: Analysis) -> ErrorSnapshot:
        """Return the snapshot that was taken at the first call after `refresh`."""
        snapshot = self._snapshot = self._snapshot or ErrorSnapshot(analysis)
        return snapshot

    def get_rows(
        self, analysis: Analysis, subset: str, filters: Sequence[ExampleFilter]
    ) -> pd.Index:
        """Return the indices to list. Corrections change no list other than their own."""
        rows, key = self._rows, format_selection_key(subset, filters)
        if rows is None or rows[0] != key or subset == CORRECTIONS:
            indices = apply_filters(analysis, SUBSETS[subset].select(analysis), filters)
            rows = self._rows = key, indices, dict(analysis.corrections)
        return rows[1]

    def is_stale(self, analysis: Analysis) -> bool:
        """Return whether the rows or the snapshot predate a correction."""
        rows, snapshot = self._rows, self._snapshot
        return bool(
            (rows and rows[2] != analysis.corrections)
            or (snapshot and snapshot.corrections != analysis.corrections)
        )


def format_selection_key(subset: str, filters: Sequence[ExampleFilter]) -> str:
    """Format a string that identifies a subset and its filters."""
    return repr([subset, *((item.field, item.value) for item in filters)])
