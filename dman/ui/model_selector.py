"""Lists, selects and loads the models that are available to the current browser."""

from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import streamlit as st

from dman.checkpoint.manifest import CONFIG_FILE, read_manifest
from dman.checkpoint.registry import list_checkpoints
from dman.errors import InputError
from dman.paths import BUNDLED_CHECKPOINTS_DIRECTORY, get_home_directory
from dman.schemas.labels import LabelNames
from dman.schemas.model_spec import ModelKind, check_comparable
from dman.schemas.provenance import Provenance
from dman.ui import components, model_cache
from dman.ui.launch_options import LAUNCH_OPTIONS
from dman.ui.model_source import (
    ModelSource,
    get_source_directory,
    get_source_name,
    resolve_model_source,
)
from dman.ui.workspace import bind_widget, get_workspace

if TYPE_CHECKING:
    from dman.api import Analyzer

_PRIVATE_DIRECTORY_KEY = "private-model-directory"
_ADDED_MODELS_KEY = "added-models"


def list_models() -> dict[str, ModelSource]:
    """Return the models by name, starting with the one given to `dman app`.

    A shared app lists only that model, the bundled ones and those trained in this workspace.
    """
    models = {name: directory.resolve() for name, directory in list_checkpoints().items()}
    if LAUNCH_OPTIONS.shared:
        bundled_directory = BUNDLED_CHECKPOINTS_DIRECTORY.resolve()
        models = {name: path for name, path in models.items() if path.parent == bundled_directory}
        models |= {directory.name: directory for directory in _list_private_checkpoints()}
    launch_source = LAUNCH_OPTIONS.resolve_source()
    launch_name = next(
        (name for name, directory in models.items() if directory == launch_source),
        f"{get_source_name(launch_source)} (given)",
    )
    return {
        launch_name: launch_source,
        **models,
        **get_workspace().state.get(_ADDED_MODELS_KEY, {}),
    }


def add_model(model: str, kind: ModelKind | None, label_names: LabelNames | None) -> str:
    """Load a model, and list it in this workspace. A listed model gets the new options.

    Args:
        model: As in `Analyzer.load`.
        kind: As in `Analyzer.load`.
        label_names: As in `Analyzer.load`.

    Returns:
        The model's name in `list_models`.

    Raises:
        InputError: The app is shared, or `kind` or `label_names` does not apply to the model.
        ModelError: The model is missing, corrupt or unsupported.
    """
    if LAUNCH_OPTIONS.shared:
        raise InputError("Only the operator of a shared app can add a model.", code="shared_app")
    with st.spinner("Fetching the model"):
        source = resolve_model_source(model, kind, label_names)
    load_model(source)
    models, name = list_models(), get_source_name(source)
    names_by_directory = {get_source_directory(listed): key for key, listed in models.items()}
    directory = get_source_directory(source)
    name = names_by_directory.get(directory, str(directory) if name in models else name)
    get_workspace().state.setdefault(_ADDED_MODELS_KEY, {})[name] = source
    return name


def list_comparison_models(
    provenance: Provenance, compatible_only: bool = False
) -> dict[str, ModelSource]:
    """List the models with which a result can be compared.

    Args:
        provenance: The result's provenance. The model that produced it is excluded.
        compatible_only: Whether to exclude the models that cannot score the result's rows.

    Returns:
        Models by name, the compatible ones first.
    """
    compatible, incompatible = {}, {}
    for name, source in list_models().items():
        if isinstance(source, Path):
            manifest = read_manifest(source)
            config = manifest.model
            is_same_model = manifest.weights_checksum == provenance.weights_checksum
        else:  # a classifier has no checksum until it is loaded
            config = source.read_config()
            is_same_model = (
                bool(provenance.kind) and name.removesuffix(" (given)") == provenance.model
            )
        if is_same_model:
            continue
        try:
            check_comparable(provenance, config.spec)
            compatible[name] = source
        except InputError:
            incompatible[name] = source
    return compatible if compatible_only else compatible | incompatible


def get_training_output_directory() -> Path | None:
    """Return a new workspace-private directory in a shared app, or None to use the default."""
    if not LAUNCH_OPTIONS.shared:
        return None
    workspace = get_workspace()
    if _PRIVATE_DIRECTORY_KEY not in workspace.state:
        directory = TemporaryDirectory(dir=get_home_directory(), ignore_cleanup_errors=True)
        workspace.state[_PRIVATE_DIRECTORY_KEY] = workspace.cleanup.enter_context(directory)
    # Runs are counted, not checkpoints, because another document's run may not have finished.
    run_number = next(workspace.state.setdefault("fine-tuning-counter", count(1)))
    return Path(workspace.state[_PRIVATE_DIRECTORY_KEY], f"fine-tuned-{run_number}")


def select_model(label: str, key: str, models: dict[str, ModelSource]) -> ModelSource:
    """Render a select box and return the selected model. The browser receives only names."""
    names = list(models)
    return models[components.select_inline(label, names, width=190, **bind_widget(key, names))]


def load_model(source: ModelSource) -> "Analyzer":
    """Load a model. A workspace-private model stays in memory only until its workspace expires."""
    is_private = source in _list_private_checkpoints()
    with st.spinner("Loading the model. The first use of its encoder downloads up to 500 MB."):
        analyzer = model_cache.get_analyzer(source, retain=not is_private)
    if is_private:
        get_workspace().state["private-model"] = analyzer
    return analyzer


def get_setting_overrides(analyzer: "Analyzer") -> dict[str, Any]:
    """Return the `k`, `alpha` and `tau` given to `dman app`, if they apply to this model."""
    is_launch_model = analyzer.checkpoint_directory == LAUNCH_OPTIONS.resolve_source()
    return LAUNCH_OPTIONS.settings if is_launch_model else {}


def _list_private_checkpoints() -> list[Path]:
    directory = get_workspace().state.get(_PRIVATE_DIRECTORY_KEY)
    config_paths = sorted(Path(directory).glob(f"*/{CONFIG_FILE}")) if directory else []
    return [path.parent.resolve() for path in config_paths]
