"""A model and its settings, bound to a dataset."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, islice
from operator import itemgetter
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any

from dman.analysis.row_counts import RowCounts
from dman.atomic_io import check_output_is_not_input, check_writable
from dman.data.file_version import build_input_changed_error
from dman.data.limits import check_excel_row_count
from dman.data.table import Table
from dman.data.writers import get_output_extension, write_records
from dman.errors import InputError
from dman.explain.leaderboard import rank_methods
from dman.explain.method_evaluation import compare_methods
from dman.explain.sweep import sweep_settings
from dman.export.overwrite_protection import check_overwrite, write_output
from dman.inference.batch_prediction import (
    CHUNK_ROWS,
    RowResult,
    resolve_aspects,
    score_aspects,
    split_into_chunks,
)
from dman.inference.engine import Engine
from dman.inference.preconditions import require_aspect_input
from dman.jobs.label_checks import check_labels
from dman.jobs.layouts import check_aspect_columns
from dman.jobs.prediction_records import build_prediction_record
from dman.jobs.repeated_terms import assign_occurrences
from dman.jobs.resume_log import ResumeLog
from dman.jobs.training_examples import collect_examples
from dman.pretrained import compute_sha256
from dman.render.leaderboard import describe_leaderboard
from dman.schemas.evaluation import MethodEvaluation, Sweep
from dman.schemas.examples import Example, Row
from dman.schemas.leaderboard import Leaderboard
from dman.schemas.predictions import ComparisonPredictions, PredictionRecord
from dman.schemas.provenance import Provenance
from dman.schemas.records import build_provenance_record, merge_user_columns
from dman.schemas.settings import Settings
from dman.text.workers import get_worker_count, prefetch

if TYPE_CHECKING:
    from dman.analysis.dataset_analysis import Analysis

METHOD_EVALUATION_CHUNK_SCALE = 0.5  # it runs several forward passes for each aspect
PARALLEL_CHUNK_SCALE = 4  # gives every parser process enough texts


@dataclass(frozen=True)
class DatasetJob:
    """Operations on a dataset. Each reads and scores the rows again, one chunk at a time.

    Attributes:
        engine: The loaded model.
        provenance: The checkpoint's identity, which every result carries.
        settings: K, α and τ.
        table: The dataset. If it names no aspects, they are extracted.
        terms: Terms to score wherever they occur, in addition to the extracted aspects.
        progress: Called with the row count of each finished chunk. It may raise to cancel.
        trained_text_hashes: Hashes of the texts that the checkpoint was fine-tuned on.
    """

    engine: Engine
    provenance: Provenance
    settings: Settings
    table: Table
    terms: Sequence[str] = ()
    progress: Callable[[int], object] | None = None
    trained_text_hashes: frozenset[int] = frozenset()

    def __post_init__(self) -> None:
        check_aspect_columns(self.table, self.engine.spec)
        if self.terms:
            require_aspect_input(self.engine.spec, "Omit the terms")
        if self.terms and self.provenance.uses_categories:
            raise InputError(
                "This model takes categories, so terms cannot apply. Omit them.",
                code="terms_not_supported",
                terms=self.terms,
            )
        if self.terms and self.table.has_aspects:
            raise InputError(
                f"{self.table.name} names its aspects, so terms cannot apply. "
                "Omit the terms or the aspect column.",
                code="terms_with_aspect_column",
                file=self.table.name,
            )

    def get_record_fields(self, explain: bool) -> list[str]:
        """Return the field names of `iter_records(explain)`. The user's columns are the last."""
        columns = dict.fromkeys(self.table.other_columns)
        return [*self._complete_record(self._build_blank_record(explain), columns)]

    def iter_records(self, explain: bool = False) -> Iterator[dict[str, Any]]:
        """Yield one record for each (text, aspect), in input order. `explain` adds word scores."""
        for row_results in self._iter_scored_chunks():
            for row_result in row_results:
                yield self.build_record(row_result, explain)

    def build_record(self, row_result: RowResult, explain: bool) -> dict[str, Any]:
        """Return the record of one result, with `made_with` and the user's columns."""
        fields = row_result.build_record(explain, self.provenance.uses_categories)
        return self._complete_record(fields, row_result.row.columns)

    def write(
        self, output: str | Path, explain: bool = False, *, overwrite: bool = False
    ) -> RowCounts:
        """Stream the records to a file. The same call resumes an interrupted run.

        Args:
            output: A .jsonl, .csv, .xlsx or .parquet path. Finished chunks are logged in
                `output`.partial until the file is complete.
            explain: Whether the records include word scores.
            overwrite: Whether to replace an output that holds a user's work, and to discard an
                interrupted run on another input.

        Returns:
            The counts of scored and unscored rows.

        Raises:
            InputError: `output` is invalid, is the input file, holds a user's work or is in use
                by another run, or the input changed since it was opened or the run began.
            OutputError: Writing failed.
        """
        output_path = Path(output)
        extension = get_output_extension(output_path)
        if extension == ".xlsx":
            check_excel_row_count(self.table.row_count + 1)
        check_writable(output_path)
        check_output_is_not_input(output_path, [self.table.path])
        if not overwrite:
            check_overwrite(output_path)
        file_version = self.table.file_version
        with file_version.require_unchanged():
            run_key, input_digest = self._build_run_key(explain), self._compute_input_digest()
        log_path = output_path.with_name(output_path.name + ".partial")
        log = ResumeLog(log_path, run_key, input_digest, overwrite)
        finished_row_count = sum(1 for _ in groupby(log.iter_records(), itemgetter("row")))
        for row_results in self._iter_scored_chunks(finished_row_count):
            log.append_chunk(
                row_result.build_record(explain, self.provenance.uses_categories)
                for row_result in row_results
            )
        totals = RowCounts()

        def iter_output_records() -> Iterator[dict[str, Any]]:
            nonlocal totals
            totals = RowCounts()  # some writers iterate twice
            records_by_row = groupby(log.iter_records(), itemgetter("row"))
            for row, (_, row_records) in zip(self.table.iter_rows(), records_by_row, strict=True):
                status_codes = []
                for fields in row_records:
                    status_codes.append(fields["status_code"])
                    yield self._complete_record(fields, row.columns)
                totals.add_row(status_codes)

        with write_output(output_path, overwrite) as file, file_version.require_unchanged():
            write_records(iter_output_records, file, extension, self.provenance.labels.names)
            if self._compute_input_digest() != input_digest:  # an edit can preserve the version
                log_path.unlink()
                raise build_input_changed_error(self.table.name)
        log_path.unlink()
        return totals

    def analyse(self) -> "Analysis":
        """Score every row, and return the analysis of the predictions.

        Raises:
            InputError: The table has no rows.
        """
        from dman.analysis.dataset_analysis import Analysis

        name = self.table.name
        if not self.table.row_count:
            raise InputError(f"{name} has no rows to analyse.", code="empty_file", file=name)
        label_column = self.table.layout.label or ""
        return Analysis(
            name,
            self.provenance,
            self.settings,
            label_column,
            self._build_prediction_records(),
            input_notes=self.table.list_notes(self.engine.spec.is_whole_text),
        )

    def build_training_examples(
        self, source: str, exhaustive: bool = False
    ) -> tuple[list[Example], RowCounts]:
        """Convert the labeled aspects to training examples.

        Args:
            source: The dataset name to set on each example.
            exhaustive: Whether the table marks every aspect. Then unlabeled aspects and texts with
                no aspect are also used, as targets of extraction.

        Returns:
            One example for each distinct text, and the counts of used and unused rows.

        Raises:
            InputError: The table has no labels or no aspects.
        """
        check_labels(self.table, required=True)
        row_results = chain.from_iterable(self._iter_resolved_chunks())
        return collect_examples(self.engine, row_results, source, exhaustive)

    def predict_for_comparison(self) -> ComparisonPredictions:
        """Return each row's prediction, for model comparison. Each row must name one aspect."""
        entries = self._build_prediction_records()
        predictions = tuple(record.prediction for record in entries)
        return ComparisonPredictions(
            self.provenance, predictions, tuple(record.in_training_set for record in entries)
        )

    def sweep(self, comprehensiveness_sample_size: int = 0) -> Sweep:
        """Vary K, α and τ one at a time, and return the metrics and the changed predictions.

        Args:
            comprehensiveness_sample_size: The maximum size of a seeded sample of rows on which
                comprehensiveness is measured too. Each costs several more encoder passes.

        Raises:
            InputError: The model has no attribution steps, or no row can be scored.
        """
        row_numbers = range(1, self.table.row_count + 1)
        sample = Random(0).sample(row_numbers, min(comprehensiveness_sample_size, len(row_numbers)))
        return sweep_settings(self.engine, self._iter_resolved_chunks(), self.settings, {*sample})

    def compare_methods(self) -> MethodEvaluation:
        """Return each explanation method's probability drop and hit@1, with a random baseline.

        Raises:
            InputError: No row can be scored.
        """
        resolved_chunks = self._iter_resolved_chunks(METHOD_EVALUATION_CHUNK_SCALE)
        return compare_methods(self.engine, resolved_chunks, self.settings)

    def rank_methods(self) -> Leaderboard:
        """Rank every explanation method by faithfulness. Each aspect takes hundreds of passes.

        Raises:
            InputError: No row can be scored, or the model has no mask token.
        """
        single_rows = self._iter_resolved_chunks(1 / CHUNK_ROWS)
        leaderboard = rank_methods(self.engine, single_rows, self.settings)
        return replace(leaderboard, summary=describe_leaderboard(leaderboard, self.provenance.unit))

    def _iter_resolved_chunks(
        self, scale: float | None = None, skipped_row_count: int = 0
    ) -> Iterator[list[RowResult]]:
        iter_rows = self.table.iter_rows
        all_rows = iter_rows() if self.provenance.uses_categories else assign_occurrences(iter_rows)
        rows = islice(all_rows, skipped_row_count, None)
        extract_aspects = not self.table.has_aspects
        resolved_chunks = (
            (len(chunk), resolve_aspects(self.engine, chunk, extract_aspects, self.terms))
            for chunk in split_into_chunks(
                rows, scale or (PARALLEL_CHUNK_SCALE if get_worker_count() else 1)
            )
        )
        if skipped_row_count and self.progress:
            self.progress(skipped_row_count)
        with self.table.file_version.require_unchanged():
            for row_count, row_results in (
                prefetch(resolved_chunks) if get_worker_count() else resolved_chunks
            ):
                self.table.file_version.check_unchanged()
                yield row_results
                if self.progress:
                    self.progress(row_count)

    def _iter_scored_chunks(self, skipped_row_count: int = 0) -> Iterator[list[RowResult]]:
        for row_results in self._iter_resolved_chunks(skipped_row_count=skipped_row_count):
            yield score_aspects(self.engine, row_results, self.settings)

    def _build_prediction_records(self) -> list[PredictionRecord]:
        return [
            build_prediction_record(row_result, self.trained_text_hashes)
            for row_results in self._iter_scored_chunks()
            for row_result in row_results
        ]

    def _complete_record(self, fields: dict[str, Any], columns: dict[str, Any]) -> dict[str, Any]:
        return merge_user_columns(
            fields | {"made_with": build_provenance_record(self.provenance, self.settings)}, columns
        )

    def _compute_input_digest(self) -> str:
        return compute_sha256(self.table.path) if self.table.path else self._compute_row_digest()

    def _compute_row_digest(self) -> str:
        digest = hashlib.sha256()
        for row in self.table.iter_rows():
            digest.update(
                ascii((row.text, row.aspect, row.start, row.end, row.error_message)).encode()
            )
        return digest.hexdigest()

    def _build_run_key(self, explain: bool) -> dict[str, Any]:
        """Return every value that the logged records depend on."""
        options = {"explain": explain, "terms": [*self.terms], "exact": self.engine.exact}
        options["labels"] = [*self.provenance.labels.names]
        inputs = {"rows": self._compute_row_digest(), "keys": [*self._build_blank_record(explain)]}
        return inputs | options | build_provenance_record(self.provenance, self.settings)

    def _build_blank_record(self, explain: bool) -> dict[str, Any]:
        return RowResult(Row(0, "")).build_record(explain, self.provenance.uses_categories)
