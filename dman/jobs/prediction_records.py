"""Converts row results to the prediction records that an analysis stores."""

from collections.abc import Collection
from dataclasses import replace

from dman.analysis.linguistic_features import build_opinion_phrase, find_cues, normalize_expression
from dman.datasets.text_hashing import hash_text
from dman.inference.batch_prediction import RowResult
from dman.schemas.predictions import PredictionRecord


def build_prediction_record(
    row_result: RowResult, trained_text_hashes: Collection[int]
) -> PredictionRecord:
    """Build the record of one row result, with its top words instead of all word scores.

    Args:
        row_result: A scored or unscored row result.
        trained_text_hashes: Hashes of the texts that the checkpoint was fine-tuned on.

    Returns:
        The record. Its prediction fields are unset if `row_result` has no explanation.
    """
    row, result = row_result.row, row_result.explanation
    record = PredictionRecord(
        row.number,
        row_result.status,
        row.text,
        row.aspect or None,
        row.start,
        row.end,
        columns=row.columns,
        status_code=row_result.status_code,
    )
    if result is None or row_result.aspect_input is None:
        return replace(record, label=row.label)
    words, window_start = (
        row_result.aspect_input.tokenized_document.document.words,
        result.window_range[0],
    )
    aspect_start, aspect_end = result.aspect_words
    scores = result.window_scores[result.main_method]
    # `PredictionRecord.top_word` is the first of these, so they are omitted on a tie for it.
    top_indices = [] if result.top_word is None else result.top_words
    has_offsets = result.start is not None  # a category and a whole text have none
    anchor_index = aspect_start if has_offsets else result.top_word
    distance = 0
    if top_indices and has_offsets:
        distance = max(aspect_start - top_indices[0], top_indices[0] - aspect_end + 1, 0)
    if result.implicit:
        opinion_phrase = normalize_expression(result.aspect)
    else:
        opinion_phrase = (
            build_opinion_phrase(words, window_start + top_indices[0]) if top_indices else ""
        )
    return replace(
        record,
        aspect=result.aspect or None,
        start=result.start,
        end=result.end,
        label=row_result.label,
        label_error_code=_get_label_error_code(row_result),
        opinions=row.opinions,
        prediction=result.prediction,
        probabilities=tuple(result.probabilities.values()),
        top_words=tuple(
            (*result.window_offsets[word], round(scores[word], 3)) for word in top_indices
        ),
        opinion_phrase=opinion_phrase,
        top_word_distance=distance,
        word_count=len(result.words),
        cues=() if anchor_index is None else find_cues(words, window_start + anchor_index),
        discussed=result.discussed,
        implicit=result.implicit,
        in_training_set=bool(trained_text_hashes) and hash_text(row.text) in trained_text_hashes,
    )


def _get_label_error_code(row_result: RowResult) -> str | None:
    row = row_result.row
    if row_result.label:
        return None
    if not row.label:
        return row.label_error_code or "missing_label"
    return "repeated_term" if row.aspect else "label_without_aspect"
