"""The `Analyzer` methods that continue from an earlier result."""

from dataclasses import replace

import pandas as pd
import pytest

from dman import Analyzer, InputError, Report, open_table

TEXT = "The bed was lovely."
DATA = pd.DataFrame({"text": [TEXT, TEXT], "aspect": ["bed", "garden"], "label": ["1", "2"]})


@pytest.fixture
def tiny_analyzer(tiny_checkpoint):
    return Analyzer.load(tiny_checkpoint, exact=True)


def test_predict_implicit_column_filters_with_unscored_row(tiny_analyzer):
    records = tiny_analyzer.predict(DATA)
    assert records.implicit.isna().tolist() == [False, True]
    assert records[~records.implicit].aspect.tolist() == ["bed"]


def test_create_evaluation_job_uses_analysis_settings_and_checks_checksum(tiny_analyzer):
    analysis = tiny_analyzer.analyse(DATA, k=3)
    analysis.provenance = replace(analysis.provenance, model="renamed")
    assert tiny_analyzer.create_evaluation_job(analysis).settings.k == 3
    analysis.provenance = replace(analysis.provenance, weights_checksum="0" * 12)
    with pytest.raises(InputError) as raised:
        tiny_analyzer.create_evaluation_job(analysis)
    assert raised.value.code == "checkpoint_mismatch"


def test_analyse_copies_corrections_only_within_an_aspect_type(tiny_analyzer):
    previous = tiny_analyzer.analyse(DATA)
    previous.correct(0, "neutral")
    assert tiny_analyzer.analyse(DATA, previous=previous).label_of(0) == "neutral"
    previous.provenance = replace(previous.provenance, uses_categories=True)
    with pytest.raises(InputError) as raised:
        tiny_analyzer.analyse(DATA, previous=previous)
    assert raised.value.code == "corrections_incompatible"


def test_restore_report_recovers_settings_and_graph_edits(tiny_analyzer):
    edited = tiny_analyzer.inspect(TEXT, "bed")[0].toggle_edge(0, 3).create_span(1, 3)
    content = tiny_analyzer.build_report(TEXT, [edited], tiny_analyzer.settings(k=3)).to_json()
    inspections, settings = tiny_analyzer.restore_report(Report.from_json(content, "saved.json"))
    assert tiny_analyzer.build_report(TEXT, inspections, settings).to_json() == content


def test_with_label_mapping_applies_to_rows():
    table = open_table(DATA).with_label_mapping("1", "positive").with_label_mapping("2", "")
    table.require_labels()
    assert [row.label for row in table.iter_rows()] == ["positive", None]
