"""Analyses and explanations of models with labels other than the default three."""

import gzip
import json
from dataclasses import replace
from pathlib import Path

import pytest

from dman import InputError, Report, open_analysis, save_analysis
from dman.analysis.dataset_analysis import Analysis
from dman.render import analysis_charts, analysis_html, analysis_tables, terminal
from dman.render.colors import get_label_styles
from dman.schemas.labels import LabelSchema
from dman.schemas.predictions import PredictionRecord

BINARY = ("POSITIVE", "NEGATIVE")
GRADED = ("very negative", "negative", "neutral", "positive", "very positive")
EMOTIONS = ("anger", "fear", "<i>joy</i>", "sadness", "surprise")
POLARITIES = {BINARY: (1, -1), GRADED: (-1, -1, 0, 1, 1)}
REPORT = Report.open(Path(__file__).parents[1] / "render" / "format-1.json")
each_label_set = pytest.mark.parametrize("labels", [BINARY, GRADED, EMOTIONS])


def build_probabilities(labels, prediction):
    return {label: 0.95 if label == prediction else 0.05 / (len(labels) - 1) for label in labels}


def build_analysis(labels):
    """Predict label N for 20 mentions of "itemN". The last label's predictions are errors."""
    entries = [
        PredictionRecord(
            row=20 * label_index + repeat + 1,
            status="ok",
            text=f"item{label_index} word{label_index} {repeat}",
            aspect=f"item{label_index}",
            start=0,
            end=5,
            label=labels[0] if label == labels[-1] else label,
            prediction=label,
            probabilities=tuple(build_probabilities(labels, label).values()),
            top_words=((6, 11, 0.7),),
            opinion_phrase=f"word{label_index}",
            columns={"shop": f"shop {repeat % 2}"},
        )
        for label_index, label in enumerate(labels)
        for repeat in range(20)
    ]
    provenance = replace(REPORT.provenance, labels=LabelSchema(labels, POLARITIES.get(labels)))
    return Analysis("file.csv", provenance, REPORT.settings, "", entries)


def build_report(labels):
    """Relabel the stored explanation so that it predicts the last of `labels`."""
    prediction, checks = labels[-1], REPORT[0].checks
    probabilities = build_probabilities(labels, prediction)
    curves = tuple(
        replace(
            curve,
            probabilities={label: (probabilities[label],) * len(curve.values) for label in labels},
        )
        for curve in checks.sensitivity_curves
    )
    checks = replace(
        checks,
        sensitivity_curves=curves,
        faithfulness=replace(checks.faithfulness, label=prediction),
        captum_attributions=replace(checks.captum_attributions, label=prediction),
    )
    explanation = replace(
        REPORT[0], probabilities=probabilities, attribution_target=prediction, checks=checks
    )
    provenance = replace(REPORT.provenance, labels=LabelSchema(labels, POLARITIES.get(labels)))
    return replace(REPORT, explanations=(explanation,), provenance=provenance)


@each_label_set
def test_metrics_slices_and_records_use_model_labels(labels):
    analysis = build_analysis(labels)
    assert tuple(analysis.metrics.classes) == labels
    assert analysis.metrics.confusion[0] == [20, *[0] * (len(labels) - 2), 20]
    assert analysis.slices[0].name == f"aspect: item{len(labels) - 1}"
    assert tuple(analysis.count_by_column("shop").columns) == labels
    assert next(analysis.records())["probabilities"] == build_probabilities(labels, labels[0])
    with pytest.raises(InputError, match="label must be one of"):
        analysis.correct(0, "mixed")
    analysis.correct(len(analysis.entries) - 1, labels[-1])
    assert analysis.metrics.confusion[-1][-1] == 1


@pytest.mark.parametrize(
    ("labels", "order", "expected_groups"),
    [
        (BINARY, "liked", ["item0", "item1"]),
        (BINARY, "disliked", ["item1", "item0"]),
        (GRADED, "liked", ["item3", "item4", "item2", "item0", "item1"]),
    ],
)
def test_findings_sorts_by_label_polarity(labels, order, expected_groups):
    assert [summary.group for summary in build_analysis(labels).findings(order)] == expected_groups


def test_findings_rejects_sentiment_order_without_sentiment_labels():
    with pytest.raises(InputError, match="order='liked' needs a positive or a negative label"):
        build_analysis(EMOTIONS).findings("liked")


@each_label_set
def test_analysis_views_show_every_label(labels):
    analysis = build_analysis(labels)
    table = analysis_tables.build_summary_table(analysis.findings())
    cells = dict(zip(table.header, table.rows[0], strict=True))
    assert (cells[labels[0]], cells[f"Top {labels[0]} words"]) == ("20", "word0 ×20")
    chart = analysis_charts.plot_mentions("", analysis.mention_counts)
    assert len({series.color for series in chart.series}) == len(labels)
    assert analysis_html.render_confusion_matrix(analysis).count("<button") == len(labels) ** 2
    assert analysis_html.render_examples(analysis, [0], True).count('"label:0:') == len(labels)


def test_label_buttons_are_not_abbreviated_ambiguously():
    assert ">very positive</button>" in analysis_html.render_examples(
        build_analysis(GRADED), [0], True
    )


@each_label_set
def test_analysis_exports_keep_model_labels(labels, tmp_path):
    analysis = build_analysis(labels)
    for name in ("saved.dman", "report.html"):
        save_analysis(analysis, tmp_path / name)
    assert open_analysis(tmp_path / "saved.dman") == analysis
    html = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert f"<th>predicted {labels[-1]}</th>" in html and "<i>joy" not in html


@pytest.mark.parametrize("stored_labels", [["a", "b"], ["POSITIVE"], ["POSITIVE", "POSITIVE"]])
def test_open_analysis_rejects_inconsistent_labels(stored_labels, tmp_path):
    path = tmp_path / "saved.dman"
    save_analysis(build_analysis(BINARY), path)
    stored = json.loads(gzip.decompress(path.read_bytes()))
    stored["provenance"]["labels"]["names"] = stored_labels
    path.write_bytes(gzip.compress(json.dumps(stored).encode()))
    with pytest.raises(InputError, match=r"is damaged.*labels"):
        open_analysis(path)


@each_label_set
def test_report_renders_and_round_trips_with_model_labels(labels, capsys):
    report = build_report(labels)
    assert report[0].prediction == labels[-1]
    assert Report.from_json(report.to_json(), "saved.json") == report
    assert len({series.color for series in report.figures()["1-response-k"].series}) == len(labels)
    html = report.to_html()
    assert f"{labels[-1]} 95.0%" in html and "<i>joy" not in html
    terminal.print_report(report)
    assert labels[-1] in capsys.readouterr().out


def test_from_json_rejects_probabilities_of_other_labels():
    report = replace(build_report(BINARY), provenance=REPORT.provenance)
    with pytest.raises(InputError, match="is damaged"):
        Report.from_json(report.to_json(), "saved.json")


@pytest.mark.parametrize(
    ("label", "expected_symbol"),
    [("Very_Positive", "▲"), ("negative", "▼"), ("NEUTRAL", "●"), ("non-negative", "■")],
)
def test_get_label_styles_reads_polarity_from_the_name(label, expected_symbol):
    assert get_label_styles((label, "other"))[label].symbol == expected_symbol
