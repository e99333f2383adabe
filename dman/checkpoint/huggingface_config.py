"""A Hugging Face classifier's `config.json`, which is read without importing torch."""

import re
from collections.abc import Mapping
from typing import Any, get_args

from dman.errors import InputError, ModelError
from dman.models.configs import HuggingFaceConfig
from dman.schemas.encoders import EncoderSpec
from dman.schemas.labels import LabelNames, LabelSchema
from dman.schemas.model_spec import ModelKind

CLASSIFIER_SUFFIX = "ForSequenceClassification"

# Words in a model's name or `finetuning_task` that state its kind, in order of precedence.
_KIND_BY_WORDS: dict[str, ModelKind] = {
    "absa atsc alsc aspect": "sentence-pair",
    "sst cola imdb": "whole-text",
}


def build_huggingface_config(
    name: str,
    fields: Mapping[str, Any],
    kind: ModelKind | None = None,
    label_names: LabelNames | None = None,
) -> HuggingFaceConfig:
    """Validate a transformers config, and resolve the model's kind and labels.

    Args:
        name: The model's name in results and error messages.
        fields: The content of `config.json`.
        kind: As in `Analyzer.load`.
        label_names: As in `Analyzer.load`.

    Raises:
        ModelError: The config is not that of a supported single-label classifier.
        InputError: `kind` or `label_names` is invalid.
    """
    if kind not in (None, *get_args(ModelKind)):
        raise InputError(
            f"kind must be 'sentence-pair' or 'whole-text', got {kind!r}.",
            code="invalid_model_kind",
            kind=kind,
        )
    labels = LabelSchema.from_names(validate_classifier_fields(name, fields), label_names)
    kind = kind or _infer_kind(f"{name.rpartition('/')[2]} {fields.get('finetuning_task')}")
    return HuggingFaceConfig(
        encoder=EncoderSpec(name, revision="", sha256=""),
        labels=labels,
        kind=kind or "whole-text",
        is_kind_assumed=kind is None,
    )


def validate_classifier_fields(name: str, fields: Mapping[str, Any]) -> list[str]:
    """Check a transformers config, and return its labels in the order of the logits.

    Raises:
        ModelError: The config is not that of a supported single-label classifier.
    """
    if not isinstance(fields.get("model_type"), str):
        raise build_unusable_model_error(name, "invalid_config", "its config has no model_type.")
    architectures = str(fields.get("architectures") or CLASSIFIER_SUFFIX)
    if CLASSIFIER_SUFFIX not in architectures:
        raise build_unusable_model_error(
            name,
            "no_classification_head",
            f"its architecture is {architectures.strip('[]')}, which has no sequence "
            "classification head, so its predictions would be random. Use a fine-tuned classifier.",
        )
    labels = _read_labels(name, fields)
    if fields.get("problem_type") == "multi_label_classification":
        raise build_unusable_model_error(
            name, "multi_label", "it has a multi-label head. Its labels must be mutually exclusive."
        )
    if fields.get("problem_type") == "regression" or len(labels) < 2:
        raise build_unusable_model_error(
            name, "regression", "it has a regression head. It must have two or more labels."
        )
    if fields.get("is_encoder_decoder"):
        raise build_unusable_model_error(
            name,
            "unsupported_architecture",
            "it is an encoder-decoder model, whose head has no attention to the input's words.",
        )
    if fields.get("quantization_config"):
        raise build_unusable_model_error(
            name, "quantized", "it is quantized. Use the weights from before quantization."
        )
    return labels


def build_unusable_model_error(name: str, reason: str, cause: str) -> ModelError:
    """Return the error for a model that cannot work. `reason` identifies `cause` for programs."""
    return ModelError(
        f"Cannot use {name}: {cause}", code="unsupported_model", model=name, reason=reason
    )


def _read_labels(name: str, fields: Mapping[str, Any]) -> list[str]:
    # `save_pretrained` omits `id2label` if it has the default, two unnamed labels.
    id2label = fields.get("id2label") or {0: "LABEL_0", 1: "LABEL_1"}
    try:
        by_index = {int(index): str(label) for index, label in id2label.items()}
        return [by_index[index] for index in range(len(by_index))]
    except (AttributeError, KeyError, ValueError) as error:
        raise build_unusable_model_error(
            name, "invalid_config", "its id2label must map each index from 0 to a name."
        ) from error


def _infer_kind(description: str) -> ModelKind | None:
    words = set(re.findall("[a-z]+", description.lower()))
    return next((kind for keys, kind in _KIND_BY_WORDS.items() if words & {*keys.split()}), None)
