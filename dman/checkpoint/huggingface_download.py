"""Downloads a classifier from the Hugging Face Hub, with no code and no pickle."""

from functools import cache
from pathlib import Path

from huggingface_hub import constants, errors, hf_hub_download, snapshot_download

from dman.checkpoint.huggingface_config import validate_classifier_fields
from dman.checkpoint.manifest import CONFIG_FILE, read_config_fields
from dman.errors import ModelError
from dman.network import format_connection_hint
from dman.paths import get_pretrained_directory

_FILE_PATTERNS = ("*.json", "model*.safetensors", "vocab.txt", "merges.txt", "*.model", "*.codes")
_NOT_FOUND_ERRORS = (
    errors.HFValidationError,
    errors.RepositoryNotFoundError,
    errors.RemoteEntryNotFoundError,
)


@cache  # one process uses one revision
def download_classifier(model_id: str) -> Path:
    """Return the directory of a model's latest revision, or with no network of the cached one.

    The config is validated before the weights are downloaded.

    Raises:
        ModelError: The model does not exist, is not a supported classifier or is unreachable.
    """
    root = get_pretrained_directory()
    cache_directory = root / "hub" if root else None
    try:
        directory = Path(hf_hub_download(model_id, CONFIG_FILE, cache_dir=cache_directory)).parent
        validate_classifier_fields(model_id, read_config_fields(directory))
        snapshot_download(
            model_id,
            revision=directory.name,
            cache_dir=cache_directory,
            allow_patterns=[*_FILE_PATTERNS],
            ignore_patterns="*/*",
        )
    except ModelError:
        raise
    except _NOT_FOUND_ERRORS as error:
        raise ModelError(
            f"There is no model {model_id!r}: it is not a directory, and the Hugging Face Hub has "
            f"no {CONFIG_FILE} under that ID. Check the spelling. For a private or gated model, "
            "run `hf auth login`.",
            code="model_not_found",
            model=model_id,
        ) from error
    except Exception as error:  # the hub raises its own, its HTTP client's and the OS's errors
        hint = format_connection_hint(constants.ENDPOINT)
        raise ModelError(
            f"{model_id!r} is not a directory, and could not be fetched from huggingface.co "
            f"({type(error).__name__}). Check the spelling and the free disk space. "
            f"{'HF_HUB_OFFLINE is set.' if constants.is_offline_mode() else hint}",
            code="download_failed",
            name=model_id,
            source="huggingface.co",
        ) from error
    return directory
