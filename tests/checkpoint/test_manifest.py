"""Migration of the flat `model` object, and the layout that is written now."""

import json
import subprocess
import sys
from dataclasses import replace

import pytest

from dman.checkpoint.manifest import FORMAT_VERSION, read_manifest, write_manifest
from dman.checkpoint.registry import resolve_checkpoint
from dman.models.registry import parse_model_config
from dman.schemas.labels import DEFAULT_LABELS
from dman.training.presets import BERT_SPC_CONFIG, DMAN_CONFIG, PRESETS

FLAT_MODEL = {
    "base": {**vars(DMAN_CONFIG.encoder), "cls": "<s>", "sep": "</s>", "mask": "<mask>"},
    "architecture": "dman",
    "settings": {"k": 200, "alpha": 0.6, "tau": [0.05, 0.05]},
    "lora_rank": 32,
    "lora_scale": 1.5,
    "pair_input": False,
    "width": 384,
    "heads": 6,
    "finds_aspects": True,
    "temperature": 1.0,
    "ffn_width": 384,
    "max_offset": 24,
    "residual": True,
    "ig_nodes": 4,
    "normalise": True,
    "graph_gain": 0.05,
    "residual_scale": 0.15,
    "predicate_spans": True,
    "implicit_aspects": True,
    "pool_sentence": False,
    "attribute_outputs": False,
    "graph_at_aspect": False,
    "weighted_graph": True,
    "syntax": True,
    "tree_reach": 3,
    "categories": [],
    "lexicon": {},
}


def test_parse_model_config_migrates_a_flat_dman_config():
    config = parse_model_config(FLAT_MODEL)
    assert (config, config.spec.labels) == (DMAN_CONFIG, DEFAULT_LABELS)


def test_parse_model_config_drops_the_keys_of_other_architectures():
    fields = {"architecture": "spc", "width": 768, "pair_input": True, "finds_aspects": False}
    expected = replace(BERT_SPC_CONFIG, encoder=DMAN_CONFIG.encoder, lora_rank=32)
    assert parse_model_config(FLAT_MODEL | fields) == expected


@pytest.mark.parametrize("name", ["dman-paper", "tbgcn", "acmagcnn"])
def test_read_manifest_migrates_a_bundled_config_to_its_preset(name):
    config = read_manifest(resolve_checkpoint(name)).model
    assert replace(config, temperature=1.0, categories=(), lexicon={}) == PRESETS[name].model_config


@pytest.mark.parametrize("name", ["dman", "dman-paper", "tbgcn", "acmagcnn"])
def test_write_manifest_round_trips_with_only_the_architectures_keys(name, tmp_path):
    manifest = replace(read_manifest(resolve_checkpoint(name)), format=FORMAT_VERSION)
    write_manifest(tmp_path, manifest)
    assert read_manifest(tmp_path) == manifest
    keys = json.loads((tmp_path / "config.json").read_text())["model"]
    assert ("ig_nodes" in keys, "tree_reach" in keys) == (name.startswith("dman"), name == "tbgcn")


def test_read_manifest_does_not_import_torch():
    script = "from dman.cli.main import main; main(['models']); assert 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", f"import sys; {script}"], check=True)
