"""Word-level edits of a text: alignment of two versions, and replacement inside contractions."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

_NEGATIVE_CLITIC = re.compile(r"n['’]t\b", re.IGNORECASE)
_IRREGULAR_STEM = re.compile(r"\b(ca|wo|sha)$", re.IGNORECASE)
_FULL_FORM_BY_STEM = {"ca": "can", "wo": "will", "sha": "shall"}
_CONTRACTIBLE_STEM = re.compile(
    "is|are|was|were|do|does|did|has|have|had|could|should|would|must|need|ca|wo", re.IGNORECASE
)


def align_words(
    old_words: Sequence[str], new_words: Sequence[str], include_replaced: bool = False
) -> dict[int, int]:
    """Map the index of each word that an edit preserves to its new index.

    Args:
        old_words: The words before the edit.
        new_words: The words after the edit.
        include_replaced: Whether to also map a run that was replaced by as many other words.
    """
    indices: dict[int, int] = {}
    matcher = SequenceMatcher(None, old_words, new_words, autojunk=False)
    for operation, old_start, old_end, new_start, new_end in matcher.get_opcodes():
        has_same_length = old_end - old_start == new_end - new_start
        if operation == "equal" or (include_replaced and has_same_length):
            indices.update(zip(range(old_start, old_end), range(new_start, new_end), strict=True))
    return indices


def fit_replacement(text: str, start: int, end: int, replacement: str) -> tuple[int, int, str]:
    """Adjust the replacement of a word, so that it does not merge with an adjacent word.

    Replacing "n't" with "very" gives "were very" for "weren't", and "will very" for "won't".

    Args:
        text: The complete text.
        start: The word's start offset.
        end: Its exclusive end offset.
        replacement: The new words, or "" to delete the word.

    Returns:
        The `start`, `end` and `replacement` to apply.
    """
    if _NEGATIVE_CLITIC.match(text, end):
        if not _CONTRACTIBLE_STEM.fullmatch(replacement):
            end, replacement = end + len("n't"), f"{replacement} not".lstrip()
    elif replacement[-1:].isalnum() and text[end : end + 1].isalnum():
        replacement += " "
    if _NEGATIVE_CLITIC.match(replacement) or not text[:start][-1:].isalnum():
        return start, end, replacement
    if replacement[:1].isalnum():
        replacement = f" {replacement}"
    if _NEGATIVE_CLITIC.match(text, start) and (stem := _IRREGULAR_STEM.search(text, 0, start)):
        full_form = stem[0][0] + _FULL_FORM_BY_STEM[stem[0].lower()][1:]
        return stem.start(), end, full_form + replacement
    return start, end, replacement
