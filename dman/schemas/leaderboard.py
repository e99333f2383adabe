"""The ranking of every explanation method on a dataset."""

from dataclasses import dataclass

from dman.schemas.evaluation import SIGNIFICANCE_LEVEL, Estimate

LEADERBOARD_SAMPLE_SIZE = 30  # the default of the app and the command line
MIN_TEST_COUNT = 6  # with fewer aspects, not even a unanimous sign test has p < 0.05


@dataclass(frozen=True)
class PairedTest:
    """One method's AOPC comprehensiveness minus another's, on the same aspects.

    Attributes:
        difference: The mean difference. Its interval is not corrected for multiple tests.
        p_value: From a two-sided paired t-test, with Holm's correction.
    """

    difference: Estimate
    p_value: float

    @property
    def significant(self) -> bool:
        """Whether `p_value` is below `SIGNIFICANCE_LEVEL`."""
        return self.p_value < SIGNIFICANCE_LEVEL


@dataclass(frozen=True)
class LeaderboardEntry:
    """One method's means over the aspects. `FaithfulnessScores` defines the first three.

    Attributes:
        aopc_comprehensiveness: Higher is better.
        aopc_sufficiency: Lower is better.
        loo_correlation: Higher is better. Occlusion is its reference.
        auprc: Area under the precision-recall curve of the opinion words, if any are annotated.
        token_f1: F1 of the top five words against the opinion words, or None with `auprc`.
        hit_at_1: How often the top word is an opinion word, or None with `auprc`.
        seconds: Median time to predict one aspect and compute the method's word scores.
        against_best: This method minus the first of the leaderboard, or None for the first.
    """

    aopc_comprehensiveness: Estimate
    aopc_sufficiency: Estimate
    loo_correlation: Estimate
    auprc: Estimate | None
    token_f1: Estimate | None
    hit_at_1: Estimate | None
    seconds: float
    against_best: PairedTest | None


@dataclass(frozen=True)
class Leaderboard:
    """Every explanation method's faithfulness, plausibility and time.

    Attributes:
        count: Number of distinct aspects that were scored.
        annotated_count: Number of those with annotated opinion words.
        skipped_count: Number of aspects that were repeated, invalid or had no context words.
        methods: Entries by descending AOPC comprehensiveness, and then the baseline "random".
        ig_against_attention: Input IG, and any last attribution step, minus "attention".
        hardware: The device on which `seconds` was measured.
        summary: One sentence on which method wins, and on whether IG beats attention.
    """

    count: int
    annotated_count: int
    skipped_count: int
    methods: dict[str, LeaderboardEntry]
    ig_against_attention: dict[str, PairedTest]
    hardware: str
    summary: str = ""

    def __post_init__(self) -> None:
        if "random" not in self.methods or len(self.methods) < 2:
            raise ValueError('methods must contain "random" and at least one other method')
