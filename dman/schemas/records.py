"""The public record of a (text, aspect) pair, as written to JSON and to tables."""

from typing import Any

from dman.schemas.explanations import Explanation
from dman.schemas.provenance import Provenance
from dman.schemas.settings import Settings


def build_record(
    text: str,
    aspect: str | None,
    span: tuple[int | None, int | None],
    status: str = "ok",
    explanation: Explanation | None = None,
    include_scores: bool = False,
    uses_categories: bool = False,
    *,
    status_code: str | None = "ok",
) -> dict[str, Any]:
    """Build the record of one (text, aspect) pair.

    Args:
        text: The input text.
        aspect: The aspect term or category name. It is empty for a whole-text model.
        span: Character offsets of the term.
        status: "ok", or the reason that the pair was not scored.
        explanation: The result, or None if the pair was not scored.
        include_scores: Whether to add the words, their scores and the convergence errors.
        uses_categories: Whether to add `discussed`.
        status_code: "ok", or the code of the error in `status`. None if the code is unknown.

    Returns:
        The fields by name. Without `explanation`, the result fields are None.
    """
    fields: dict[str, Any] = {
        "status": status,
        "status_code": status_code,
        "text": text,
        "aspect": aspect or None,
        "start": span[0],
        "end": span[1],
        "implicit": explanation and explanation.implicit,
        "prediction": explanation and explanation.prediction,
        "probabilities": explanation and explanation.probabilities,
    }
    if uses_categories:
        fields["discussed"] = explanation and explanation.discussed
    if include_scores:
        words = explanation and [
            {"text": text[start:end], "start": start, "end": end}
            for start, end in explanation.words
        ]
        fields |= {
            "attributed": explanation and explanation.attribution_target,
            "words": words,
            "read": explanation and list(explanation.window_range),
            "scores": explanation and explanation.scores,
            "convergence_error": explanation and explanation.convergence_errors,
        }
    return fields


def build_provenance_record(provenance: Provenance, settings: Settings) -> dict[str, Any]:
    """Build a record's `made_with` field. It has K, α and τ only if the model has steps."""
    fields: dict[str, Any] = {
        "model": provenance.model,
        "weights": provenance.weights_checksum,
        "version": provenance.version,
    }
    if provenance.kind:
        fields["kind"] = provenance.kind
    if settings.tau:
        fields |= {"k": settings.k, "alpha": settings.alpha, "tau": list(settings.tau)}
    return fields


def merge_user_columns(fields: dict[str, Any], columns: dict[str, Any]) -> dict[str, Any]:
    """Return `fields` and then the user's `columns`, prefixing colliding names with `input_`."""
    merged = dict(fields)
    for name, value in columns.items():
        unique_name = name
        while unique_name in merged or (unique_name != name and unique_name in columns):
            unique_name = f"input_{unique_name}"
        merged[unique_name] = value
    return merged
