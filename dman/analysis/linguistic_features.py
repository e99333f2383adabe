"""Linguistic features of an aspect's sentence: cue words and opinion phrases."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from dman.text.document import Word

_NEGATION_WORDS = "not n't nt no never nothing none neither nor without hardly barely"
CUES = {
    "negation": frozenset(_NEGATION_WORDS.split()),
    "contrast": frozenset({"but", "although", "though", "however", "yet", "whereas", "despite"}),
    "conditional": frozenset({"if", "unless", "wish", "would", "could", "should"}),
}
_COMPLEMENT_RELATIONS = ("acomp", "attr", "xcomp", "oprd", "dobj", "advmod", "amod")


def find_cues(words: Sequence[Word], index: int) -> tuple[str, ...]:
    """Return the keys of `CUES` that have a word in the sentence of `words[index]`."""
    sentence = {word.normalized_text.lower() for word in _iterate_sentence(words, index)}
    return tuple(cue for cue, cue_words in CUES.items() if sentence & cue_words)


def build_opinion_phrase(words: Sequence[Word], index: int) -> str:
    """Build the opinion phrase of a word.

    Args:
        words: The parsed text.
        index: Index of the opinion word.

    Returns:
        The word in lowercase, prefixed with "not" if a negation depends on it or on a head that it
        complements. A negator is followed by the word that it negates. "" for punctuation.
    """
    text = words[index].normalized_text.lower()
    if words[index].pos == "PUNCT":
        return ""
    if text in CUES["negation"]:
        negator = text.replace("n't", "not")
        negated = _find_negated_word(words, index)
        return f"{negator} {negated.normalized_text.lower()}" if negated else negator
    scope = {index}
    while words[index].relation in _COMPLEMENT_RELATIONS and words[index].head not in scope:
        index = words[index].head
        scope.add(index)
    sentence = _iterate_sentence(words, index)
    dependents = {word.normalized_text.lower() for word in sentence if word.head in scope}
    is_negated = dependents & CUES["negation"] and "only" not in dependents
    return f"not {text}" if is_negated else text


def normalize_expression(expression: str) -> str:
    """Lowercase an implicit aspect, and remove its extra whitespace and outer punctuation."""
    text = " ".join(expression.lower().replace("’", "'").split())
    return re.sub(r"^[ .,;:!?…]+|[ .,;:!?…]+$", "", text) or text


def _find_negated_word(words: Sequence[Word], index: int) -> Word | None:
    """Return the head of the negator `words[index]`, or that head's predicative complement."""
    head_index = words[index].head
    if words[index].relation not in ("neg", "det", "advmod") or head_index == index:
        return None
    complements = (
        word
        for word in _iterate_sentence(words, index)
        if word.head == head_index and word.relation in ("acomp", "attr")
    )
    return next(complements, words[head_index])


def _iterate_sentence(words: Sequence[Word], index: int) -> Iterator[Word]:
    sentence_start = words[index].sentence
    return takewhile(lambda word: word.sentence == sentence_start, words[sentence_start:])
