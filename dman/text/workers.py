"""Parses batches of texts in worker processes, because spaCy uses one core in each."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from itertools import chain
from typing import TYPE_CHECKING, TypeVar

from joblib import Parallel, cpu_count, delayed

from dman.text.document import Document

if TYPE_CHECKING:
    from dman.text.spacy_pipeline import SpacyPipeline

T = TypeVar("T")
MAX_WORKERS = 8


def get_worker_count() -> int:
    """Return the number of worker processes: 0 on up to three cores, which the model needs."""
    worker_count = min(cpu_count() - 2, MAX_WORKERS)
    return worker_count if worker_count > 1 else 0


def parse_in_parallel(batches: Iterable[Sequence[str]]) -> list[Document]:
    """Parse `batches` in worker processes, and return all documents in input order."""
    tasks = map(delayed(parse_in_worker), batches)
    return [*chain.from_iterable(Parallel(get_worker_count())(tasks))]


def parse_in_worker(texts: Sequence[str]) -> list[Document]:
    """Parse one batch with the calling process's own pipeline, without importing torch."""
    return _load_pipeline().parse_batch(texts)


def prefetch(items: Iterator[T]) -> Iterator[T]:
    """Yield `items`, while a background thread computes the next one. No item may be None."""
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(next, items, None)
        while (item := future.result()) is not None:
            future = executor.submit(next, items, None)
            yield item


@cache
def _load_pipeline() -> "SpacyPipeline":
    # spaCy imports torch if it can, which would triple a worker's memory and startup time.
    # A None entry in `sys.modules` makes that import fail.
    is_torch_blocked = sys.modules.setdefault("torch", None) is None  # type: ignore[arg-type]
    from dman.text.spacy_pipeline import SpacyPipeline

    if is_torch_blocked:
        del sys.modules["torch"]
    return SpacyPipeline()
