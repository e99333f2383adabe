"""Label-preserving augmentation that makes single sentences resemble whole, informal reviews."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random

from dman.schemas.examples import Example, Mention
from dman.training.contrasts import ContrastSampler, negate
from dman.training.example_edits import join, overlaps_annotation, splice

MAX_JOINED_CHARACTERS = 420  # about what one window holds
SEPARATORS = (", but ", ", and ", ", although ", "; ", ". ", ". ", ". ", ". ", ". ", " ")
INTRODUCTIONS: dict[str, tuple[str, ...]] = {
    "lap14": (
        "I tried out the {}.",
        "Then there is the {}.",
        "A word on the {}.",
        "Yesterday I checked the {}.",
        "People ask me about the {}.",
        "Now for the {}:",
    ),
    "rest14": (
        "We tried the {}.",
        "Then there was the {}.",
        "A word on the {}.",
        "My friend had told me about the {}.",
        "I came here for the {}.",
        "As for the {}?",
    ),
}
DISH_INTRODUCTIONS = ("I had the {}.", "We ordered the {}.", "My partner chose the {}.")
_NOT_DISHES = re.compile(
    "serv|staff|wait|atmos|ambi|decor|price|menu|place|music|portion|list", re.I
)
_COPULA = re.compile(r" (is|was|are|were) ")
_PUNCTUATION = re.compile(r"[.,;:!?]+(?= |$)")


class Augmenter:
    """Samples one epoch's variant of each example."""

    def __init__(self, examples: Sequence[Example], corpus: Sequence[Example]) -> None:
        """Index the training examples. The terms of `corpus` also replace those of others."""
        self._by_source = defaultdict(list)
        for example in [*examples, *corpus]:
            self._by_source[example.source].append(example)
        self._contrasts = ContrastSampler(examples)
        self._corpus_terms = sorted(
            {e.text[m.start : m.end].lower() for e in corpus for m in e.mentions if not m.implicit}
        )

    def augment(self, example: Example, random: Random) -> Example:
        """Return the example, randomly edited and randomly joined to others of its source."""
        example = self._edit_randomly(example, random)
        while random.random() < 0.22:
            other = self._edit_randomly(random.choice(self._by_source[example.source]), random)
            if len(example.text) + len(other.text) > MAX_JOINED_CHARACTERS:
                break
            first, second = random.sample([example, other], 2)
            example = join(first, second, random.choice(SEPARATORS))
        if random.random() < 0.06:
            example = remove_punctuation(example)
        lower_case = example.text.lower()
        if random.random() < 0.07 and len(lower_case) == len(example.text):
            return replace(example, text=lower_case)
        return example

    def _edit_randomly(self, example: Example, random: Random) -> Example:
        if not example.mentions or example.mentions[0].category:
            return example
        if random.random() < 0.15:
            example = negate(example, random)
        elif random.random() < 0.15:
            example = self._contrasts.reverse_opinion(example, random)
        if random.random() < 0.2:
            example = defer_opinion(example, random)
        if random.random() < 0.1 and self._corpus_terms:
            mention = random.choice(example.mentions)
            example = replace_term(example, mention, random.choice(self._corpus_terms))
        if random.random() < 0.12:
            example = self._contrasts.append_distractors(example, random)
        return example


def replace_term(example: Example, mention: Mention, term: str) -> Example:
    """Replace an explicit mention's text, unless another annotation overlaps it."""
    span = mention.start, mention.end
    if mention.implicit or overlaps_annotation(example, span, ignored=span):
        return example
    return splice(example, *span, term)


def remove_punctuation(example: Example) -> Example:
    """Remove the punctuation between clauses that is outside every annotation."""
    for match in reversed([*_PUNCTUATION.finditer(example.text)]):
        if match.start() and not overlaps_annotation(example, match.span()):
            example = splice(example, *match.span(), "")
    return example


def defer_opinion(example: Example, random: Random) -> Example:
    """Turn "The soup was cold." into "We tried the soup. It was cold."."""
    mention = min(example.mentions, key=lambda m: m.start)
    copula = _COPULA.match(example.text, mention.end)
    article = example.text[: mention.start].lower() in ("", "the ", "their ", "my ", "our ")
    if not (copula and article and example.source in INTRODUCTIONS):
        return example
    choices = INTRODUCTIONS[example.source]
    if example.source == "rest14" and not _NOT_DISHES.search(example.text[: mention.end]):
        choices += DISH_INTRODUCTIONS * 2
    before, after = random.choice(choices).split("{}")
    pronoun = "It" if copula[1] in ("is", "was") else "They"
    example = splice(example, mention.end + 1, mention.end + 1, f"{pronoun} ")
    text = example.text[: mention.end] + after + example.text[mention.end :]
    example = replace(splice(example, mention.end + 1, mention.end + 1, after), text=text)
    return splice(example, 0, mention.start, before)
