"""Scores rows while they arrive, for an input that can be read only once."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from queue import Queue
from threading import Thread
from typing import Any

from dman.inference.batch_prediction import (
    RowResult,
    has_aspect,
    resolve_aspects,
    score_aspects,
    split_into_chunks,
)
from dman.inference.preconditions import require_aspect_input
from dman.jobs.dataset_job import DatasetJob
from dman.schemas.examples import Row

MAX_BUFFERED_ROWS = 256  # reading blocks at this many, which bounds memory


def iter_stream_records(
    job: DatasetJob, rows: Iterable[Row], explain: bool
) -> Iterator[dict[str, Any]]:
    """Score the rows that have arrived as one chunk, without waiting for more.

    Later rows are unknown, so aspects are extracted from each row that names none.

    Args:
        job: The model, the settings and the terms. Its table is not read.
        rows: The rows, which a background thread iterates.
        explain: Whether the records include word scores.

    Yields:
        At least one record for each row, in input order.

    Raises:
        InputError: Reading failed, after the records of all earlier rows were yielded, or a row
            names an aspect that the model would ignore.
    """
    for available_rows in _iter_available_rows(rows):
        for chunk in split_into_chunks(available_rows, 1):
            results: list[RowResult] = []
            for names_aspect, same_rows in groupby(chunk, has_aspect):
                if names_aspect:
                    remedy = "To ignore the input's aspects, set its kind to 'whole-text'"
                    require_aspect_input(job.engine.spec, remedy)
                results += resolve_aspects(job.engine, [*same_rows], not names_aspect, job.terms)
            results = score_aspects(job.engine, results, job.settings)
            yield from (job.build_record(result, explain) for result in results)


def _iter_available_rows(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Wait for one row, and yield it together with all others that have been read."""
    queue: Queue[Row | None] = Queue(MAX_BUFFERED_ROWS)
    errors: list[Exception] = []

    def read_rows() -> None:
        try:
            for row in rows:
                queue.put(row)
        except Exception as error:  # raised again in the consumer's thread
            errors.append(error)
        queue.put(None)

    Thread(target=read_rows, daemon=True).start()
    while True:
        items = [queue.get()]
        items += [queue.get() for _ in range(queue.qsize())]
        yield [row for row in items if row]
        if errors and items[-1] is None:
            raise errors[0]
        if items[-1] is None:
            return
