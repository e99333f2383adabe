"""Augmentations that reverse an aspect's sentiment, or add aspects of the opposite one.

Most training sentences have a single sentiment, so a model could fit them without learning which
aspect an opinion is about.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from dman.schemas.examples import Example, Mention
from dman.training.example_edits import join, splice

MAX_CLAUSE_CHARACTERS = 35  # from an aspect to its opinion
MIN_ADJECTIVE_COUNT = 3
MIN_LABEL_FRACTION = 0.85  # of an opinion's uses have one label, or it is not reused elsewhere
_AFTER_COPULA = re.compile(r"\b(?:is|was|are|were)( )(?:very |so |really )?$")
_COORDINATION = re.compile(r" (?:and|or) \w+(?:[.,!]|$)")
_NEGATION = re.compile(r"\b(?:not|no|never|nothing|hardly)\b|n't", re.I)
_OPPOSITE = {"positive": "negative", "negative": "positive"}


class ContrastSampler:
    """Samples from each source's annotated adjectives and short clauses."""

    def __init__(self, examples: Sequence[Example]) -> None:
        counts = Counter(
            (e.text[start:end].lower(), m.label)
            for e in examples
            for m in e.mentions
            for start, end in m.opinions
        )
        self._clauses: dict[tuple[str, str], list[Example]] = defaultdict(list)
        self._adjectives: dict[tuple[str, str], list[str]] = defaultdict(list)
        for example in examples:
            for mention in _find_reversible_mentions(example):
                [(start, end)], label = mention.opinions, str(mention.label)
                opinion = example.text[start:end].lower()
                count = counts[opinion, label]
                if count < MIN_LABEL_FRACTION * sum(
                    counts[opinion, other] for other in ("neutral", *_OPPOSITE)
                ):
                    continue
                if count >= MIN_ADJECTIVE_COUNT and _AFTER_COPULA.search(example.text[:start]):
                    self._adjectives[example.source, label].append(opinion)
                if clause := _extract_clause(example, mention):
                    self._clauses[example.source, label].append(clause)

    def reverse_opinion(self, example: Example, random: Random) -> Example:
        """Turn "great soup" into "bland soup", if the example has such an adjective."""
        if not (mentions := _find_reversible_mentions(example)):
            return example
        mention = random.choice(mentions)
        [(start, end)], label = mention.opinions, str(mention.label)
        antonyms = self._adjectives[example.source, _OPPOSITE[label]]
        is_adjective = example.text[start:end].lower() in self._adjectives[example.source, label]
        if not (antonyms and is_adjective) or _COORDINATION.match(example.text, end):
            return example
        return splice(_flip_label(example, mention), start, end, random.choice(antonyms))

    def append_distractors(self, example: Example, random: Random) -> Example:
        """Append up to three short clauses, usually of the opposite label to one aspect's."""
        opposite = _OPPOSITE.get(str(random.choice(example.mentions).label))
        label = opposite if opposite and random.random() < 0.8 else random.choice([*_OPPOSITE])
        if not (clauses := self._clauses[example.source, label]):
            return example
        separators = [random.choice((", but ", ", but ", ", and ", ". ")), ", ", " and "]
        for separator in separators[: random.randint(1, 3)]:
            example = join(example, random.choice(clauses), separator)
        return replace(example, text=example.text + ".")


def negate(example: Example, random: Random) -> Example:
    """Turn "was good" into "was not good", where that opinion alone decides the label."""
    mention = random.choice(example.mentions)
    if mention not in _find_reversible_mentions(example) or " but " in example.text:
        return example
    copula = _AFTER_COPULA.search(example.text[: mention.opinions[0][0]])
    if not copula or _NEGATION.search(example.text):
        return example
    negation = random.choice((" not ", "n't ", " never "))
    return splice(_flip_label(example, mention), *copula.span(1), negation)


def _find_reversible_mentions(example: Example) -> list[Mention]:
    """Return the polar mentions that have one opinion, which is not negated or inside a term."""

    def is_reversible(mention: Mention) -> bool:
        start, end = mention.opinions[0]
        sharing = (m for m in example.mentions if (start, end) in m.opinions)
        return (
            all(len(m.opinions) == 1 and m.label == mention.label for m in sharing)
            and not any(m.start < end and start < m.end for m in example.mentions)
            and not _NEGATION.search(example.text[max(start - 20, 0) : end])
        )

    return [m for m in example.mentions if m.opinions and m.label in _OPPOSITE and is_reversible(m)]


def _flip_label(example: Example, mention: Mention) -> Example:
    label = _OPPOSITE[str(mention.label)]
    mentions = (
        replace(m, label=label) if m.opinions == mention.opinions else m for m in example.mentions
    )
    return replace(example, mentions=tuple(mentions))


def _extract_clause(example: Example, mention: Mention) -> Example | None:
    """Return the text from an aspect to its opinion, if it is short and has no other aspect."""
    [opinion] = mention.opinions
    start, end = min(mention.start, opinion[0]), max(mention.end, opinion[1])
    mention_count = sum(m.start < end and start < m.end for m in example.mentions)
    if end - start > MAX_CLAUSE_CHARACTERS or mention_count > 1:
        return None
    return splice(replace(example, text=example.text[:end], mentions=(mention,)), 0, start, "")
