"""Parses texts in this process or, if there are many, in worker processes."""

from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from itertools import accumulate, groupby

from dman.text.document import Document
from dman.text.spacy_pipeline import SpacyPipeline
from dman.text.workers import get_worker_count, parse_in_parallel

_BATCH_CHARACTERS = 3_000  # bounds how long another thread waits for the pipeline's lock
MIN_PARALLEL_CHARACTERS = (
    30_000  # characters; shorter input is parsed before a worker would have started
)


class Parser:
    """A thread-safe tokenizer and dependency parser.

    Raises:
        ModelError: The spaCy model is missing or corrupt.
    """

    def __init__(self) -> None:
        self._pipeline = SpacyPipeline()

    def parse(self, texts: Sequence[str], syntax: bool = True) -> list[Document]:
        """Parse any number of texts.

        Args:
            texts: The texts as typed.
            syntax: Whether to run the tagger and the dependency parser. If false, every word is
                its own root and its own span.

        Returns:
            One document for each text.
        """
        if syntax and get_worker_count() and sum(map(len, texts)) >= MIN_PARALLEL_CHARACTERS:
            with suppress(BrokenExecutor):  # a worker was killed, for example when out of memory
                return parse_in_parallel(_iter_batches(texts))
        batches = (self._pipeline.parse_batch(batch, syntax) for batch in _iter_batches(texts))
        return [document for batch in batches for document in batch]


def _iter_batches(texts: Sequence[str]) -> Iterator[list[str]]:
    texts_with_offsets = zip(texts, accumulate(map(len, texts), initial=0), strict=False)
    for _, batch in groupby(texts_with_offsets, lambda pair: pair[1] // _BATCH_CHARACTERS):
        yield [text for text, _ in batch]
