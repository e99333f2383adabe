"""One document of the Dataset page: a file, its analysis, and every operation that changes them."""

import re
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePath
from threading import Lock, RLock

from dman.analysis.dataset_analysis import DEFAULT_SAMPLE_SIZE, Analysis
from dman.analysis.finetuning import FineTuningOptions, FineTuningResult, build_training_frame
from dman.api import Analyzer
from dman.data.table import ColumnsError, InMemoryFile, Layout, Table, open_table
from dman.errors import InputError
from dman.export import analysis_storage
from dman.jobs.layouts import adapt_layout
from dman.schemas.evaluation import COMPREHENSIVENESS_SAMPLE_SIZE
from dman.schemas.examples import Aspect
from dman.schemas.model_spec import ModelSpec
from dman.ui.dataset.background_task import BackgroundTask, ProgressCallback
from dman.ui.dataset.example_selection import ExampleSelection
from dman.ui.error_messages import format_user_error
from dman.ui.model_selector import get_setting_overrides

_MAX_FILE_STEM_LENGTH = 60
_STALE_EDIT_MESSAGE = "The file was scored again just before that edit. Please repeat it."
_TRAINING_LOCK = Lock()  # each run copies the model and seeds torch's global generator
_TRAINING_PERCENT = 95  # the rest of the progress bar covers evaluation and saving


def _generate_id() -> str:
    return secrets.token_hex(8)


def _adapt_requested_layout(layout: Layout, spec: ModelSpec) -> Layout:
    """Call `adapt_layout`, without the choices that the user made for another kind of model."""
    label_names = ("", *spec.labels.names)
    labels = {value: label for value, label in layout.labels.items() if label in label_names}
    if spec.is_whole_text and not spec.is_kind_assumed:
        layout = replace(layout, aspect=None, start=None, end=None)
    return adapt_layout(replace(layout, labels=labels), spec)


