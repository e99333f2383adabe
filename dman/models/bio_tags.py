"""Conversion between aspect terms and BIO tags."""

from collections.abc import Iterable, Sequence

from dman.schemas.examples import Span

TAGS = OUTSIDE, BEGIN, INSIDE = range(3)


def encode_tags(aspects: Iterable[Span], word_count: int) -> list[int]:
    """Return one tag per word, for aspects given as ranges of words."""
    tags = [OUTSIDE] * word_count
    for first, stop in aspects:
        tags[first:stop] = [BEGIN] + [INSIDE] * (stop - first - 1)
    return tags


def decode_tags(probabilities: Sequence[Sequence[float]]) -> list[Span]:
    """Return the aspects as ranges of words, from each word's tag probabilities.

    A word is in an aspect when BEGIN and INSIDE together outweigh OUTSIDE, so that uncertainty
    about where a term starts does not drop the term.
    """
    aspects: list[Span] = []
    for word, tag in enumerate(probabilities):
        if tag[OUTSIDE] >= 0.5:
            continue
        if aspects and aspects[-1][1] == word and tag[INSIDE] > tag[BEGIN]:
            aspects[-1] = (aspects[-1][0], word + 1)
        else:
            aspects.append((word, word + 1))
    return aspects
