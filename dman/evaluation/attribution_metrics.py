"""How concentrated, distinct, plausible and faithful a model's step attributions are."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from dman.analysis.metrics import estimate_mean
from dman.explain.method_evaluation import compute_hit, measure_methods
from dman.inference.batch_prediction import RowResult, resolve_aspects, split_into_chunks
from dman.inference.engine import Engine
from dman.schemas.checkpoint_metrics import AttributionMetrics, OcclusionComparison
from dman.schemas.examples import Row
from dman.schemas.settings import Settings


def describe_attributions(row_result: RowResult) -> AttributionMetrics:
    """Measure the word scores of one scored aspect."""
    assert row_result.explanation
    proportions = {
        method: np.divide(scores, sum(scores) or 1)
        for method, scores in row_result.explanation.window_scores.items()
    }
    hits = {
        method: compute_hit(row_result, row_result.explanation.rank_words(scores))
        for method, scores in row_result.explanation.window_scores.items()
    }
    difference = np.subtract(proportions.get("step1", 0), proportions.get("step2", 0))
    return AttributionMetrics(
        {method: float(values.max()) for method, values in proportions.items()},
        float(np.abs(difference).sum() / 2),
        {method: hit for method, hit in hits.items() if hit is not None},
    )


def summarize_attributions(aspects: Sequence[AttributionMetrics]) -> AttributionMetrics:
    """Average the metrics of several aspects."""

    def average_by_method(rows: Sequence[dict[str, float]]) -> dict[str, float]:
        columns = defaultdict(list)
        for row in rows:
            for method, value in row.items():
                columns[method].append(value)
        return {method: fmean(values) for method, values in columns.items()}

    return AttributionMetrics(
        average_by_method([aspect.top_word_proportion for aspect in aspects]),
        fmean(aspect.step_distance for aspect in aspects),
        average_by_method([aspect.hit for aspect in aspects]),
    )


def compare_with_occlusion(
    engine: Engine, rows: Sequence[Row], settings: Settings
) -> OcclusionComparison:
    """Run the masking test on the model's own scores, on occlusion and on random words."""
    planned = (
        resolve_aspects(engine, chunk, extract_aspects=False)
        for chunk in split_into_chunks(rows, scale=1)
    )
    drops = measure_methods(engine, planned, settings, include_occlusion=True).drops
    return OcclusionComparison(
        len(drops["random"]),
        {method: estimate_mean(values) for method, values in drops.items()},
        {
            method: estimate_mean(np.subtract(values, drops["attention"]))
            for method, values in drops.items()
        },
    )
