"""Validates input texts."""

from dman.errors import InputError
from dman.text.language_detection import is_non_english
from dman.text.normalization import normalize_text

MAX_CHARACTERS = 50_000


def validate_text(text: str, check_language: bool = True) -> None:
    """Validate a text before it is scored.

    Args:
        text: The text as typed.
        check_language: Whether to refuse non-English text.

    Raises:
        InputError: `text` is longer than `MAX_CHARACTERS`, has no words outside HTML markup,
            or is confidently not English.
    """
    if len(text) > MAX_CHARACTERS:
        raise InputError(
            f"The text has {len(text):,} characters, and the limit is {MAX_CHARACTERS:,}. "
            "Split it into single reviews.",
            code="text_too_long",
            length=len(text),
            limit=MAX_CHARACTERS,
        )
    if not normalize_text(text).text.strip():
        raise InputError(
            "There is no text. Provide a review with at least one word.", code="empty_text"
        )
    if check_language and is_non_english(text):
        raise InputError(
            "The text is not English, the only supported language. Translate it.",
            code="unsupported_language",
        )
