"""Checks that several operations share. They import no torch, so a caller can fail early."""

from dman.errors import InputError
from dman.schemas.model_spec import ModelSpec


def require_attribution_steps(spec: ModelSpec) -> None:
    """Raise `InputError` if the model that `spec` describes has no attribution steps."""
    if not spec.step_count:
        raise InputError(
            "This model has no attribution steps, so it has no K, α or τ.",
            code="no_attribution_steps",
        )


def require_aspect_input(spec: ModelSpec, remedy: str) -> None:
    """Raise `InputError`, which suggests `remedy`, if `spec` describes a whole-text model."""
    if spec.is_whole_text:
        raise InputError(
            f"This model is used as a {spec.kind_description}, so it takes no aspect. {remedy} "
            "or, if it was trained on (text, aspect) pairs, set its kind to 'sentence-pair'.",
            code="aspects_not_supported",
        )


def require_fine_tuning(spec: ModelSpec, learn_extraction: bool = False) -> None:
    """Raise `InputError` if the model that `spec` describes cannot be fine-tuned."""
    if not spec.supports_fine_tuning:
        raise InputError(
            "A Hugging Face classifier cannot be fine-tuned here. Train it with transformers.",
            code="unsupported_capability",
            capability="fine_tuning",
        )
    if learn_extraction and not spec.extracts_aspects:
        raise InputError(
            "This model has no extraction head, so it cannot learn aspect extraction. Fine-tune "
            "it without that option, or select a model that extracts aspects.",
            code="unsupported_capability",
            capability="aspect_extraction",
        )


def require_scored_aspects(aspect_count: int) -> None:
    """Raise `InputError` if `aspect_count`, the number of scored aspects, is 0."""
    if not aspect_count:
        raise InputError(
            "No row could be scored. Each prediction record's status gives the reason.",
            code="no_scored_rows",
        )
