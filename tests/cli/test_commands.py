import json
import re
import subprocess
import sys

import pytest
import torch

from dman import Analyzer, open_analysis, save_analysis
from dman.checkpoint.loading import build_model, save_checkpoint
from dman.cli.main import main

TEXT = "The towels were fluffy, but the lift was broken."
TABLE = """id;Review;Aspect;Sentiment
01;Fluffy, soft towels.;towels;2
02;The lift was broken.;lift;0
03;;lift;0
"""
LABEL_ARGUMENTS = ["--labels", "0=negative,2=positive"]


@pytest.fixture
def run_command(monkeypatch, capsys, tmp_path):
    """Run a command in a temporary directory that contains in.csv, and return its stdout."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(TABLE)

    def run_and_capture(*arguments):
        status, output = main(arguments), capsys.readouterr()
        assert status == 0, output.err
        return output.out

    return run_and_capture


@pytest.fixture
def run_bundled(run_command, analyzer, monkeypatch):
    """`run_command` with the bundled model that is already loaded."""
    monkeypatch.setattr(Analyzer, "load", lambda *_, **__: analyzer)
    return run_command


@pytest.fixture
def run_tiny(run_command, tiny_checkpoint):
    """`run_command` with `--model` set to the tiny checkpoint."""
    return lambda *arguments: run_command(*arguments, "--model", str(tiny_checkpoint))


@pytest.fixture
def get_error(run_command, tiny_checkpoint, capsys):
    """Run a command that must fail, on the tiny checkpoint by default, and return its stderr."""

    def run_and_capture(command, *arguments):
        assert main([command, "--model", str(tiny_checkpoint), *arguments]) == 1
        return capsys.readouterr().err

    return run_and_capture


@pytest.mark.slow
def test_explain_prints_json_in_a_subprocess():
    command = [sys.executable, "-m", "dman", "explain", TEXT, "--json", "--tau", "0.04", "0.07"]
    process = subprocess.run(command, capture_output=True, text=True, check=True)
    records = json.loads(process.stdout)
    assert [(r["aspect"], r["prediction"]) for r in records] == [
        ("towels", "positive"),
        ("lift", "negative"),
    ]
    assert records[0]["made_with"]["tau"] == [0.04, 0.07]
    assert process.stderr == ""


def test_help_imports_no_torch():
    code = (
        "import sys; from dman.cli.main import main\n"
        "try: main(['--help'])\nfinally: print('torch' in sys.modules)"
    )
    process = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert "explain" in process.stdout and process.stdout.endswith("False\n")


def test_explain_prints_top_words_and_writes_figures(run_bundled, tmp_path):
    output = run_bundled(
        "explain", TEXT + " [red]", "--aspect", "lift", "--figures", "f", "--save", "e.html"
    )
    assert (
        "lift (32–36)  ▼ negative" in output and "2-step IG  broken" in output and "[red]" in output
    )
    assert (tmp_path / "f" / "1-graph2.svg").read_text(encoding="utf-8").startswith("<svg")
    assert "broken" in (tmp_path / "e.html").read_text(encoding="utf-8")


def test_predict_writes_a_record_for_every_row(run_bundled, tmp_path):
    output = run_bundled("predict", "in.csv", "--output", "out.jsonl", "--explain")
    records = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert [(r["id"], r["prediction"]) for r in records] == [
        ("01", "positive"),
        ("02", "negative"),
        ("03", None),
    ]
    assert len(records[0]["scores"]["step2"]) == len(records[0]["words"]) == 5
    assert "3 rows: 2 scored (2 aspects), 1 not scored." in output


def test_evaluate_round_trips_a_saved_analysis(run_bundled):
    first = run_bundled(
        "evaluate",
        "in.csv",
        *LABEL_ARGUMENTS,
        "--compare",
        "--output",
        "a.dman",
        "--output",
        "a.html",
    )
    assert "Accuracy 100.0" in first and "Attention against attribution" in first
    assert run_bundled("evaluate", "a.dman") == first
    assert json.loads(run_bundled("evaluate", "a.dman", "--json"))["metrics"]["count"] == 2


@pytest.mark.slow
def test_findings_counts_mentions_by_group_and_column(run_tiny, tiny_checkpoint):
    output = run_tiny(
        "findings", "in.csv", *LABEL_ARGUMENTS, "--group", "linen=towels,lift", "--by", "ID"
    )
    assert output.splitlines()[:2] == [
        "3 rows: 2 scored (2 aspects), 1 not scored.",
        "1 × There is no text.",
    ]
    predictions = Analyzer.load(tiny_checkpoint).predict("in.csv")["prediction"].tolist()
    counts = [str(predictions.count(label)) for label in ("negative", "neutral", "positive")]
    [group_row] = [line for line in output.splitlines() if "linen" in line]
    assert re.findall(r"\d+", group_row)[0] == "2"
    assert sorted(re.findall(r"\d+", group_row)[1:4]) == sorted(counts)
    split_table = output.partition("Mentions by ID")[2]
    assert re.findall(r"(?m)^\W*(0\d)\b", split_table) == ["01", "02"]


def test_sweep_json_matches_predictions_and_writes_charts(run_tiny, tiny_checkpoint, tmp_path):
    sweep = json.loads(run_tiny("sweep", "in.csv", *LABEL_ARGUMENTS, "--json", "--figures", "f"))
    analyzer = Analyzer.load(tiny_checkpoint)
    base, swept = (analyzer.predict("in.csv", k=k)["prediction"][:2] for k in (None, 1))
    [point] = [p for p in sweep["points"] if (p["setting"], p["value"]) == ("k", 1)]
    assert sweep["count"] == 2
    assert point["accuracy"] == (swept == ["positive", "negative"]).mean()
    assert point["flips"] == (swept != base).sum()
    chart_names = {path.name for path in (tmp_path / "f").iterdir()}
    assert chart_names == {"sweep-k.svg", "sweep-alpha.svg", "sweep-tau.svg"}


@pytest.mark.slow
def test_compare_lists_disagreements(run_tiny, tiny_config, tiny_checkpoint, tmp_path):
    first_predictions = Analyzer.load(tiny_checkpoint).predict("in.csv")["prediction"][:2]
    model = build_model(tiny_config).model
    label = min(set(model.spec.labels.names) - set(first_predictions))
    with torch.no_grad():  # the second model always predicts a label that the first never does
        model.classifier.bias[model.spec.labels.get_index(label)] = 1000
    save_checkpoint(model, tmp_path / "second")
    command = "compare", "in.csv", *LABEL_ARGUMENTS, "--against", "second"
    disagreements = json.loads(run_tiny(*command, "--json"))["disagreements"]
    assert sorted(row["aspect"] for row in disagreements) == ["lift", "towels"]
    assert all(label in row.values() for row in disagreements)
    assert "second" in run_tiny(*command, "--output", "a.dman")
    assert open_analysis("a.dman").comparison_predictions.predictions == (label, label)


def test_models_lists_bundled_checkpoints(run_command):
    descriptions = dict(re.findall(r"(?m)^(\S+): (.*)", run_command("models")))
    assert {"dman", "dman-paper", "tbgcn", "acmagcnn"} <= descriptions.keys()
    assert re.fullmatch(r"DMAN on \S+, for terms, with 2 attribution steps", descriptions["dman"])
    assert descriptions["tbgcn"].endswith("for terms")
    assert descriptions["acmagcnn"].endswith("for categories")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["explain", " "], "no text"),
        (["explain", TEXT, "--aspect", "pool"], "'pool' does not occur"),
        (["explain", TEXT, "--k", "999"], "from 1 to"),
        (["explain", TEXT, "--model", "gpt"], "no model 'gpt'"),
        (["predict", "none.csv", "--output", "o.csv"], "none.csv"),
        (["predict", "in.csv", "--output", "in.csv"], "is the input file"),
        (["predict", "in.csv", "--output", "o.txt"], ".jsonl"),
        (["predict", "in.csv", "--output", "no/o.csv"], "no folder"),
        (["evaluate", "in.csv"], "--labels"),
        (["evaluate", "in.csv", "--compare"], "--labels"),
        (["evaluate", "--model", "dman", "--data", "nowhere"], "Use --data."),
        (["explain", TEXT, "--label", "mixed"], "negative, neutral, positive"),
        (["evaluate", "in.csv", *LABEL_ARGUMENTS, "--aspect-column", ""], "--aspect-column"),
        (["evaluate", "in.csv", "--label-column", ""], "--label-column"),
        (["findings", "in.csv", "--text-column", "body"], "Use --text-column."),
        (["sweep", "in.csv", "--model", "tbgcn"], "no attribution steps"),
        (["train"], "specify a FILE"),
        (["train", "--model", "dman", "--output", "o", "--data", "nowhere"], "is missing"),
        (["findings", "in.csv", "--by", "city"], "no column 'city'"),
    ],
)
def test_main_prints_one_error_line_and_fails(get_error, tmp_path, arguments, message):
    error = get_error(*arguments)
    last_line = error.splitlines()[-1]  # earlier lines state how the file was read
    assert last_line.startswith("dman: ") and message in last_line
    assert (tmp_path / "in.csv").read_text() == TABLE


@pytest.mark.parametrize("alias", ["same", "unnormalized", "symlink", "hard link"])
@pytest.mark.parametrize(
    ("command", "name"),
    [("predict", "in.csv")]
    + [
        (command, name)
        for command in ("evaluate", "findings", "sweep", "compare --against dman")
        for name in ("in.csv", "in.dman")
    ],
)
def test_output_rejects_the_input_path(get_error, tmp_path, command, name, alias):
    source, output = tmp_path / name, tmp_path / f"out-{name}"
    source.write_text(TABLE)
    if alias == "symlink":
        output.symlink_to(source)
    elif alias == "hard link":
        output.hardlink_to(source)
    else:
        output = name if alias == "same" else tmp_path / ".." / tmp_path.name / name
    assert "is the input file" in get_error(
        *command.split(), name, *LABEL_ARGUMENTS, "--output", str(output)
    )
    assert source.read_text() == TABLE


def test_figures_and_save_reject_an_input_path(get_error, tmp_path, tiny_checkpoint):
    (tmp_path / "sweep-k.svg").write_text(TABLE)
    config_path = str(tiny_checkpoint / "config.json")
    assert "is the input file" in get_error(
        "sweep", "sweep-k.svg", *LABEL_ARGUMENTS, "--figures", "."
    )
    assert "is the input file" in get_error("explain", TEXT, "--save", config_path)


@pytest.mark.parametrize("tau", [["0.04", "0.07"], ["0.04,0.07"], ["0.04", "--tau", "0.07"]])
def test_tau_may_precede_the_text(run_tiny, tau):
    [record] = json.loads(run_tiny("explain", "--tau", *tau, TEXT, "--aspect", "lift", "--json"))
    assert record["made_with"]["tau"] == [0.04, 0.07]


def test_labels_accepts_a_negative_code(run_tiny):
    output = run_tiny(
        "evaluate", "in.csv", "--labels", "-1=neutral,0=negative,2=positive", "--json"
    )
    assert json.loads(output)["metrics"]["count"] == 2


@pytest.mark.slow
def test_sweep_uses_the_settings_of_a_saved_analysis(run_tiny, get_error):
    run_tiny("findings", "in.csv", *LABEL_ARGUMENTS, "--k", "7", "--output", "a.dman")
    expected = run_tiny("sweep", "in.csv", *LABEL_ARGUMENTS, "--k", "7", "--json")
    assert run_tiny("sweep", "a.dman", "--json") == expected
    assert "already scored" in get_error("evaluate", "a.dman", "--k", "6")


@pytest.mark.parametrize("command", ["evaluate", "sweep"])
def test_commands_report_the_correction_count(run_tiny, tmp_path, command):
    run_tiny("evaluate", "in.csv", *LABEL_ARGUMENTS, "--output", "a.dman")
    analysis = open_analysis(tmp_path / "a.dman")
    analysis.correct(0, "neutral")
    save_analysis(analysis, tmp_path / "b.dman")
    assert "use 1 label that you corrected" in run_tiny(command, "b.dman")
    assert json.loads(run_tiny(command, "b.dman", "--json"))["correction_count"] == 1
