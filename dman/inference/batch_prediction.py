"""Scores the rows of a dataset in chunks, so that memory use is independent of the row count."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from dman.errors import InputError
from dman.inference.engine import Engine
from dman.inference.postprocessing import AspectInput, explain_aspects
from dman.schemas.examples import Aspect, Mention, Row, Span
from dman.schemas.explanations import NO_ASPECT_MESSAGE, Explanation
from dman.schemas.records import build_record
from dman.schemas.settings import Settings
from dman.text.aspect_matching import find_occurrences, resolve_aspect
from dman.text.tokenized_document import TokenizedDocument
from dman.text.validation import validate_text

CHUNK_CHARACTERS = 16_000  # consecutive rows with the same text count once
CHUNK_ROWS = 1_000


@dataclass(frozen=True)
class RowResult:
    """The result for one (row, aspect) pair, or the reason that a row was not scored.

    Attributes:
        row: The input row.
        status: "ok", or an error message.
        status_code: "ok", or the code of that error.
        aspect_input: The resolved aspect, or None on an error.
        label: The row's gold label, if the row resolves to exactly one aspect.
        explanation: The explanation, or None until the aspect is scored.
    """

    row: Row
    status: str = "ok"
    status_code: str = "ok"
    aspect_input: AspectInput | None = None
    label: str | None = None
    explanation: Explanation | None = None

    @classmethod
    def from_error(cls, row: Row, error: InputError) -> "RowResult":
        """Return the result for a `row` that `error` prevents from being scored."""
        return cls(row, str(error), error.code)

    def build_mention(self, engine: Engine) -> Mention | None:
        """Return the aspect as a training annotation, or None if it was not resolved."""
        if not self.aspect_input:
            return None
        start, end = self.aspect_input.span
        return Mention(
            start or 0,
            end or 0,
            self.label,
            self.row.opinions,
            self.aspect_input.category,
            engine.is_implicit(self.aspect_input.tokenized_document, self.aspect_input.aspect),
        )

    def build_record(self, include_scores: bool, uses_categories: bool) -> dict[str, Any]:
        """Return the public record, without `made_with` and the user's columns."""
        row, result = self.row, self.explanation
        aspect = result.aspect if result else row.aspect or None
        span = (result.start, result.end) if result else (row.start, row.end)
        fields = build_record(
            row.text,
            aspect,
            span,
            self.status,
            result,
            include_scores,
            uses_categories,
            status_code=self.status_code,
        )
        return {"row": row.number, **fields}


def split_into_chunks(rows: Iterable[Row], scale: float) -> Iterator[list[Row]]:
    """Split rows into chunks. The split is deterministic, so a resumed run gets the same chunks.

    Args:
        rows: The rows, in input order.
        scale: The multiplier of `CHUNK_CHARACTERS` and `CHUNK_ROWS`.

    Yields:
        Non-empty lists of consecutive rows.
    """
    chunk: list[Row] = []
    character_count = 0
    for row in rows:
        is_new_text = not chunk or row.text != chunk[-1].text
        exceeds_characters = is_new_text and character_count >= scale * CHUNK_CHARACTERS
        if exceeds_characters or len(chunk) >= scale * CHUNK_ROWS:
            yield chunk
            chunk, character_count = [], 0
        chunk.append(row)
        if is_new_text:
            character_count += len(row.text)
    if chunk:
        yield chunk


def resolve_aspects(
    engine: Engine, rows: Sequence[Row], extract_aspects: bool, terms: Sequence[str] = ()
) -> list[RowResult]:
    """Parse rows and resolve their aspects. An invalid row gets an error status.

    Args:
        engine: The loaded model.
        rows: One chunk of rows.
        extract_aspects: Whether to extract aspects instead of using those that the rows name.
        terms: Terms to add to the extracted aspects wherever they occur.

    Returns:
        At least one unscored result for each row, in input order.
    """
    text_errors = {text: _get_text_error(text) for text in dict.fromkeys(row.text for row in rows)}
    valid_rows = (
        row for row in rows if not row.error_message and (extract_aspects or has_aspect(row))
    )
    texts = [*dict.fromkeys(row.text for row in valid_rows if not text_errors[row.text])]
    tokenized_documents = dict(zip(texts, engine.parse_texts(texts), strict=True))
    extracted = (
        dict(zip(texts, engine.extract_aspects([*tokenized_documents.values()]), strict=True))
        if extract_aspects
        else {}
    )
    row_results = []
    for row in rows:
        if row.error_message:
            row_results.append(RowResult(row, row.error_message, row.error_code))
        elif error := text_errors[row.text]:
            row_results.append(RowResult.from_error(row, error))
        elif extract_aspects:
            aspects = _merge_terms(row.text, extracted[row.text], terms)
            label = row.label if engine.spec.is_whole_text else None
            row_results += [
                _build_row_result(engine, row, tokenized_documents[row.text], aspect, label)
                for aspect in aspects
            ] or [RowResult(row, NO_ASPECT_MESSAGE, "no_aspect_found")]
        elif has_aspect(row):
            row_results += _resolve_named_aspect(engine, row, tokenized_documents[row.text])
        else:
            row_results.append(RowResult(row, "The row names no aspect.", "missing_aspect"))
    return row_results


def score_aspects(
    engine: Engine, row_results: Sequence[RowResult], settings: Settings
) -> list[RowResult]:
    """Return `row_results`, with `explanation` set on each that has a resolved aspect."""
    aspect_inputs = [
        row_result.aspect_input for row_result in row_results if row_result.aspect_input
    ]
    explanations = iter(explain_aspects(engine, aspect_inputs, settings))
    return [
        replace(row_result, explanation=next(explanations))
        if row_result.aspect_input
        else row_result
        for row_result in row_results
    ]


def has_aspect(row: Row) -> bool:
    """Return whether `row` names an aspect or has offsets."""
    return bool(row.aspect.strip()) or row.start is not None or row.end is not None


def _get_text_error(text: str) -> InputError | None:
    try:
        validate_text(text)
    except InputError as error:
        return error
    return None


def _resolve_named_aspect(
    engine: Engine, row: Row, tokenized_document: TokenizedDocument
) -> list[RowResult]:
    try:
        aspects = resolve_aspect(engine.spec.categories, row.text, row.aspect, row.start, row.end)
    except InputError as error:
        return [RowResult.from_error(row, error)]
    label = row.label if len(aspects) == 1 else None
    return [_build_row_result(engine, row, tokenized_document, aspect, label) for aspect in aspects]


def _build_row_result(
    engine: Engine,
    row: Row,
    tokenized_document: TokenizedDocument,
    aspect: Aspect,
    label: str | None,
) -> RowResult:
    try:
        return RowResult(
            row,
            aspect_input=AspectInput.from_aspect(engine, tokenized_document, aspect),
            label=label,
        )
    except InputError as error:
        return RowResult.from_error(row, error)


def _merge_terms(text: str, extracted: list[Aspect], terms: Sequence[str]) -> list[Aspect]:
    """Add the occurrences of `terms`, and drop each extracted aspect that overlaps one."""
    if not terms:
        return extracted
    term_spans = [
        span
        for term in sorted(terms, key=len, reverse=True)
        for span in find_occurrences(text, term)
    ]
    merged: list[Span] = []
    for start, end in [*term_spans, *(span for span in extracted if not isinstance(span, str))]:
        if not any(start < other_end and other_start < end for other_start, other_end in merged):
            merged.append((start, end))
    return [*sorted(merged)]
