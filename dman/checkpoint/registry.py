"""Resolves a model's name: a bundled checkpoint, one trained here, a directory or a Hub ID."""

import hashlib
import os
import re
from difflib import get_close_matches
from itertools import count
from pathlib import Path

from dman.atomic_io import atomic_write
from dman.checkpoint.huggingface_config import build_huggingface_config
from dman.checkpoint.manifest import (
    CONFIG_FILE,
    is_huggingface_directory,
    read_config_fields,
    read_manifest,
)
from dman.errors import InputError, ModelError
from dman.models.configs import ModelConfig
from dman.paths import BUNDLED_CHECKPOINTS_DIRECTORY, get_home_directory
from dman.schemas.labels import LabelNames
from dman.schemas.model_spec import ModelKind

DEFAULT_MODEL = "dman"
_HUB_ID = re.compile(r"\w[\w.-]{0,95}/\w[\w.-]{0,95}", re.ASCII)


def list_checkpoints() -> dict[str, Path]:
    """Return every existing checkpoint by name. A duplicate name gets a numeric suffix."""
    bundled = sorted(
        BUNDLED_CHECKPOINTS_DIRECTORY.iterdir(), key=lambda d: (d.name != DEFAULT_MODEL, d)
    )
    links = sorted(
        get_home_directory().glob("trained/*.path"), key=lambda link: link.stat().st_mtime_ns
    )
    directories = [*bundled, *(Path(os.fsdecode(link.read_bytes())) for link in links)]
    checkpoints: dict[str, Path] = {}
    for directory in dict.fromkeys(d for d in directories if (d / CONFIG_FILE).is_file()):
        names = (f"{directory.name}-{n}" if n > 1 else directory.name for n in count(1))
        checkpoints[next(name for name in names if name not in checkpoints)] = directory
    return checkpoints


def register_checkpoint(directory: Path) -> None:
    """Record a checkpoint's directory, which need not exist yet, so that it has a name."""
    path = os.fsencode(directory.resolve())
    link = get_home_directory() / "trained" / f"{hashlib.sha256(path).hexdigest()[:16]}.path"
    link.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(link) as file:
        file.write(path)


def get_unused_output_directory(name: str) -> Path:
    """Return the default output directory for a model. `name` may be a file name."""
    stem = re.sub(r"\W+", "-", Path(name).stem[:40]).strip("-") or "model"
    directories = (
        get_home_directory() / "models" / (f"{stem}-{n}" if n > 1 else stem) for n in count(1)
    )
    return next(directory for directory in directories if not directory.exists())


def resolve_checkpoint(model: str | Path) -> Path:
    """Return the directory of a checkpoint or a Hugging Face model, downloading it if needed.

    Args:
        model: A bundled name, a path, a registered name or a Hub ID, in that order of precedence.
            Only a string of the form owner/name is sent to the Hub.

    Raises:
        ModelError: There is no such model, or the download failed.
    """
    checkpoints = list_checkpoints()
    bundled = [
        name for name, path in checkpoints.items() if path.parent == BUNDLED_CHECKPOINTS_DIRECTORY
    ]
    if model not in bundled and Path(model, CONFIG_FILE).is_file():
        return Path(model)
    if isinstance(model, str) and model in checkpoints:
        return checkpoints[model]
    if isinstance(model, str) and _HUB_ID.fullmatch(model) and not Path(model).exists():
        from dman.checkpoint.huggingface_download import download_classifier

        return download_classifier(model)
    similar_names = get_close_matches(str(model), checkpoints, 1)
    suggestion = f" Did you mean {similar_names[0]!r}?" if similar_names else ""
    raise ModelError(
        f"There is no model {str(model)!r}.{suggestion} Name one of {', '.join(checkpoints)}, a "
        f"directory with a {CONFIG_FILE}, or a Hugging Face Hub ID of the form owner/name.",
        code="model_not_found",
        model=model,
    )


def read_model_config(
    model: str | Path, kind: ModelKind | None = None, label_names: LabelNames | None = None
) -> ModelConfig:
    """Read the config of any model, without importing torch.

    Args:
        model: As in `resolve_checkpoint`.
        kind: As in `Analyzer.load`.
        label_names: As in `Analyzer.load`.

    Raises:
        ModelError: The model is missing, or its config is corrupt or unsupported.
        InputError: `kind` or `label_names` does not apply to the model.
    """
    directory = resolve_checkpoint(model)
    if is_huggingface_directory(directory):
        name = directory.resolve().name if directory == Path(model) else str(model)
        return build_huggingface_config(name, read_config_fields(directory), kind, label_names)
    if kind is not None or label_names is not None:
        raise InputError(
            f"{model} is a DMAN checkpoint, whose kind and label names are fixed. Omit them.",
            code="fixed_model_options",
            model=model,
        )
    return read_manifest(directory).model
