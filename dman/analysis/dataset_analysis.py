"""The analysis of a scored dataset, including the user's label corrections and term groups."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import groupby
from random import Random
from typing import Annotated, Any

import pandas as pd

from dman.analysis.aspect_summary import (
    AspectSummary,
    bin_column,
    count_by_label,
    resolve_column_name,
    sort_groups,
    summarize_group,
)
from dman.analysis.error_analysis import (
    count_error_top_words,
    find_confident_errors,
    find_cross_aspect_errors,
)
from dman.analysis.metrics import (
    build_confusion_matrix,
    compute_calibration_curve,
    compute_metrics,
    estimate_proportion,
)
from dman.analysis.model_comparison import ModelComparison
from dman.analysis.prediction_frame import (
    assign_groups,
    build_prediction_frame,
    find_exclusion_reasons,
    normalize_term,
)
from dman.analysis.row_counts import RowCounts
from dman.analysis.slices import Slice, find_slices
from dman.analysis.sweep_metrics import relabel_sweep
from dman.data.cell_values import replace_surrogates, to_text
from dman.errors import InputError
from dman.schemas.evaluation import Calibration, Estimate, MethodEvaluation, Metrics, Sweep
from dman.schemas.leaderboard import Leaderboard
from dman.schemas.predictions import ComparisonPredictions, PredictionRecord
from dman.schemas.provenance import Provenance
from dman.schemas.records import build_provenance_record, build_record, merge_user_columns
from dman.schemas.settings import Settings
from dman.serialization import StoredAs

DEFAULT_SAMPLE_SIZE = 2_000
ANNOTATION_SAMPLE_SIZE = 100
_CARDINALITY_SAMPLE_SIZE = 1_000
# Edits update `frame` in place. The others do not depend on labels or groups.
_RETAINED_PROPERTIES = ("frame", "columns", "totals", "_lowercase_texts", "_bin_cache")


@dataclass
class Analysis:
    """Predictions for a dataset, and the statistics derived from them.

    An entry is identified by its index in `entries`, which is also its index in every DataFrame.

    Attributes:
        name: Name of the input file.
        provenance: The model that made the predictions.
        settings: K, α and τ.
        label_column: Name of the input's label column, or "".
        entries: One item for each (row, aspect) pair.
        corrections: Corrected gold labels, by entry index.
        group_overrides: Group names that the user assigned, by term.
        sweep: The result of `DatasetJob.sweep`, if assigned. Corrections update its metrics.
        comparison: The result of `DatasetJob.compare_methods`, if assigned.
        comparison_predictions: A second model's predictions, if computed.
        inherited_sample: The entries that were in an earlier analysis's annotation sample.
        input_notes: How the input was read, then any sheets or labels that were not used.
        leaderboard: The result of `DatasetJob.rank_methods`, if assigned.
    """

    name: str
    provenance: Provenance
    settings: Settings
    label_column: str
    entries: list[PredictionRecord]
    corrections: dict[int, str] = field(default_factory=dict)
    group_overrides: Annotated[dict[str, str], StoredAs("regrouped")] = field(default_factory=dict)
    sweep: Sweep | None = None
    comparison: MethodEvaluation | None = None
    comparison_predictions: Annotated[ComparisonPredictions | None, StoredAs("rival")] = None
    inherited_sample: tuple[int, ...] = ()
    input_notes: tuple[str, ...] = ()
    leaderboard: Leaderboard | None = None

    def __repr__(self) -> str:
        return f"<Analysis of {self.name}: {len(self.entries):,} entries>"

    @cached_property
    def frame(self) -> pd.DataFrame:
        """One row for each entry, with corrections and group overrides applied.

        The column "exclusion_reason" is the code of why the metrics exclude the entry, or "".
        """
        frame = build_prediction_frame(self.entries)
        frame["group"] = assign_groups(frame, self.provenance.aspect_type, self.group_overrides)
        frame.loc[[*self.corrections], "label"] = [*self.corrections.values()]
        frame["exclusion_reason"] = find_exclusion_reasons(frame)
        return frame

    @cached_property
    def columns(self) -> pd.DataFrame:
        """The input's other columns, as strings."""
        excluded_names = (self.label_column, "opinions")
        cells = {
            replace_surrogates(name): [
                replace_surrogates(to_text(record.columns.get(name))) for record in self.entries
            ]
            for name in self.entries[0].columns
            if name not in excluded_names
        }
        return pd.DataFrame(cells, index=self.frame.index, dtype="str")

    @cached_property
    def scored(self) -> pd.DataFrame:
        """The rows of `frame` that have a prediction."""
        return self.frame[self.frame["status"] == "ok"]

    @cached_property
    def mentions(self) -> pd.DataFrame:
        """The rows of `scored`, except categories that their texts do not discuss."""
        return self.frame[self.frame["is_mention"]]

    @cached_property
    def labeled_predictions(self) -> pd.DataFrame:
        """The rows of `scored` that have a gold label, with a column for their correctness.

        Texts that the model was fine-tuned on are excluded, because they inflate the metrics.
        """
        labeled = self.frame[self.frame["exclusion_reason"] == ""]
        return labeled.assign(is_correct=labeled["label"] == labeled["prediction"])

    @property
    def has_metrics(self) -> bool:
        """Whether `metrics`, `calibration`, `slices` and the error analyses are available."""
        return not self.labeled_predictions.empty

    @property
    def correction_count(self) -> int:
        """The number of labels in `metrics` that the user corrected or added."""
        return len(self.select_corrected().intersection(self.labeled_predictions.index))

    @cached_property
    def row_counts(self) -> RowCounts:
        """Counts of the scored rows, and of the unscored rows by reason."""
        totals = RowCounts()
        for _, entries in groupby(self.entries, lambda record: record.row):
            totals.add_row([record.status_code or record.status for record in entries])
        return totals

    @cached_property
    def metrics(self) -> Metrics:
        """Accuracy, macro-F1, per-label metrics and the confusion matrix."""
        labeled, labels = self._require_labeled_predictions(), self.provenance.labels.names
        confusion = build_confusion_matrix(
            labeled["label"].tolist(), labeled["prediction"].tolist(), labels
        )
        return compute_metrics(confusion, labels)

    @cached_property
    def calibration(self) -> Calibration:
        """The reliability curve and the expected calibration error."""
        labeled = self._require_labeled_predictions()
        return compute_calibration_curve(labeled["confidence"], labeled["is_correct"])

    @cached_property
    def slices(self) -> list[Slice]:
        """Subsets of the labeled predictions, with the significantly worse ones first."""
        return find_slices(self._require_labeled_predictions(), self.columns)

    @cached_property
    def error_top_words(self) -> pd.DataFrame:
        """The most frequent top words of errors."""
        return count_error_top_words(self._require_labeled_predictions())

    @cached_property
    def cross_aspect_errors(self) -> pd.Index:
        """Indices of the errors whose top word and prediction are those of another aspect."""
        return find_cross_aspect_errors(self._require_labeled_predictions())

    @cached_property
    def confident_errors(self) -> pd.Index:
        """Indices of the high-confidence errors, whose gold labels may be wrong."""
        return find_confident_errors(self._require_labeled_predictions())

    @property
    def model_comparison(self) -> ModelComparison | None:
        """The comparison with `comparison_predictions` under the current labels, or None."""
        if self.comparison_predictions is None:
            return None
        return ModelComparison.from_predictions(
            self.provenance, self.scored, self.comparison_predictions
        )

    @cached_property
    def mention_counts(self) -> pd.DataFrame:
        """Mention counts, with a row for each group and a column for each predicted label."""
        return count_by_label(self.mentions, self.mentions["group"], self.provenance.labels.names)

    @cached_property
    def implicit_groups(self) -> frozenset[str]:
        """The groups in which every mention is an implicit aspect."""
        all_implicit = self.scored.groupby("group")["implicit"].all()
        return frozenset(all_implicit.index[all_implicit])

    @cached_property
    def implicit_terms(self) -> frozenset[str]:
        """The terms of which every mention is an implicit aspect."""
        all_implicit = self.scored.groupby("term")["implicit"].all()
        return frozenset(all_implicit.index[all_implicit])

    def get_term_groups(self, limit: int) -> dict[str, str]:
        """Return the group of each of the `limit` most frequent terms, most frequent first."""
        return dict(self.scored.value_counts(["term", "group"]).index[:limit])

    def findings(self, order: str = "mentions", limit: int = 20) -> list[AspectSummary]:
        """Summarize the top aspect groups.

        Args:
            order: "mentions", "liked" or "disliked".
            limit: Maximum number of groups.

        Returns:
            Each group's counts, opinion words and example entries.

        Raises:
            InputError: `order` is unknown, or needs sentiment labels and the model has none.
        """
        cache = self._summary_cache
        if (order, limit) not in cache:
            groups = sort_groups(self.mention_counts, order, self.provenance.labels)[:limit]
            members = self.mentions[self.mentions["group"].isin(groups)].groupby("group")
            cache[order, limit] = [
                summarize_group(group, members.get_group(group), self.provenance.labels)
                for group in groups
            ]
        return cache[order, limit]

    def count_by_column(
        self, column: str, group: str | None = None, day_first: bool | None = None
    ) -> pd.DataFrame:
        """Count mentions for each value, quartile or date period of an input column.

        Args:
            column: Name of the column, in any letter case.
            group: The aspect group to count, or None for all aspects.
            day_first: Whether numeric dates start with the day. None infers it.

        Returns:
            Counts, with a row for each bin and a column for each predicted label.

        Raises:
            InputError: The column does not exist, or its date order is ambiguous.
        """
        key = resolve_column_name(column, [*self.columns], self.name), day_first
        if key not in self._bin_cache:
            self._bin_cache[key] = bin_column(self.columns[key[0]], day_first)
        mentions = self.mentions if group is None else self.mentions.loc[self.select_group(group)]
        bins = self._bin_cache[key].loc[mentions.index]
        return count_by_label(mentions, bins, self.provenance.labels.names)

    def suggest_split_column(self) -> str:
        """Return the input column with the fewest distinct values, preferring non-constant ones.

        Raises:
            InputError: The input has no other columns.
        """
        if self.columns.empty:
            raise InputError(
                f"{self.name} has no other column to split by.",
                code="no_split_column",
                file=self.name,
            )
        value_counts = self.columns.head(_CARDINALITY_SAMPLE_SIZE).nunique()
        return str(value_counts.where(value_counts > 1, len(self.columns)).idxmin())

    def resolve_columns(self, names: Iterable[str]) -> list[str]:
        """Return the distinct input columns that `names` denote, in any letter case.

        Raises:
            InputError: A column does not exist.
        """
        return [*dict.fromkeys(resolve_column_name(n, [*self.columns], self.name) for n in names)]

    def select_slices(self, columns: Iterable[str]) -> list[Slice]:
        """Return `slices`, without those of the input columns that are not in `columns`."""
        included = {None, *self.resolve_columns(columns)}
        return [data_slice for data_slice in self.slices if data_slice.column in included]

    def select_errors(self, top_word: str | None = None) -> pd.Index:
        """Return the indices of all wrong predictions, or of those whose top word is `top_word`."""
        errors = self.labeled_predictions[~self.labeled_predictions["is_correct"]]
        return errors.index if top_word is None else errors.index[errors["word"] == top_word]

    def select_confusion_cell(self, label: str, prediction: str) -> pd.Index:
        """Return the indices of the entries with gold label `label` and this `prediction`."""
        labeled = self.labeled_predictions
        return labeled.index[(labeled["label"] == label) & (labeled["prediction"] == prediction)]

    def select_group(self, group: str) -> pd.Index:
        """Return the indices of the mentions in the aspect group `group`."""
        return self.mentions.index[self.mentions["group"] == group]

    def select_corrected(self) -> pd.Index:
        """Return the indices of the entries whose gold label is not the input's, latest first."""
        corrections = reversed([*self.corrections.items()])
        return pd.Index(
            [index for index, label in corrections if label != self.entries[index].label], "int64"
        )

    def search_texts(self, query: str, record_indices: pd.Index) -> pd.Index:
        """Return those of `record_indices` whose text contains `query`, ignoring letter case."""
        is_match = self._lowercase_texts.str.contains(query.lower(), regex=False).to_numpy()
        return record_indices[is_match[record_indices]]

    def correct(self, entry: int, label: str) -> None:
        """Override an entry's gold label. The input's own label undoes the entry's correction.

        Args:
            entry: Index of a scored entry.
            label: One of the model's labels.

        Raises:
            InputError: `label` is unknown, or `entry` is not the index of a scored entry.
        """
        if label not in self.provenance.labels.names:
            raise InputError(
                f"label must be one of {', '.join(self.provenance.labels.names)}, got {label!r}.",
                code="invalid_label",
                label=label,
                labels=self.provenance.labels.names,
            )
        if entry not in self.scored.index:
            raise InputError(
                f"entry={entry!r} is not the index of a scored entry.",
                code="invalid_entry",
                entry=entry,
            )
        self._set_label(entry, label)

    def undo_correction(self, entry: int) -> None:
        """Restore the input's gold label of the entry at index `entry`, if it was corrected."""
        if entry in self.corrections:
            self._set_label(entry, self.entries[entry].label)

    def store_sweep(self, sweep: Sweep) -> None:
        """Set `sweep` to a sweep of `sample`, recomputed with the labels that `metrics` uses."""
        gold_labels = self.labeled_predictions["label"].to_dict()
        indices = sorted(self._sample_indices(sweep.count))
        examples = [(self.entries[index], gold_labels.get(index)) for index in indices]
        self.sweep = relabel_sweep(sweep, examples, self.provenance.labels.names)

    def assign_group(self, terms: list[str], group: str) -> None:
        """Assign `terms` to the group named `group`, which may be new."""
        terms, group = [*map(normalize_term, terms)], normalize_term(group)
        self.group_overrides |= dict.fromkeys(terms, group)
        self.frame.loc[self.frame["term"].isin(terms), "group"] = group
        self._invalidate_cache()

    def copy_corrections_from(self, source: "Analysis") -> int:
        """Replace the corrections, group overrides and annotation sample with those of `source`.

        Returns:
            The number of corrections that were not copied, because this analysis has no scored
            entry with their row, text and aspect, or its model does not have their label.
        """
        indices = {_identify_record(self.entries[index]): index for index in self.scored.index}

        def find_entry(source_index: int) -> int | None:
            return indices.get(_identify_record(source.entries[source_index]))

        self.corrections, unmatched_count = {}, 0
        for source_index, label in [*source.corrections.items()]:
            index = find_entry(source_index)
            if index is None or label not in self.provenance.labels.names:
                unmatched_count += 1
            elif label != self.entries[index].label:
                self.corrections[index] = label
        sample = map(find_entry, source.sample_for_annotation())
        self.inherited_sample = tuple(index for index in sample if index is not None)
        self.group_overrides = dict(source.group_overrides)
        self._invalidate_cache(retained=())
        if self.sweep:
            self.store_sweep(self.sweep)
        return unmatched_count

    def sample_for_annotation(self) -> pd.Index:
        """Return `inherited_sample`, filled to `ANNOTATION_SAMPLE_SIZE` from a seeded sample."""
        inherited = [index for index in self.inherited_sample if index in self.scored.index]
        indices = [*inherited, *self._sample_indices(ANNOTATION_SAMPLE_SIZE)]
        return pd.Index(indices, "int64").unique()[:ANNOTATION_SAMPLE_SIZE]

    def estimate_annotated_accuracy(self) -> tuple[int, Estimate]:
        """Return the number of labeled entries in `sample_for_annotation` and their accuracy."""
        is_correct = (
            self.labeled_predictions["is_correct"].reindex(self.sample_for_annotation()).dropna()
        )
        return len(is_correct), estimate_proportion(int(is_correct.sum()), len(is_correct))

    def sample(self, limit: int | None = DEFAULT_SAMPLE_SIZE) -> pd.DataFrame:
        """Draw a seeded sample of the scored entries.

        Args:
            limit: Maximum number of entries, or None for all.

        Returns:
            An input table for `Analyzer.job`, with corrected labels, in the original order.
        """
        indices = sorted(self._sample_indices(limit or len(self.entries)).tolist())
        names = ("text", "aspect", "start", "end", "opinions")
        cells = {name: [getattr(self.entries[index], name) for index in indices] for name in names}
        return pd.DataFrame(cells | {"label": [*map(self.label_of, indices)]}, dtype=object)

    def label_of(self, entry: int) -> str | None:
        """Return the gold label of the record at index `entry`, after corrections."""
        return self.corrections.get(entry, self.entries[entry].label)

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield each entry's record, with its corrected label, its group and its top words."""
        provenance, groups = self.provenance, self.frame["group"].tolist()
        exclusion_reasons = self.frame["exclusion_reason"].tolist()
        made_with = build_provenance_record(provenance, self.settings)
        for index, record in enumerate(self.entries):
            probabilities = dict(zip(provenance.labels.names, record.probabilities, strict=False))
            values = {
                "row": record.row,
                **build_record(
                    record.text,
                    record.aspect,
                    (record.start, record.end),
                    record.status,
                    status_code="ok" if record.status == "ok" else record.status_code,
                ),
                "implicit": record.implicit if record.prediction else None,
                "prediction": record.prediction,
                "probabilities": probabilities or None,
                **({"discussed": record.discussed} if provenance.uses_categories else {}),
                "label": self.label_of(index),
                "corrected": index in self.corrections,
                "exclusion_reason": exclusion_reasons[index] or None,
                "group": groups[index] or None,
                "evidence": [record.text[start:end] for start, end, _ in record.top_words],
                "made_with": made_with,
            }
            yield merge_user_columns(values, record.columns)

    @cached_property
    def _lowercase_texts(self) -> pd.Series:
        return self.frame["text"].str.lower()

    @cached_property
    def _bin_cache(self) -> dict[tuple[str, bool | None], pd.Series]:
        return {}

    @cached_property
    def _summary_cache(self) -> dict[tuple[str, int], list[AspectSummary]]:
        return {}

    def _set_label(self, entry: int, label: str | None) -> None:
        if label == self.label_of(entry):
            return
        self.corrections.pop(entry, None)
        if label and label != self.entries[entry].label:
            self.corrections[entry] = label
        self.frame.loc[entry, "label"] = label
        self.frame["exclusion_reason"] = find_exclusion_reasons(self.frame)
        self._invalidate_cache()
        if self.sweep:
            self.store_sweep(self.sweep)

    def _invalidate_cache(self, retained: tuple[str, ...] = _RETAINED_PROPERTIES) -> None:
        """Discard the values of all cached properties except those named in `retained`."""
        # `__dict__` is replaced rather than edited. A property that another thread is computing
        # from the previous labels then stores its stale value in the discarded dict.
        names = (*(field.name for field in fields(self)), *retained)
        self.__dict__ = {name: vars(self)[name] for name in names if name in vars(self)}

    def _require_labeled_predictions(self) -> pd.DataFrame:
        if not self.has_metrics:
            raise InputError(
                f"Cannot compute metrics: {self.name} has no labelled, scored aspect.",
                code="no_labeled_predictions",
                file_name=self.name,
            )
        return self.labeled_predictions

    def _sample_indices(self, limit: int) -> pd.Index:
        scored_count = len(self.scored)
        return self.scored.index[Random(0).sample(range(scored_count), min(limit, scored_count))]


def _identify_record(record: PredictionRecord) -> tuple[object, ...]:
    return record.row, record.text, record.aspect_key
