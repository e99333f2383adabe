"""A checkpoint's `config.json`, which is read without importing torch."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from dman.atomic_io import atomic_write
from dman.datasets.registry import DATASETS
from dman.errors import InputError, ModelError
from dman.models.configs import ModelConfig
from dman.models.registry import parse_model_config
from dman.schemas.training import TrainingRecord
from dman.serialization import FileFormat, to_json_object

FORMAT_VERSION = 3  # `parse_model_config` migrates the `model` object of formats 1 and 2
CONFIG_FILE = "config.json"
WEIGHTS_FILE = "weights.safetensors"
CHECKSUM_LENGTH = 12  # hexadecimal digits that identify a model in results
MAX_CONFIG_BYTES = 100_000_000  # it holds a hash of each text that the model was fine-tuned on

_HINT = "Restore it (`git checkout checkpoints` for a bundled one), or train it again."
_FORMAT = FileFormat("checkpoint's config", FORMAT_VERSION, False, ModelError, _HINT)


@dataclass(frozen=True)
class Manifest:
    """The content of `config.json`."""

    format: int
    model: Annotated[
        ModelConfig, PlainValidator(parse_model_config), PlainSerializer(to_json_object)
    ]
    weights_sha256: str
    training: TrainingRecord

    def __post_init__(self) -> None:
        if self.model.spec.aspect_type not in self.model.ASPECT_TYPES:
            raise InputError("model.categories is empty", code="invalid_model_config")
        if unknown := [name for name in self.training.datasets if name not in DATASETS]:
            raise InputError(
                f"training.datasets has the unknown dataset {unknown[0]!r}",
                code="invalid_model_config",
            )

    @property
    def weights_checksum(self) -> str:
        """The prefix of `weights_sha256` that identifies the checkpoint in results."""
        return self.weights_sha256[:CHECKSUM_LENGTH]


def read_manifest(directory: Path) -> Manifest:
    """Read and validate a checkpoint's config, of any format.

    Raises:
        ModelError: The file is corrupt, or has a later format, or is a Hugging Face model's.
    """
    if is_huggingface_directory(directory):
        raise ModelError(
            f"{directory} is a Hugging Face model, but this operation needs a DMAN checkpoint.",
            code="not_a_checkpoint",
            path=directory,
        )
    path = directory / CONFIG_FILE
    if path.stat().st_size > MAX_CONFIG_BYTES:
        raise build_corrupt_checkpoint_error(path, f"it has more than {MAX_CONFIG_BYTES:,} bytes")
    return _FORMAT.load(Manifest, path.read_bytes(), str(path))


def is_huggingface_directory(directory: Path) -> bool:
    """Return whether `directory` has the output of `save_pretrained` instead of a checkpoint."""
    if (directory / WEIGHTS_FILE).exists():
        return False
    return "model_type" in read_config_fields(directory)


def read_config_fields(directory: Path) -> dict[str, Any]:
    """Return the object in `config.json`. It is empty if the file is not a valid JSON object."""
    with (directory / CONFIG_FILE).open("rb") as file:
        try:
            fields = json.loads(file.read(MAX_CONFIG_BYTES))
        except (ValueError, RecursionError):
            return {}
    return fields if isinstance(fields, dict) else {}


def write_manifest(directory: Path, manifest: Manifest) -> None:
    """Write a checkpoint's config atomically."""
    with atomic_write(directory / CONFIG_FILE) as file:
        file.write(json.dumps(to_json_object(manifest), indent=2).encode() + b"\n")


def build_corrupt_checkpoint_error(path: Path, cause: str) -> ModelError:
    """Return the error for a checkpoint file that cannot be used."""
    return ModelError(f"{path} is damaged ({cause}). {_HINT}", code="corrupt_checkpoint", path=path)
