"""Where explanation methods disagree about one aspect's words."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations

from dman.schemas.diagnostics import SIGNED_METHODS, Scores, is_attention_method
from dman.schemas.explanations import TOP_WORD_COUNT, Explanation

MIN_SIGNED_TOTAL = 0.1  # smaller changes in probability are not scaled up to a whole share
MIN_DIFFERENCE = 0.1  # between two methods' shares for a word
MAX_LISTED_WORDS = 24


@dataclass(frozen=True)
class Disagreement:
    """The two methods whose shares of the context words differ most.

    Attributes:
        methods: Their names. One is an attention and the other is not, if both kinds are given.
        words: Up to `TOP_WORD_COUNT` context words whose shares differ by at least
            `MIN_DIFFERENCE`, by descending difference.
        methods_by_top_word: All the compared methods that have a top word. It is empty if that is
            the same word for all, or if `words` is empty.
    """

    methods: tuple[str, str]
    words: tuple[int, ...]
    methods_by_top_word: dict[int, list[str]]

    @property
    def marked_words(self) -> set[int]:
        """`words` and the keys of `methods_by_top_word`."""
        return {*self.words, *self.methods_by_top_word}


def compute_shares(methods: Mapping[str, Scores]) -> dict[str, Scores]:
    """Divide each method's scores by their absolute sum, so that methods are comparable."""
    shares = {}
    for method, scores in methods.items():
        total = max(sum(map(abs, scores)), MIN_SIGNED_TOTAL if method in SIGNED_METHODS else 1e-30)
        shares[method] = tuple(score / total for score in scores)
    return shares


def find_disagreement(
    explanation: Explanation, methods: Mapping[str, Scores]
) -> Disagreement | None:
    """Compare word scores by method name. The result is None for fewer than two methods."""
    shares, pairs = compute_shares(methods), [*combinations(methods, 2)]
    mixed_pairs = [pair for pair in pairs if sum(map(is_attention_method, pair)) == 1]
    differences = {
        (first, second): {
            word: abs(shares[first][word] - shares[second][word])
            for word in explanation.context_words
        }
        for first, second in mixed_pairs or pairs
    }
    if not differences:
        return None
    pair = max(differences, key=lambda pair: sum(differences[pair].values()))
    ranked = sorted(differences[pair].items(), key=lambda item: -item[1])[:TOP_WORD_COUNT]
    words = tuple(word for word, difference in ranked if difference >= MIN_DIFFERENCE)
    groups: dict[int, list[str]] = {}
    for method, scores in methods.items():
        for word in explanation.select_top_words(scores, 1):
            groups.setdefault(word, []).append(method)
    return Disagreement(pair, words, groups if words and len(groups) > 1 else {})


def select_listed_words(explanation: Explanation, methods: Mapping[str, Scores]) -> list[int]:
    """Return every word of a short window, or else the top words and the largest differences."""
    words = range(len(explanation.span_ids))
    if len(words) <= MAX_LISTED_WORDS:
        return [*words]
    shares = [*zip(*compute_shares(methods).values(), strict=True)]  # [word][method]
    by_difference = sorted(words, key=lambda word: min(shares[word]) - max(shares[word]))
    selected = {*by_difference[: 2 * TOP_WORD_COUNT]} if len(methods) > 1 else set()
    for scores in methods.values():
        selected.update(explanation.select_top_words(scores))
    if disagreement := find_disagreement(explanation, methods):
        selected |= disagreement.marked_words
    return sorted(selected | {*range(*explanation.aspect_words)[:1]}) or [*words[:MAX_LISTED_WORDS]]
