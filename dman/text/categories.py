"""Aspect categories: their names, and each word's relevance to one."""

import re
from difflib import get_close_matches

from dman.errors import InputError
from dman.text.passage import AspectQuery, Passage
from dman.text.tokenized_document import TokenizedDocument

Lexicon = dict[str, dict[str, int]]
"""For each concept, such as "entity food": its words, and their distances in hops."""


def get_concepts(category: str) -> tuple[str, str]:
    """Return the lexicon's keys for a category's entity and its attribute."""
    entity, _, attribute = category.partition(" ")
    return f"entity {entity}", f"attribute {attribute}"


def match_category(name: str, categories: tuple[str, ...]) -> str:
    """Return the category that equals `name`, ignoring case, separators and plurals.

    Raises:
        InputError: There is none. The message suggests similar categories.
    """
    normalized = _normalize_name(name)
    for category in categories:
        if _normalize_name(category) == normalized:
            return category
    similar = [c for c in categories if normalized and normalized in _normalize_name(c)]
    similar = similar or get_close_matches(normalized[:100], categories, 5, 0.3) or [*categories]
    raise InputError(
        f"This model takes categories, and {name[:60]!r} is not one. Name an entity and an "
        f"attribute, such as: {', '.join(similar[:6])}.",
        code="unknown_category",
        category=name,
    )


def build_category_query(
    tokenized_document: TokenizedDocument, passage: Passage, category: str, lexicon: Lexicon
) -> AspectQuery:
    """Return a category's query. A word's relevance is 1 / (hops + 1), or 0 if it is not listed."""
    words = tokenized_document.document.words[passage.offset : passage.offset + len(passage)]

    def compute_relevance(concept: str) -> list[float]:
        hops = lexicon.get(concept, {})
        return [1 / (hops.get(word.normalized_text.lower(), float("inf")) + 1) for word in words]

    entity, attribute = map(compute_relevance, get_concepts(category))
    category_ids = tokenized_document.tokenizer.encode_phrase(category.replace("_", " "))
    return AspectQuery(passage, (0, 0), category_ids, tuple(zip(entity, attribute, strict=True)))


def _normalize_name(name: str) -> str:
    return " ".join(word.removesuffix("s") for word in re.findall(r"[^\W_]+", name.lower()))
