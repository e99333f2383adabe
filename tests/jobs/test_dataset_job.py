"""Prediction, analysis and resumable output for a whole dataset."""

import gzip
import io
import json

import pandas as pd
import pytest
import torch

from dman import Analyzer, InputError, open_analysis, save_analysis
from dman.analysis import linguistic_features
from dman.checkpoint.loading import build_model, save_checkpoint
from dman.data.sample import sample
from dman.explain.counterfactuals import fewest_to_flip
from dman.inference import batch_prediction
from dman.models import bio_tags
from dman.render import terminal
from dman.schemas.training import TrainingConfig, TrainingRecord
from dman.text import parser, workers

ROWS = pd.DataFrame(
    [
        ("007", "The Lobby was gorgeous.", "lobby", "pos", "x"),
        ("008", "The lobby was gorgeous.", "garden", "neg", "x"),
        ("009", None, "bed", "pos", "x"),
        ("010", "Das Bett war sehr hart und das Bad war kalt.", "Bett", "neg", "x"),
        ("011", "Good tea at first, then awful tea.", "tea", "neg", "x"),
        ("012", "The bed was fine.", None, None, "x"),
        ("013", "The bed was soft but short.", "bed", "conflict", "x"),
    ],
    columns=["ID", "text", "aspect", "label", "status"],
)


def test_predict_gives_every_row_a_status_and_keeps_its_columns(tiny_checkpoint):
    records = Analyzer.load(tiny_checkpoint).predict(ROWS)
    assert records["ID"].tolist() == ["007", "008", "009", "010", "011", "011", "012", "013"]
    errors = ["aspect_not_found", "empty_text", "unsupported_language"]
    assert records["status_code"].tolist() == ["ok", *errors, "ok", "ok", "missing_aspect", "ok"]
    assert "'garden' does not occur" in records["status"][1]
    assert records.loc[0, ["aspect", "start", "end", "label", "input_status"]].tolist() == [
        "Lobby",
        4,
        9,
        "pos",
        "x",
    ]
    assert records["start"][4:6].tolist() == [5, 30]


def test_analyse_measures_only_labels_of_exactly_one_aspect(tiny_checkpoint):
    analysis = Analyzer.load(tiny_checkpoint).analyse(ROWS)
    assert analysis.metrics.count == 1
    assert analysis.row_counts.format_lines()[0] == "7 rows: 3 scored (4 aspects), 4 not scored."


def test_predict_extracts_aspects_and_adds_terms(analyzer):
    frame = pd.DataFrame({"review": ["The screen is sharp. Tuesday was grim.", "We will see."]})
    records = analyzer.predict(frame, terms=["tuesday"])
    assert records["aspect"].tolist() == ["screen", "Tuesday", None]
    assert records["row"].tolist() == [1, 1, 2]


def test_predict_accepts_an_empty_frame(tiny_checkpoint):
    records = Analyzer.load(tiny_checkpoint).predict(pd.DataFrame({"text": []}))
    assert records.empty and "prediction" in records


@pytest.mark.slow
@pytest.mark.parametrize("extension", ["jsonl", "csv"])
@pytest.mark.slow
def test_write_resumes_to_an_identical_file(tiny_checkpoint, tmp_path, monkeypatch, extension):
    monkeypatch.setattr(batch_prediction, "CHUNK_ROWS", 100)
    analyzer, expected_path, resumed_path = (
        Analyzer.load(tiny_checkpoint),
        *(tmp_path / f"{name}.{extension}" for name in "ab"),
    )
    analyzer.job(sample()).write(expected_path, explain=True)
    row_counts = []

    def interrupt_third_chunk(rows):
        row_counts.append(rows)
        if len(row_counts) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        analyzer.job(sample(), progress=interrupt_third_chunk).write(resumed_path, explain=True)
    assert not resumed_path.exists()
    log_path = tmp_path / f"b.{extension}.partial"
    log_path.write_bytes(log_path.read_bytes()[:-50])  # truncate the last chunk
    parsed, read = [], analyzer.engine.parse_texts
    monkeypatch.setattr(
        analyzer.engine, "parse_texts", lambda texts: parsed.append(texts) or read(texts)
    )
    totals = analyzer.job(sample()).write(resumed_path, explain=True)
    assert resumed_path.read_bytes() == expected_path.read_bytes()
    assert (len(parsed), totals.row_count, log_path.exists()) == (3, 480, False)


