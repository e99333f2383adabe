"""Runs, times and scores every explanation method on each aspect of a dataset."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from itertools import chain
from time import perf_counter

from dman.analysis.method_ranking import MethodSample, PlausibilityScores, build_leaderboard
from dman.analysis.plausibility import compute_auprc, compute_hit_at_1, compute_token_f1
from dman.explain.aopc import score_faithfulness
from dman.explain.diagnostics import DiagnosticsRunner
from dman.explain.inspection import Inspection
from dman.explain.masked_prediction import MaskedPredictor
from dman.explain.method_evaluation import find_opinion_words
from dman.inference.batch_prediction import RowResult
from dman.inference.engine import Engine
from dman.inference.preconditions import require_scored_aspects
from dman.schemas.diagnostics import Scores
from dman.schemas.explanations import Explanation
from dman.schemas.leaderboard import Leaderboard
from dman.schemas.settings import Settings


def rank_methods(
    engine: Engine, resolved_chunks: Iterable[Sequence[RowResult]], settings: Settings
) -> Leaderboard:
    """Build the leaderboard. A repeated aspect counts once, since it is no new evidence.

    Raises:
        InputError: No aspect has context words, or the model has no mask token.
    """
    aspects, seen_keys, total_count = [], set(), 0
    for row_result in chain.from_iterable(resolved_chunks):
        total_count += 1
        if not (aspect_input := row_result.aspect_input):
            continue
        if (key := (row_result.row.text, aspect_input.aspect)) not in seen_keys:
            seen_keys.add(key)
            if samples := _measure_aspect(engine, row_result, settings):
                aspects.append(samples)
    require_scored_aspects(len(aspects))
    last_step = f"step{engine.spec.step_count}"
    ig_methods = [method for method in (last_step, "input_ig") if method in aspects[0]]
    return build_leaderboard(aspects, ig_methods, total_count - len(aspects), engine.hardware)


def _measure_aspect(
    engine: Engine, row_result: RowResult, settings: Settings
) -> dict[str, MethodSample]:
    """Return each method's sample, or none if there are no words to rank."""
    assert row_result.aspect_input
    query = row_result.aspect_input.query
    # A copy of the passage has no cached encoding, so the time includes the encoder.
    query = replace(query, passage=replace(query.passage))
    start_time = perf_counter()
    [inspection] = Inspection.from_inputs(engine, [replace(row_result.aspect_input, query=query)])
    explanation = inspection.explain(settings)
    prediction_seconds = perf_counter() - start_time
    if not explanation.context_words:
        return {}
    method_scores, seconds = {}, {"random": 0.0}
    for method in DiagnosticsRunner(inspection).list_methods():
        runner = DiagnosticsRunner(inspection)  # a shared cache would favor the later methods
        start_time = perf_counter()
        method_scores[method] = runner.compute_scores(method, explanation, explanation.prediction)
        seconds[method] = prediction_seconds + perf_counter() - start_time
    faithfulness = score_faithfulness(MaskedPredictor(inspection), settings, method_scores)
    method_scores["random"] = (1.0,) * len(query.passage)
    opinion_words = find_opinion_words(replace(row_result, explanation=explanation))
    return {
        method: MethodSample(
            faithfulness[method],
            _score_plausibility(explanation, scores, opinion_words) if opinion_words else None,
            seconds[method],
        )
        for method, scores in method_scores.items()
    }


def _score_plausibility(
    explanation: Explanation, scores: Scores, opinion_words: Set[int]
) -> PlausibilityScores:
    """As in ferret, AUPRC and token F1 treat a negative score as 0."""
    ranking = explanation.rank_words(scores)
    clipped_ranking = explanation.rank_words(tuple(max(score, 0.0) for score in scores))
    return PlausibilityScores(
        compute_auprc(clipped_ranking, opinion_words),
        compute_token_f1([group for group in ranking if scores[group[0]] > 0], opinion_words),
        compute_hit_at_1(ranking, opinion_words),
    )
