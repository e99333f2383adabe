"""Caches parses, which are constant during training."""

from collections.abc import Sequence
from functools import cached_property

from dman.text.document import Document
from dman.text.parser import Parser


class ParseCache:
    """Parses each distinct text once. Training runs may share one cache."""

    def __init__(self) -> None:
        """Start empty. The parser is loaded on first use."""
        self._documents: dict[tuple[str, bool], Document] = {}

    @cached_property
    def _parser(self) -> Parser:
        return Parser()

    def parse(self, texts: Sequence[str], syntax: bool) -> list[Document]:
        """Return one document for each text. `syntax` runs the dependency parser."""
        missing = [text for text in dict.fromkeys(texts) if (text, syntax) not in self._documents]
        for text, document in zip(missing, self._parser.parse(missing, syntax), strict=True):
            self._documents[text, syntax] = document
        return [self._documents[text, syntax] for text in texts]
