"""CLI flags, JSON keys and stored keys equal their snapshots. `make snapshots` rewrites them.

Adding a key or a flag is compatible. Removing or renaming one breaks users' files and scripts.
"""

import gzip
import json
import re

import pandas
import pytest

from dman import Analyzer, Report, open_analysis, save_analysis
from dman.cli.main import main
from dman.experiments.config import load_experiment
from dman.experiments.results import load_results

TEXT = "The soup was cold, but the staff were kind."
FLIPPING_TAU = 1000  # far from the swept values, so that the list of flipped examples has items
# The checkpoint predicts "positive" for both texts, so the second forms an error slice.
TABLE = pandas.DataFrame(
    [
        {"text": text, "aspect": aspect, "label": label, "opinions": [[13, 17]], "shop": "north"}
        for text, aspect, label in [
            (TEXT, "soup", "positive"),
            ("The soup was cold.", "soup", "negative"),
        ]
    ]
    * 30
)


def collect_keys(value, path="$", keys_by_path=None):
    """Return the sorted keys of the JSON objects at each path. List items share one path."""
    keys_by_path = {} if keys_by_path is None else keys_by_path
    if isinstance(value, dict):
        is_keyed_by_data = path.endswith("driving_words")
        if not is_keyed_by_data:
            keys_by_path[path] = sorted({*keys_by_path.get(path, ()), *value})
        for key, item in value.items():
            collect_keys(item, f"{path}.{'*' if is_keyed_by_data else key}", keys_by_path)
    elif isinstance(value, list):
        for item in value:
            collect_keys(item, f"{path}[]", keys_by_path)
    return dict(sorted(keys_by_path.items()))


@pytest.fixture
def assert_keys_match(load_snapshot):
    def assert_match(name, value):
        actual = collect_keys(value)
        assert actual == load_snapshot(f"snapshots/{name}.json", actual)

    return assert_match


@pytest.fixture
def run_command(stored_checkpoints, tmp_path, monkeypatch, capsys):
    """Return a function that runs a command on the format-1 checkpoint and returns its stdout."""
    monkeypatch.chdir(tmp_path)
    TABLE.to_json("rows.jsonl", orient="records", lines=True)

    def run(*arguments):
        model_options = ["--model", stored_checkpoints / "format-1", "--device", "cpu"]
        exit_status = main([*map(str, [*arguments, *model_options])])
        captured = capsys.readouterr()
        assert exit_status == 0, captured.err
        return captured.out

    return run


def test_cli_commands_and_flags_match_snapshot(load_snapshot, monkeypatch, capsys):
    monkeypatch.setenv("COLUMNS", "1000")
    monkeypatch.setenv("NO_COLOR", "1")

    def get_help(*command):
        with pytest.raises(SystemExit):
            main([*command, "--help"])
        return capsys.readouterr().out

    actual = {}
    for command in [(), *zip(sorted(re.findall(r"(?m)^    (\w+)", get_help())))]:
        usage = get_help(*command).partition("\n\n")[0]
        actual[" ".join(["dman", *command])] = sorted(
            "".join(match) for match in re.findall(r"(--[\w-]+)( \{[^}]*\})?", usage)
        )
    assert actual == load_snapshot("snapshots/cli-flags.json", actual)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("explain", ["explain", TEXT, "--aspect", "soup"]),
        ("evaluate", ["evaluate", "rows.jsonl", "--compare"]),
        ("sweep", ["sweep", "rows.jsonl", "--tau", FLIPPING_TAU]),
    ],
)
def test_json_output_keys_match_snapshot(name, arguments, run_command, assert_keys_match):
    assert_keys_match(f"json-{name}", json.loads(run_command(*arguments, "--json")))


def test_compare_json_keys_match_snapshot(run_command, stored_checkpoints, assert_keys_match):
    second_model = stored_checkpoints / "format-2"
    output = run_command("compare", "rows.jsonl", "--against", second_model, "--json")
    assert_keys_match("json-compare", json.loads(output))


def test_record_keys_match_snapshot(run_command, tmp_path, assert_keys_match):
    run_command("evaluate", "rows.jsonl", "--output", "analysis.jsonl")
    run_command("predict", "rows.jsonl", "--output", "plain.jsonl")
    run_command("predict", "rows.jsonl", "--explain", "--output", "explained.jsonl")
    run_command("predict", "rows.jsonl", "--explain", "--output", "explained.csv")
    records = {
        name: json.loads((tmp_path / f"{name}.jsonl").read_text().splitlines()[0])
        for name in ("analysis", "plain", "explained")
    }
    assert_keys_match("records", records | {"csv": dict.fromkeys(pandas.read_csv("explained.csv"))})


def test_saved_explanation_keys_match_snapshot(run_command, tmp_path, assert_keys_match):
    run_command("explain", TEXT, "--aspect", "soup", "--checks", "--save", "saved.json")
    assert_keys_match("stored-explanation", json.loads((tmp_path / "saved.json").read_text()))
    assert Report.open("saved.json")[0].aspect == "soup"


def test_saved_analysis_keys_match_snapshot(
    run_command, stored_checkpoints, tmp_path, assert_keys_match
):
    second_model = stored_checkpoints / "format-2"
    run_command("compare", "rows.jsonl", "--against", second_model, "--output", "compared.dman")
    analysis = open_analysis("compared.dman")
    job = Analyzer.load(stored_checkpoints / "format-1", "cpu").job("rows.jsonl", tau=FLIPPING_TAU)
    analysis.sweep, analysis.comparison = job.sweep(1), job.compare_methods()
    analysis.leaderboard = job.rank_methods()
    save_analysis(analysis, tmp_path / "saved.dman")
    content = gzip.decompress((tmp_path / "saved.dman").read_bytes())
    assert_keys_match("stored-analysis", json.loads(content))


def test_checkpoint_keys_match_snapshot(stored_checkpoints, tmp_path, assert_keys_match):
    from safetensors import safe_open

    rows = [
        (f"The soup at table {number} was {opinion}.", "soup", label)
        for number in range(20)
        for opinion, label in (("great", "positive"), ("fine", "neutral"), ("awful", "negative"))
    ]
    analyzer = Analyzer.load(stored_checkpoints / "format-1", "cpu")
    output_directory = tmp_path / "trained"
    table = pandas.DataFrame(rows, columns=["text", "aspect", "label"])
    analyzer.train(table, output_directory, epochs=1)
    config = json.loads((output_directory / "config.json").read_text())
    for name in ("sampling_rates", "tagging_weights"):  # their keys are dataset names
        config["training"]["recipe"][name] = None
    with safe_open(output_directory / "weights.safetensors", "numpy") as weights:
        tensor_names = dict.fromkeys(weights.keys())
    assert_keys_match("stored-checkpoint", {"config": config, "weights": tensor_names})


def test_results_file_keys_match_snapshot(tmp_path, pytestconfig, assert_keys_match):
    for directory in (pytestconfig.rootpath / "experiments" / "results").iterdir():
        for result in load_results(load_experiment(directory.name)).values():
            result.save(tmp_path)
    results = [json.loads(path.read_text()) for path in tmp_path.glob("*/*.json")]
    # These two repeat a checkpoint's keys, as of the release that ran each experiment.
    assert_keys_match("stored-results", [{**r, "model": None, "training": None} for r in results])
