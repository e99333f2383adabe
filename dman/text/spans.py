"""Predicate spans for span-level attribution (eq. 8), such as "not very good"."""

from collections import Counter
from collections.abc import Sequence

from dman.text.document import Word

# Dependency relations by which a word belongs to the predicate of its head.
_PREDICATE_RELATIONS = {"neg", "advmod", "aux", "auxpass", "prt", "acomp", "oprd", "xcomp"}


def add_predicate_spans(words: Sequence[Word]) -> list[int]:
    """Group adjacent words of one predicate into a span, keeping the parser's spans.

    A predicate is a word with its negators, adverbs, auxiliaries, particles and adjectival or
    open complements. A copula carries no opinion, so it stays outside the span.

    Args:
        words: All words of a parsed document.

    Returns:
        For each word, the index of the first word of its span.
    """
    span_sizes = Counter(word.span for word in words)
    spans = [word.span for word in words]
    previous_root = None
    for index, word in enumerate(words):
        root: int | None = _find_predicate_root(words, index)
        if span_sizes[word.span] > 1 or (root == index and word.pos == "AUX"):
            root = None
        elif root == previous_root:
            spans[index] = spans[index - 1]
        previous_root = root
    return spans


def _find_predicate_root(words: Sequence[Word], index: int) -> int:
    while words[index].relation in _PREDICATE_RELATIONS and words[index].head != index:
        index = words[index].head
    return index
