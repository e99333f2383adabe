"""Counts of the scored and unscored rows of a dataset."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Annotated

from dman.serialization import StoredAs

MAX_LISTED_REASONS = 20
REASON_DESCRIPTIONS = {
    "aspect_not_found": "The aspect does not occur in the text as a whole word.",
    "aspect_too_long": "The aspect is too long.",
    "category_without_term": "The opinion has only a category, and no term.",
    "empty_text": "There is no text.",
    "in_training_set": "The model was fine-tuned on the text.",
    "invalid_cell_type": "The text or the aspect is not a string.",
    "invalid_offsets": "The aspect's offsets or ordinal do not select a word of the text.",
    "label_without_aspect": "The row has a label, but names no aspect for it.",
    "malformed_row": "The row is not valid in the file's format.",
    "missing_aspect": "The row names no aspect.",
    "missing_label": "The row has no label.",
    "no_aspect_found": "No aspect was found in the text.",
    "offset_mismatch": "The text at the offsets is not the aspect.",
    "offsets_not_supported": "This model accepts no offsets.",
    "repeated_term": "The term occurs more than once, and no offsets say which has the label.",
    "text_too_long": "The text is too long.",
    "too_many_cells": "The row has more cells than the header.",
    "unknown_category": "The aspect is not one of the model's categories.",
    "unknown_label": "The label is not one of the model's labels.",
    "unsupported_language": "The text is not English, the only supported language.",
    "unusable_label": "The row has no usable label, or its term occurs twice and has no offsets.",
    "word_too_long": "The text has a word with more tokens than the encoder accepts.",
}


@dataclass
class RowCounts:
    """Row counts. A row is scored if any of its aspects is.

    Attributes:
        row_count: Number of rows.
        aspect_count: Number of scored aspects.
        reasons: Number of unscored rows, by status code. For an analysis that was saved without
            codes, the key is the status message.
    """

    row_count: Annotated[int, StoredAs("rows")] = 0
    aspect_count: Annotated[int, StoredAs("aspects")] = 0
    reasons: Counter[str] = field(default_factory=Counter)

    def add_row(self, status_codes: list[str]) -> None:
        """Count one row, given the status codes of its records."""
        self.row_count += 1
        self.aspect_count += status_codes.count("ok")
        if "ok" not in status_codes:
            self.reasons[status_codes[0]] += 1

    def format_lines(self, verb: str = "scored", unit: str = "aspect") -> list[str]:
        """Format a summary line with `verb` and `unit`, then each reason with its count."""
        unscored_count = self.reasons.total()
        scored_count = self.row_count - unscored_count
        lines = [
            f"{self.row_count:,} rows: {scored_count:,} {verb} ({self.aspect_count:,} {unit}s), "
            f"{unscored_count:,} not {verb}.",
            *self.format_reasons(MAX_LISTED_REASONS),
        ]
        unlisted = self.reasons.most_common()[MAX_LISTED_REASONS:]
        if unlisted:
            lines.append(f"{sum(count for _, count in unlisted):,} × Other reasons.")
        return lines

    def format_reasons(self, limit: int) -> list[str]:
        """Format the `limit` most frequent reasons, each with its row count."""
        return [
            f"{count:,} × {REASON_DESCRIPTIONS.get(code, code)}"
            for code, count in self.reasons.most_common(limit)
        ]
