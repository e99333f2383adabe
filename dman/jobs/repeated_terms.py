"""Assigns the occurrences of a term to the rows that name it without offsets."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache

from dman.schemas.examples import Row, Span
from dman.text.aspect_matching import find_occurrences


def assign_occurrences(iter_rows: Callable[[], Iterable[Row]]) -> Iterator[Row]:
    """Give offsets to rows with the same text and term, so that each row is one mention.

    The rows get the occurrences in order. Nothing in the file confirms that order, so they keep
    their labels only if those agree and cover every occurrence. A term that only one row names is
    unchanged, and is scored at each occurrence.

    Args:
        iter_rows: Returns a new iterator over all rows. It is called a second time only if a
            text repeats its row's term.

    Yields:
        Every row, in order.
    """

    @cache
    def count_labels() -> dict[int, Counter[str | None]]:
        label_counts: dict[int, Counter[str | None]] = defaultdict(Counter)
        for row in iter_rows():
            if spans := _find_repeated_term(row):
                label_counts[hash((row.text, *spans))][row.label] += 1
        return label_counts

    assigned_counts: Counter[int] = Counter()
    for row in iter_rows():
        spans = _find_repeated_term(row)
        key = hash((row.text, *spans))
        if not spans or (labels := count_labels()[key]).total() < 2:
            yield row
            continue
        start, end = spans[assigned_counts[key] % len(spans)]
        assigned_counts[key] += 1
        if row.label and (len(labels) > 1 or labels.total() < len(spans)):
            yield replace(row, start=start, end=end, label=None, label_error_code="repeated_term")
        else:
            yield replace(row, start=start, end=end)


def _find_repeated_term(row: Row) -> list[Span]:
    """Return the occurrences of the row's term if it has several and no offsets, or else none."""
    if row.error_message or row.start is not None or not row.aspect.strip():
        return []
    # Counting the first word is much cheaper than normalizing the text.
    first_word = row.aspect.casefold().split()[0]
    if first_word.isalnum() and row.text.casefold().count(first_word) < 2:
        return []
    spans = find_occurrences(row.text, row.aspect)
    return spans if len(spans) > 1 else []
