"""Decodes the taggers' probabilities into explicit and implicit aspects."""

from collections.abc import Sequence

from torch import Tensor

from dman.models import bio_tags
from dman.schemas.examples import Span
from dman.text.document import Document, Word

EXPLICIT, IMPLICIT = 0, 1  # indices on the tagger axis
MAX_AFFIX_LENGTH = 3  # characters of an untagged part of a compound, as in "e-mail" or "USB-C"


def decode_aspects(document: Document, probabilities: Tensor, include_implicit: bool) -> list[Span]:
    """Return the character offsets of a document's aspects, in text order.

    Args:
        document: The parsed text.
        probabilities: BIO probabilities of all of its words, [word, tagger, tag].
        include_implicit: Whether to add opinions whose aspect is not named.
    """
    ranges = _merge_compounds(document, bio_tags.decode_tags(probabilities[:, EXPLICIT].tolist()))
    ranges = _remove_modifiers(document, ranges)
    if include_implicit and probabilities.shape[1] > IMPLICIT:
        explicit_words = {index for word_range in ranges for index in range(*word_range)}
        opinions = _merge_compounds(
            document, bio_tags.decode_tags(probabilities[:, IMPLICIT].tolist())
        )
        opinions = _complete_contractions(document, opinions)
        ranges += [
            (first, stop)
            for first, stop in opinions
            if explicit_words.isdisjoint(range(first, stop))
            and is_implicit(probabilities[first:stop])
        ]
    return sorted(
        document.get_character_span(first, stop)
        for first, stop in ranges
        if any(map(_has_letters, document.words[first:stop]))
    )


def is_implicit(probabilities: Tensor) -> bool:
    """Return whether an aspect's words, [word, tagger, tag], are an opinion and not a term."""
    if probabilities.shape[1] <= IMPLICIT:
        return False
    outside = probabilities[..., bio_tags.OUTSIDE].mean(0).tolist()
    return bool(outside[IMPLICIT] < 0.5 <= outside[EXPLICIT])


def _has_letters(word: Word) -> bool:
    """Ignore the letters of an HTML entity's name, and those of an emoji's description."""
    return word.pos != "SYM" and any(map(str.isalpha, word.normalized_text))


def _merge_compounds(document: Document, ranges: Sequence[Span]) -> list[Span]:
    """Rejoin hyphenated compounds, which the parser splits into three words."""
    words = document.words

    def is_inner_hyphen(index: int) -> bool:
        return (
            0 < index < len(words) - 1
            and words[index].normalized_text == "-"
            and words[index - 1].end == words[index].start
            and words[index].end == words[index + 1].start
        )

    def is_affix(index: int) -> bool:
        return (
            len(words[index].normalized_text) <= MAX_AFFIX_LENGTH
            and words[index].normalized_text.isalnum()
        )

    merged: list[Span] = []
    for first, stop in ranges:
        if is_inner_hyphen(first):
            first -= 1
        elif is_inner_hyphen(first - 1) and is_affix(first - 2):
            first -= 2
        if is_inner_hyphen(stop - 1):
            stop += 1
        elif is_inner_hyphen(stop) and is_affix(stop + 1):
            stop += 2
        if merged and first < merged[-1][1] + 2 * is_inner_hyphen(merged[-1][1]):
            previous_first, previous_stop = merged.pop()
            first, stop = min(first, previous_first), max(stop, previous_stop)
        merged.append((first, stop))
    return merged


def _complete_contractions(document: Document, ranges: Sequence[Span]) -> list[Span]:
    """Extend and merge ranges so that none ends or starts inside a word such as "doesn't"."""
    words = document.words

    def is_contracted(index: int) -> bool:
        return (
            0 < index < len(words)
            and words[index].normalized_text.lower() in ("n't", "nt")
            and not words[index].leading_separator
        )

    completed: list[Span] = []
    for first, stop in ranges:
        first, stop = first - is_contracted(first), stop + is_contracted(stop)
        if completed and first <= completed[-1][1] and is_contracted(completed[-1][1] - 1):
            first = completed.pop()[0]
        completed.append((first, stop))
    return completed


def _remove_modifiers(document: Document, ranges: Sequence[Span]) -> list[Span]:
    """Remove each single adjective that only modifies the next term, as in "the new app"."""
    terms = []
    for (first, stop), following in zip(ranges, [*ranges[1:], (0, 0)], strict=False):
        word = document.words[first]
        if not (stop == first + 1 and word.pos == "ADJ" and word.head in range(*following)):
            terms.append((first, stop))
    return terms
