"""`Analyzer`: the entry point for Python, the CLI and the app."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Unpack

from dman.checkpoint.registry import DEFAULT_MODEL
from dman.data.columns import ColumnOptions
from dman.data.table import InMemoryFile, Table
from dman.errors import InputError
from dman.explain.diagnostics import explain_with_diagnostics
from dman.explain.inspection import Inspection
from dman.export.report import Report
from dman.inference.model_loading import LoadedModel, copy_model, load_model
from dman.inference.postprocessing import build_aspect_inputs, explain_aspects
from dman.inference.preconditions import require_fine_tuning, require_scored_aspects
from dman.jobs.dataset_job import DatasetJob
from dman.jobs.layouts import open_model_table
from dman.schemas.examples import Aspect, Span
from dman.schemas.labels import LabelNames
from dman.schemas.model_spec import ModelKind, check_comparable
from dman.schemas.provenance import Provenance
from dman.schemas.settings import Settings
from dman.text.tokenized_document import TokenizedDocument
from dman.text.validation import validate_text

if TYPE_CHECKING:
    from pandas import DataFrame
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

    from dman.analysis.dataset_analysis import Analysis
    from dman.analysis.finetuning import FineTuningResult
    from dman.analysis.model_comparison import ModelComparison

Aspects = str | Iterable[Aspect] | None
"""Terms (all their occurrences), (start, end) offsets or categories. None extracts them."""
Data: TypeAlias = "DataFrame | Table | InMemoryFile | str | Path | Iterable[str | None]"
Tau = float | Sequence[float] | None


class Analyzer:
    """A trained model. Settings are arguments of each call, so threads may share an instance.

    Attributes:
        spec: The model's labels, aspect type, scores and settings.
        config: The checkpoint's architecture and hyperparameters.
        device_name: A description of the device that runs the model.
        settings: `spec.resolve_settings`, which validates K, α and τ and fills in the defaults.
        provenance: The checkpoint's name and checksum, which every result carries.
    """

    def __init__(self, model: LoadedModel) -> None:
        """Wrap a loaded model. Call `load` or `from_transformers` instead."""
        self.engine, self.provenance = model.engine, model.provenance
        self.spec, self.categories = self.engine.spec, self.engine.spec.categories
        self.config, self.device_name = self.engine.config, self.engine.hardware
        self.settings = self.spec.resolve_settings
        self.trained_text_hashes, self._directory = model.trained_text_hashes, model.directory

    @classmethod
    def load(
        cls,
        model: str | Path = DEFAULT_MODEL,
        device: str | None = None,
        exact: bool = False,
        *,
        kind: ModelKind | None = None,
        label_names: LabelNames | None = None,
    ) -> "Analyzer":
        """Load a checkpoint or a Hugging Face sequence classifier.

        Args:
            model: A checkpoint's name, a directory, or a Hugging Face Hub ID (owner/name).
            device: "cpu", "cuda", "cuda:N" or "mps", or None for the fastest available.
            exact: Whether to use float32 even where bfloat16 is faster. A classifier always does.
            kind: A classifier's input: "sentence-pair" for (text, aspect), or "whole-text". None
                infers it from the model's name and config, or else assumes "whole-text".
            label_names: New names for a classifier's labels: all in order, or some by old name.

        Returns:
            An analyzer for the model.

        Raises:
            ModelError: The model or its encoder is missing, corrupt or unsupported.
            InputError: `kind` or `label_names` is invalid, or the device is unavailable.
            DmanError: The model does not fit in memory.
        """
        return cls(load_model(model, device, exact, kind, label_names))

    @classmethod
    def from_transformers(
        cls,
        model: "PreTrainedModel",
        tokenizer: "PreTrainedTokenizerBase",
        device: str | None = None,
        *,
        kind: ModelKind | None = None,
        label_names: LabelNames | None = None,
    ) -> "Analyzer":
        """Copy a sequence classifier that is in memory. Neither argument is changed or retained.

        Args:
            model: A model of a `…ForSequenceClassification` class.
            tokenizer: Its fast tokenizer.
            device: As in `load`.
            kind: As in `load`.
            label_names: As in `load`.

        Returns:
            An analyzer for the copy.

        Raises:
            ModelError: The model or the tokenizer is unsupported.
            InputError: As in `load`.
        """
        return cls(copy_model(model, tokenizer, device, kind, label_names))

    @property
    def checkpoint_directory(self) -> Path:
        """The directory that `load` read. A model from `from_transformers` raises `InputError`."""
        if self._directory is None:
            raise InputError("This model was not loaded from a directory.", code="no_directory")
        return self._directory

    def matches_checkpoint(self, provenance: Provenance) -> bool:
        """Check whether a result was computed with this model.

        Args:
            provenance: The provenance of a report or an analysis.

        Returns:
            Whether the checksums, kinds and labels are equal. The models' names are ignored.
        """
        identify = attrgetter("weights_checksum", "kind", "labels")
        return identify(provenance) == identify(self.provenance)

    def matches_aspect_type(self, provenance: Provenance) -> bool:
        """Check whether this model can score the aspects of a result.

        Args:
            provenance: The provenance of a report or an analysis.

        Returns:
            Whether both models take terms, both categories, or both no aspect.
        """
        return provenance.aspect_type == self.spec.aspect_type

    def parse_text(self, text: str) -> TokenizedDocument:
        """Parse a text. Calls that take the result instead of the text share an encoder pass.

        Args:
            text: One English text.

        Returns:
            The parsed and tokenized text.

        Raises:
            InputError: `text` is not a string, or cannot be scored.
        """
        if not isinstance(text, str):
            raise InputError(
                "The text must be one string. For many texts, use `predict`.",
                code="invalid_text_type",
            )
        validate_text(text)
        return self.engine.parse_texts([text])[0]

    def extract_aspects(self, text: str | TokenizedDocument) -> list[Aspect]:
        """Extract the aspects of one text.

        Args:
            text: The text, or the result of `parse_text`.

        Returns:
            The (start, end) offsets of each aspect term, or the name of each category. A
            whole-text model has the one aspect "".

        Raises:
            InputError: The text cannot be scored.
        """
        return self.engine.extract_aspects([self._to_document(text)])[0]

    def is_implicit(self, text: str | TokenizedDocument, span: Span) -> bool:
        """Check whether a span is an opinion whose aspect the text does not name.

        Args:
            text: The text, or the result of `parse_text`.
            span: The (start, end) character offsets.

        Returns:
            Whether the span is an implicit aspect. False if the span cannot be scored.

        Raises:
            InputError: The text cannot be scored.
        """
        tokenized_document = self._to_document(text)
        try:
            return self.engine.is_implicit(tokenized_document, span)
        except InputError:
            return False

    def explain(
        self,
        text: str | TokenizedDocument,
        aspects: Aspects = None,
        *,
        k: int | None = None,
        alpha: float | None = None,
        tau: Tau = None,
        checks: bool = False,
        label: str | None = None,
    ) -> Report:
        """Predict and explain the sentiment of each aspect of one text.

        Args:
            text: The text, or the result of `parse_text`.
            aspects: Terms, (start, end) offsets or categories. None extracts them.
            k: The number of dimensions that Top-K keeps. None selects the model's default.
            alpha: The weight of word scores against span scores. None selects the default.
            tau: The temperature of every step, or of each step. None selects the default.
            checks: Whether to add the slower diagnostics: sensitivity curves, deletion tests,
                encoder attention, Captum's five methods, and ferret's scores of every method.
            label: The label that Captum's methods explain, or None for each predicted label.

        Returns:
            A report with one explanation for each aspect, or one for a whole-text model.

        Raises:
            InputError: The text, an aspect, a setting or the label is invalid.
        """
        settings, tokenized_document = self.settings(k, alpha, tau), self._to_document(text)
        if checks:
            inspections = self.inspect(tokenized_document, aspects)
            return self.build_report(
                tokenized_document.document.text, inspections, settings, True, label
            )
        explanations = explain_aspects(
            self.engine, build_aspect_inputs(self.engine, tokenized_document, aspects), settings
        )
        return Report(
            tokenized_document.document.text, tuple(explanations), settings, self.provenance
        )

    def answer(self, report: Report) -> Report:
        """Explain the text of another model's report.

        Args:
            report: The other model's report.

        Returns:
            A report on the same aspects, or on extracted ones if the aspect types differ.

        Raises:
            InputError: This model cannot score the text or one of the aspects.
        """
        same_type = self.matches_aspect_type(report.provenance)
        aspects = [explanation.aspect_key for explanation in report] if same_type else None
        return self.explain(report.text, aspects)

    def inspect(self, text: str | TokenizedDocument, aspects: Aspects = None) -> list[Inspection]:
        """Compute each aspect's features once, so that settings and edits are cheap to try.

        Args:
            text: The text, or the result of `parse_text`.
            aspects: Terms, (start, end) offsets or categories. None extracts them.

        Returns:
            One inspection for each aspect.

        Raises:
            InputError: The text or an aspect is invalid.
        """
        aspect_inputs = build_aspect_inputs(self.engine, self._to_document(text), aspects)
        return Inspection.from_inputs(self.engine, aspect_inputs)

    def build_report(
        self,
        text: str,
        inspections: Iterable[Inspection],
        settings: Settings,
        checks: bool = False,
        label: str | None = None,
    ) -> Report:
        """Explain inspections, with their graph edits, as one report.

        Args:
            text: The text of every inspection.
            inspections: Results of `inspect` or `restore_report`, or edits of them.
            settings: K, α and τ.
            checks: As in `explain`.
            label: As in `explain`.

        Returns:
            A report with one explanation for each inspection.

        Raises:
            InputError: `checks` is true and the model has no such label.
        """
        explanations = tuple(
            explain_with_diagnostics(inspection, settings, label)
            if checks
            else inspection.explain(settings)
            for inspection in inspections
        )
        return Report(text, explanations, settings, self.provenance)

    def restore_report(self, report: Report) -> tuple[list[Inspection], Settings]:
        """Recompute the inspections of a saved report, so that they can be edited further.

        Args:
            report: A report from this checkpoint.

        Returns:
            One inspection for each aspect, and the report's settings. An inspection has the saved
            edges and spans, unless the parser now splits the text into another number of words.

        Raises:
            InputError: The report is from another checkpoint, or its contents are invalid.
        """
        self._require_same_checkpoint(report.provenance, "The report")
        settings = self.settings(**vars(report.settings) if self.spec.step_count else {})
        saved = {explanation.aspect_key: explanation for explanation in report}
        inspections = []
        for inspection in self.inspect(report.text, [*saved]):
            explanation = saved.get(inspection.aspect_input.aspect)
            if explanation and len(inspection.passage) == len(explanation.span_ids):
                edges = [edge[:2] for edge in explanation.edges]
                inspections.append(inspection.replace_graph(edges, explanation.span_ids))
            else:
                inspections.append(inspection)
        return inspections, settings

    def predict(
        self,
        data: Data,
        *,
        explain: bool = False,
        k: int | None = None,
        alpha: float | None = None,
        tau: Tau = None,
        terms: Sequence[str] = (),
        keep_index: bool = False,
        progress_bar: bool = True,
        **column_options: Unpack[ColumnOptions],
    ) -> "DataFrame":
        """Score a dataset.

        Args:
            data: A list or Series of texts, a DataFrame, a file's path, or the result of
                `open_table`. If it names no aspects, they are extracted.
            explain: Whether the records include word scores.
            k: As in `explain`.
            alpha: As in `explain`.
            tau: As in `explain`.
            terms: Terms to score wherever they occur, in addition to the extracted aspects.
            keep_index: Whether each record has the index of its input row.
            progress_bar: Whether a long call shows a progress bar on standard error.
            **column_options: `text_column`, `aspect_column` and so on. Omitted ones are detected.

        Returns:
            One record for each (text, aspect), in input order. `attrs["input_notes"]` states how
            the data was read.

        Raises:
            InputError: The data cannot be read, or a setting is invalid.
        """
        from dman.jobs.record_frame import build_record_frame

        job = self.job(open_model_table(data, self.spec, column_options), k, alpha, tau, terms)
        return build_record_frame(job, explain, keep_index, progress_bar)

    def analyse(
        self,
        data: Data,
        *,
        k: int | None = None,
        alpha: float | None = None,
        tau: Tau = None,
        terms: Sequence[str] = (),
        previous: "Analysis | None" = None,
        progress: Callable[[int], object] | None = None,
    ) -> "Analysis":
        """Score a dataset for aspect summaries and, given labels, for error analysis.

        Args:
            data: As in `predict`.
            k: As in `explain`.
            alpha: As in `explain`.
            tau: As in `explain`.
            terms: As in `predict`.
            previous: An analysis of the same data, whose corrections and groups are copied.
            progress: As in `job`.

        Returns:
            The analysis.

        Raises:
            InputError: The data cannot be read, a setting is invalid, or `previous` has
                corrections for another aspect type.
        """
        if previous and previous.corrections and not self.matches_aspect_type(previous.provenance):
            raise InputError(
                "This model has another aspect type, so the corrected labels would be lost.",
                code="corrections_incompatible",
            )
        analysis = self.job(data, k, alpha, tau, terms, progress).analyse()
        if previous:
            analysis.copy_corrections_from(previous)
        return analysis

    def job(
        self,
        data: Data,
        k: int | None = None,
        alpha: float | None = None,
        tau: Tau = None,
        terms: Sequence[str] = (),
        progress: Callable[[int], object] | None = None,
    ) -> DatasetJob:
        """Create a job for a dataset.

        Args:
            data: As in `predict`.
            k: As in `explain`.
            alpha: As in `explain`.
            tau: As in `explain`.
            terms: As in `predict`.
            progress: Called with the row count of each finished chunk. It may raise to cancel.

        Returns:
            A job, which scores nothing until one of its methods is called.

        Raises:
            InputError: The data cannot be read, or a setting is invalid.
        """
        settings, table = self.settings(k, alpha, tau), open_model_table(data, self.spec)
        return DatasetJob(
            self.engine, self.provenance, settings, table, terms, progress, self.trained_text_hashes
        )

    def create_evaluation_job(
        self,
        analysis: "Analysis",
        sample_size: int | None = None,
        progress: Callable[[int], object] | None = None,
    ) -> DatasetJob:
        """Create a job that scores an analysis's aspects again, with the analysis's settings.

        Args:
            analysis: An analysis from this checkpoint. Its corrected labels are used.
            sample_size: The maximum size of a seeded sample of the scored aspects, or None for all.
            progress: As in `job`.

        Returns:
            A job on which to call `sweep` or `compare_methods`.

        Raises:
            InputError: The analysis is from another checkpoint.
        """
        self._require_same_checkpoint(analysis.provenance, f"The analysis of {analysis.name}")
        job = self.job(analysis.sample(sample_size), progress=progress)
        return replace(job, settings=analysis.settings)

    def compare(self, other: "Analyzer", data: Data) -> "ModelComparison":
        """Compare this model's predictions on a dataset with those of another model.

        Args:
            other: The second model.
            data: As in `predict`.

        Returns:
            The disagreements and, given labels, a paired test of the difference in accuracy.

        Raises:
            InputError: The models differ in aspect type or labels, or no row can be scored.
        """
        check_comparable(self.spec, other.spec)
        return other.compare_with_analysis(self.analyse(data))

    def compare_with_analysis(
        self, analysis: "Analysis", progress: Callable[[int], object] | None = None
    ) -> "ModelComparison":
        """Compare this model with the one that made `analysis`, and store the result in it.

        Args:
            analysis: The first model's analysis.
            progress: As in `job`.

        Returns:
            The result described in `compare`, with this model as the second.

        Raises:
            InputError: The models differ in aspect type or labels, or no row was scored.
        """
        check_comparable(analysis.provenance, self.spec)
        require_scored_aspects(len(analysis.scored))
        analysis.comparison_predictions = self.job(
            analysis.sample(None), progress=progress
        ).predict_for_comparison()
        assert analysis.model_comparison
        return analysis.model_comparison

    def train(
        self,
        data: Data,
        output: str | Path | None = None,
        *,
        epochs: int | None = None,
        learning_rate: float | None = None,
        learn_extraction: bool = False,
        seed: int | None = None,
        progress: Callable[[float], object] = lambda fraction: None,
    ) -> "FineTuningResult":
        """Fine-tune a copy of this checkpoint. The same call resumes an interrupted run.

        Args:
            data: Texts with aspects and labels, as in `predict`. Part of it is held out.
            output: A new directory for the checkpoint, or None for one in `~/.dman/models`.
            epochs: The number of epochs, or None to choose it by the size of the data.
            learning_rate: The peak learning rate, or None for 0.0002.
            learn_extraction: Whether to train extraction too. `data` must mark every aspect.
            seed: The random seed, or None for the checkpoint's.
            progress: Called with the completed fraction in [0, 1]. It may raise to cancel.

        Returns:
            The learning curve, and the held-out metrics before and after.

        Raises:
            InputError: The data has too few labeled aspects, `output` exists, or an option is
                invalid or unsupported. A Hugging Face classifier cannot be fine-tuned.
        """
        from dman.analysis.finetuning import FineTuningOptions
        from dman.training.finetune_workflow import fine_tune_on_table

        require_fine_tuning(self.spec, learn_extraction)
        options = FineTuningOptions(epochs, learning_rate, learn_extraction, seed)
        table = open_model_table(data, self.spec)
        return fine_tune_on_table(self, table, output, options, progress)

    def _require_same_checkpoint(self, provenance: Provenance, description: str) -> None:
        if not self.matches_checkpoint(provenance):
            labels = ", ".join(provenance.labels.names)
            options = f", as {provenance.kind} with the labels {labels}" if provenance.kind else ""
            raise InputError(
                f"{description} is from another checkpoint: {provenance.model} "
                f"({provenance.weights_checksum}). Use that checkpoint{options}.",
                code="checkpoint_mismatch",
                model=provenance.model,
            )

    def _to_document(self, text: str | TokenizedDocument) -> TokenizedDocument:
        if not isinstance(text, TokenizedDocument):
            return self.parse_text(text)
        engine = self.engine  # another model may have tokenized it
        return text if text.tokenizer is engine.tokenizer else engine.tokenize(text.document)
