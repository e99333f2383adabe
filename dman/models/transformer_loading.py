"""Loads a pretrained encoder with transformers."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Any

import torch
import transformers
from torch import Tensor, nn

from dman.errors import ModelError
from dman.pretrained import build_corrupt_download_error

ATTENTION_IMPLEMENTATION = "dman_sdpa"
_ATTENTION_DROPOUT_KEYS = ("attention_probs_dropout_prob", "attention_dropout")
LOAD_LOCK = Lock()  # transformers changes torch's global state while it loads a model


def load_transformer(directory: Path) -> transformers.PreTrainedModel:
    """Load an encoder in float32, with no pooler and no attention dropout.

    Args:
        directory: Has `config.json` and `model.safetensors`. No code in it is run.

    Raises:
        ModelError: The `model_type` is unsupported, or a file is corrupt. Missing weights are an
            error, and are never initialized at random.
    """
    config_path = (directory / "config.json").resolve()
    try:
        with LOAD_LOCK, suppress_loading_output():
            config = _load_config(directory)
            model_class: Any = transformers.MODEL_MAPPING[type(config)]
            options: dict[str, Any] = {"attn_implementation": "eager"}
            if model_class.is_backend_compatible():
                options["attn_implementation"] = register_attention()
            if "add_pooling_layer" in inspect.signature(model_class).parameters:
                options["add_pooling_layer"] = False
            transformer, loading_info = model_class.from_pretrained(
                directory,
                config=config,
                dtype=torch.float32,
                use_safetensors=True,
                output_loading_info=True,
                **options,
            )
    except (OSError, ValueError, RuntimeError, TypeError) as error:
        raise build_corrupt_download_error(config_path, type(error).__name__) from error
    if loading_info["missing_keys"]:
        raise build_corrupt_download_error(config_path, "it does not match the weights")
    return transformer


def _load_config(directory: Path) -> transformers.PreTrainedConfig:
    model_type = dict(json.loads((directory / "config.json").read_bytes())).get("model_type")
    if model_type in transformers.CONFIG_MAPPING:
        config = transformers.AutoConfig.from_pretrained(directory, trust_remote_code=False)
        if (
            type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
            and not config.is_encoder_decoder
            and hasattr(config, "max_position_embeddings")
        ):
            config.update({key: 0.0 for key in _ATTENTION_DROPOUT_KEYS if hasattr(config, key)})
            return config
    raise ModelError(
        f"The encoder in {directory} has the unsupported model_type {model_type!r}. Use an "
        "encoder-only masked language model, such as bert, roberta, deberta-v2, distilbert or "
        "modernbert.",
        code="unsupported_encoder",
        model_type=model_type,
    )


@contextmanager
def suppress_loading_output() -> Iterator[None]:
    """Hide the progress bar and the report of unused weights, then restore the user's settings."""
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    previous_hook = transformers.logging.set_tqdm_hook(
        lambda factory, args, kwargs: factory(*args, **kwargs | {"disable": True})
    )
    try:
        yield
    finally:
        transformers.logging.set_tqdm_hook(previous_hook)
        transformers.logging.set_verbosity(verbosity)


def register_attention() -> str:
    """Register SDPA that returns weights for `output_attentions=True`, and return its name.

    transformers returns weights only from eager attention, which is slower. Switching a loaded
    model between the two would not be thread-safe. With `attention_query_count`, only the
    weights from that many leading tokens are computed, so memory is linear in the text's length.
    """
    sdpa = transformers.AttentionInterface()["sdpa"]

    def compute_attention(
        module: nn.Module,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        attention_mask: Tensor | None,
        output_attentions: bool = False,
        attention_query_count: int | None = None,
        **kwargs: Any,
    ) -> tuple[Tensor, Tensor | None]:
        output, _ = sdpa(module, query, key, value, attention_mask, **kwargs)
        if not output_attentions:
            return output, None
        scaling = kwargs.get("scaling") or query.shape[-1] ** -0.5
        scores = (query.detach()[:, :, :attention_query_count] @ key.detach().mT).float() * scaling
        if attention_mask is not None:
            is_masked = ~attention_mask[:, :, :attention_query_count]
            scores = scores.masked_fill(is_masked, torch.finfo(scores.dtype).min)
        return output, scores.softmax(-1)

    transformers.AttentionInterface.register(ATTENTION_IMPLEMENTATION, compute_attention)
    transformers.AttentionMaskInterface.register(
        ATTENTION_IMPLEMENTATION, transformers.AttentionMaskInterface()["sdpa"]
    )
    return ATTENTION_IMPLEMENTATION
