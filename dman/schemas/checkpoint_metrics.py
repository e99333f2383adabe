"""A checkpoint's metrics on the public datasets, as in its `metrics.json`."""

from dataclasses import dataclass
from typing import Any

from dman.schemas.evaluation import Estimate, MethodEvaluation, Metrics


@dataclass(frozen=True)
class ImplicitMetrics:
    """Extraction of implicit aspects by overlap, and sentiment accuracy on the annotated ones."""

    count: int
    precision: float
    recall: float
    accuracy: float


@dataclass(frozen=True)
class AttributionMetrics:
    """Scores of one aspect, or their means over a dataset. The mappings are by method."""

    top_word_proportion: dict[str, float]  # the highest score over the sum of all scores
    step_distance: float  # total-variation distance between steps 1 and 2
    hit: dict[str, float]  # hit@1; empty if no opinion word is annotated


@dataclass(frozen=True)
class OcclusionComparison:
    """Each method's probability drop with its top words masked, on the same aspects."""

    count: int
    drops: dict[str, Estimate]
    margins_over_attention: dict[str, Estimate]  # paired differences of the drops


@dataclass(frozen=True)
class DatasetMetrics:
    """The metrics of one dataset. All but `implicit` cover its explicit aspects."""

    metrics: Metrics
    refused: int  # labelled aspects that were not scored, and are not in the metrics
    calibration_error: float
    extraction_f1: float | None  # exact spans or categories, over every text
    implicit: ImplicitMetrics | None
    attributions: AttributionMetrics | None
    comparison: MethodEvaluation | None
    arts: Estimate | None


@dataclass(frozen=True)
class CheckpointMetrics:
    """The metrics of every dataset. Field names are the keys of `dman evaluate --json`."""

    made_with: dict[str, Any]
    datasets: dict[str, DatasetMetrics]
    occlusion: OcclusionComparison | None  # over a sample of all datasets
