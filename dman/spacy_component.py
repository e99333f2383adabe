"""The spaCy component that `nlp.add_pipe("dman")` creates."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import minibatch

from dman.api import Analyzer


@dataclass(frozen=True)
class AspectSentimentComponent:
    """Writes one span for each aspect, labeled with its prediction.

    The span group's `attrs` has "scores", the probability of each span's label, and "records", the
    document's records. A document that was not scored has no span, and one record with the reason.

    Attributes:
        analyzer: The model.
        spans_key: The key in `doc.spans` to write.
    """

    analyzer: Analyzer
    spans_key: str = "aspects"

    def __call__(self, doc: Doc) -> Doc:
        """Annotate one document."""
        [doc] = self.pipe([doc])
        return doc

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        """Annotate `docs` lazily, `batch_size` at a time."""
        for batch in minibatch(docs, batch_size):
            records = self.analyzer.job([doc.text for doc in batch]).iter_records()
            records_by_row = groupby(records, itemgetter("row"))
            for doc, (_, doc_records) in zip(batch, records_by_row, strict=True):
                doc.spans[self.spans_key] = self._build_span_group(doc, [*doc_records])
            yield from batch

    def _build_span_group(self, doc: Doc, records: list[dict[str, Any]]) -> SpanGroup:
        for record in records:
            del record["row"]  # its position in the batch
        scored = [record for record in records if record["prediction"]]
        scores = [record["probabilities"][record["prediction"]] for record in scored]
        return SpanGroup(
            doc,
            name=self.spans_key,
            spans=[_build_span(doc, record) for record in scored],
            attrs={"scores": scores, "records": records},
        )


def _build_span(doc: Doc, record: dict[str, Any]) -> Span:
    """Return the tokens that overlap the term. A category or a whole text has every token."""
    label = record["prediction"]
    if record["start"] is None:
        return Span(doc, 0, len(doc), label, span_id=record["aspect"] or 0)
    span = doc.char_span(record["start"], record["end"], label, alignment_mode="expand")
    assert span is not None
    return span
