"""Slice analysis: subsets of a labeled dataset on which the model is less accurate."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from dman.analysis.linguistic_features import CUES
from dman.analysis.metrics import estimate_proportion
from dman.schemas.evaluation import SIGNIFICANCE_LEVEL, Estimate
from dman.serialization import StoredAs

MIN_SLICE_SIZE = 10
MAX_COLUMN_VALUES = 50  # the most frequent values of a column form slices
_NUMBER_WITH_THOUSANDS_SEPARATORS = r"\s*-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?\s*"


@dataclass(frozen=True)
class Slice:
    """A subset of the labeled predictions.

    Attributes:
        name: Description of the subset.
        members: Its entry indices.
        accuracy: Accuracy on the subset.
        complement_accuracy: Accuracy on all other labeled predictions.
        is_significant: Whether `accuracy` is significantly below `complement_accuracy`.
        column: The input column whose value `name` contains, if any.
    """

    name: str
    members: pd.Index
    accuracy: Estimate
    complement_accuracy: Annotated[float, StoredAs("rest")]
    is_significant: Annotated[bool, StoredAs("finding")]
    column: str | None = None

    @property
    def is_less_accurate(self) -> bool:
        """Whether `accuracy` is below `complement_accuracy`, significantly or not."""
        return self.accuracy.value < self.complement_accuracy


def find_slices(labeled: pd.DataFrame, columns: pd.DataFrame) -> list[Slice]:
    """Test each candidate slice against its complement.

    The test is Fisher's exact test, one-sided, with Holm's correction for multiple comparisons.

    Args:
        labeled: `Analysis.labeled_predictions`.
        columns: The user's columns, indexed by entry.

    Returns:
        The slices with at least `MIN_SLICE_SIZE` members: significant ones first, then other less
        accurate ones, each by the upper bound of their accuracy.
    """
    from scipy.stats import hypergeom  # slow to import, and not needed at startup

    is_correct, total_count = labeled["is_correct"].to_numpy(), len(labeled)
    candidates: dict[str | None, Iterator[tuple[str, pd.Series]]] = {
        None: _iterate_candidates(labeled)
    }
    for column, values in columns.loc[labeled.index].items():
        candidates[str(column)] = _iterate_value_masks(f"{column} = ", bin_values(values))
    masks = {
        (column, name): mask.to_numpy(dtype=bool)
        for column, column_candidates in candidates.items()
        for name, mask in column_candidates
        if MIN_SLICE_SIZE <= mask.sum() < total_count
    }
    if not masks:
        return []
    total_correct = int(is_correct.sum())
    sizes = [int(mask.sum()) for mask in masks.values()]
    correct_counts = [int(is_correct[mask].sum()) for mask in masks.values()]
    p_values = hypergeom.cdf(correct_counts, total_count, total_correct, sizes)
    slices = [
        Slice(
            name=name,
            members=labeled.index[mask],
            accuracy=estimate_proportion(correct_count, size),
            complement_accuracy=(total_correct - correct_count) / (total_count - size),
            is_significant=is_significant,
            column=column,
        )
        for ((column, name), mask), size, correct_count, is_significant in zip(
            masks.items(), sizes, correct_counts, _apply_holm_correction(p_values), strict=True
        )
    ]
    return sorted(slices, key=_get_sort_key)


def bin_values(values: pd.Series) -> pd.Series:
    """Bin a column of strings.

    Args:
        values: The column.

    Returns:
        Each value's quartile range if the column is numeric with over `MAX_COLUMN_VALUES` distinct
        values. Otherwise the values, merged if they differ only in case or outer whitespace.
    """
    if values.nunique() > MAX_COLUMN_VALUES:
        with_commas = values[values.str.contains(",")]
        groups_thousands = with_commas.str.fullmatch(_NUMBER_WITH_THOUSANDS_SEPARATORS).all()
        texts = values.str.replace(",", "" if groups_thousands else ".")
        numbers = pd.to_numeric(texts, errors="coerce")
        if numbers.notna().sum() == (values != "").sum():
            quartiles = numbers.groupby(pd.qcut(numbers, 4, duplicates="drop"))
            low, high = (quartiles.transform(end).map("{:g}".format) for end in ("min", "max"))
            return (low + " to " + high).where(numbers.notna(), "(empty)")
    stripped = values.str.strip()
    return stripped.groupby(stripped.str.lower()).transform("first").replace("", "(empty)")


def _get_sort_key(data_slice: Slice) -> tuple[bool, bool, float]:
    return not data_slice.is_significant, not data_slice.is_less_accurate, data_slice.accuracy.high


def _apply_holm_correction(p_values: NDArray[np.float64]) -> list[bool]:
    """Return whether each test is significant at the family-wise `SIGNIFICANCE_LEVEL`."""
    order = p_values.argsort()
    is_significant = np.empty(len(p_values), dtype=bool)
    is_significant[order] = np.logical_and.accumulate(
        p_values[order] * np.arange(len(p_values), 0, -1) < SIGNIFICANCE_LEVEL
    )
    return is_significant.tolist()


def _iterate_candidates(labeled: pd.DataFrame) -> Iterator[tuple[str, pd.Series]]:
    """Yield the name and the Boolean mask of each candidate slice that needs no input column."""
    for cue in CUES:
        yield f"{cue} in the sentence", labeled[cue]
    yield "implicit aspect", labeled["implicit"]
    distinct_label_counts = labeled.groupby("text_id")["label"].transform("nunique")
    yield "several aspects of mixed sentiment", distinct_label_counts > 1
    names = ["up to 10 words", "11 to 20 words", "21 to 40 words", "over 40 words"]
    lengths = pd.cut(labeled["word_count"], [0, 10, 20, 40, np.inf], labels=names)
    yield from _iterate_value_masks("text of ", lengths)
    names = ["1 or 2 words away", "3 to 6 words away", "over 6 words away"]
    distances = pd.cut(labeled["top_word_distance"], [0, 2, 6, np.inf], labels=names)
    yield from _iterate_value_masks("evidence ", distances)
    yield from _iterate_value_masks("aspect: ", labeled["group"])


def _iterate_value_masks(prefix: str, values: pd.Series) -> Iterator[tuple[str, pd.Series]]:
    values = values.astype("category")
    counts = values.value_counts().head(MAX_COLUMN_VALUES)
    for value in counts.index[counts >= MIN_SLICE_SIZE]:
        yield f"{prefix}{value}", values == value
