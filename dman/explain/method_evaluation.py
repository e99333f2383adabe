"""Faithfulness and plausibility of each explanation method, over a dataset."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from random import Random
from statistics import fmean
from typing import NamedTuple

import numpy as np

from dman.analysis.metrics import estimate_mean, estimate_proportion
from dman.analysis.plausibility import compute_hit_at_1
from dman.analysis.ties import list_top_sets
from dman.explain.captum_methods import compute_occlusion
from dman.explain.inspection import Inspection
from dman.explain.masked_prediction import MaskedPredictor
from dman.inference.batch_prediction import RowResult, score_aspects
from dman.inference.engine import Engine
from dman.inference.preconditions import require_scored_aspects
from dman.schemas.evaluation import MethodEvaluation, MethodMetrics
from dman.schemas.explanations import TOP_WORD_COUNT, Ranking
from dman.schemas.settings import Settings
from dman.text.passage import AspectQuery

MAX_EXACT_SETS = 8  # sets of top words masked for one method and aspect


def compare_methods(
    engine: Engine, resolved_chunks: Iterable[Sequence[RowResult]], settings: Settings
) -> MethodEvaluation:
    """Summarize `measure_methods` as means with intervals, against the random baseline."""
    drops, hits, errors = measure_methods(engine, resolved_chunks, settings)
    methods = {
        method: MethodMetrics(
            estimate_mean(method_drops),
            estimate_mean(np.subtract(method_drops, drops["random"])),
            estimate_proportion(sum(hits[method]), len(hits[method])) if hits[method] else None,
        )
        for method, method_drops in drops.items()
    }
    by_step = {step: fmean(values) for step, values in errors.items()}
    return MethodEvaluation(len(drops["random"]), len(hits["random"]), methods, by_step)


class MethodMeasurements(NamedTuple):
    """One value for each aspect, by method."""

    drops: dict[str, list[float]]
    hits: dict[str, list[float]]  # of the aspects that have annotated opinion words
    convergence_errors: dict[str, list[float]]


def measure_methods(
    engine: Engine,
    resolved_chunks: Iterable[Sequence[RowResult]],
    settings: Settings,
    include_occlusion: bool = False,
) -> MethodMeasurements:
    """Measure each method's probability drop and hit@1 against the random baseline.

    Hit@1 is the exact expectation over tie-breaks. The drop is exact for up to `MAX_EXACT_SETS`
    possible sets of top words; above that, the aspect's random order breaks the ties. The random
    baseline is the ranking in which all words tie, so a method with constant scores equals it.

    Args:
        engine: The loaded model.
        resolved_chunks: Chunks of aspects to score.
        settings: K, α and τ.
        include_occlusion: Whether to add occlusion, which costs one pass for each word.

    Returns:
        The measurements by method, including "random".

    Raises:
        InputError: No outcome has an aspect with context words.
    """
    drops, hits, errors = defaultdict(list), defaultdict(list), defaultdict(list)
    generator = Random(0)
    for row_results in resolved_chunks:
        queries: list[AspectQuery] = []
        trials, masked_passages = [], {}
        for row_result in score_aspects(engine, row_results, settings):
            result, aspect_input = row_result.explanation, row_result.aspect_input
            if not (result and aspect_input and result.context_words):
                continue
            query, context = aspect_input.query, result.context_words
            method_scores = dict(result.window_scores)
            if include_occlusion:
                predictor = MaskedPredictor(Inspection.from_inputs(engine, [aspect_input])[0])
                method_scores["occlusion"] = compute_occlusion(
                    predictor, result.prediction, settings
                )
            rankings = {name: result.rank_words(scores) for name, scores in method_scores.items()}
            rankings["random"] = [context]
            random_order = generator.sample(context, len(context))
            query_indices: dict[frozenset[int], int] = {}  # methods often share a mask
            for method, ranking in rankings.items():
                masks = list_top_sets(ranking, TOP_WORD_COUNT, [random_order], MAX_EXACT_SETS)
                for mask in masks:
                    key = query.passage, mask  # aspects of one passage share its encoding
                    if key not in masked_passages:
                        masked_passages[key] = query.passage.mask_words(
                            mask, engine.tokenizer.mask_token_id
                        )
                    if mask not in query_indices:
                        query_indices[mask] = len(queries)
                        queries.append(replace(query, passage=masked_passages[key]))
                trials.append((method, result, [query_indices[mask] for mask in masks]))
                if (hit := compute_hit(row_result, ranking)) is not None:
                    hits[method].append(hit)
            for number, step in enumerate(result.steps, start=1):
                errors[f"step{number}"].append(step.convergence_error)
        probabilities = engine.predict_probabilities(queries, [settings])[0].tolist()
        for method, result, indices in trials:
            label_index = engine.spec.labels.get_index(result.prediction)
            masked_probability = fmean(probabilities[index][label_index] for index in indices)
            drops[method].append(result.probabilities[result.prediction] - masked_probability)
    require_scored_aspects(len(drops["random"]))
    return MethodMeasurements(drops, hits, errors)


def compute_hit(row_result: RowResult, ranking: Ranking) -> float | None:
    """Return the expected hit@1 over tie-breaks, or None if no opinion word can be ranked."""
    opinion_words = find_opinion_words(row_result)
    return compute_hit_at_1(ranking, opinion_words) if opinion_words else None


def find_opinion_words(row_result: RowResult) -> set[int]:
    """Return the indices of the context words that the row annotates as opinion words."""
    assert row_result.aspect_input and row_result.explanation
    tokenized_document, passage = (
        row_result.aspect_input.tokenized_document,
        row_result.aspect_input.query.passage,
    )
    opinion_words = set(tokenized_document.find_word_indices(passage, row_result.row.opinions))
    return opinion_words & set(row_result.explanation.context_words)
