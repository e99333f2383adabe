"""Extraction metrics, attribution means and checkpoint tables, against hand-computed values."""

from dataclasses import replace

import pytest

from dman.analysis.metrics import Estimate, Metrics
from dman.evaluation.attribution_metrics import (
    summarize_attributions,
)
from dman.evaluation.checkpoint_tables import build_checkpoint_tables
from dman.evaluation.extraction_metrics import (
    compute_exact_f1,
    compute_overlap_fraction,
)
from dman.schemas.checkpoint_metrics import (
    AttributionMetrics,
    CheckpointMetrics,
    DatasetMetrics,
    ImplicitMetrics,
    OcclusionComparison,
)

METRICS = Metrics(1200, Estimate(0.8, 0.75, 0.85), Estimate(0.7, 0.6, 0.9), {}, [])
MINIMAL_DATASET = DatasetMetrics(METRICS, 0, 0.0312, None, None, None, None, None)


def build_tables(dataset, occlusion=None):
    metrics = CheckpointMetrics({"model": "tiny"}, {"lap14": dataset}, occlusion)
    return {table.title: table for table in build_checkpoint_tables(metrics)}


@pytest.mark.parametrize(
    ("predicted", "gold", "expected"),
    [
        ([[(0, 4), (5, 9)], []], [[(0, 4)], [(5, 9), (10, 12)]], 0.4),  # precision 1/2, recall 1/3
        ([[(0, 4)]], [[(0, 5)]], 0),
        ([["food quality"]], [["food quality", "food quality"]], 1),
        ([[]], [[]], 0),
    ],
)
def test_compute_exact_f1_matches_aspects_within_each_text(predicted, gold, expected):
    assert compute_exact_f1(predicted, gold) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("spans", "references", "expected"),
    [
        ([[(0, 4), (4, 8), (9, 12)]], [[(3, 4), (8, 9)]], 1 / 3),  # adjacent spans do not overlap
        ([[(0, 4)], []], [[], [(0, 4)]], 0),
        ([[(0, 2), (3, 5)]], [[(0, 9)]], 1),
        ([[]], [[(0, 4)]], 0),
    ],
)
def test_compute_overlap_fraction_requires_a_shared_character(spans, references, expected):
    assert compute_overlap_fraction(spans, references) == pytest.approx(expected)


def test_summarize_attributions_averages_hits_over_annotated_aspects_only():
    aspects = [
        AttributionMetrics({"step1": 0.25}, 0.25, {"step1": 1.0}),
        AttributionMetrics({"step1": 0.25}, 0.5, {}),
        AttributionMetrics({"step1": 1.0}, 0.0, {"step1": 0.5}),
    ]
    expected = AttributionMetrics({"step1": 0.5}, 0.25, {"step1": 0.75})
    assert summarize_attributions(aspects) == expected


def test_build_checkpoint_tables_omits_empty_tables():
    [(title, table)] = build_tables(MINIMAL_DATASET).items()
    assert title == "Model tiny"
    assert table.rows == [("lap14", "1,200", "80.0 (75.0–85.0)", "70.0 (60.0–90.0)", "3.1", "", "")]


def test_build_checkpoint_tables_formats_each_metric_under_its_header():
    dataset = replace(
        MINIMAL_DATASET,
        refused=2,
        extraction_f1=0.0,
        implicit=ImplicitMetrics(count=40, precision=0.5, recall=0.25, accuracy=0.875),
        attributions=AttributionMetrics(
            {"attention": 0.9, "step1": 0.4}, 0.333, {"attention": 0.2, "step1": 0.655}
        ),
        arts=Estimate(0.6, 0.5, 0.7),
    )
    cells = {
        header: cell
        for table in build_tables(dataset).values()
        for header, cell in zip(table.header[2:], table.rows[0][2:], strict=True)
    }
    assert cells == {
        "Accuracy": "80.0 (75.0–85.0)",
        "Macro-F1": "70.0 (60.0–90.0)",
        "ECE": "3.1",
        "Extraction F1": "0.0",
        "ARTS": "60.0 (50.0–70.0)",
        "Precision": "50.0",
        "Recall": "25.0",
        "Sentiment accuracy": "87.5",
        "Hit@1": "20.0 / 65.5",
        "Distance between steps": "0.33",
    }
    assert [table.rows[0][1] for table in build_tables(dataset).values()] == [
        "1,200 (+2 refused)",
        "40",
        "0.90 / 0.40",
    ]


def test_build_checkpoint_tables_names_every_attribution_step():
    proportions = dict.fromkeys(["attention", "step1", "step2", "step3"], 0.5)
    dataset = replace(MINIMAL_DATASET, attributions=AttributionMetrics(proportions, 0.1, {}))
    assert "/ 1-step IG / 2-step IG / 3-step IG." in build_tables(dataset)["Attributions"].note


@pytest.mark.parametrize(
    ("occlusion_drop", "expected"), [(0.4, ["25", "75", "100"]), (0.0, ["", "", ""])]
)
def test_build_checkpoint_tables_divides_drops_by_occlusion(occlusion_drop, expected):
    values = {"attention": 0.1, "step1": 0.3, "occlusion": occlusion_drop}
    drops = {method: Estimate(value, 0, 0.5) for method, value in values.items()}
    margins = dict.fromkeys(values, Estimate(0.2, -0.1, 0.5))
    table = build_tables(MINIMAL_DATASET, OcclusionComparison(9, drops, margins))
    rows = table["Comprehensiveness"].rows
    assert [row[2] for row in rows] == expected
    assert rows[1] == ("1-step IG", "30.0 (0.0–50.0)", expected[1], "20.0 (-10.0 to 50.0)")
    assert rows[0][3] == ""
