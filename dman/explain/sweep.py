"""Sensitivity of a dataset's predictions to K, α and τ."""

from collections.abc import Container, Iterable, Sequence
from random import Random

import numpy as np

from dman.analysis.metrics import compute_metrics, estimate_mean
from dman.analysis.ties import list_top_sets
from dman.explain.inspection import Inspection
from dman.explain.masked_prediction import MaskedPredictor
from dman.explain.sensitivity import get_sweep_grid, replace_setting
from dman.inference.batch_prediction import RowResult
from dman.inference.engine import Engine
from dman.inference.preconditions import require_attribution_steps, require_scored_aspects
from dman.schemas.evaluation import PredictionChange, Sweep, SweepPoint
from dman.schemas.explanations import TOP_WORD_COUNT
from dman.schemas.settings import Settings

SWEEP_TAUS = (0.01, 0.02, 0.04, 0.05, 0.07, 0.1, 0.3)


def sweep_settings(
    engine: Engine,
    resolved_chunks: Iterable[Sequence[RowResult]],
    base_settings: Settings,
    comprehensiveness_rows: Container[int] = (),
) -> Sweep:
    """Vary K, α and τ one at a time. All grid points share each chunk's attributions.

    Args:
        engine: The loaded model.
        resolved_chunks: Chunks of aspects to score.
        base_settings: The values of the settings that are not being varied.
        comprehensiveness_rows: The numbers of the rows on which to measure comprehensiveness.

    Returns:
        The metrics at each grid point, and the examples whose prediction changes.

    Raises:
        InputError: The model has no attribution steps, or there is no aspect to score.
    """
    require_attribution_steps(engine.spec)
    labels, values_by_setting = engine.spec.labels.names, get_sweep_grid(engine.spec)
    overrides = [(name, value) for name in ("k", "alpha") for value in values_by_setting[name]]
    overrides += [("tau", value) for value in SWEEP_TAUS]
    grid = [base_settings, *(replace_setting(base_settings, *override) for override in overrides)]
    confusion = np.zeros((len(overrides), len(labels), len(labels)), dtype=np.int64)
    flip_counts = np.zeros(len(overrides), dtype=np.int64)
    flipped, aspect_count = [], 0
    drops: list[list[float]] = []  # [aspect, point]
    generator = Random(0)
    for row_results in resolved_chunks:
        resolved = [
            (row_result, row_result.aspect_input)
            for row_result in row_results
            if row_result.aspect_input
        ]
        queries = [aspect_input.query for _, aspect_input in resolved]
        predictions = (
            engine.predict_probabilities(queries, grid).argmax(-1).numpy()
        )  # (grid, aspect)
        aspect_count += len(resolved)
        for row_result, aspect_input in resolved:
            if row_result.row.number in comprehensiveness_rows:
                [inspection] = Inspection.from_inputs(engine, [aspect_input])
                if aspect_drops := _measure_probability_drops(inspection, grid[1:], generator):
                    drops.append(aspect_drops)
        for (row_result, aspect_input), label_indices in zip(resolved, predictions.T, strict=True):
            base_index, swept_indices = label_indices[0], label_indices[1:]
            if row_result.label:
                gold_index = engine.spec.labels.get_index(row_result.label)
                confusion[range(len(overrides)), gold_index, swept_indices] += 1
            is_changed = swept_indices != base_index
            flip_counts += is_changed
            if is_changed.any():
                changes = tuple(
                    (*overrides[int(index)], labels[int(swept_indices[index])])
                    for index in np.flatnonzero(is_changed)
                )
                start, end = aspect_input.span
                flipped.append(
                    PredictionChange(
                        row_result.row.text,
                        start or 0,
                        end or 0,
                        row_result.label,
                        labels[base_index],
                        changes,
                        engine.is_implicit(aspect_input.tokenized_document, aspect_input.aspect),
                    )
                )
    require_scored_aspects(aspect_count)
    points = []
    for override, matrix, flip_count in zip(
        overrides, confusion, flip_counts.tolist(), strict=True
    ):
        metrics = compute_metrics(matrix, labels) if matrix.any() else None
        values = (metrics.accuracy.value, metrics.macro_f1.value) if metrics else (None, None)
        points.append(SweepPoint(*override, flip_count, *values))
    comprehensiveness = tuple(map(estimate_mean, zip(*drops, strict=True)))
    return Sweep(
        aspect_count, tuple(points), tuple(flipped), base_settings, comprehensiveness, len(drops)
    )


def _measure_probability_drops(
    inspection: Inspection, grid: Sequence[Settings], generator: Random
) -> list[float]:
    """Return the drop in the predicted probability, with the top words masked, for each of `grid`.

    One random order breaks the ties at every grid point. The result is empty if the aspect has no
    context words.
    """
    explanations = [inspection.explain(settings) for settings in grid]
    if not (context_words := explanations[0].context_words):
        return []
    random_orders, masks = [generator.sample(context_words, len(context_words))], []
    for explanation in explanations:
        ranking = explanation.rank_words(explanation.steps[-1].mixed_scores)
        masks += list_top_sets(ranking, TOP_WORD_COUNT, random_orders, exact_limit=1)
    predictor, labels = MaskedPredictor(inspection), inspection.engine.spec.labels
    predictor.predict_probabilities([*dict.fromkeys(masks)], grid[0])  # caches them in one batch
    drops = []
    for settings, explanation, mask in zip(grid, explanations, masks, strict=True):
        label = explanation.prediction
        masked = predictor.predict_probabilities([mask], settings)[0, labels.get_index(label)]
        drops.append(explanation.probabilities[label] - float(masked))
    return drops