def test_write_resets_a_resume_log_with_other_settings(tiny_checkpoint, tmp_path):
    analyzer, output = Analyzer.load(tiny_checkpoint), tmp_path / "out.jsonl"
    with pytest.raises(ZeroDivisionError):
        analyzer.job(ROWS, k=1, progress=lambda rows: 1 / 0).write(output)
    analyzer.job(ROWS, k=7).write(output)
    first = json.loads(output.read_text().splitlines()[0])
    assert first["probabilities"] == analyzer.predict(ROWS, k=7)["probabilities"][0]


def test_sweep_point_equals_prediction_at_that_setting(float32_analyzer):
    rows = pd.read_csv(io.BytesIO(sample().content)).head(40)
    sweep, base = float32_analyzer.job(rows).sweep(), float32_analyzer.predict(rows)["prediction"]
    [point] = [point for point in sweep.points if (point.setting, point.value) == ("k", 1)]
    predictions = float32_analyzer.predict(rows, k=1)["prediction"]
    assert (len(sweep.points), sweep.count) == (30, 40)
    assert point.accuracy == pytest.approx((predictions == rows["label"]).mean())
    assert (
        point.change_count
        == (predictions != base).sum()
        == sum(("k", 1) in [c[:2] for c in f.changes] for f in sweep.changed_predictions)
    )


def test_bundled_model_meets_thresholds_on_the_sample(analyzer):
    analysis = analyzer.analyse(sample())
    methods = analyzer.job(analysis.sample(80)).compare_methods().methods
    assert analysis.metrics.accuracy.value > 0.8
    for step in ("step1", "step2"):
        assert methods[step].hit_at_1.value > 0.7
        assert methods[step].margin_over_random.low > 0


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        ("No complaints, great service.", "great"),
        ("The service was not great.", "not great"),
        ("Not cheap but great service.", "great"),
    ],
)
def test_opinion_phrase_includes_only_its_own_negation(analyzer, text, phrase):
    words = analyzer.parse_text(text).document.words
    assert (
        linguistic_features.build_opinion_phrase(
            words, [word.normalized_text for word in words].index("great")
        )
        == phrase
    )


def test_analysis_round_trips_a_lone_surrogate(analyzer, tmp_path):
    (tmp_path / "in.jsonl").write_text('{"text": "Great room \\ud83d", "by": "\\ud83d"}')
    analysis = analyzer.analyse(tmp_path / "in.jsonl")
    for name in ("a.html", "a.csv", "a.dman"):
        save_analysis(analysis, tmp_path / name)
    assert open_analysis(tmp_path / "a.dman") == analysis
    assert [summary.group for summary in analysis.findings()] == ["room"]


def test_predict_rejects_terms_with_an_aspect_column(tiny_checkpoint):
    with pytest.raises(InputError) as caught:
        Analyzer.load(tiny_checkpoint).predict(ROWS, terms=["tea"])
    assert caught.value.code == "terms_with_aspect_column"


def test_write_accepts_a_str_and_groups_totals_by_status_code(tiny_checkpoint, tmp_path):
    frame = pd.DataFrame({"text": "The tea was good.", "aspect": ["tea", "soup", "wine"]})
    totals = Analyzer.load(tiny_checkpoint).job(frame).write(str(tmp_path / "out.csv"))
    assert totals.reasons == {"aspect_not_found": 2}
    assert totals.format_lines()[1:] == [
        "2 × The aspect does not occur in the text as a whole word."
    ]
    status_codes = pd.read_csv(tmp_path / "out.csv")["status_code"].tolist()
    assert status_codes == ["ok", "aspect_not_found", "aspect_not_found"]


def test_open_analysis_counts_entries_that_have_no_status_code(tiny_checkpoint, tmp_path):
    path, analysis = tmp_path / "a.dman", Analyzer.load(tiny_checkpoint).analyse(ROWS)
    save_analysis(analysis, path)
    assert open_analysis(path).row_counts == analysis.row_counts
    content = json.loads(gzip.decompress(path.read_bytes()))
    for entry in content["entries"]:
        del entry["status_code"]
    path.write_bytes(gzip.compress(json.dumps(content).encode()))
    summary, *reasons = open_analysis(path).row_counts.format_lines()
    assert summary == analysis.row_counts.format_lines()[0]
    assert len(reasons) == 4 and "1 × The row names no aspect." in reasons


