"""Loads a Hugging Face sequence classifier from a directory, or copies one from memory."""

import copy
import hashlib
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from dman.checkpoint.huggingface_config import (
    CLASSIFIER_SUFFIX,
    build_huggingface_config,
    build_unusable_model_error,
)
from dman.checkpoint.loading import ModelWithTokenizer
from dman.checkpoint.manifest import read_config_fields
from dman.devices import guard_device_calls
from dman.errors import DmanError
from dman.models.configs import HuggingFaceConfig
from dman.models.huggingface import HuggingFaceClassifier
from dman.models.transformer_loading import LOAD_LOCK, suppress_loading_output
from dman.schemas.labels import LabelNames
from dman.schemas.model_spec import ModelKind
from dman.text.passage import AspectQuery, Passage

_WEIGHTS_FILE = "model.safetensors"
_LOGIT_TOLERANCE = 1e-4
_NO_TOKENIZER_HINT = "Save a fast tokenizer with the model, so that it has a tokenizer.json."


def load_classifier(directory: Path, config: HuggingFaceConfig) -> ModelWithTokenizer:
    """Load the output of `save_pretrained` in float32, with no pickle and no code of its own.

    Raises:
        ModelError: A file is missing or corrupt, or the model is unsupported.
    """
    name, fields = config.encoder.name, read_config_fields(directory)
    if fields["model_type"] not in transformers.CONFIG_MAPPING:
        cause = f"transformers has no model_type {fields['model_type']!r}"
        if "auto_map" in fields:
            raise build_unusable_model_error(
                name, "remote_code", f"{cause}, and a model's own code is never run."
            )
        raise build_unusable_model_error(name, "unsupported_architecture", f"{cause}.")
    options: dict[str, Any] = {"trust_remote_code": False, "local_files_only": True}
    with LOAD_LOCK, suppress_loading_output():
        with _wrap_errors(name, "corrupt_weights", "its config or weights cannot be loaded"):
            _require_safetensors(name, directory, fields)
            model, loading_info = transformers.AutoModelForSequenceClassification.from_pretrained(
                directory,
                dtype=torch.float32,
                use_safetensors=True,
                attn_implementation="eager",  # a config can name a kernel to download
                ignore_mismatched_sizes=True,
                output_loading_info=True,
                **options,
            )
        with _wrap_errors(name, "no_fast_tokenizer", "its tokenizer cannot be loaded"):
            tokenizer = transformers.AutoTokenizer.from_pretrained(directory, **options)
    mismatched_keys = [key for key, *_ in loading_info["mismatched_keys"]]
    if random_keys := sorted([*loading_info["missing_keys"], *mismatched_keys]):
        raise build_unusable_model_error(
            name,
            "missing_weights",
            f"{len(random_keys)} of its tensors, such as {random_keys[0]}, are missing or have "
            "another shape than in its config, so its predictions would be random. Use a "
            "fine-tuned classifier that was saved with its classification head.",
        )
    return _wrap_classifier(model, tokenizer, config)


@guard_device_calls()
def copy_classifier(
    model: Any, tokenizer: Any, kind: ModelKind | None, label_names: LabelNames | None
) -> ModelWithTokenizer:
    """Copy a model in float32, with its tokenizer. `Analyzer.from_transformers` has the details."""
    if not isinstance(model, transformers.PreTrainedModel):
        raise build_unusable_model_error(
            f"the {type(model).__name__}",
            "unsupported_architecture",
            f"model must be a transformers model, as AutoModel{CLASSIFIER_SUFFIX} returns.",
        )
    source = model.name_or_path or type(model).__name__
    name = Path(source).resolve().name if Path(source).is_dir() else source
    class_names = [
        base.__name__ for base in type(model).__mro__ if CLASSIFIER_SUFFIX in base.__name__
    ]
    fields = model.config.to_dict() | {"architectures": class_names or [type(model).__name__]}
    config = build_huggingface_config(name, fields, kind, label_names)
    with _wrap_errors(name, "unsupported_architecture", "it cannot be copied"):
        copied_model = copy.deepcopy(model).float()
    return _wrap_classifier(copied_model, tokenizer, config)


