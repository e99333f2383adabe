"""A corrupt checkpoint raises an error. It never loads as random weights."""

import json
import shutil
from dataclasses import replace
from functools import reduce

import pytest

from dman import Analyzer, ModelError
from dman.checkpoint.loading import build_model
from dman.checkpoint.manifest import read_manifest
from dman.checkpoint.registry import resolve_checkpoint


def edit_config(directory, change):
    config = json.loads((directory / "config.json").read_text())
    change(config)
    (directory / "config.json").write_text(json.dumps(config))


@pytest.mark.parametrize(
    ("corrupt", "message"),
    [
        (lambda f: (f / "weights.safetensors").unlink(), "weights.safetensors is damaged"),
        (
            lambda f: (f / "weights.safetensors").write_bytes(
                (f / "weights.safetensors").read_bytes()[:-9] + b"\0" * 9
            ),
            "weights.safetensors is damaged",
        ),
        (lambda f: (f / "config.json").write_text('{"format": 1, "mo'), "config.json is damaged"),
        (lambda f: edit_config(f, lambda c: c.pop("model")), "config.json is damaged"),
        (lambda f: edit_config(f, lambda c: c["model"].update(width=8)), "does not fit"),
        (lambda f: edit_config(f, lambda c: c.update(format=4)), "later DMAN"),
        (lambda f: (f / "config.json").unlink(), "There is no model"),
    ],
)
def test_load_names_the_corrupt_file(tiny_checkpoint, corrupt, message):
    corrupt(tiny_checkpoint)
    with pytest.raises(ModelError, match=message):
        Analyzer.load(tiny_checkpoint)


@pytest.mark.parametrize(
    ("key_path", "value", "cause"),
    [
        ("format", "two", "no format"),
        ("model.architecture", "os.system", "architecture"),
        ("model.architecture", ["dman"], "architecture"),
        ("model.architecture", "acmagcnn", "categories is empty"),
        ("model.architecture", "tbgcn", "finds_aspects"),
        ("model.residuals", True, "model.residuals is an unknown key"),
        ("model.labels", {"names": ["good", "good"]}, "two distinct names"),
        ("model", [], "must be an object"),
        ("model.base.name", "../nowhere", "neither a Hugging Face Hub ID nor a directory"),
        ("model.base.name", "x" * 9_999, "neither"),
        ("model.base.name", ".", "no model.safetensors"),
        ("model.base.revision", "../..", "revision"),
        ("model.width", 10**12, "model.width .* 1024"),
        ("model.width", "wide", "width"),
        ("model.lora_rank", 0, "lora_rank"),
        ("model.heads", 5, "divide"),
        ("model.ig_nodes", 10**9, "ig_nodes"),
        ("model.temperature", 0, "temperature"),
        ("model.graph_gain", float("nan"), "finite"),
        ("model.settings.k", -1, "k must be"),
        ("model.settings.tau", [0.05] * 9_999, "tau"),
        ("model.settings.tau", [0, 0], "tau must be"),
        ("model.categories", ["food quality"], "categories"),
        ("model.lexicon", {"entity food": {"tea": -1}}, "lexicon"),
        ("training.recipe", [], "recipe"),
        ("training.recipe.warmup", 0, "recipe.warmup"),
        ("training.trained_on", [[]], "trained_on"),
        ("training.datasets", ["mine"], "datasets"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_read_manifest_rejects_invalid_value(tmp_path, key_path, value, cause):
    *parents, key = key_path.split(".")
    shutil.copy(resolve_checkpoint("dman") / "config.json", tmp_path)
    edit_config(tmp_path, lambda config: reduce(dict.get, parents, config).update({key: value}))
    with pytest.raises(ModelError, match=rf"config\.json is damaged \(.*{cause}"):
        read_manifest(tmp_path)


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "config.json"])
def test_build_model_names_a_truncated_encoder_file(tiny_config, tmp_path, name):
    directory = shutil.copytree(tiny_config.encoder.name, tmp_path / "encoder")
    content = (directory / name).read_bytes()
    (directory / name).write_bytes(content[: len(content) // 2])
    with pytest.raises(ModelError, match=f"{name} is damaged or half downloaded.*Delete it"):
        build_model(replace(tiny_config, encoder=replace(tiny_config.encoder, name=str(directory))))


def test_build_model_explains_a_failed_download(tiny_config, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("dman.pretrained.hf_hub_download", offline)
    with pytest.raises(ModelError, match=r"could not be fetched.*dman fetch"):
        build_model(
            replace(tiny_config, encoder=replace(tiny_config.encoder, name="nobody/nothing"))
        )


@pytest.mark.parametrize("name", ["dman", "dman-paper", "tbgcn", "acmagcnn"])
def test_bundled_checkpoint_is_small_and_has_a_card(name):
    directory = resolve_checkpoint(name)
    assert sum(path.stat().st_size for path in directory.iterdir()) < 25e6
    assert "non-commercial research" in (directory / "README.md").read_text(encoding="utf-8")
