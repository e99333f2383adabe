"""ferret's faithfulness scores of one aspect: AOPC, and the correlation with leave-one-out.

ferret deletes tokens. This masks words, so that the dependency tree stays valid.
"""

from collections.abc import Mapping
from random import Random
from statistics import fmean

from dman.analysis.ties import list_top_sets
from dman.explain.masked_prediction import MaskedPredictor
from dman.schemas.diagnostics import FaithfulnessScores, Scores
from dman.schemas.explanations import Explanation
from dman.schemas.settings import Settings

THRESHOLD_COUNT = 10  # rationales hold the top 10%, 20%, …, 100% of the context words
MAX_EXACT_SETS = 4  # of one rationale; above that, a seeded order and its reverse break the ties


def score_faithfulness(
    predictor: MaskedPredictor, settings: Settings, method_scores: Mapping[str, Scores]
) -> dict[str, FaithfulnessScores]:
    """Score each method's explanation of the predicted label.

    As in ferret, a rationale has only words with a positive score, and a repeated size counts
    once. The random baseline is the method that gives every word the same positive score.

    Args:
        predictor: Computes and caches the probabilities of the masked texts.
        settings: K, α and τ.
        method_scores: A score for each word in the window, by method.

    Returns:
        The scores by method, including "random".
    """
    inspection = predictor.inspection
    explanation = inspection.explain(settings)
    context = explanation.context_words
    order = Random(str(inspection.passage.input_ids)).sample(context, len(context))
    method_scores = {**method_scores, "random": (1.0,) * len(inspection.passage)}
    rationales = {
        method: [
            list_top_sets(
                explanation.rank_words(scores), size, [order, order[::-1]], MAX_EXACT_SETS
            )
            for size in _list_rationale_sizes(explanation, scores)
        ]
        for method, scores in method_scores.items()
    }
    all_words = frozenset(context)
    masks = [frozenset[int](), *(frozenset([word]) for word in context)]
    for levels in rationales.values():
        masks += [mask for sets in levels for top in sets for mask in (top, all_words - top)]
    label_index = inspection.engine.spec.labels.get_index(explanation.prediction)
    masks = [*dict.fromkeys(masks)]
    probabilities = predictor.predict_probabilities(masks, settings)[:, label_index]
    drops = dict(zip(masks, (probabilities[0] - probabilities).tolist(), strict=True))
    leave_one_out = [drops[frozenset([word])] for word in context]
    return {
        method: FaithfulnessScores(
            fmean(fmean(drops[top] for top in sets) for sets in levels),
            fmean(fmean(drops[all_words - top] for top in sets) for sets in levels),
            _compute_kendall_tau([method_scores[method][word] for word in context], leave_one_out),
        )
        for method, levels in rationales.items()
    }


def _list_rationale_sizes(explanation: Explanation, scores: Scores) -> list[int]:
    """Return the distinct sizes. If no word has a positive score, the one rationale is empty."""
    context = explanation.context_words
    positive_count = sum(scores[word] > 0 for word in context)
    sizes = {
        min(level * len(context) // THRESHOLD_COUNT, positive_count)
        for level in range(1, THRESHOLD_COUNT + 1)
    }
    return sorted(sizes - {0}) or [0]


def _compute_kendall_tau(first: list[float], second: list[float]) -> float:
    """Return Kendall's tau-b, or for a constant vector 0, its expectation over tie-breaks."""
    from scipy.stats import kendalltau  # slow to import, and not needed at startup

    if min(len({*first}), len({*second})) < 2:
        return 0.0
    return float(kendalltau(first, second).statistic)
