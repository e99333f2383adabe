"""Label corrections, and the results that depend on them."""

from dataclasses import replace

import pandas as pd
import pytest

from dman import Analyzer, open_analysis, save_analysis
from dman.analysis.dataset_analysis import Analysis
from dman.export.analysis_export import export_analysis
from dman.schemas.evaluation import PredictionChange, Sweep, SweepPoint
from dman.schemas.predictions import PredictionRecord
from dman.schemas.provenance import Provenance
from dman.schemas.settings import Settings


def build_record(row, label=None, start=0):
    return PredictionRecord(
        row,
        "ok",
        f"bed tap {row}",
        "tap" if start else "bed",
        start,
        start + 3,
        label,
        prediction="positive",
        probabilities=(0.1, 0.1, 0.8),
    )


def build_analysis(records):
    provenance, settings = Provenance("m", "0", "0", True), Settings(200, 0.6, (0.05, 0.05))
    return Analysis("file.csv", provenance, settings, "", list(records))


def test_correct_ignores_the_current_label():
    analysis = build_analysis([build_record(1, "negative")])
    analysis.correct(0, "negative")
    assert (analysis.corrections, analysis.correction_count) == ({}, 0)
    assert [record["corrected"] for record in analysis.records()] == [False]


def test_correct_with_the_input_label_undoes_the_correction():
    analysis = build_analysis([build_record(1, "negative")])
    analysis.correct(0, "positive")
    analysis.correct(0, "negative")
    assert (analysis.corrections, analysis.metrics.accuracy.value) == ({}, 0)


@pytest.mark.parametrize("label", ["negative", None])
def test_undo_correction_restores_the_input_label(label):
    analysis = build_analysis([build_record(1, "positive"), build_record(2, label)])
    expected = analysis.metrics
    analysis.correct(1, "neutral")
    assert analysis.select_corrected().tolist() == [1]
    analysis.undo_correction(1)
    assert (analysis.metrics, analysis.label_of(1), analysis.corrections) == (expected, label, {})


def test_reports_count_only_the_corrections_in_the_metrics():
    records = [build_record(row, "negative") for row in (1, 2, 3)]
    analysis = build_analysis([*records, replace(build_record(4), in_training_set=True)])
    assert b"you corrected" not in export_analysis(analysis, ".html")
    for index in (0, 1, 3):
        analysis.correct(index, "positive")
    assert b"use 2 labels that you corrected" in export_analysis(analysis, ".html")


def test_correct_recomputes_the_sweep():
    analysis = build_analysis(build_record(row, "positive") for row in (1, 2, 3, 4))
    change = PredictionChange("bed tap 2", 0, 3, "positive", "positive", (("k", 1, "negative"),))
    points = SweepPoint("k", 1, 1, 0.75, 3 / 7), SweepPoint("k", 200, 0, 1.0, 1.0)
    analysis.sweep = original = Sweep(4, points, (change,))
    analysis.correct(1, "negative")
    assert [point.accuracy for point in analysis.sweep.points] == [1, 0.75]
    assert analysis.sweep.points[1].macro_f1 == analysis.metrics.macro_f1.value
    assert analysis.sweep.changed_predictions == (replace(change, label="negative"),)
    analysis.undo_correction(1)
    assert analysis.sweep == original


@pytest.mark.parametrize("sample_size", [None, 7])
def test_store_sweep_equals_a_new_sweep_with_the_corrected_labels(tiny_checkpoint, sample_size):
    analyzer, words = Analyzer.load(tiny_checkpoint), ["good", "bad", "not fine", "very loud"]
    texts = [f"The room was {first} but {second}." for first in words for second in words]
    analysis = analyzer.analyse(pd.DataFrame({"text": texts, "aspect": "room"}))
    stale_sweep = analyzer.create_evaluation_job(analysis, sample_size).sweep()
    for index in range(12):
        analysis.correct(index, analysis.provenance.labels.names[index % 3])
    analysis.store_sweep(stale_sweep)
    assert analysis.sweep == analyzer.create_evaluation_job(analysis, sample_size).sweep()


def test_annotation_sample_is_stable_when_a_new_run_adds_aspects(tmp_path):
    first = build_analysis(build_record(row) for row in range(300))
    second = build_analysis(
        build_record(row, None, start) for row in range(300) for start in (0, 4)
    )
    second.copy_corrections_from(first)
    save_analysis(second, tmp_path / "a.dman")
    second = open_analysis(tmp_path / "a.dman")
    expected = [first.entries[index] for index in first.sample_for_annotation()]
    assert [second.entries[index] for index in second.sample_for_annotation()] == expected


def test_copy_corrections_counts_unmatched_entries_and_refills_the_sample():
    first = build_analysis(build_record(row) for row in range(300))
    second = build_analysis(build_record(row) for row in range(150))
    for index in (0, 200, 201):
        first.correct(index, "neutral")
    assert (second.copy_corrections_from(first), second.corrections) == (2, {0: "neutral"})
    retained = [index for index in first.sample_for_annotation() if index < 150]
    sample = second.sample_for_annotation().tolist()
    assert (sample[: len(retained)], len({*sample})) == (retained, 100)
