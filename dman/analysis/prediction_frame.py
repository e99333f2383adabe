"""Prediction records as a DataFrame, with the features that slices and filters use."""

from collections.abc import Mapping, Sequence

import pandas as pd

from dman.analysis.linguistic_features import CUES, normalize_expression
from dman.analysis.term_grouping import group_terms
from dman.data.cell_values import replace_surrogates
from dman.schemas.explanations import CATEGORY_ABSENT_THRESHOLD
from dman.schemas.model_spec import AspectType
from dman.schemas.predictions import PredictionRecord
from dman.text.normalization import normalize_text

WHOLE_TEXT_GROUP = "all texts"


def build_prediction_frame(entries: Sequence[PredictionRecord]) -> pd.DataFrame:
    """Build a DataFrame with one row for each of `entries`."""
    aspects = [replace_surrogates(record.aspect or "") for record in entries]
    frame = pd.DataFrame(
        {
            "status": [replace_surrogates(record.status) for record in entries],
            "text": [replace_surrogates(record.text) for record in entries],
            "aspect": aspects,
            "word": [replace_surrogates(record.top_word) for record in entries],
            "opinion_phrase": [replace_surrogates(record.opinion_phrase) for record in entries],
            "row": [record.row for record in entries],
            "start": [record.start for record in entries],
            "label": [record.label for record in entries],
            "prediction": [record.prediction for record in entries],
            "top_word_distance": [record.top_word_distance for record in entries],
            "word_count": [record.word_count for record in entries],
            "in_training_set": [record.in_training_set for record in entries],
            "implicit": [record.implicit for record in entries],
        }
    )
    return frame.astype({"label": "str", "prediction": "str", "start": float}).assign(
        text_id=frame["text"].factorize()[0],
        term=[*map(normalize_term, aspects)],
        confidence=[max(record.probabilities, default=0.0) for record in entries],
        word_start=[record.top_words[0][0] if record.top_words else -1 for record in entries],
        is_mention=[*map(_is_mention, entries)],
        error_code=[*map(_get_error_code, entries)],
        **{cue: [cue in record.cues for record in entries] for cue in CUES},
    )


def find_exclusion_reasons(frame: pd.DataFrame) -> pd.Series:
    """Return why each row of `frame` is excluded from the metrics, or "" if it is included.

    A reason is a key of `REASON_DESCRIPTIONS`, or the status of a row saved without a code.
    """
    is_scored = frame["status"] == "ok"
    reasons = frame["error_code"].mask(is_scored & frame["label"].notna(), "")
    return reasons.mask(is_scored & frame["in_training_set"], "in_training_set")


def assign_groups(
    frame: pd.DataFrame, aspect_type: AspectType, overrides: Mapping[str, str]
) -> list[str]:
    """Assign each aspect to a group.

    Args:
        frame: The result of `build_prediction_frame`.
        aspect_type: Each category is its own group, and texts with no aspect form one.
        overrides: Group names by term, which take precedence.

    Returns:
        The group name for each row.
    """
    if aspect_type == "none":
        return [WHOLE_TEXT_GROUP] * len(frame)
    # An implicit aspect has no head noun, so it is grouped only with the same expression.
    terms = frame.loc[~frame["implicit"], "term"].tolist()
    groups = {term: term for term in terms} if aspect_type == "category" else group_terms(terms)
    return [
        overrides.get(
            term, normalize_expression(normalize_text(term).text) if implicit else groups[term]
        )
        for term, implicit in zip(frame["term"].tolist(), frame["implicit"].tolist(), strict=True)
    ]


def normalize_term(term: str) -> str:
    """Lowercase a term and collapse its whitespace."""
    return " ".join(term.lower().split())


def _is_mention(record: PredictionRecord) -> bool:
    """Return whether `record` is scored and, if it is a category, its text discusses it."""
    is_absent = record.discussed is not None and record.discussed < CATEGORY_ABSENT_THRESHOLD
    return record.status == "ok" and not is_absent


def _get_error_code(record: PredictionRecord) -> str:
    """Return why `record` is unscored or, if it is scored, why it may lack a label."""
    if record.status == "ok":
        return record.label_error_code or "unusable_label"
    return replace_surrogates(record.status_code or record.status)
