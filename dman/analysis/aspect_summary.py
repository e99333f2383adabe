"""Predicted sentiment, aggregated by aspect group and by the user's columns."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from dman.analysis.dates import bin_dates, is_date_column
from dman.analysis.slices import bin_values
from dman.errors import InputError
from dman.schemas.labels import LabelSchema

SORT_ORDERS = ("mentions", "liked", "disliked")
MAX_LISTED_WORDS = 6  # terms for each group, and opinion words for each label
MAX_QUOTES = 2  # for each label


@dataclass(frozen=True)
class AspectSummary:
    """The predictions for one group of aspect terms.

    Attributes:
        group: Name of the group.
        counts: Number of mentions, by predicted label.
        terms: The most frequent terms in the group.
        words: The most frequent opinion phrases and their counts, by non-neutral label.
        quotes: Indices of the most confident entries, by non-neutral label.
        implicit: Whether every mention is an implicit aspect.
    """

    group: str
    counts: dict[str, int]
    terms: list[str]
    words: dict[str, list[tuple[str, int]]]
    quotes: dict[str, list[int]]
    implicit: bool = False

    @property
    def mentions(self) -> int:
        """The total number of mentions."""
        return sum(self.counts.values())


def resolve_column_name(name: str, columns: list[str], file_name: str) -> str:
    """Resolve a column name, ignoring letter case unless there is an exact match.

    Args:
        name: The requested name.
        columns: The available names.
        file_name: Name of the input file, for the error message.

    Returns:
        One of `columns`.

    Raises:
        InputError: No column matches.
    """
    for column in sorted(columns, key=lambda column: column != name):
        if column.lower() == name.lower():
            return column
    raise InputError(
        f"{file_name} has no column {name!r} to group by. Available columns: {', '.join(columns)}.",
        code="split_column_not_found",
        column=name,
        columns=columns,
    )


def bin_column(values: pd.Series, day_first: bool | None) -> pd.Series:
    """Return the bin of each of `values`, from `bin_dates` for dates or else `bin_values`."""
    return bin_dates(values, day_first) if is_date_column(values) else bin_values(values)


def count_by_label(scored: pd.DataFrame, keys: pd.Series, labels: Sequence[str]) -> pd.DataFrame:
    """Count the rows of `scored`, with a row for each key and a column for each predicted label."""
    counts = scored.groupby([keys, "prediction"]).size().unstack(fill_value=0)
    return counts.reindex(columns=list(labels), fill_value=0)


def sort_groups(counts: pd.DataFrame, order: str, labels: LabelSchema) -> pd.Index:
    """Sort aspect groups.

    Args:
        counts: The result of `count_by_label`.
        order: "mentions" sorts by total count. "liked" and "disliked" sort by net count rather
            than by proportion, so that a group with a single mention does not rank first.
        labels: The model's labels, in the order of the columns of `counts`.

    Returns:
        The group names, in descending order.

    Raises:
        InputError: `order` is unknown, or needs sentiment labels and `labels` has no polarities.
    """
    if order not in SORT_ORDERS:
        raise InputError(
            f"order must be one of {', '.join(SORT_ORDERS)}, got {order!r}.",
            code="invalid_order",
            order=order,
        )
    if order == "mentions":
        sort_key = counts.sum(axis=1)
    elif not any(labels.polarities or ()):
        raise InputError(
            f"order={order!r} needs a positive or a negative label, but the model's labels are "
            f"{', '.join(labels.names)}. Use order='mentions'.",
            code="no_sentiment_labels",
            order=order,
        )
    else:
        net_counts = counts.mul(pd.Series(labels.polarities, labels.names)).sum(axis=1)
        sort_key = net_counts if order == "liked" else -net_counts
    return sort_key.sort_values(ascending=False, kind="stable").index


def summarize_group(group: str, members: pd.DataFrame, labels: LabelSchema) -> AspectSummary:
    """Summarize one aspect group.

    Args:
        group: Name of the group.
        members: Its rows of `Analysis.mentions`.
        labels: The model's labels.

    Returns:
        The summary. In `words` and `quotes`, positive labels come first.
    """
    rows_by_label = {label: members[members["prediction"] == label] for label in labels.names}
    non_neutral_rows = {label: rows_by_label[label] for label in _list_non_neutral_labels(labels)}
    return AspectSummary(
        group=group,
        counts={label: len(rows) for label, rows in rows_by_label.items()},
        terms=members["term"].value_counts().index[:MAX_LISTED_WORDS].tolist(),
        words={label: _count_phrases(rows) for label, rows in non_neutral_rows.items()},
        quotes={
            label: rows.drop_duplicates("text_id").nlargest(MAX_QUOTES, "confidence").index.tolist()
            for label, rows in non_neutral_rows.items()
        },
        implicit=bool(members["implicit"].all()),
    )


def _list_non_neutral_labels(labels: LabelSchema) -> list[str]:
    if labels.polarities is None:
        return [*labels.names]
    polarities = dict(zip(labels.names, labels.polarities, strict=True))
    return [name for sign in (1, -1) for name in labels.names if polarities[name] == sign]


def _count_phrases(rows: pd.DataFrame) -> list[tuple[str, int]]:
    return Counter(filter(None, rows["opinion_phrase"].tolist())).most_common(MAX_LISTED_WORDS)
