"""The texts that the benchmark runs on."""

import csv
import itertools
from collections.abc import Iterable, Sequence
from functools import partial, reduce
from pathlib import Path

from dman.data.sample import load_sample
from dman.schemas.examples import Example
from dman.training.example_edits import join

AspectRow = tuple[str, int, int]
"""A text, and the start and end of an aspect."""


def load_short_reviews() -> list[Example]:
    """Return the annotated texts of the bundled sample, which no model is trained on."""
    return [example for example in load_sample() if example.mentions]


def load_long_reviews(group_size: int = 5) -> list[Example]:
    """Return the short reviews, with each `group_size` consecutive ones joined into one text."""
    reviews = load_short_reviews()
    return [
        reduce(partial(join, separator=". "), reviews[start : start + group_size])
        for start in range(0, len(reviews) - group_size + 1, group_size)
    ]


def generate_rows(
    examples: Sequence[Example], row_count: int, max_aspects: int | None = None
) -> list[AspectRow]:
    """Cycle through `examples`, with up to `max_aspects` rows each. A suffix numbers repeats."""
    rows = (
        (f"{example.text} #{cycle}" if cycle else example.text, mention.start, mention.end)
        for cycle in itertools.count()
        for example in examples
        for mention in example.mentions[:max_aspects]
    )
    return [*itertools.islice(rows, row_count)]


def write_rows(path: Path, rows: Iterable[AspectRow]) -> Path:
    """Write a CSV file of texts and offsets, and return `path`."""
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("text", "start", "end"), *rows])
    return path
