"""Builds a model, and saves and loads its trainable parameters."""

from dataclasses import dataclass
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from dman.atomic_io import atomic_write
from dman.checkpoint.manifest import (
    FORMAT_VERSION,
    WEIGHTS_FILE,
    Manifest,
    build_corrupt_checkpoint_error,
    write_manifest,
)
from dman.errors import InputError
from dman.models.base import AspectClassifier
from dman.models.configs import ModelConfig
from dman.models.lora import is_adapter_parameter
from dman.models.registry import get_model_class
from dman.models.transformer_loading import load_transformer
from dman.pretrained import compute_sha256, get_encoder_directory
from dman.schemas.training import TrainingRecord
from dman.text.document import Document
from dman.text.tokenization import WordAlignedTokenizer, load_encoder_tokenizer
from dman.text.tokenized_document import TokenizedDocument
from dman.text.verbatim import VerbatimDocument, VerbatimTokenizer

ENCODER_PREFIX = "encoder."


@dataclass(frozen=True)
class ModelWithTokenizer:
    """A model and its encoder's tokenizer."""

    model: AspectClassifier
    tokenizer: WordAlignedTokenizer

    def tokenize(self, document: Document) -> TokenizedDocument:
        """Return the document with the tokens and spans that this model was trained on."""
        if isinstance(self.tokenizer, VerbatimTokenizer):
            return VerbatimDocument(document, self.tokenizer, predicate_spans=False)
        return TokenizedDocument(document, self.tokenizer, self.model.spec.uses_predicate_spans)


def build_model(config: ModelConfig) -> ModelWithTokenizer:
    """Build the pretrained encoder with an untrained head, in float32 on the CPU.

    Raises:
        ModelError: The encoder is unavailable, corrupt or unsupported.
    """
    directory = get_encoder_directory(config.encoder)
    transformer = load_transformer(directory)
    tokenizer = load_encoder_tokenizer(directory, transformer.config.max_position_embeddings)
    return ModelWithTokenizer(get_model_class(config)(transformer, config), tokenizer)


def get_trainable_parameters(model: AspectClassifier) -> dict[str, Tensor]:
    """Return the LoRA matrices and the head's parameters, by tensor key."""
    return {
        name: parameter
        for name, parameter in model.named_parameters()
        if not name.startswith(ENCODER_PREFIX) or is_adapter_parameter(name)
    }


def save_checkpoint(
    model: AspectClassifier, directory: Path, training: TrainingRecord | None = None
) -> None:
    """Write the trainable parameters in float16, then the config with their checksum.

    Args:
        model: A model whose LoRA matrices are not merged.
        directory: The checkpoint directory, which is created if needed.
        training: How the model was trained, or None if it is untrained.
    """
    directory.mkdir(parents=True, exist_ok=True)
    parameters, path = get_trainable_parameters(model), directory / WEIGHTS_FILE
    with atomic_write(path) as file:
        file.write(
            safetensors.torch.save({n: p.detach().half().cpu() for n, p in parameters.items()})
        )
    training = training or TrainingRecord(datasets=())
    write_manifest(
        directory, Manifest(FORMAT_VERSION, model.config, compute_sha256(path), training)
    )


def load_checkpoint(directory: Path, manifest: Manifest) -> ModelWithTokenizer:
    """Load a trained model, with its LoRA matrices not merged.

    Raises:
        ModelError: The weights are corrupt or do not match `manifest`, or the encoder is unusable.
    """
    tensors = _read_tensors(directory, manifest)
    network = build_model(manifest.model)
    _copy_tensors(directory, tensors, get_trainable_parameters(network.model))
    return network


def load_encoder_weights(model: AspectClassifier, directory: Path, manifest: Manifest) -> None:
    """Copy a checkpoint's LoRA matrices into `model`, whose head may be different.

    Raises:
        ModelError: The weights are corrupt, or their shapes differ from the model's.
    """
    tensors, parameters = (
        {name: tensor for name, tensor in named.items() if name.startswith(ENCODER_PREFIX)}
        for named in (_read_tensors(directory, manifest), get_trainable_parameters(model))
    )
    _copy_tensors(directory, tensors, parameters)


@torch.no_grad()
def load_initial_weights(model: AspectClassifier, directory: Path, manifest: Manifest) -> None:
    """Initialize `model` from a checkpoint. Parameters that it lacks keep their values.

    Raises:
        InputError: The checkpoint has another encoder, or a tensor that the model lacks.
    """
    tensors, parameters = _read_tensors(directory, manifest), get_trainable_parameters(model)
    if manifest.model.encoder != model.config.encoder or not (
        _get_shapes(tensors).items() <= _get_shapes(parameters).items()
    ):
        raise InputError(
            f"Cannot start from {directory}: it has a different architecture.",
            code="architecture_mismatch",
            path=directory,
        )
    for name, tensor in tensors.items():
        parameters[name].copy_(tensor)


def _read_tensors(directory: Path, manifest: Manifest) -> dict[str, Tensor]:
    path = directory / WEIGHTS_FILE
    if not path.is_file() or compute_sha256(path) != manifest.weights_sha256:
        raise build_corrupt_checkpoint_error(path, "it is missing, or its checksum is wrong")
    try:
        tensors = safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise build_corrupt_checkpoint_error(path, "it is not in the safetensors format") from error
    if not all(tensor.isfinite().all() for tensor in tensors.values()):
        raise build_corrupt_checkpoint_error(path, "some of its values are not finite")
    return tensors


@torch.no_grad()
def _copy_tensors(
    directory: Path, tensors: dict[str, Tensor], parameters: dict[str, Tensor]
) -> None:
    if _get_shapes(tensors) != _get_shapes(parameters):
        cause = "it does not fit the architecture in the checkpoint's config"
        raise build_corrupt_checkpoint_error(directory / WEIGHTS_FILE, cause)
    for name, parameter in parameters.items():
        parameter.copy_(tensors[name])


def _get_shapes(tensors: dict[str, Tensor]) -> dict[str, torch.Size]:
    return {name: tensor.shape for name, tensor in tensors.items()}
