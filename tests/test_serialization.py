"""Stored files keep their keys when fields are renamed, and are validated when opened."""

import gzip
import json
import subprocess
import sys
from dataclasses import dataclass, field
from functools import reduce
from operator import getitem
from pathlib import Path
from typing import Annotated, NamedTuple

import pytest
from pydantic import ValidationError

from dman import InputError, ModelError
from dman.checkpoint.manifest import read_manifest
from dman.data import limits
from dman.experiments.config import load_experiment
from dman.experiments.results import load_results
from dman.export import analysis_storage
from dman.export.report import Report
from dman.serialization import (
    FileFormat,
    StoredAs,
    format_validation_error,
    from_json_object,
    to_json_object,
)

TESTS = Path(__file__).parent
ROOT = TESTS.parent
ANALYSIS = (TESTS / "analysis" / "format-2.dman").read_bytes()
EXPLANATION = (TESTS / "render" / "format-1.json").read_bytes()


def replace_value(content, key_path, value):
    fields = json.loads(content)
    *parents, key = (int(part) if part.isdigit() else part for part in key_path.split("."))
    reduce(getitem, parents, fields)[key] = value
    return json.dumps(fields).encode()


@pytest.mark.parametrize(
    ("key_path", "value", "cause"),
    [
        ("format", None, "no format"),
        ("entries.0.probabilities.0", float("nan"), "probabilities.0 .*finite"),
        ("entries.0.probabilities.0", 1e308, "do not fit"),
        ("entries.0.probabilities", [], "do not fit"),
        ("entries.0.columns", {"note": json.loads("[" * 99 + "]" * 99)}, "nested"),
        ("rival.predictions.0", "good", "do not fit"),
    ],
)
def test_load_analysis_rejects_invalid_value(key_path, value, cause):
    content = gzip.compress(replace_value(gzip.decompress(ANALYSIS), key_path, value))
    with pytest.raises(InputError, match=rf"^a\.dman is damaged.*{cause}"):
        analysis_storage.deserialize_analysis(content, "a.dman")


@pytest.mark.parametrize(
    ("key_path", "value"),
    [
        ("steps.0.token.0", float("nan")),
        ("steps.0.mixed.0", -5),
        ("checks.responses.0.values", []),
        ("checks.responses.0.probabilities", {}),
        ("checks.faithfulness.methods.step1.curve", [0.5]),
        ("checks.faithfulness.random", []),
    ],
)
def test_load_explanation_rejects_invalid_value(key_path, value):
    with pytest.raises(InputError, match=r"^a\.json is damaged"):
        Report.from_json(replace_value(EXPLANATION, f"explanations.0.{key_path}", value), "a.json")


def test_save_analysis_rejects_content_above_the_load_limit(monkeypatch):
    analysis = analysis_storage.deserialize_analysis(ANALYSIS, "a.dman")
    monkeypatch.setattr(limits, "MAX_UNCOMPRESSED_BYTES", 99)
    with pytest.raises(InputError, match="as a table"):
        analysis_storage.serialize_analysis(analysis)


@pytest.mark.parametrize("text", ["Tea", "Good tea", "tea " * 3])
def test_report_round_trips_for_a_short_text(analyzer, text):
    report = analyzer.explain(text, "tea", checks=True)
    assert Report.from_json(report.to_json(), "a.json") == report


@pytest.mark.parametrize("key_path", ["typo", "settings.typo", "entries.0.typo", "rival.typo"])
def test_load_analysis_names_unknown_key(key_path):
    content = gzip.compress(replace_value(gzip.decompress(ANALYSIS), key_path, 1))
    with pytest.raises(InputError, match=rf"\({key_path} is an unknown key"):
        analysis_storage.deserialize_analysis(content, "a.dman")


@pytest.mark.parametrize(
    "key_path",
    ["typo", "explanations.0.steps.1.typo", "explanations.0.checks.faithfulness.methods.step1.x"],
)
def test_load_explanation_names_unknown_key(key_path):
    with pytest.raises(InputError, match=rf"\({key_path} is an unknown key"):
        Report.from_json(replace_value(EXPLANATION, key_path, 1), "a.json")


@pytest.mark.parametrize("key_path", ["kind", "model.typo", "model.base.typo"])
def test_load_checkpoint_names_unknown_key(key_path, tmp_path):
    content = (ROOT / "checkpoints" / "dman-paper" / "config.json").read_bytes()
    (tmp_path / "config.json").write_bytes(replace_value(content, key_path, 1))
    with pytest.raises(ModelError, match=rf"\({key_path} is an unknown key"):
        read_manifest(tmp_path)


@pytest.mark.parametrize("key_path", ["typo", "metrics.classes.neutral.typo"])
def test_load_results_names_unknown_key(key_path, tmp_path):
    source = min(ROOT.glob("experiments/results/*/*.json"))
    path = tmp_path / source.parent.name / source.name
    path.parent.mkdir()
    path.write_bytes(replace_value(source.read_bytes(), key_path, 1))
    with pytest.raises(InputError, match=rf"\({key_path} is an unknown key"):
        load_results(load_experiment(source.parent.name), tmp_path)


def test_bundled_files_have_no_unknown_key():
    for directory in (ROOT / "checkpoints").iterdir():
        assert read_manifest(directory)
    for directory in (ROOT / "experiments" / "results").iterdir():
        results = load_results(load_experiment(directory.name))
        assert results.keys() == {path.stem for path in directory.glob("*.json")}


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Layer:
    hidden_size: Annotated[int, StoredAs("width")]
    use_residual: Annotated[bool, StoredAs("residual")] = True


@dataclass(frozen=True)
class Network:
    output_layer: Annotated[Layer | None, StoredAs("head")]
    layers: dict[str, tuple[Layer, ...]] = field(default_factory=dict)
    interval: Interval | None = None


NETWORK = Network(Layer(4, False), {"encoder": (Layer(8),)}, Interval(0.25, 0.5))
NETWORK_JSON = {
    "head": {"width": 4, "residual": False},
    "layers": {"encoder": [{"width": 8, "residual": True}]},
    "interval": [0.25, 0.5],
}


def test_to_json_object_writes_stored_keys_and_lists():
    assert to_json_object(NETWORK) == NETWORK_JSON


def test_from_json_object_reads_stored_keys_and_defaults():
    network = from_json_object(Network, NETWORK_JSON)
    assert (network, network.interval.high) == (NETWORK, 0.5)
    assert from_json_object(Layer, {"width": 2}) == Layer(2, use_residual=True)


@pytest.mark.parametrize(
    ("layer", "expected"),
    [
        ({"width": 4, "use_residual": False}, "head.use_residual is an unknown key"),
        ({}, "head.width Field required"),
    ],
)
def test_from_json_object_reports_errors_by_stored_key(layer, expected):
    with pytest.raises(ValidationError) as raised:
        from_json_object(Network, {"head": layer})
    assert format_validation_error(raised.value) == expected


def test_format_round_trips_renamed_fields():
    file_format = FileFormat("network", 1)
    content = json.dumps(file_format.serialize(NETWORK)).encode()
    assert json.loads(content) == {"kind": "network", "format": 1, **NETWORK_JSON}
    assert file_format.load(Network, content, "a.json") == NETWORK


def test_stored_as_does_not_import_pydantic():
    code = (
        "import sys, dman.serialization as s; s.StoredAs('key'); sys.exit('pydantic' in "
        "sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=ROOT).returncode == 0