@dataclass(eq=False)
class DatasetPageState:
    """One file and its analysis. Views read it, and change it only through its methods.

    Attributes:
        analyzer: The selected model.
        on_change: Called from any thread with each document that has changed and must be saved.
        id: Identifies the document in its library.
        file: The uploaded file, or None if there is none or it was a saved analysis.
        header: The file's column names, which are known even if `table` is None.
        layout: The columns and label mapping that the user requested.
        table: The file read with `layout`, or None if that failed.
        analysis: The latest analysis, which may be from another model.
        terms: The user's additional aspect terms.
        fine_tuning_result: The result of the latest fine-tuning run.
        fine_tuning_correction_count: The number of corrected labels that the run used.
        task: The running background task.
        error_message: The error of the last action, or "".
        displayed_error_message: The `error_message` that the page last displayed.
        layout_error_message: Why `table` is None although `header` is known, or "".
        notice: A message on the last scoring run, or "".
        save_error_message: Why the last save failed, or "".
        is_deleted: Whether the user deleted the document, which must then not be saved.
        selection: The subset and the filters of the Error analysis view.
        is_editing_columns: Whether the preview is displayed instead of `analysis`.
        pending_example: A text and its aspects, to open on the Explain page at the next rerun.
        version: Differs for each upload. Widget keys include it, so widgets reset.
    """

    analyzer: Analyzer
    on_change: "Callable[[DatasetPageState], None]" = lambda _: None
    id: str = field(default_factory=_generate_id)
    file: InMemoryFile | None = None
    header: list[str] = field(default_factory=list)
    layout: Layout = field(default_factory=Layout)
    table: Table | None = None
    analysis: Analysis | None = None
    terms: list[str] = field(default_factory=list)
    fine_tuning_result: FineTuningResult | None = None
    fine_tuning_correction_count: int = 0
    task: BackgroundTask | None = None
    error_message: str = ""
    displayed_error_message: str = ""
    layout_error_message: str = ""
    notice: str = ""
    save_error_message: str = ""
    is_deleted: bool = False
    selection: ExampleSelection = field(default_factory=ExampleSelection)
    is_editing_columns: bool = False
    pending_example: tuple[str, list[Aspect] | None] | None = None
    version: str = field(default_factory=_generate_id)
    _lock: RLock = field(default_factory=RLock)  # orders edits and the replacement of `analysis`

    @property
    def is_loaded(self) -> bool:
        """Whether there is an analysis, or a file whose columns are known."""
        return bool(self.analysis or self.header)

    @property
    def name(self) -> str:
        """The name of the input file, or "" if the document is blank."""
        source = self.file or self.analysis
        return source.name if source else ""

    def format_download_name(self, suffix: str) -> str:
        """Prefix `suffix` with the stem of the input's name, as in "reviews-report.html"."""
        stem = re.sub(r"[^\w.-]+", "_", PurePath(self.name).stem)[:_MAX_FILE_STEM_LENGTH]
        return f"{stem.strip('_.-') or 'dataset'}-{suffix}"

    def dismiss_error(self) -> None:
        """Clear `error_message`, and discard a file that could not be read."""
        self.error_message = ""
        if not self.is_loaded:
            self.file = None

    def load_file(self, file: InMemoryFile) -> None:
        """Load a dataset or a saved analysis into a blank document, or set `error_message`."""
        if self.is_loaded:  # a repeated click
            return
        self.file, self.error_message, self.version = None, "", _generate_id()
        if not file.name.lower().endswith(analysis_storage.ANALYSIS_EXTENSION):
            self.file = file
            self.apply_layout(Layout())
            return
        try:
            self.analysis = analysis_storage.deserialize_analysis(file.content, file.name)
        except InputError as error:
            self.error_message = format_user_error(error)
        self.on_change(self)

    def apply_layout(self, layout: Layout) -> None:
        """Read the file again with `layout`, or set one of the error messages."""
        assert self.file
        self.layout = layout
        self.table, self.error_message, self.layout_error_message = None, "", ""
        try:
            self.table = open_table(self.file, _adapt_requested_layout(layout, self.analyzer.spec))
            self.header = self.table.header
        except InputError as error:
            if isinstance(error, ColumnsError):
                self.header = error.header
            if self.is_loaded:
                self.layout_error_message = format_user_error(error)
            else:
                self.error_message = format_user_error(error)
        self.on_change(self)

    def map_label(self, value: str, label: str) -> None:
        """Map `value` of the label column to `label`, in `table` and for later reads."""
        assert self.table
        self.layout = replace(self.layout, labels={**self.layout.labels, value: label})
        self.table = self.table.with_label_mapping(value, label)
        self.on_change(self)

    def edit_analysis(self, analysis: Analysis, edit: Callable[[], object]) -> None:
        """Call `edit`, which changes `analysis`, unless a new run has replaced that analysis."""
        with self._lock:
            if analysis is not self.analysis:
                self.error_message = _STALE_EDIT_MESSAGE
                return
            self.error_message = ""
            edit()
        self.on_change(self)

    def start_analysis(self, terms: list[str]) -> None:
        """Score `table` in the background, preserving corrections and term groups."""
        assert self.table
        self.terms = terms
        analyze = partial(
            self.analyzer.analyse,
            self.table,
            terms=terms,
            **get_setting_overrides(self.analyzer),
        )

        def run(on_progress: ProgressCallback) -> None:
            self._replace_analysis(analyze(progress=on_progress))

        self.on_change(self)
        self._start_task(BackgroundTask("Scoring", self.table.row_count), run)

    def start_sweep(self, analysis: Analysis, title: str) -> None:
        """Compute `analysis.sweep` on a sample, in the background."""
        create_job = partial(self.analyzer.create_evaluation_job, analysis, DEFAULT_SAMPLE_SIZE)

        def run(on_progress: ProgressCallback) -> None:
            sweep = create_job(on_progress).sweep(COMPREHENSIVENESS_SAMPLE_SIZE)
            self.edit_analysis(analysis, partial(analysis.store_sweep, sweep))

        self._start_task(BackgroundTask(title, min(len(analysis.scored), DEFAULT_SAMPLE_SIZE)), run)

    def start_method_evaluation(self, analysis: Analysis, title: str) -> None:
        """Compute `analysis.comparison` on a sample, in the background."""
        create_job = partial(self.analyzer.create_evaluation_job, analysis, DEFAULT_SAMPLE_SIZE)

        def run(on_progress: ProgressCallback) -> None:
            analysis.comparison = create_job(on_progress).compare_methods()
            self.on_change(self)

        self._start_task(BackgroundTask(title, min(len(analysis.scored), DEFAULT_SAMPLE_SIZE)), run)

    def start_ranking(self, analysis: Analysis, sample_size: int) -> None:
        """Compute `analysis.leaderboard` on `sample_size` aspects, in the background."""
        create_job = partial(self.analyzer.create_evaluation_job, analysis, sample_size)

        def run(on_progress: ProgressCallback) -> None:
            leaderboard = create_job(on_progress).rank_methods()
            self.edit_analysis(analysis, partial(setattr, analysis, "leaderboard", leaderboard))

        if not self.task:  # a repeated click must not restart it
            self._start_task(BackgroundTask("Ranking the methods", sample_size), run)

    def start_fine_tuning(
        self, analysis: Analysis, options: FineTuningOptions, output_directory: Path | None
    ) -> None:
        """Train a copy of the model on the corrected labels of `analysis`, in the background."""
        frame = build_training_frame(analysis, options.learn_extraction)
        table = replace(open_table(frame), name=analysis.name)
        train = partial(self.analyzer.train, table, output_directory, **vars(options))
        task = BackgroundTask("Training", 100, "%", lock=_TRAINING_LOCK)
        correction_count = len(analysis.select_corrected())

        def run(on_progress: ProgressCallback) -> None:
            self.fine_tuning_result = train(
                progress=lambda fraction: on_progress(
                    int(_TRAINING_PERCENT * fraction) - task.completed_count
                )
            )
            self.fine_tuning_correction_count = correction_count
            self.on_change(self)

        self._start_task(task, run)

    def start_comparison(self, analysis: Analysis, other: Analyzer) -> None:
        """Score the aspects of `analysis` with the model `other`, in the background."""

        def run(on_progress: ProgressCallback) -> None:
            other.compare_with_analysis(analysis, on_progress)
            self.on_change(self)

        self._start_task(BackgroundTask("Comparing", len(analysis.scored)), run)

    def set_analyzer(self, analyzer: Analyzer) -> None:
        """Change the model. `analysis` is unchanged until the file is scored again."""
        previous_spec, self.analyzer = self.analyzer.spec, analyzer
        if self.file and adapt_layout(Layout(), previous_spec) != adapt_layout(
            Layout(), analyzer.spec
        ):
            self.apply_layout(self.layout)

    def cancel_task(self) -> None:
        """Cancel `task`, if there is one."""
        if task := self.task:
            task.cancel()

    def clear_finished_task(self) -> None:
        """If `task` has finished, remove it and keep its error. It has stored its own result."""
        if (task := self.task) and task.is_finished:
            self.error_message, self.task = task.error_message or self.error_message, None

    def _start_task(self, task: BackgroundTask, run: Callable[[ProgressCallback], None]) -> None:
        self.cancel_task()
        self.error_message, self.notice, self.task = "", "", task
        task.start(run)

    def _replace_analysis(self, analysis: Analysis) -> None:
        with self._lock:
            if self.is_deleted:
                return
            previous = self.analysis
            if previous and (unmatched_count := analysis.copy_corrections_from(previous)):
                self.on_change(DatasetPageState(self.analyzer, self.on_change, analysis=previous))
                self.notice = (
                    f"Corrections with no matching aspect in the new results: {unmatched_count:,}. "
                    "The earlier results keep them, under Recent analyses."
                )
            analysis.labeled_predictions, analysis.row_counts  # noqa: B018 (fills the caches in this thread)
            self.analysis, self.selection = analysis, ExampleSelection()
            self.is_editing_columns = False
        self.on_change(self)
