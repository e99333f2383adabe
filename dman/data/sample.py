"""The bundled sample: model-labelled reviews from five domains that are never trained on."""

import csv
import io
from collections.abc import Iterator
from typing import Any

from dman.data.formats.inline_annotations import parse_annotated_line
from dman.data.input_file import InMemoryFile
from dman.data.sheet import TERM_COLUMNS, iter_term_rows
from dman.paths import SAMPLE_PATH
from dman.schemas.examples import Example


def sample(labeled: bool = True) -> InMemoryFile:
    """Return the sample as an in-memory CSV file.

    Args:
        labeled: If true, one row for each aspect, with its label and opinion words. Otherwise
            one row for each review.
    """
    columns = [*TERM_COLUMNS, "opinions"] if labeled else ["text"]
    buffer = io.StringIO()
    header = ["id", "domain", "date", "stars", *columns]
    writer = csv.DictWriter(buffer, header, extrasaction="ignore")
    writer.writeheader()
    for metadata, example in _iter_reviews():
        rows = iter_term_rows(example if labeled else Example(example.text), **metadata)
        writer.writerows(row.cells for row in rows)
    name = "sample-model-labelled.csv" if labeled else "sample-reviews.csv"
    return InMemoryFile(name, buffer.getvalue().encode())


def load_sample() -> list[Example]:
    """Return the sample as examples. `Example.source` is the review's domain."""
    return [example for _, example in _iter_reviews()]


def _iter_reviews() -> Iterator[tuple[dict[str, Any], Example]]:
    for line_number, line in enumerate(SAMPLE_PATH.read_text(encoding="utf-8").splitlines(), 1):
        date, domain, stars, review = line.split("\t")
        metadata = {"id": line_number, "domain": domain, "date": date, "stars": stars}
        yield metadata, parse_annotated_line(review, domain)
