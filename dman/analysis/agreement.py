"""Tie-aware agreement between two methods' word scores."""

from dataclasses import dataclass

from dman.analysis.ties import compute_top_probabilities
from dman.schemas.diagnostics import Scores
from dman.schemas.explanations import TOP_WORD_COUNT, Explanation


@dataclass(frozen=True)
class Agreement:
    """Agreement of two score vectors over the context words.

    Attributes:
        top_overlap: Expected number of words among the top `TOP_WORD_COUNT` of both vectors,
            under independent uniform tie-breaks.
        rank_correlation: Spearman's coefficient, with average ranks for ties.
    """

    top_overlap: float
    rank_correlation: float


def compute_agreement(
    explanation: Explanation, first_scores: Scores, second_scores: Scores
) -> Agreement | None:
    """Compare how two methods rank the context words.

    Args:
        explanation: Defines the context words.
        first_scores: One method's score for each word in the window.
        second_scores: The other method's scores.

    Returns:
        The agreement, or None if either vector is constant over the context words.
    """
    rankings = [explanation.rank_words(scores) for scores in (first_scores, second_scores)]
    if any(len(ranking) < 2 for ranking in rankings):
        return None
    from scipy.stats import spearmanr  # slow to import, and not needed at startup

    first, second = (compute_top_probabilities(ranking, TOP_WORD_COUNT) for ranking in rankings)
    correlation = spearmanr(
        [first_scores[word] for word in explanation.context_words],
        [second_scores[word] for word in explanation.context_words],
    )
    return Agreement(
        top_overlap=sum(first[word] * second.get(word, 0.0) for word in first),
        rank_correlation=float(correlation.statistic),
    )
