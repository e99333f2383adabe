"""A sweep's comprehensiveness, summary sentence, charts and CSV export."""

import csv
import io
from dataclasses import replace

import pandas as pd
import pytest

from dman import Analyzer
from dman.export.sweep_export import export_sweep_csv
from dman.render.analysis_charts import plot_sweeps
from dman.render.analysis_tables import describe_sweep
from dman.schemas.evaluation import Estimate, Sweep, SweepPoint
from dman.schemas.settings import Settings

SWEEP = Sweep(
    count=10,
    points=(
        SweepPoint("k", 1, 2, 0.7, 0.6),
        SweepPoint("k", 200, 0, 0.9, 0.8),
        SweepPoint("tau", 0.04, 0, 0.9, 0.8),
        SweepPoint("tau", 0.3, 1, 0.8, 0.7),
    ),
    changed_predictions=(),
    settings=Settings(200, 0.6, (0.04, 0.07)),
    comprehensiveness=tuple(Estimate(x, x - 0.1, x + 0.1) for x in (0.4, 0.4, 0.4, 0.1)),
    comprehensiveness_count=5,
)


def test_describe_sweep_names_setting_with_largest_range():
    assert describe_sweep(SWEEP) == (
        "One setting changes at most 2 of 10 predictions; accuracy varies most with K "
        "(70.0 to 90.0), and comprehensiveness varies most with τ (10.0 to 40.0)."
    )
    unlabeled = Sweep(10, (SweepPoint("k", 1, 0, None, None),), ())
    assert describe_sweep(unlabeled) == "No setting changes any of the 10 predictions."


def test_plot_sweeps_marks_base_settings_and_plots_comprehensiveness():
    charts = plot_sweeps(SWEEP)
    assert [shape.x0 for shape in charts["tau"].to_plotly().layout.shapes] == [0.04, 0.07]
    assert charts["k"].reference_x == (200,)
    assert {series.name: series.y for series in charts["tau"].series} == {
        "Accuracy": [90, 80],
        "Macro-F1": [80, 70],
        "Comprehensiveness": [40, 10],
    }
    assert plot_sweeps(replace(SWEEP, settings=None))["k"].reference_x == ()


def test_export_sweep_csv_has_one_row_for_each_point():
    rows = [*csv.DictReader(io.StringIO(export_sweep_csv(SWEEP).decode("utf-8-sig")))]
    assert [row["is_current"].lower() for row in rows] == ["false", "true", "false", "false"]
    assert [float(row["comprehensiveness"]) for row in rows] == [0.4, 0.4, 0.4, 0.1]


def test_sweep_comprehensiveness_equals_deletion_test_without_span_scores(tiny_checkpoint):
    analyzer = Analyzer.load(tiny_checkpoint, device="cpu")
    texts = ["The soup was cold and very salty.", "We loved the soup that they made."]
    job = analyzer.job(pd.DataFrame({"text": texts, "aspect": "soup"}), alpha=1.0)
    sweep = job.sweep(comprehensiveness_sample_size=5)
    index = [(point.setting, point.value) for point in sweep.points].index(("alpha", 1.0))
    expected = job.compare_methods().methods["step2"].probability_drop
    assert sweep.comprehensiveness[index] == pytest.approx(expected, rel=0.01, abs=1e-6)
    assert (sweep.comprehensiveness_count, sweep.settings) == (2, job.settings)
    assert job.sweep(comprehensiveness_sample_size=1).comprehensiveness_count == 1
    assert job.sweep().comprehensiveness == ()
