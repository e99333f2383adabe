"""A classifier's kind and labels, and the error for each model that cannot work."""

import json
import shutil
from types import SimpleNamespace

import pytest
import safetensors.torch
import torch
import transformers
from huggingface_hub import errors

from dman import Analyzer, InputError, ModelError
from dman.checkpoint.registry import read_model_config

UNNAMED_LABELS = {0: "LABEL_0", 1: "LABEL_1"}


def edit_config(directory, file_name="config.json", **fields):
    path = directory / file_name
    path.write_text(json.dumps(json.loads(path.read_text()) | fields))


def edit_weights(directory, edit):
    tensors = safetensors.torch.load_file(directory / "model.safetensors")
    tensors = edit({name: tensor.clone() for name, tensor in tensors.items()})
    (directory / "model.safetensors").unlink()
    safetensors.torch.save_file(tensors, directory / "model.safetensors")


def remove_head(directory):
    edit_weights(directory, lambda tensors: {k: v for k, v in tensors.items() if "bert" in k})


def convert_to_pickle(directory):
    tensors = safetensors.torch.load_file(directory / "model.safetensors")
    torch.save(tensors, directory / "pytorch_model.bin")
    (directory / "model.safetensors").unlink()
    return tensors


def index_a_pickle(directory):
    weight_map = dict.fromkeys(convert_to_pickle(directory), "pytorch_model.bin")
    index = {"metadata": {}, "weight_map": weight_map}
    (directory / "model.safetensors.index.json").write_text(json.dumps(index))


def remove_tokenizer(directory):
    for path in directory.glob("tokenizer*"):
        path.unlink()


def use_slow_tokenizer(directory):
    remove_tokenizer(directory)
    transformers.ByT5Tokenizer().save_pretrained(directory)


def use_larger_tokenizer(directory):
    tokenizer = transformers.AutoTokenizer.from_pretrained(directory)
    tokenizer.add_tokens(["gazpacho"])
    tokenizer.save_pretrained(directory)


@pytest.fixture
def directory(get_directory, tmp_path):
    return shutil.copytree(get_directory("bert"), tmp_path / "classifier")


@pytest.mark.parametrize(
    ("edit", "reason", "message"),
    [
        ({"architectures": ["BertForMaskedLM"]}, "no_classification_head", "would be random"),
        (remove_head, "missing_weights", "classifier.bias.*would be random"),
        ({"id2label": UNNAMED_LABELS}, "missing_weights", "another shape"),
        ({"id2label": {0: "score"}}, "regression", "regression head"),
        ({"problem_type": "regression"}, "regression", "regression head"),
        ({"problem_type": "multi_label_classification"}, "multi_label", "multi-label head"),
        ({"id2label": {1: "a", 2: "b"}}, "invalid_config", "id2label"),
        ({"is_encoder_decoder": True}, "unsupported_architecture", "encoder-decoder"),
        ({"model_type": "unknown"}, "unsupported_architecture", "no model_type 'unknown'"),
        ({"quantization_config": {"quant_method": "gptq"}}, "quantized", "quantized"),
        (convert_to_pickle, "no_safetensors", "never loaded"),
        (index_a_pickle, "no_safetensors", "never loaded"),
        ({"transformers_weights": "adapter_model.bin"}, "no_safetensors", "never loaded"),
        (lambda d: (d / "model.safetensors").write_bytes(b"0"), "corrupt_weights", "weights"),
        (
            lambda d: edit_weights(d, lambda t: {k: v * torch.nan for k, v in t.items()}),
            "corrupt_weights",
            "not finite",
        ),
        (remove_tokenizer, "no_fast_tokenizer", "tokenizer.json"),
        (use_slow_tokenizer, "no_fast_tokenizer", "not a fast tokenizer"),
        (use_larger_tokenizer, "tokenizer_mismatch", "embeddings"),
    ],
)
def test_load_names_why_a_model_cannot_work(directory, edit, reason, message):
    edit(directory) if callable(edit) else edit_config(directory, **edit)
    with pytest.raises(ModelError, match=f"Cannot use classifier: .*{message}") as raised:
        Analyzer.load(directory)
    assert raised.value.parameters["reason"] == reason


