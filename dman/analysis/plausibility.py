"""Agreement of a word ranking with annotated opinion words, as exact means over tie-breaks."""

from collections.abc import Set

from dman.analysis.ties import compute_top_probabilities
from dman.schemas.explanations import Ranking

RATIONALE_SIZE = 5  # top words in token F1, as in ferret


def compute_hit_at_1(ranking: Ranking, opinion_words: Set[int]) -> float:
    """Return the probability that the top word is one of `opinion_words`."""
    return len(opinion_words & {*ranking[0]}) / len(ranking[0])


def compute_token_f1(positive_ranking: Ranking, opinion_words: Set[int]) -> float:
    """Return the F1 of the top `RATIONALE_SIZE` words.

    Args:
        positive_ranking: The ranking of the words whose score is positive. It may be empty.
        opinion_words: The annotated word indices. It must not be empty.
    """
    top_words = compute_top_probabilities(positive_ranking, RATIONALE_SIZE)
    hit_count = sum(top_words.get(word, 0.0) for word in opinion_words)
    return 2 * hit_count / (sum(top_words.values()) + len(opinion_words))


def compute_auprc(ranking: Ranking, opinion_words: Set[int]) -> float:
    """Return the trapezoidal area under the precision-recall curve.

    Without ties it equals scikit-learn's, which ferret uses. That interpolates across a tie, which
    gives constant scores an area above 0.5.

    Args:
        ranking: Groups of tied word indices, by descending score.
        opinion_words: The annotated word indices: at least one, and all in `ranking`.
    """
    area, rank, earlier_hit_count = 0.0, 0, 0
    for group in ranking:
        hit_count = len(opinion_words & {*group})
        for offset in range(len(group)):
            # The expected number of opinion words above this rank, given that it holds one.
            above = earlier_hit_count + offset * (hit_count - 1) / max(len(group) - 1, 1)
            mean_precision = ((above / rank if rank else 1) + (above + 1) / (rank + 1)) / 2
            area += hit_count / len(group) * mean_precision
            rank += 1
        earlier_hit_count += hit_count
    return area / len(opinion_words)