def test_predict_parallel_equals_serial(float32_analyzer, monkeypatch):
    frame = pd.DataFrame({"text": [f"The soup was cold on day {n}." for n in range(12)]})
    serial = float32_analyzer.predict(frame, explain=True)
    monkeypatch.setattr(workers, "cpu_count", lambda: 4)
    monkeypatch.setattr(parser, "MIN_PARALLEL_CHARACTERS", 0)
    monkeypatch.setattr(batch_prediction, "CHUNK_ROWS", 1)
    parallel = float32_analyzer.predict(frame, explain=True)
    columns = ["row", "aspect", "start", "prediction", "words"]
    assert parallel[columns].equals(serial[columns])
    for actual, expected in zip(parallel["probabilities"], serial["probabilities"], strict=True):
        assert actual == pytest.approx(expected, abs=1e-5)


@pytest.fixture(scope="module")
def implicit_analyzer(tiny_config, tmp_path_factory):
    """A tiny model that tags every whole text as one implicit aspect."""
    torch.manual_seed(0)
    model, directory = build_model(tiny_config).model, tmp_path_factory.mktemp("implicit") / "m"
    with torch.no_grad():
        for tagger, tag in (
            (model.tagger, bio_tags.OUTSIDE),
            (model.implicit_tagger, bio_tags.INSIDE),
        ):
            tagger.weight.zero_()
            tagger.bias.zero_()[tag] = 10
    save_checkpoint(model, directory, TrainingRecord(config=TrainingConfig(occlusion_texts=5)))
    return Analyzer.load(directory)


@pytest.mark.parametrize(
    ("extension", "read_output"),
    [
        ("jsonl", lambda path: pd.read_json(path, lines=True)),
        ("csv", pd.read_csv),
        ("xlsx", pd.read_excel),
        ("parquet", pd.read_parquet),
    ],
)
def test_write_keeps_implicit_and_accepts_its_own_output(
    implicit_analyzer, tmp_path, extension, read_output
):
    output = tmp_path / f"out.{extension}"
    implicit_analyzer.job(pd.DataFrame({"text": ["Keeps crashing", "   ."]})).write(output)
    assert read_output(output)["implicit"].astype("boolean").tolist() == [True, pd.NA]
    records = implicit_analyzer.predict(output)
    assert records["implicit"].astype("boolean").tolist() == [True, pd.NA]
    assert "input_implicit" in records


def test_write_resets_a_resume_log_with_other_record_keys(implicit_analyzer, tmp_path, monkeypatch):
    output, build_fields = tmp_path / "out.jsonl", batch_prediction.RowResult.build_record

    def build_old_fields(*args):
        return {key: value for key, value in build_fields(*args).items() if key != "implicit"}

    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(batch_prediction.RowResult, "build_record", build_old_fields)
        implicit_analyzer.job(ROWS, progress=lambda row_count: 1 / 0).write(output)
    implicit_analyzer.job(ROWS).write(output)
    assert all("implicit" in json.loads(line) for line in output.read_text().splitlines())


def test_terms_replace_an_overlapping_implicit_aspect(implicit_analyzer):
    frame = pd.DataFrame({"text": ["The app keeps crashing"]})
    assert implicit_analyzer.predict(frame, terms=["app"])["aspect"].tolist() == ["app"]


def test_analyse_takes_evidence_from_an_implicit_aspect(implicit_analyzer):
    [entry] = implicit_analyzer.analyse(pd.DataFrame({"text": ["Keeps  crashing!"]})).entries
    assert (entry.implicit, entry.opinion_phrase, entry.top_word_distance) == (
        True,
        "keeps crashing",
        0,
    )
    assert entry.top_words


@pytest.mark.parametrize("text", ["Overpriced", "Keeps crashing", "It keeps crashing all day"])
def test_explain_ranks_but_never_deletes_an_implicit_aspect(implicit_analyzer, text, capsys):
    report = implicit_analyzer.explain(text, checks=True)
    [explanation] = report
    assert explanation.implicit and explanation.top_words
    assert explanation.checks.faithfulness.top_count == min(len(text.split()), 3)
    [inspection] = implicit_analyzer.inspect(text)
    assert fewest_to_flip(inspection, report.settings) is None
    terminal.print_report(report)
    for output in (" ".join(capsys.readouterr().out.split()), report.to_html()):
        assert "An implicit aspect is" in output and "toward occlusion" in output
