"""The state of the Explain page, which is stored in the browser's workspace."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from threading import RLock
from typing import TYPE_CHECKING, Any, TypeVar

from dman.api import Analyzer
from dman.errors import InputError
from dman.explain.diagnostics import DiagnosticsRunner
from dman.export.report import Report
from dman.schemas.examples import Aspect
from dman.schemas.explanations import Explanation
from dman.schemas.model_spec import WHOLE_TEXT, AspectType
from dman.schemas.settings import Settings
from dman.text.aspect_matching import track_span
from dman.ui.error_messages import format_user_error
from dman.ui.explain.demo_examples import DemoExample, get_demo_examples
from dman.ui.model_selector import get_setting_overrides
from dman.ui.workspace import get_workspace

if TYPE_CHECKING:
    from dman.explain.inspection import Inspection
    from dman.text.tokenized_document import TokenizedDocument

T = TypeVar("T")
MAX_PRESELECTED_ASPECTS = 8


@dataclass
class ExplainPageState:
    """One browser's text, aspects and edits. Widget callbacks write it, and views read it.

    Attributes:
        analyzer: The selected model.
        settings: The values of the sliders.
        text: The submitted text.
        parsed_text: The parsed `text`, or None if it is invalid.
        extracted_aspects: The aspects that the model extracted.
        unedited: The selected aspects, in sorted order, with the parser's edges and spans.
        edited: The selected aspects whose edges or spans the user changed.
        requested_aspect: The aspect last requested for the single-aspect views.
        requested_graph_method: The scores last requested as the graph's weights.
        focused_setting: "k", "alpha" or "tau": the setting whose effect the overview shows.
        shows_raw_scores: Whether the overview highlights the scores before K and α.
        shuffle_index: The displayed shuffle of the attention.
        error_message: The error of the last action, or "".
        imported_report: An opened report from another checkpoint.
        version: Incremented for each text or model. Widget keys include it, so widgets reset.
        text_area_version: Like `version`, but a change of model preserves unsubmitted text.
    """

    analyzer: Analyzer
    settings: Settings
    text: str = ""
    parsed_text: TokenizedDocument | None = None
    extracted_aspects: list[Aspect] = field(default_factory=list)
    unedited: dict[Aspect, Inspection] = field(default_factory=dict)
    edited: dict[Aspect, Inspection] = field(default_factory=dict)
    requested_aspect: Aspect | None = None
    requested_graph_method: str = ""
    focused_setting: str = "k"
    shows_raw_scores: bool = False
    shuffle_index: int = 0
    error_message: str = ""
    imported_report: Report | None = None
    version: int = 0
    text_area_version: int = 0
    _lock: RLock = field(default_factory=RLock)  # a rerun may overlap the run that it replaces
    _cache: dict[str, tuple[Hashable, Any]] = field(default_factory=dict)

    @property
    def inspections(self) -> dict[Aspect, Inspection]:
        """The selected aspects, with their graph edits."""
        return self.unedited | self.edited

    @property
    def current_aspect(self) -> Aspect:
        """`requested_aspect` if it is selected, or else the first selected aspect."""
        aspect = self.requested_aspect
        return aspect if aspect in self.unedited else next(iter(self.unedited))

    @property
    def current(self) -> Inspection:
        """The inspection of `current_aspect`, with its graph edits."""
        return self.inspections[self.current_aspect]

    def explain(self, aspect: Aspect) -> Explanation:
        """Explain a selected aspect, with its graph edits and the values of the sliders."""
        inspection, settings = self.inspections[aspect], self.settings
        return self.get_cached(
            f"explanation-{aspect}", (inspection, settings), lambda: inspection.explain(settings)
        )

    def explain_current(self) -> Explanation:
        """Explain `current_aspect`."""
        return self.explain(self.current_aspect)

    def get_diagnostics(self) -> DiagnosticsRunner:
        """Return the diagnostics of `current`, which are cached until it changes."""
        inspection = self.current
        return self.get_cached("diagnostics", inspection, lambda: DiagnosticsRunner(inspection))

    def get_widget_key(self, name: str) -> str:
        """Return a widget key that is specific to the text and the current aspect."""
        return f"{name}-{self.version}-{self.current_aspect}"

    def load_text(self, text: str, aspects: list[Aspect] | None = None) -> None:
        """Replace the text, or set `error_message` if it is invalid.

        Args:
            text: The new text.
            aspects: The aspects to select. If they are None or of another aspect type, the first
                `MAX_PRESELECTED_ASPECTS` extracted aspects are selected.
        """
        with self._lock:
            self.text, self.parsed_text = text, None
            self.error_message, self.imported_report = "", None
            self.extracted_aspects, self.unedited, self.edited, self._cache = [], {}, {}, {}
            self.version += 1
            self.text_area_version += 1
            try:
                self.parsed_text = self.analyzer.parse_text(text)
            except InputError as error:
                self.error_message = format_user_error(error)
                return
            self.extracted_aspects = self.analyzer.extract_aspects(self.parsed_text)
            aspect_type = self.analyzer.spec.aspect_type
            if aspects is None or any(_get_type(aspect) != aspect_type for aspect in aspects):
                aspects = self.extracted_aspects[:MAX_PRESELECTED_ASPECTS]
            self.add_aspects(aspects)
            self.requested_aspect = None

    def submit_text(self, text: str) -> None:
        """Load the user's text, and keep the hand-picked aspects that it still contains.

        If the text is unchanged, so are the aspects and their graph edits.
        """
        with self._lock:
            if text == self.text and self.parsed_text:
                self.error_message = ""
                return
            tracked = [
                aspect if isinstance(aspect, str) else track_span(self.text, aspect, text)
                for aspect in self.unedited
                if aspect not in self.extracted_aspects
            ]
            self.load_text(text)
            if self.parsed_text and (kept := [aspect for aspect in tracked if aspect]):
                self.remove_aspects(
                    [other for aspect in kept for other in find_overlapping(self.unedited, aspect)]
                )
                self.add_aspects(kept)

    def load_example(self, example: DemoExample) -> None:
        """Load a demo example, and focus the aspect and the setting that it is about."""
        with self._lock:
            self.load_text(example.text)
            if example.aspect and self.parsed_text and self.analyzer.spec.aspect_type == "term":
                self.add_aspects([example.aspect])
            self.focused_setting = example.setting or self.focused_setting

    def load_report(self, content: bytes, file_name: str) -> None:
        """Load a saved report's text and aspects and, for this checkpoint, settings and edits."""
        try:
            report = Report.from_json(content, file_name)
            self.load_text(report.text, [explanation.aspect_key for explanation in report])
            if not self.analyzer.matches_checkpoint(report.provenance):
                self.imported_report = report
                return
            inspections, self.settings = self.analyzer.restore_report(report)
        except InputError as error:
            self.error_message = format_user_error(error)
            return
        for inspection in inspections:
            if inspection.aspect_input.aspect in self.unedited:
                self.apply_graph_edit(inspection)

    def add_aspects(self, aspects: Sequence[Aspect]) -> None:
        """Select `aspects` and make the first one current, or set `error_message`."""
        with self._lock:
            assert self.parsed_text
            self.error_message = ""
            try:
                inspections = self.analyzer.inspect(self.parsed_text, aspects)
            except InputError as error:
                self.error_message = format_user_error(error)
                return
            added = {inspection.aspect_input.aspect: inspection for inspection in inspections}
            self.unedited = dict(sorted((added | self.unedited).items()))
            self.requested_aspect = next(iter(added), self.requested_aspect)

    def remove_aspects(self, aspects: Sequence[Aspect]) -> None:
        """Deselect `aspects` and discard their graph edits."""
        self.error_message = ""
        self.unedited = {key: value for key, value in self.unedited.items() if key not in aspects}
        self.edited = {key: value for key, value in self.edited.items() if key not in aspects}

    def apply_graph_edit(self, inspection: Inspection) -> None:
        """Store `inspection` in `edited`, or remove the edit if it equals the parser's graph."""
        aspect = inspection.aspect_input.aspect
        others = {key: value for key, value in self.edited.items() if key != aspect}
        self.edited = others | {aspect: inspection} if inspection.graph_edits else others

    def get_baseline(self, aspect: Aspect) -> tuple[Explanation | None, str]:
        """Return the default explanation and its caption, or (None, "") if nothing differs."""
        if aspect in self.edited:
            return self.unedited[aspect].explain(), "from the unedited defaults"
        if self.settings != self.analyzer.spec.default_settings:
            return self.unedited[aspect].explain(), "from the defaults"
        return None, ""

    def get_cached(self, name: str, key: Hashable, compute: Callable[[], T]) -> T:
        """Return the value of the single-entry cache `name`, calling `compute` if `key` changed."""
        entry = self._cache.get(name)  # read once, because another rerun may replace it
        if entry is None or entry[0] != key:
            entry = self._cache[name] = key, compute()
        return entry[1]

    def invalidate_cache(self, name: str) -> None:
        """Discard the value of the cache `name`."""
        self._cache.pop(name, None)


def _get_type(aspect: Aspect) -> AspectType:
    return "none" if aspect == WHOLE_TEXT else "category" if isinstance(aspect, str) else "term"


def find_overlapping(aspects: Iterable[Aspect], aspect: Aspect) -> list[Aspect]:
    """Return the terms among `aspects` that share a character with the term `aspect`."""
    if isinstance(aspect, str):
        return []
    spans = (span for span in aspects if not isinstance(span, str))
    return [span for span in spans if span[0] < aspect[1] and aspect[0] < span[1]]


def get_explain_state(analyzer: Analyzer) -> ExplainPageState:
    """Return the page's state. It starts with a demo example and is rebuilt for a new model."""
    previous = get_workspace().state.get("explain-state")
    if previous is not None and previous.analyzer is analyzer:
        return previous
    state = ExplainPageState(analyzer, analyzer.settings(**get_setting_overrides(analyzer)))
    if previous:
        state.version = previous.version
        state.load_text(previous.text, [*previous.unedited] or None)
        state.text_area_version = previous.text_area_version
    else:
        state.load_example(next(iter(get_demo_examples(analyzer.spec).values())))
    get_workspace().state["explain-state"] = state
    return state
