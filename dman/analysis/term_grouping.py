"""Grouping of the variants of an aspect term, such as room, Rooms, bedroom and hotel room."""

import re
from collections import Counter
from collections.abc import Iterable

from dman.text.normalization import normalize_text

# Synonyms are listed because suffix matching would group "mushroom" with "room".
SYNONYMS = {
    "bedroom": "room",
    "wi fi": "wifi",
    "ambience": "atmosphere",
    "ambiance": "atmosphere",
    "pricing": "price",
    "priced": "price",
    "cost": "price",
    "waitress": "waiter",
    "waitstaff": "staff",
    "employee": "staff",
    "sizing": "size",
    "color": "colour",
    "shipping": "delivery",
    "advert": "ad",
    "advertisement": "ad",
    "ui": "interface",
}
_PLURAL_RULES = (
    (re.compile(r"(?<=[^aeiou])(?<!cook)(?<!mov)(?<!brown)(?<!smooth)(?<!vegg)(?<!hood)ies$"), "y"),
    (re.compile(r"(ss|sh|ch|x|ato)es$"), r"\1"),
    (re.compile(r"(?<=..[^isu])s$|(?<=^ad)s$|(?<=menu)s$"), ""),
)
_INVARIANT_NOUNS = {"lens", "news", "series", "clothes", "jeans", "fries", "windows", "pies"}


def group_terms(terms: Iterable[str]) -> dict[str, str]:
    """Map each term to its group. A phrase joins the group of its last word, or else its first."""
    counts = Counter(terms)
    keys = {term: _build_group_key(term) for term in counts}
    single_word_keys = {key for key in keys.values() if " " not in key}
    for term, key in keys.items():
        words = key.split() or [key]
        head_candidates = (words[0], words[-1]) if "of" in words else (words[-1], words[0])
        keys[term] = next((word for word in head_candidates if word in single_word_keys), key)
    return keys


def _build_group_key(term: str) -> str:
    decoded = normalize_text(term).text.lower()  # the name of an entity or a tag is not a word
    words = [_singularize(word) for word in re.findall(r"\w+", decoded)] or [term.strip()]
    phrase = " ".join(words[1:] if words[0] in ("the", "a") and words[1:] else words)
    return SYNONYMS.get(phrase) or " ".join(SYNONYMS.get(word, word) for word in phrase.split())


def _singularize(word: str) -> str:
    for suffix_pattern, replacement in () if word in _INVARIANT_NOUNS else _PLURAL_RULES:
        if suffix_pattern.search(word):
            return suffix_pattern.sub(replacement, word)
    return word
