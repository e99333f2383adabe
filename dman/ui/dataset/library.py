"""A workspace's documents: the one that the Dataset page shows, and the recent ones."""

import time
from dataclasses import replace
from functools import partial
from threading import RLock
from weakref import WeakValueDictionary

import streamlit as st

from dman.api import Analyzer
from dman.errors import InputError
from dman.paths import get_home_directory
from dman.ui.autosave import SAVE_QUEUE
from dman.ui.dataset.document_store import DocumentMetadata, DocumentStore
from dman.ui.dataset.state import DatasetPageState
from dman.ui.error_messages import format_user_error
from dman.ui.launch_options import LAUNCH_OPTIONS
from dman.ui.workspace import get_workspace

MAX_IN_MEMORY_DOCUMENTS = 10
_LIBRARY_KEY, _BLANK_STATE_KEY = "dataset-library", "blank-dataset-state"


class DocumentLibrary:
    """Tracks each loaded `DatasetPageState`, called a document, and saves it when it changes.

    Attributes:
        store: Where documents are saved, or None to keep them only in memory.
        current: The open document.
    """

    def __init__(self, store: DocumentStore | None) -> None:
        self.store = store
        self.current: DatasetPageState | None = None
        self._metadata = store.list_metadata() if store else {}
        self._retained: dict[str, DatasetPageState] = {}  # those that the store cannot restore
        # A task or another tab may still hold a closed document. It must not be loaded twice.
        self._loaded = WeakValueDictionary[str, DatasetPageState]()
        self._lock, self._store_lock = RLock(), RLock()

    @property
    def is_full(self) -> bool:
        """Whether there is no store, and `MAX_IN_MEMORY_DOCUMENTS` documents are in memory."""
        return not self.store and len(self._metadata) >= MAX_IN_MEMORY_DOCUMENTS

    def create_document(self, analyzer: Analyzer) -> DatasetPageState:
        """Return a blank document, which joins the library when it loads a file."""
        return DatasetPageState(analyzer, self._record_change)

    def list_recent(self) -> dict[str, DocumentMetadata]:
        """Return the documents' metadata by ID, the most recently changed first."""
        with self._lock:
            return dict(sorted(self._metadata.items(), key=lambda item: -item[1].modified_time))

    def get_loaded(self, document_id: str) -> DatasetPageState | None:
        """Return a document if it is in memory."""
        return self._loaded.get(document_id)

    def open(self, document_id: str, analyzer: Analyzer) -> None:
        """Make a document current, unless it was deleted.

        Raises:
            InputError: Its files cannot be read.
        """
        with self._lock:
            if document_id not in self._metadata:
                return
            if not (document := self._loaded.get(document_id)):
                assert self.store
                metadata, file, analysis = self.store.load(document_id)
                document = DatasetPageState(analyzer, id=document_id, file=file, analysis=analysis)
                document.terms = list(metadata.terms)
                if file:
                    document.apply_layout(metadata.layout)
                if not document.is_loaded:
                    raise InputError(document.error_message, code="unreadable_file")
                document.on_change, self._loaded[document_id] = self._record_change, document
            self.current = document

    def close(self, document: DatasetPageState) -> None:
        """Close `document` if it is current. It stays in the library, and its task continues."""
        if self.current is document:
            self.current = None

    def delete(self, document_id: str) -> None:
        """Cancel a document's task, and remove the document from memory and from the store.

        Raises:
            OutputError: Its files cannot be deleted.
        """
        with self._store_lock, self._lock:
            if document_id not in self._metadata:
                return
            if self.store:
                self.store.delete(document_id)
            del self._metadata[document_id]
            self._retained.pop(document_id, None)
            if document := self._loaded.pop(document_id, None):
                document.is_deleted = True
                document.cancel_task()
                self.close(document)

    def cancel_tasks(self) -> None:
        """Cancel the task of every document."""
        for document in [*self._loaded.values()]:
            document.cancel_task()

    def _record_change(self, document: DatasetPageState) -> None:
        with self._lock:
            if document.is_deleted or not document.is_loaded:
                return
            self._loaded[document.id] = self._retained[document.id] = document
            self._metadata[document.id] = DocumentMetadata(
                document.name,
                _format_summary(document),
                time.time(),
                document.layout,
                tuple(document.terms),
            )
        if self.store:
            SAVE_QUEUE.request(document.id, partial(self._save, self.store, document))

    def _save(self, store: DocumentStore, document: DatasetPageState) -> None:
        with self._store_lock:
            if not (metadata := self._metadata.get(document.id)):
                return
            if analysis := document.analysis:  # the user may edit it while it is serialized
                analysis = replace(
                    analysis,
                    corrections=dict(analysis.corrections),
                    group_overrides=dict(analysis.group_overrides),
                )
            try:
                store.save(document.id, metadata, document.file, analysis)
            except Exception as error:  # the thread has no caller to which it could propagate
                document.save_error_message = format_user_error(error, "Saving")
                return
            document.save_error_message = ""
            with self._lock:
                if self._metadata[document.id] is metadata and not document.fine_tuning_result:
                    self._retained.pop(document.id, None)


def get_library() -> DocumentLibrary:
    """Return the workspace's library. A shared app's has no store."""
    workspace = get_workspace()
    if _LIBRARY_KEY not in workspace.state:
        store = DocumentStore(get_home_directory() / "analyses" / workspace.id)
        library = DocumentLibrary(None if LAUNCH_OPTIONS.shared else store)
        workspace.cleanup.callback(workspace.state.setdefault(_LIBRARY_KEY, library).cancel_tasks)
    return workspace.state[_LIBRARY_KEY]


def get_dataset_state(analyzer: Analyzer) -> DatasetPageState:
    """Return the open document, or else a blank one, with `analyzer` as its model."""
    # Each session has its own blank document, so that two tabs never load files into the same one.
    library, blank = get_library(), st.session_state.get(_BLANK_STATE_KEY)
    if blank is None or blank.is_loaded:
        if blank:
            library.open(blank.id, analyzer)
        blank = st.session_state[_BLANK_STATE_KEY] = library.create_document(analyzer)
    state = library.current or blank
    state.set_analyzer(analyzer)
    return state


def _format_summary(document: DatasetPageState) -> str:
    if not (analysis := document.analysis):
        return "not scored"
    summary = f"{len(analysis.scored):,} aspects, scored by {analysis.provenance.model}"
    if count := len(analysis.select_corrected()):
        summary += f", {count:,} {'correction' if count == 1 else 'corrections'}"
    return summary
