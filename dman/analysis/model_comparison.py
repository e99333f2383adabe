"""Comparison of two models' predictions for the same aspects."""

from dataclasses import dataclass
from typing import Annotated

import pandas as pd

from dman.analysis.metrics import compare_paired_accuracy
from dman.schemas.evaluation import PairedAccuracy
from dman.schemas.predictions import ComparisonPredictions
from dman.schemas.provenance import Provenance
from dman.serialization import StoredAs


@dataclass(frozen=True)
class ModelComparison:
    """The disagreements and the paired accuracy of two models.

    Attributes:
        first: The first model.
        second: The second model.
        count: Number of aspects that both models scored.
        unscored_count: Number of aspects that only the first model scored.
        labeled_count: Number of aspects in `accuracy`.
        training_overlap_count: Number of aspects excluded from `accuracy` because either model
            was fine-tuned on their text.
        disagreements: Indexed by entry, with the columns `row`, `text`, `aspect`, `label`,
            `first`, `second` and `implicit` (the first model's flag).
        accuracy: None if there are no gold labels.
    """

    first: Provenance
    second: Provenance
    count: int
    unscored_count: Annotated[int, StoredAs("unanswered")]
    labeled_count: Annotated[int, StoredAs("labelled")]
    training_overlap_count: Annotated[int, StoredAs("seen")]
    disagreements: pd.DataFrame
    accuracy: PairedAccuracy | None

    @classmethod
    def from_predictions(
        cls, first: Provenance, scored: pd.DataFrame, second: ComparisonPredictions
    ) -> "ModelComparison":
        """Compare two models.

        Args:
            first: The first model.
            scored: Its predictions, from `Analysis.scored`.
            second: The second model's prediction for each row of `scored`.

        Returns:
            The comparison.
        """
        predictions = [label and first.labels.match_name(label) for label in second.predictions]
        pairs = scored[["row", "text", "aspect", "label"]].assign(
            first=scored["prediction"], second=predictions, implicit=scored["implicit"]
        )
        in_training_set = scored["in_training_set"] | pd.Series(
            second.in_training_set, scored.index
        )
        pairs = pairs[pairs["second"].notna()]
        labeled = pairs[pairs["label"].notna() & ~in_training_set.loc[pairs.index]]
        is_correct = (labeled[model] == labeled["label"] for model in ("first", "second"))
        return ModelComparison(
            first=first,
            second=second.provenance,
            count=len(pairs),
            unscored_count=len(scored) - len(pairs),
            labeled_count=len(labeled),
            training_overlap_count=int(in_training_set.sum()),
            disagreements=pairs[pairs["first"] != pairs["second"]],
            accuracy=compare_paired_accuracy(*is_correct) if len(labeled) else None,
        )
