"""The Dataset page's documents: autosave, closing, reopening and deletion."""

import os
import time
from dataclasses import replace
from functools import partial

import pytest
from streamlit.testing.v1 import AppTest

from dman import Analyzer, InputError
from dman.data.table import InMemoryFile
from dman.ui.autosave import SAVE_QUEUE
from dman.ui.dataset.document_store import DocumentStore
from dman.ui.dataset.library import MAX_IN_MEMORY_DOCUMENTS, DocumentLibrary

FILE = InMemoryFile(
    "guests.csv",
    b"text,aspect,other,label\n"
    b"The bed and the room were lovely.,bed,room,positive\n"
    b"The tea and the soup were vile.,tea,soup,neutral\n",
)


@pytest.fixture
def tiny_analyzer(tiny_checkpoint):
    return Analyzer.load(tiny_checkpoint)


@pytest.fixture
def store(tmp_path):
    return DocumentStore(tmp_path / "analyses" / "workspace")


def wait_until_saved(document):
    while not document.task.is_finished:
        time.sleep(0.01)
    assert document.task.error_message == ""
    SAVE_QUEUE.flush()


def create_corrected_document(library, analyzer):
    document = library.create_document(analyzer)
    document.load_file(FILE)
    document.start_analysis([])
    wait_until_saved(document)
    document.edit_analysis(document.analysis, partial(document.analysis.correct, 1, "negative"))
    SAVE_QUEUE.flush()
    return document


def test_new_library_restores_every_change(store, tiny_analyzer):
    document = create_corrected_document(DocumentLibrary(store), tiny_analyzer)
    analysis = document.analysis
    document.edit_analysis(analysis, partial(analysis.assign_group, ["tea"], "drinks"))
    document.start_sweep(analysis, "Sweep")
    wait_until_saved(document)
    document.apply_layout(replace(document.layout, aspect="other"))
    SAVE_QUEUE.flush()

    library = DocumentLibrary(store)
    library.open(document.id, tiny_analyzer)
    restored = library.current
    assert (restored.analysis, restored.file) == (analysis, FILE)
    assert (analysis.corrections, analysis.sweep.count) == ({1: "negative"}, 2)
    assert restored.table.layout.aspect == "other"


@pytest.mark.skipif(os.name == "nt", reason="Windows has no mode bits")
def test_saved_documents_are_private(store, tiny_analyzer):
    create_corrected_document(DocumentLibrary(store), tiny_analyzer)
    paths = [store.directory.parent, *store.directory.parent.rglob("*")]
    assert [path.stat().st_mode & 0o077 for path in paths] == [0] * 6


def test_delete_prevents_later_saves(store, tiny_analyzer):
    library = DocumentLibrary(store)
    document = create_corrected_document(library, tiny_analyzer)
    library.delete(document.id)
    document.edit_analysis(document.analysis, partial(document.analysis.undo_correction, 1))
    SAVE_QUEUE.flush()
    assert (library.list_recent(), [*store.directory.iterdir()]) == ({}, [])


def test_failed_save_is_reported_and_keeps_the_document_in_memory(store, tiny_analyzer):
    store.directory.parent.write_text("a file in place of the directory")
    library = DocumentLibrary(store)
    document_id = create_corrected_document(library, tiny_analyzer).id
    library.open(document_id, tiny_analyzer)
    assert "could not be written" in library.current.save_error_message
    assert library.current.analysis.corrections == {1: "negative"}


@pytest.mark.parametrize("file_name", ["metadata.json", "analysis.dman"])
def test_corrupt_document_is_listed_and_can_be_deleted(store, tiny_analyzer, file_name):
    document_id = create_corrected_document(DocumentLibrary(store), tiny_analyzer).id
    (store.directory / document_id / file_name).write_bytes(b"cut")
    library = DocumentLibrary(store)
    assert [*library.list_recent()] == [document_id]
    with pytest.raises(InputError, match=file_name):
        library.open(document_id, tiny_analyzer)
    library.delete(document_id)
    assert [*store.directory.iterdir()] == []


def test_new_run_keeps_earlier_results_with_unmatched_corrections(tiny_analyzer):
    library = DocumentLibrary(None)
    document = create_corrected_document(library, tiny_analyzer)
    earlier = document.analysis
    document.apply_layout(replace(document.layout, aspect="other"))
    document.start_analysis([])
    wait_until_saved(document)
    [earlier_id] = library.list_recent().keys() - {document.id}
    library.open(earlier_id, tiny_analyzer)
    assert library.current.analysis.corrections == {1: "negative"}
    assert "no matching aspect in the new results: 1" in document.notice

    document.edit_analysis(earlier, partial(earlier.correct, 0, "neutral"))
    assert "scored again" in document.error_message
    assert 0 not in earlier.corrections


def test_library_without_store_is_bounded(tiny_analyzer):
    library = DocumentLibrary(None)
    for _ in range(MAX_IN_MEMORY_DOCUMENTS):
        assert not library.is_full
        library.create_document(tiny_analyzer).load_file(FILE)
    assert library.is_full


def render_preview(document):
    from unittest.mock import patch

    from dman.ui.dataset import upload

    with patch("dman.ui.components.render_html"):  # AppTest registers no custom component
        upload.render_preview(document)


def test_analyze_button_uses_terms_typed_since_the_last_rerun(tiny_analyzer):
    document = DocumentLibrary(None).create_document(tiny_analyzer)
    document.load_file(InMemoryFile("reviews.txt", b"The bed and the tea were lovely."))
    page = AppTest.from_function(render_preview, args=(document,), default_timeout=60).run()
    page.text_input[0].set_value("bed, tea")
    page.button[0].click().run()
    wait_until_saved(document)
    assert document.terms == ["bed", "tea"]
