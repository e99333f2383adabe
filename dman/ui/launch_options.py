"""The options of `dman app`, or their defaults under `streamlit run`."""

import json
import os
from dataclasses import dataclass, field
from typing import Any

from dman.checkpoint.registry import DEFAULT_MODEL
from dman.paths import APP_OPTIONS_ENV_VAR
from dman.schemas.model_spec import ModelKind
from dman.ui.model_source import ModelSource, resolve_model_source


@dataclass(frozen=True)
class LaunchOptions:
    """Options that apply to every session.

    Attributes:
        model: The name, directory or Hub ID of the initially selected model.
        device: The torch device, or None for the fastest available.
        settings: Overrides of K, α and τ for `model`.
        shared: Whether users other than the machine's owner can connect.
        kind: As in `Analyzer.load`, for `model`.
        label_names: As in `Analyzer.load`, for `model`.
    """

    model: str = DEFAULT_MODEL
    device: str | None = None
    settings: dict[str, Any] = field(default_factory=dict)
    shared: bool = False
    kind: ModelKind | None = None
    label_names: list[str] | None = None

    def resolve_source(self) -> ModelSource:
        """Return the source of `model`, with its options."""
        return resolve_model_source(self.model, self.kind, self.label_names)


LAUNCH_OPTIONS = LaunchOptions(**json.loads(os.environ.get(APP_OPTIONS_ENV_VAR, "{}")))
