"""What the app needs to load a model: a checkpoint's directory, or a classifier with options."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from dman.checkpoint.manifest import is_huggingface_directory
from dman.checkpoint.registry import read_model_config, resolve_checkpoint
from dman.schemas.labels import LabelNames
from dman.schemas.model_spec import ModelKind

if TYPE_CHECKING:
    from dman.models.configs import ModelConfig


@dataclass(frozen=True)
class ClassifierSource:
    """A Hugging Face classifier. The attributes are the arguments of `Analyzer.load`."""

    model: str  # a Hub ID or a directory
    kind: ModelKind | None
    label_names: tuple[str, ...]

    def read_config(self) -> "ModelConfig":
        """Read the classifier's config, with `kind` and `label_names` applied."""
        return read_model_config(self.model, self.kind, self.label_names)


ModelSource: TypeAlias = Path | ClassifierSource


def resolve_model_source(
    model: str, kind: ModelKind | None = None, label_names: LabelNames | None = None
) -> ModelSource:
    """Validate the arguments of `Analyzer.load`, and download the model if it is on the Hub.

    Raises:
        ModelError: The model is missing, or its config is corrupt or unsupported.
        InputError: `kind` or `label_names` does not apply to the model.
    """
    directory = resolve_checkpoint(model)
    if is_huggingface_directory(directory) or kind or label_names:  # a checkpoint rejects options
        return ClassifierSource(
            model, kind, read_model_config(model, kind, label_names).labels.names
        )
    return directory.resolve()


def get_source_name(source: ModelSource) -> str:
    """Return the name that the model's results carry: its directory's name, or its Hub ID."""
    return source.name if isinstance(source, Path) else source.read_config().encoder.name


def get_source_directory(source: ModelSource) -> Path:
    """Return the directory of the model's files."""
    return source if isinstance(source, Path) else resolve_checkpoint(source.model).resolve()
