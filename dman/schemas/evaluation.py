"""Results of evaluating a model, its settings and its explanation methods on a dataset."""

from dataclasses import dataclass
from typing import Annotated, NamedTuple

from dman.schemas.settings import Settings
from dman.serialization import StoredAs

SIGNIFICANCE_LEVEL = 0.05
COMPREHENSIVENESS_SAMPLE_SIZE = 100  # rows of a sweep; each costs several encoder passes


class Estimate(NamedTuple):
    """A point estimate and its 95% confidence interval. `str` formats them in percent."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return self._format_percent(1)

    def format_difference(self) -> str:
        """Format like `str`, with enough decimals that no nonzero bound is rounded to 0."""
        smallest_bound = 100 * min(abs(self.low) or 1, abs(self.high) or 1)
        return self._format_percent(next((n for n in range(1, 6) if round(smallest_bound, n)), 6))

    def _format_percent(self, decimal_count: int) -> str:
        value, low, high = (f"{100 * number:.{decimal_count}f}" for number in self)
        return f"{value} ({low}{' to ' if self.low < 0 else '–'}{high})"


@dataclass(frozen=True)
class ClassMetrics:
    """The classification metrics of one label.

    Attributes:
        precision: None if the label is never predicted.
        recall: None if `support` is 0.
        f1: None if both `precision` and `recall` are None.
        support: Number of examples with this gold label.
    """

    precision: Estimate | None
    recall: Estimate | None
    f1: Estimate | None
    support: int


@dataclass(frozen=True)
class Metrics:
    """Classification metrics. Proportions have Wilson intervals; F1 has bootstrap intervals.

    Attributes:
        count: Number of examples.
        accuracy: Proportion of correct predictions.
        macro_f1: Mean F1 over the labels that occur as a gold label or a prediction.
        classes: Metrics by label, in the order of the model's labels.
        confusion: Counts indexed by [gold][predicted], in the order of `classes`.
    """

    count: int
    accuracy: Estimate
    macro_f1: Estimate
    classes: dict[str, ClassMetrics]
    confusion: list[list[int]]


@dataclass(frozen=True)
class Calibration:
    """A reliability curve.

    Attributes:
        confidence: Mean confidence of each non-empty bin.
        accuracy: Accuracy of the same bins.
        error: Expected calibration error.
    """

    confidence: list[float]
    accuracy: list[Estimate]
    error: float


@dataclass(frozen=True)
class PairedAccuracy:
    """The accuracy of two models on the same examples.

    Attributes:
        first: Accuracy of the first model.
        second: Accuracy of the second model.
        only_first: Number of examples that only the first model predicts correctly.
        only_second: Number of examples that only the second model predicts correctly.
        gain: `second` minus `first`. Its interval excludes 0 exactly when `significant` is true.
        p_value: From McNemar's exact test, two-sided.
    """

    first: Estimate
    second: Estimate
    only_first: int
    only_second: int
    gain: Estimate
    p_value: Annotated[float, StoredAs("p")]

    @property
    def significant(self) -> bool:
        """Whether `p_value` is below `SIGNIFICANCE_LEVEL`."""
        return self.p_value < SIGNIFICANCE_LEVEL


@dataclass(frozen=True)
class SweepPoint:
    """The result of one value of one setting.

    Attributes:
        setting: "k", "alpha" or "tau".
        value: The value of the setting.
        change_count: Number of predictions that differ from those under the base settings.
        accuracy: None for a dataset without labels.
        macro_f1: None for a dataset without labels.
    """

    setting: str
    value: float
    change_count: Annotated[int, StoredAs("flips")]
    accuracy: float | None
    macro_f1: float | None


@dataclass(frozen=True)
class PredictionChange:
    """An example whose prediction changes at some point of a sweep."""

    text: str
    start: int
    end: int
    label: str | None
    prediction: str  # under the base settings
    changes: tuple[tuple[str, float, str], ...]  # (setting, value, prediction)
    implicit: bool = False


@dataclass(frozen=True)
class Sweep:
    """The results of varying K, α and τ one at a time.

    Attributes:
        count: Number of aspects.
        points: The metrics at each value of each setting.
        changed_predictions: The examples whose prediction changes at some point.
        settings: The base settings. None in files that omit them.
        comprehensiveness: For each of `points`, the mean drop in the predicted probability with
            the last step's top words masked, ranked after K and α. Empty if it was not measured.
        comprehensiveness_count: Number of aspects on which `comprehensiveness` was measured.
    """

    count: int
    points: tuple[SweepPoint, ...]
    changed_predictions: Annotated[tuple[PredictionChange, ...], StoredAs("flipped")]
    settings: Settings | None = None
    comprehensiveness: tuple[Estimate, ...] = ()
    comprehensiveness_count: int = 0

    def group_point_indices(self) -> dict[str, list[int]]:
        """Return the indices in `points`, by setting."""
        indices: dict[str, list[int]] = {}
        for index, point in enumerate(self.points):
            indices.setdefault(point.setting, []).append(index)
        return indices

    def get_base_values(self, setting: str) -> tuple[float, ...]:
        """Return the distinct values of `setting` in `settings`. Each step has its own τ."""
        if self.settings is None:
            return ()
        value = getattr(self.settings, setting)
        return tuple(dict.fromkeys(value)) if setting == "tau" else (value,)

    def get_curves(self) -> dict[str, list[float]]:
        """Return each metric's proportion at each of `points`, by the metric's display name."""
        if self.points[0].accuracy is None:
            unchanged = [1 - point.change_count / self.count for point in self.points]
            curves = {"Predictions unchanged": unchanged}
        else:
            curves = {
                "Accuracy": [point.accuracy or 0 for point in self.points],
                "Macro-F1": [point.macro_f1 or 0 for point in self.points],
            }
        if self.comprehensiveness:
            curves["Comprehensiveness"] = [estimate.value for estimate in self.comprehensiveness]
        return curves


@dataclass(frozen=True)
class MethodMetrics:
    """The faithfulness and plausibility of one explanation method.

    Attributes:
        probability_drop: Mean drop in the predicted probability with the top words masked.
        margin_over_random: `probability_drop` minus the drop for as many random words.
        hit_at_1: Proportion of aspects whose top word is an annotated opinion word, averaged
            over tie-breaks. None without annotations.
    """

    probability_drop: Annotated[Estimate, StoredAs("drop")]
    margin_over_random: Annotated[Estimate, StoredAs("lead")]
    hit_at_1: Annotated[Estimate | None, StoredAs("hit")]


@dataclass(frozen=True)
class MethodEvaluation:
    """The evaluation of all explanation methods and of the random baseline.

    Attributes:
        count: Number of aspects.
        annotated_count: Number of aspects with annotated opinion words.
        methods: Metrics by method name, including "random".
        convergence_error: Mean convergence error by step name.
    """

    count: int
    annotated_count: Annotated[int, StoredAs("marked")]
    methods: dict[str, MethodMetrics]
    convergence_error: dict[str, float]
