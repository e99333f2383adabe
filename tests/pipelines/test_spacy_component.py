import subprocess
import sys

import pytest
import spacy
from spacy.tokens import Doc, DocBin

from dman import Analyzer
from dman.spacy_component import AspectSentimentComponent

TEXT = "The soup was cold, but the staff were kind."


@pytest.fixture
def nlp(analyzer, monkeypatch):
    monkeypatch.setattr(Analyzer, "load", lambda *_, **__: analyzer)
    pipeline = spacy.blank("en")
    pipeline.add_pipe("dman")
    return pipeline


def list_spans(doc):
    return [(span.text, span.label_) for span in doc.spans["aspects"]]


def test_component_labels_spans_and_survives_serialization(nlp, tmp_path):
    nlp.to_disk(tmp_path)
    doc = spacy.load(tmp_path)(TEXT)
    [restored] = DocBin().from_bytes(DocBin(docs=[doc]).to_bytes()).get_docs(nlp.vocab)
    assert list_spans(restored) == [("soup", "negative"), ("staff", "positive")]
    assert min(restored.spans["aspects"].attrs["scores"]) > 0.5


def test_component_batches_and_annotates_every_document(nlp, analyzer, monkeypatch):
    batch_sizes, create_job = [], analyzer.job

    def record_batch(texts):
        batch_sizes.append(len(texts))
        return create_job(texts)

    monkeypatch.setattr(analyzer, "job", record_batch)
    texts = ["", TEXT, "Das Bett war sehr hart und das Bad war kalt.", TEXT]
    groups = [doc.spans["aspects"] for doc in nlp.pipe(texts, batch_size=3)]
    assert batch_sizes == [3, 1]
    assert [*map(len, groups)] == [0, 2, 0, 2]
    codes = [group.attrs["records"][0]["status_code"] for group in groups]
    assert codes == ["empty_text", "ok", "unsupported_language", "ok"]


def test_component_expands_a_term_to_whole_tokens(nlp):
    doc = nlp(Doc(nlp.vocab, ["The soup", "was", "cold."]))
    assert list_spans(doc) == [("The soup", "negative")]


def test_component_gives_a_category_the_whole_document(load_bundled_model):
    component = AspectSentimentComponent(load_bundled_model("acmagcnn"))
    doc = component(spacy.blank("en")(TEXT))
    assert {span.text for span in doc.spans["aspects"]} == {TEXT}
    assert {span.id_ for span in doc.spans["aspects"]} <= {*component.analyzer.categories}


@pytest.mark.slow
def test_entry_point_registers_the_factory_without_importing_dman():
    code = "import spacy, sys; print(spacy.blank('en').has_factory('dman'), 'dman' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True False\n"
