import json
import shutil
from dataclasses import replace

import pytest

from dman.experiments.results import ExperimentResults, load_checkpoint_metrics
from dman.paths import BUNDLED_CHECKPOINTS_DIRECTORY
from dman.render.benchmarks import build_benchmark_views
from dman.render.references import find_definitions, find_references
from dman.schemas.evaluation import Estimate


@pytest.fixture(scope="module")
def results():
    return ExperimentResults.load()


@pytest.fixture(scope="module")
def views(results):
    return build_benchmark_views(load_checkpoint_metrics(), results)


def copy_metrics(directory, **made_with):
    source, target = BUNDLED_CHECKPOINTS_DIRECTORY / "dman", directory / "copy"
    target.mkdir()
    shutil.copy(source / "config.json", target)
    fields = json.loads((source / "metrics.json").read_bytes())
    fields["made_with"] |= made_with
    fields["datasets"]["lap14"]["metrics"]["accuracy"] = [0.123, 0.1, 0.2]
    (target / "metrics.json").write_text(json.dumps(fields))


def test_benchmark_views_read_scores_from_metrics_file(tmp_path, results):
    copy_metrics(tmp_path)
    view = build_benchmark_views(load_checkpoint_metrics(tmp_path), results)["Test metrics"]
    assert "12.3 <small>(10.0–20.0)</small>" in view.render_tables()


def test_load_checkpoint_metrics_omits_metrics_of_other_weights(tmp_path, results):
    copy_metrics(tmp_path, weights="0" * 12)
    assert "Test metrics" not in build_benchmark_views(load_checkpoint_metrics(tmp_path), results)


@pytest.mark.parametrize(
    ("margin", "expected"),
    [((0.2, 0.1, 0.3), "beats"), ((0.1, -0.1, 0.3), "ties with"), ((-0.2, -0.3, -0.1), "loses to")],
)
def test_faithfulness_summary_follows_interval_of_margin(results, margin, expected):
    metrics = load_checkpoint_metrics()["dman"]
    margins = metrics.occlusion.margins_over_attention | {"step1": Estimate(*margin)}
    metrics = replace(metrics, occlusion=replace(metrics.occlusion, margins_over_attention=margins))
    summary = build_benchmark_views({"dman": metrics}, results)["Faithfulness"].summary
    assert f"1-step IG {expected} attention" in summary


def test_benchmark_views_give_one_published_score_for_each_model(views):
    page = "".join(view.render_tables() for view in views.values())
    assert page.count("82.29") == page.count("78.99") == 1  # DMAN and BERT-SPC on Lap14
    assert "78.21 / 74.65" not in page  # the second paper's BERT-SPC on Lap14


def test_ablation_view_subtracts_whole_model(views, results):
    whole, variant = (
        results.results[name]["rest14"].metrics.accuracy.value
        for name in ("ablation-0-whole", "ablation-no-attribution")
    )
    [row] = [row for row in views["Ablations"].tables[0].rows if row[0] == "Rest14"]
    assert float(row[2].replace("−", "-")) == pytest.approx(100 * (variant - whole), abs=0.05)
    assert row[3] == "−1.2"  # 86.34 − 87.59


def test_sensitivity_view_plots_each_setting_relative_to_trained_value(views):
    charts = views["Sensitivity"].charts
    assert [chart.x_title for chart in charts.values()] == ["K", "α", "τ"]
    alpha = charts["sweep-alpha"]
    assert [series.y[alpha.x.index(alpha.reference_x)] for series in alpha.series] == [0, 0]


def test_benchmark_views_cite_every_test_set(views):
    for view in views.values():
        tables = [table for table in view.tables if table.header[0] == "Test set"]
        for title in {row[0] for table in tables for row in table.rows} - {""}:
            [reference] = find_references(title)
            assert reference.citation in view.render_glossary()


def test_find_definitions_matches_whole_terms():
    assert [*find_definitions("Δ accuracy of RECEIPTS, k and IGLOO; 95% intervals")] == [
        "Accuracy",
        "95% interval",
    ]
