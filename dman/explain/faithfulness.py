"""The deletion test: mask each method's top words and measure the change in probability."""

from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean

from dman.analysis.ties import list_top_orders
from dman.explain.masked_prediction import MaskedPredictor
from dman.schemas.diagnostics import DeletionResult, Faithfulness, Scores
from dman.schemas.explanations import TOO_SHORT_VERDICT, TOP_WORD_COUNT
from dman.schemas.settings import Settings

CURVE_DEPTH = 5  # words masked at the last point of a deletion curve
SAMPLED_ORDER_COUNT = 20
MAX_EXACT_ORDERS = 120  # all permutations of CURVE_DEPTH words
MIN_MARGIN = 0.02  # minimum mean drop above the random baseline's, in probability
DROP_TOLERANCE = 1e-6  # mean drops that differ by no more are equal
ALL_TIED_VERDICT = "No better than chance: it gives every ranked word the same score."


def measure_faithfulness(
    predictor: MaskedPredictor, settings: Settings, other_scores: Mapping[str, Scores] | None = None
) -> Faithfulness:
    """Run the deletion test for each method. An explicit aspect's words are never masked.

    Each result is an expectation over tie-breaks. The random baseline is the ranking in which
    all words tie, so a method with constant scores equals it exactly.

    Args:
        predictor: Computes and caches the probabilities of the masked texts.
        settings: K, α and τ.
        other_scores: Scores by method, to test in addition to the explanation's own.

    Returns:
        Each method's result for the predicted label, and the curves of the random orders.
    """
    explanation = predictor.inspection.explain(settings)
    context, label = explanation.context_words, explanation.prediction
    rankings = {
        method: explanation.rank_words(scores)
        for method, scores in {**explanation.window_scores, **(other_scores or {})}.items()
        if method not in explanation.graph_score_names
        or len(set(scores)) > 1  # skip unweighted graphs
    }
    depth, top_count = min(CURVE_DEPTH, len(context)), min(TOP_WORD_COUNT, len(context))
    generator = Random(0)
    shuffles = [generator.sample(context, len(context)) for _ in range(SAMPLED_ORDER_COUNT)]
    random_orders = list_top_orders([context], depth, shuffles, MAX_EXACT_ORDERS)
    if len(random_orders) == 1:  # the stored format requires two curves, for their quartiles
        random_orders *= 2
    method_orders = {
        method: list_top_orders(ranking, depth, shuffles, MAX_EXACT_ORDERS)
        for method, ranking in rankings.items()
    }

    def list_curve_masks(order: Sequence[int]) -> list[frozenset[int]]:
        return [frozenset(order[:count]) for count in range(depth + 1)]

    def get_sufficiency_mask(order: Sequence[int]) -> frozenset[int]:
        return frozenset(context).difference(order[:top_count])

    masks = [mask for order in random_orders for mask in list_curve_masks(order)]
    for orders in method_orders.values():
        masks += [mask for order in orders for mask in list_curve_masks(order)]
        masks += map(get_sufficiency_mask, orders)
    masks = list(dict.fromkeys(masks))
    label_index = predictor.inspection.engine.spec.labels.get_index(label)
    label_probabilities = predictor.predict_probabilities(masks, settings)[:, label_index]
    probabilities = dict(zip(masks, label_probabilities.tolist(), strict=True))

    def get_curve(order: Sequence[int]) -> tuple[float, ...]:
        return tuple(probabilities[mask] for mask in list_curve_masks(order))

    random_curves = tuple(map(get_curve, random_orders))
    random_drops = list(map(_compute_mean_drop, random_curves))
    results = {}
    for method, orders in method_orders.items():
        curves = list(map(get_curve, orders))
        drops = list(map(_compute_mean_drop, curves))
        win_rate = _compute_win_rate(drops, random_drops)
        if explanation.is_too_short_to_test:
            verdict = TOO_SHORT_VERDICT
        elif len(rankings[method]) == 1:
            verdict = ALL_TIED_VERDICT
        else:
            verdict = format_verdict(fmean(drops), fmean(random_drops), win_rate)
        curve = tuple(map(fmean, zip(*curves, strict=True)))
        top_only = fmean(probabilities[get_sufficiency_mask(order)] for order in orders)
        results[method] = DeletionResult(
            curve=curve,
            comprehensiveness=curve[0] - curve[top_count],
            sufficiency=curve[0] - top_only,
            win_rate_vs_random=win_rate,
            verdict=verdict,
        )
    return Faithfulness(label, top_count, results, random_curves)


def format_verdict(mean_drop: float, random_drop: float, win_rate: float) -> str:
    """Classify a method against the random baseline.

    Args:
        mean_drop: The method's drop in probability, averaged over its deletion curve.
        random_drop: The same for the random orders.
        win_rate: Fraction of the random orders that have a smaller mean drop.

    Returns:
        One sentence with the classification and the three values.
    """
    details = (
        f"masking its top words lowers the probability by {100 * mean_drop:.0f} points on average, "
        f"against {100 * random_drop:.0f} for random words, and it beats "
        f"{int(100 * win_rate + 1e-9)}% of random orders."  # rounded down, as at the thresholds
    )
    if mean_drop - random_drop < MIN_MARGIN or win_rate < 0.75:
        return f"No better than chance: {details}"
    return f"{'Clearly' if win_rate >= 0.9 else 'Somewhat'} better than chance: {details}"


def _compute_mean_drop(curve: Sequence[float]) -> float:
    """Return the unmasked probability minus the mean of the masked ones."""
    return curve[0] - fmean(curve[1:] or curve)


def _compute_win_rate(drops: Sequence[float], random_drops: Sequence[float]) -> float:
    """Return the fraction of (tie-break, random order) pairs in which the method drops more.

    Pairs with equal drops are excluded: in a short text, a random order can be the method's own.
    """
    wins = [
        drop > random_drop
        for drop in drops
        for random_drop in random_drops
        if abs(drop - random_drop) > DROP_TOLERANCE
    ]
    return fmean(wins or [0])
