"""The options of fine-tuning, and the evaluation of a model before and after it."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path

from pandas import DataFrame, concat

from dman.analysis.dataset_analysis import Analysis
from dman.analysis.metrics import estimate_proportion
from dman.analysis.row_counts import RowCounts
from dman.errors import InputError
from dman.schemas.evaluation import Estimate, MethodEvaluation, Metrics, PairedAccuracy
from dman.schemas.examples import Aspect, Example
from dman.schemas.provenance import Provenance

USER_DATASET_NAME = (
    "held-out accuracy"  # the dataset name of the user's data, and so its validation key
)
MAX_EVALUATED_ASPECTS = 150
MIN_UNCHANGED_PREDICTIONS = 10
DEFAULT_LEARNING_RATE = 2e-4
MAX_LEARNING_RATE = 0.01


@dataclass(frozen=True)
class FineTuningOptions:
    """The options of `Analyzer.train`, which documents them. An invalid one raises `InputError`."""

    epochs: int | None = None
    learning_rate: float | None = None
    learn_extraction: bool = False
    seed: int | None = None

    def __post_init__(self) -> None:
        epochs, rate = self.epochs, self.learning_rate
        if epochs is not None and not (isinstance(epochs, Integral) and epochs >= 1):
            raise InputError(
                f"epochs must be at least 1 and an integer, not {epochs!r}.",
                code="invalid_setting",
                setting="epochs",
                value=epochs,
            )
        if rate is not None and not (isinstance(rate, Real) and 0 < rate <= MAX_LEARNING_RATE):
            raise InputError(
                f"learning_rate must be above 0 and at most {MAX_LEARNING_RATE}, not {rate!r}.",
                code="invalid_setting",
                setting="learning_rate",
                value=rate,
            )


@dataclass(frozen=True)
class ExtractionMetrics:
    """The exact-match precision and recall of extraction. Each is None if it is undefined."""

    precision: Estimate | None
    recall: Estimate | None


@dataclass(frozen=True)
class FineTuningResult:
    """The result of fine-tuning. Pairs are (before, after), measured on the held-out texts.

    Attributes:
        folder: Directory of the new checkpoint.
        base_model: The checkpoint that was fine-tuned.
        row_counts: Counts of the input's used and unused rows.
        training_aspect_count: Number of aspects in the training split.
        curve: Each epoch's training loss and held-out accuracy in percent.
        metrics: Classification metrics.
        accuracy: The paired comparison of both accuracies.
        method_evaluations: Evaluations of the explanation methods.
        learning_rate: The peak learning rate.
        replayed_labels: The labels that the data had too few examples of.
        extraction: Metrics of aspect extraction, if it was trained.
    """

    folder: Path
    base_model: Provenance
    row_counts: RowCounts
    training_aspect_count: int
    curve: list[tuple[float, float]]
    metrics: tuple[Metrics, Metrics]
    accuracy: PairedAccuracy
    method_evaluations: tuple[MethodEvaluation, MethodEvaluation]
    learning_rate: float
    replayed_labels: tuple[str, ...]
    extraction: tuple[ExtractionMetrics, ExtractionMetrics] | None


def build_training_frame(analysis: Analysis, learn_extraction: bool) -> DataFrame:
    """Return the scored entries of `analysis`, with corrected labels, as an input table.

    Extraction also needs the texts with no aspect, and those with an aspect that was not located.
    """
    if not learn_extraction:
        return analysis.sample(None)
    rows = [
        (entry.text, entry.aspect, entry.start, entry.end, (), entry.label)
        for entry in analysis.entries
        if not entry.prediction and (entry.aspect or entry.status_code == "missing_aspect")
    ]
    columns = ["text", "aspect", "start", "end", "opinions", "label"]
    return concat([analysis.sample(None), DataFrame(rows, columns=columns, dtype=object)])


def measure_extraction(
    examples: Sequence[Example], extracted: Sequence[Sequence[Aspect]]
) -> ExtractionMetrics:
    """Compare each example's `extracted` aspects with its explicit terms or its categories."""
    match_count = gold_count = 0
    for example, aspects in zip(examples, extracted, strict=True):
        gold = {m.category or (m.start, m.end) for m in example.mentions if not m.implicit}
        match_count += len(gold.intersection(aspects))
        gold_count += len(gold)
    counts = sum(map(len, extracted)), gold_count
    return ExtractionMetrics(*(estimate_proportion(match_count, n) if n else None for n in counts))


def sample_unchanged_predictions(before: Analysis, after: Analysis) -> DataFrame:
    """Sample the aspects on which to evaluate explanations before and after fine-tuning.

    Masking rarely lowers the probability of a neutral prediction. Over all aspects, a model that
    only predicts neutral more often would appear less faithful.

    Args:
        before: The base model's analysis of the held-out texts.
        after: The fine-tuned model's analysis of the same rows.

    Returns:
        Up to `MAX_EVALUATED_ASPECTS` aspects whose prediction is unchanged. If there are fewer
        than `MIN_UNCHANGED_PREDICTIONS`, the sample is drawn from all aspects.
    """
    is_unchanged = before.scored["prediction"].to_numpy() == after.scored["prediction"].to_numpy()
    aspects = before.sample(None)
    if is_unchanged.sum() >= MIN_UNCHANGED_PREDICTIONS:
        aspects = aspects[is_unchanged]
    return aspects.sample(min(MAX_EVALUATED_ASPECTS, len(aspects)), random_state=0).sort_index()