@guard_device_calls()
def compute_parameter_checksum(model: torch.nn.Module) -> str:
    """Return the SHA-256 digest of float32 parameters, which is independent of their file."""
    digest = hashlib.sha256()
    for name, parameter in sorted(model.named_parameters()):
        digest.update(name.encode())
        digest.update(parameter.detach().cpu().contiguous().numpy().data)
    return digest.hexdigest()


def _require_safetensors(name: str, directory: Path, fields: dict[str, Any]) -> None:
    """Check every file that transformers would read: a config or an index can name a pickle."""
    file_names = [fields.get("transformers_weights") or _WEIGHTS_FILE]
    index_path = directory / f"{_WEIGHTS_FILE}.index.json"
    is_sharded = index_path.is_file() and not (directory / _WEIGHTS_FILE).is_file()
    if is_sharded and file_names == [_WEIGHTS_FILE]:
        file_names = [*json.loads(index_path.read_bytes())["weight_map"].values()]
    if not all(f.endswith(".safetensors") and (directory / f).is_file() for f in file_names):
        raise build_unusable_model_error(
            name,
            "no_safetensors",
            f"it has no complete {_WEIGHTS_FILE}. Pickled weights, such as pytorch_model.bin, can "
            "run code and are never loaded. If you trust them, load the model with transformers "
            "and call save_pretrained.",
        )


def _wrap_classifier(model: Any, tokenizer: Any, config: HuggingFaceConfig) -> ModelWithTokenizer:
    name = config.encoder.name
    if not isinstance(tokenizer, transformers.PreTrainedTokenizerFast):
        raise build_unusable_model_error(
            name,
            "no_fast_tokenizer",
            f"{type(tokenizer).__name__} is not a fast tokenizer, so it has no character offsets "
            f"to align tokens to words. {_NO_TOKENIZER_HINT}",
        )
    # With no tokenizer files, transformers returns a vocabulary of only the special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise build_unusable_model_error(
            name, "no_fast_tokenizer", f"its tokenizer has no vocabulary. {_NO_TOKENIZER_HINT}"
        )
    cause = "it did not return logits and attention between all tokens for a test input"
    with _wrap_errors(name, "unsupported_architecture", cause):
        if len(tokenizer) > (embedding_count := model.get_input_embeddings().num_embeddings):
            raise build_unusable_model_error(
                name,
                "tokenizer_mismatch",
                f"its tokenizer has {len(tokenizer):,} tokens, but it has {embedding_count:,} "
                "embeddings. Use the tokenizer that it was trained with.",
            )
        with LOAD_LOCK, suppress_loading_output():
            classifier = HuggingFaceClassifier(model, tokenizer, config).eval()
        _run_test_input(classifier)
    return ModelWithTokenizer(classifier, classifier.tokenizer)


@torch.no_grad()
def _run_test_input(classifier: HuggingFaceClassifier) -> None:
    """Fail at loading if the model returns no attention over its tokens, or invalid logits.

    Also disable padding if it changes the logits, as in XLNet, ConvBERT and MobileBERT.
    """
    tokenizer, name = classifier.tokenizer, classifier.config.encoder.name
    text_ids, start = tokenizer.encode_phrase("a test"), len(tokenizer.prefix_ids)
    rows = [(*tokenizer.prefix_ids, *text_ids * count, *tokenizer.suffix_ids) for count in (1, 3)]
    queries = [
        AspectQuery(Passage(0, ids, ((start, start + 1),), (), (0,)), (0, 0)) for ids in rows
    ]
    [logits], padded_logits = classifier(queries[:1]).logits, classifier(queries).logits[0]
    classifier.supports_padding &= torch.allclose(logits, padded_logits, atol=_LOGIT_TOLERANCE)
    if len(logits) != len(classifier.spec.labels):
        raise build_unusable_model_error(
            name,
            "invalid_config",
            f"it has {len(logits)} logits, but its id2label has {len(classifier.spec.labels)}.",
        )
    if not logits.isfinite().all():
        raise build_unusable_model_error(name, "corrupt_weights", "its logits are not finite.")


@contextmanager
def _wrap_errors(name: str, reason: str, cause: str) -> Iterator[None]:
    try:
        yield
    except (DmanError, MemoryError):
        raise
    except Exception as error:  # transformers, tokenizers and safetensors share no base class
        detail = str(error).strip().partition("\n")[0][:300]
        raise build_unusable_model_error(
            name, reason, f"{cause} ({type(error).__name__}: {detail})."
        ) from error
