"""Results of the diagnostics that `explain(checks=True)` adds to an explanation."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Annotated

from dman.serialization import StoredAs

Scores = tuple[float, ...]
"""One score for each word in the window."""
CAPTUM_METHODS = ("gradient_x_input", "input_ig", "occlusion", "lime", "shap")
SIGNED_METHODS = CAPTUM_METHODS
"""The methods whose scores are evidence for or against one label."""


def is_attention_method(method: str) -> bool:
    """Return whether the scores of `method` are attention weights."""
    return method.endswith("attention") or method.startswith(("encoder", "block"))


@dataclass(frozen=True)
class SensitivityCurve:
    """Label probabilities as one setting varies and the others are fixed.

    Attributes:
        setting: "k", "alpha", "tau1", "tau2", …
        values: The values of the setting.
        current: Its value in the explanation.
        probabilities: For each label, its probability at each of `values`.
    """

    setting: str
    values: tuple[float, ...]
    current: float
    probabilities: dict[str, tuple[float, ...]]

    @property
    def probability_range(self) -> float:
        """The largest difference between two probabilities of the same label."""
        return max(max(curve) - min(curve) for curve in self.probabilities.values())


@dataclass(frozen=True)
class SettingEffect:
    """What one setting changes over its whole range, with the others fixed.

    Attributes:
        curve: The probabilities.
        score_shift: The fraction of the importance that moves to other words between the ends of
            the range (total variation distance), at the step where it is largest.
        most_reduced_word: The index of the word whose importance is most reduced at the low end.
    """

    curve: SensitivityCurve
    score_shift: float
    most_reduced_word: int


@dataclass(frozen=True)
class AttentionShuffle:
    """The last block's attention and the label probabilities, with permuted attention weights."""

    attention: Scores
    probabilities: dict[str, float]

    @property
    def prediction(self) -> str:
        """The most probable label."""
        return max(self.probabilities, key=self.probabilities.__getitem__)


@dataclass(frozen=True)
class DeletionResult:
    """One method's deletion test. Each value is an expectation over its ranking's tie-breaks.

    Attributes:
        curve: The predicted label's probability with the top 0, 1, 2, … words masked.
        comprehensiveness: Probability drop with the top words masked. Higher is better.
        sufficiency: Probability drop with all other context words masked. Lower is better.
        win_rate_vs_random: Fraction of random orders whose curve drops less.
        verdict: The result as a sentence.
    """

    curve: tuple[float, ...]
    comprehensiveness: float
    sufficiency: float
    win_rate_vs_random: Annotated[float, StoredAs("beats")]
    verdict: str


@dataclass(frozen=True)
class FaithfulnessScores:
    """One method's scores as ferret defines them, with words masked and ties averaged.

    Attributes:
        aopc_comprehensiveness: Mean probability drop with the top 10%, 20%, …, 100% of the context
            words masked. Only words with a positive score count. Higher is better.
        aopc_sufficiency: Mean drop with all other context words masked. Lower is better.
        loo_correlation: Kendall's tau with the drop from masking each word alone. That drop is
            occlusion, whose correlation is therefore 1 by definition.
    """

    aopc_comprehensiveness: float
    aopc_sufficiency: float
    loo_correlation: float


@dataclass(frozen=True)
class Faithfulness:
    """The deletion tests of all methods, and their random baseline.

    Attributes:
        label: The label whose probability is measured.
        top_count: Number of top words in comprehensiveness and sufficiency.
        methods: Results by method name.
        random_curves: One deletion curve for each random order of the words.
        scores: ferret's scores by method, including "random", if every method was tested.
    """

    label: str
    top_count: Annotated[int, StoredAs("top")]
    methods: dict[str, DeletionResult]
    random_curves: Annotated[tuple[tuple[float, ...], ...], StoredAs("random")]
    scores: dict[str, FaithfulnessScores] = field(default_factory=dict)


@dataclass(frozen=True)
class CaptumAttributions:
    """Signed attributions from Captum. A positive score supports `label`.

    `gradient_x_input` is in log-odds, and the others in probability. It, `lime` and `shap` are
    empty in an explanation that was saved in format 1 or 2.
    """

    label: str
    input_ig: Scores
    convergence_error: float
    occlusion: Scores
    gradient_x_input: Scores = ()
    lime: Scores = ()
    shap: Scores = ()

    @property
    def scores(self) -> dict[str, Scores]:
        """The attributions by method name."""
        return {name: scores for name in CAPTUM_METHODS if (scores := getattr(self, name))}


@dataclass(frozen=True)
class Diagnostics:
    """Diagnostics that need additional forward or backward passes."""

    encoder_attention: Scores
    sensitivity_curves: Annotated[tuple[SensitivityCurve, ...], StoredAs("responses")]
    faithfulness: Faithfulness
    captum_attributions: Annotated[CaptumAttributions, StoredAs("references")]

    def is_consistent(self, labels: Collection[str]) -> bool:
        """Return whether the curves have matching lengths and use the model's `labels`."""
        random_curves = self.faithfulness.random_curves
        method_curves = (result.curve for result in self.faithfulness.methods.values())
        lengths = {len(curve) for curve in (*random_curves, *method_curves)}
        return (
            len(random_curves) > 1
            and bool(self.captum_attributions.input_ig and self.captum_attributions.occlusion)
            and len(lengths) == 1
            and 0 not in lengths
            and {self.faithfulness.label, self.captum_attributions.label} <= {*labels}
            and all(
                curve.probabilities.keys() == {*labels}
                and {*map(len, curve.probabilities.values())} == {len(curve.values)} != {0}
                for curve in self.sensitivity_curves
            )
        )