def test_load_runs_none_of_a_models_code(directory):
    marker = directory / "was-run"
    (directory / "custom.py").write_text(f"open({str(marker)!r}, 'w').close()")
    classes = {"AutoConfig": "custom.Config", "AutoModelForSequenceClassification": "custom.Model"}
    edit_config(directory, auto_map=classes)
    edit_config(directory, "tokenizer_config.json", auto_map={"AutoTokenizer": [None, "custom.T"]})
    assert len(Analyzer.load(directory).explain("the soup")) == 1
    edit_config(directory, model_type="custom")
    with pytest.raises(ModelError, match="own code is never run"):
        Analyzer.load(directory)
    assert not marker.exists()


def test_load_reads_sharded_half_precision_weights(build_classifier, tmp_path):
    model, tokenizer = build_classifier()
    model.half().save_pretrained(tmp_path, max_shard_size="20KB")
    tokenizer.save_pretrained(tmp_path)
    provenance = Analyzer.from_transformers(model, tokenizer).provenance
    assert not (tmp_path / "model.safetensors").exists()
    assert Analyzer.load(tmp_path).matches_checkpoint(provenance)


def test_from_transformers_names_why_a_model_cannot_work(build_classifier):
    model, tokenizer = build_classifier()
    for arguments, message in (
        ((model.bert, tokenizer), "no sequence classification head"),
        ((torch.nn.Linear(1, 1), tokenizer), "must be a transformers model"),
        ((model, transformers.ByT5Tokenizer()), "not a fast tokenizer"),
    ):
        with pytest.raises(ModelError, match=message):
            Analyzer.from_transformers(*arguments)


@pytest.mark.parametrize(
    ("name", "task", "kind", "expected"),
    [
        ("model", None, None, "whole-text classifier (assumed)"),
        ("model", "sst-2", None, "whole-text classifier"),
        ("deberta-absa-v1", None, None, "sentence-pair classifier"),
        ("deberta-absa-v1", None, "whole-text", "whole-text classifier"),
        ("model", "sst-2", "sentence-pair", "sentence-pair classifier"),
    ],
)
def test_spec_describes_the_kind_in_use(directory, name, task, kind, expected):
    edit_config(directory, finetuning_task=task)
    directory = directory.rename(directory.with_name(name))
    assert read_model_config(directory, kind).spec.kind_description == expected


@pytest.mark.parametrize(
    ("label_names", "names", "polarities"),
    [
        (None, ("LABEL_0", "LABEL_1"), None),
        (["NEG", "very positive"], ("NEG", "very positive"), (-1, 1)),
        ({"LABEL_1": "spam"}, ("LABEL_0", "spam"), None),
    ],
)
def test_load_renames_labels(save_classifier, label_names, names, polarities):
    analyzer = Analyzer.load(save_classifier(id2label=UNNAMED_LABELS), label_names=label_names)
    assert (*analyzer.explain("the soup")[0].probabilities,) == names
    assert analyzer.spec.labels.polarities == polarities


@pytest.mark.parametrize(
    "label_names", [["a", "b"], ["a", "b", "B"], ["a", "b", " "], "abc", {"x": "a"}, [0, 1, 2]]
)
def test_load_rejects_invalid_label_names(get_directory, label_names):
    with pytest.raises(InputError, match=r"3 labels \(Negative, Neutral, Positive\)"):
        Analyzer.load(get_directory("bert"), label_names=label_names)


def test_load_rejects_a_kind_that_does_not_apply(get_directory):
    with pytest.raises(InputError, match="kind must be"):
        Analyzer.load(get_directory("bert"), kind="pair")
    with pytest.raises(InputError, match="are fixed"):
        Analyzer.load("dman", kind="whole-text")


@pytest.mark.parametrize(
    ("name", "message", "expected_requests"),
    [
        ("dmna", "Did you mean 'dman'", []),
        ("./owner/typo", "owner/name", []),
        ("owner/typo", "Check the spelling", ["owner/typo"]),
    ],
)
def test_load_reports_a_mistyped_name(monkeypatch, name, message, expected_requests):
    requests = []

    def download(model_id, *args, **kwargs):
        requests.append(model_id)
        response = SimpleNamespace(headers={}, request=None)
        raise errors.RepositoryNotFoundError("404", response=response)

    monkeypatch.setattr("dman.checkpoint.huggingface_download.hf_hub_download", download)
    with pytest.raises(ModelError, match=message) as raised:
        Analyzer.load(name)
    assert (raised.value.code, requests) == ("model_not_found", expected_requests)
