"""Fixtures of the regression tests, which compare outputs with committed JSON snapshots.

With `UPDATE_SNAPSHOTS=1`, the selected tests rewrite their snapshots. For one checkpoint:

    UPDATE_SNAPSHOTS=1 pytest "tests/regression/test_predictions.py::test_bundled_checkpoint_matches_reference[dman]"
"""  # noqa: E501

import hashlib
import json
import os
import shutil
from pathlib import Path

import numpy
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

REGRESSION_DIRECTORY = Path(__file__).parent
SPECIAL_TOKENS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
HIDDEN_SIZE, LAYER_COUNT, POSITION_COUNT = 16, 2, 514


@pytest.fixture(scope="session")
def load_snapshot():
    """Return a function that reads a snapshot, first rewriting it if `UPDATE_SNAPSHOTS=1`."""

    def load(relative_path, actual):
        path = REGRESSION_DIRECTORY / relative_path
        if os.environ.get("UPDATE_SNAPSHOTS") == "1":
            lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in actual.items())
            path.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
        return json.loads(path.read_text(encoding="utf-8"))

    return load


def generate_parameter(name, shape):
    """Derive values in [-0.5, 0.5) from a hash of `name`, so that no RNG version affects them."""
    digest = hashlib.shake_128(name.encode()).digest(int(numpy.prod(shape)))
    values = numpy.frombuffer(digest, numpy.int8).reshape(shape).astype(numpy.float32) / 256
    return values + 1 if name.endswith("LayerNorm.weight") else values


def write_deterministic_encoder(directory):
    """Write a RoBERTa encoder with one token per byte. The references depend on every value."""
    tokens = SPECIAL_TOKENS + sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.add_special_tokens(SPECIAL_TOKENS)
    tokenizer.save(str(directory / "tokenizer.json"))

    row_counts = {"word": len(tokens), "position": POSITION_COUNT, "token_type": 1}
    shapes = {
        f"embeddings.{name}_embeddings.weight": (row_count, HIDDEN_SIZE)
        for name, row_count in row_counts.items()
    }
    modules = ["embeddings.LayerNorm"] + [
        f"encoder.layer.{index}.{module}"
        for index in range(LAYER_COUNT)
        for module in (
            "attention.self.query",
            "attention.self.key",
            "attention.self.value",
            "attention.output.dense",
            "attention.output.LayerNorm",
            "intermediate.dense",
            "output.dense",
            "output.LayerNorm",
        )
    ]
    for module in modules:
        shapes[f"{module}.weight"] = (HIDDEN_SIZE,) * (1 if module.endswith("LayerNorm") else 2)
        shapes[f"{module}.bias"] = (HIDDEN_SIZE,)
    parameters = {name: generate_parameter(name, shape) for name, shape in shapes.items()}
    save_file(parameters, directory / "model.safetensors", metadata={"format": "pt"})

    config = {
        "model_type": "roberta",
        "vocab_size": len(tokens),
        "hidden_size": HIDDEN_SIZE,
        "intermediate_size": HIDDEN_SIZE,
        "num_hidden_layers": LAYER_COUNT,
        "num_attention_heads": 2,
        "max_position_embeddings": POSITION_COUNT,
        "type_vocab_size": 1,
        "layer_norm_eps": 1e-5,
    }
    (directory / "config.json").write_text(json.dumps(config))


@pytest.fixture(scope="session")
def stored_checkpoints(tmp_path_factory):
    """Copy the committed checkpoints and set `model.base` to the deterministic encoder."""
    encoder_directory = tmp_path_factory.mktemp("deterministic-encoder")
    write_deterministic_encoder(encoder_directory)
    digest = hashlib.sha256((encoder_directory / "model.safetensors").read_bytes()).hexdigest()
    directory = tmp_path_factory.mktemp("stored") / "checkpoints"
    shutil.copytree(REGRESSION_DIRECTORY / "checkpoints", directory)
    for path in directory.glob("*/config.json"):
        config = json.loads(path.read_text())
        config["model"]["base"] |= {"name": str(encoder_directory), "sha256": digest}
        path.write_text(json.dumps(config))
    return directory
