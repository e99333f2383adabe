import json
import sys

import pandas as pd
import pytest
import spacy

from dman.cli.main import main

TEXTS = ["The soup was cold.", "The staff were kind."]


def test_whole_text_classifier_predicts_one_record_for_each_item(load_classifier):
    texts = pd.Series([*TEXTS, None], index=["b", "a", "c"])
    records = load_classifier("bert", "whole-text").predict(texts, keep_index=True)
    assert records["status_code"].to_dict() == {"b": "ok", "a": "ok", "c": "empty_text"}


def test_whole_text_classifier_labels_the_whole_document(get_directory):
    nlp = spacy.blank("en")
    config = {"model": str(get_directory("bert")), "label_names": ["a", "b", "c"]}
    component = nlp.add_pipe("dman", config=config | {"kind": "whole-text", "spans_key": "x"})
    spans = [(span.text, span.label_) for doc in nlp.pipe(TEXTS) for span in doc.spans["x"]]
    assert spans == [(text, component.analyzer.explain(text)[0].prediction) for text in TEXTS]


@pytest.mark.parametrize(
    ("options", "expected_aspects"),
    [(["--kind", "sentence-pair"], ["soup"]), (["--kind", "whole-text"], [None]), ([], [])],
)
def test_classifier_scores_a_stream(
    get_directory, tmp_path, monkeypatch, capfd, options, expected_aspects
):
    (tmp_path / "stdin").write_text(json.dumps({"text": TEXTS[0], "aspect": "soup"}))
    command = ["predict", "-", "--output", "-", "--model", str(get_directory("bert")), *options]
    with (tmp_path / "stdin").open() as stdin:
        monkeypatch.setattr(sys, "stdin", stdin)
        assert main(command) == (0 if options else 1)  # an assumed kind must not ignore aspects
    records = [*map(json.loads, capfd.readouterr().out.splitlines())]
    assert [record["aspect"] for record in records if record["prediction"]] == expected_aspects
