"""Builds the engine and the provenance of a checkpoint or a Hugging Face classifier."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from dman.checkpoint.huggingface_loading import (
    compute_parameter_checksum,
    copy_classifier,
    load_classifier,
)
from dman.checkpoint.loading import ModelWithTokenizer, load_checkpoint
from dman.checkpoint.manifest import CHECKSUM_LENGTH, read_manifest
from dman.checkpoint.registry import DEFAULT_MODEL, read_model_config, resolve_checkpoint
from dman.devices import select_device, translate_memory_errors
from dman.inference.engine import Engine
from dman.models.configs import HuggingFaceConfig
from dman.pretrained import get_parser_directory
from dman.schemas.labels import LabelNames
from dman.schemas.model_spec import ModelKind
from dman.schemas.provenance import Provenance
from dman.text.parser import Parser
from dman.version import __version__

# Models that cannot extract terms use the default model, and share it if it is already loaded.
_DEFAULT_ENGINES: WeakValueDictionary[tuple[str, bool], Engine] = WeakValueDictionary()


@dataclass(frozen=True)
class LoadedModel:
    """An engine and the identity of its model.

    Attributes:
        engine: Runs the model.
        provenance: What every result carries.
        directory: The model's files, or None if it was copied from memory.
        trained_text_hashes: Hashes of the texts that a checkpoint was fine-tuned on.
    """

    engine: Engine
    provenance: Provenance
    directory: Path | None
    trained_text_hashes: frozenset[int] = frozenset()


def load_model(
    model: str | Path,
    device: str | None,
    exact: bool,
    kind: ModelKind | None = None,
    label_names: LabelNames | None = None,
) -> LoadedModel:
    """Implement `Analyzer.load`, which documents the arguments and the errors."""
    config = read_model_config(model, kind, label_names)
    directory = resolve_checkpoint(model).resolve()
    if isinstance(config, HuggingFaceConfig):
        return _start_classifier(
            partial(load_classifier, directory, config), directory, device, exact
        )
    manifest = read_manifest(directory)
    engine = _build_engine(partial(load_checkpoint, directory, manifest), device, exact, exact)
    if directory == resolve_checkpoint(DEFAULT_MODEL).resolve():
        _DEFAULT_ENGINES[str(engine.device), exact] = engine
    provenance = Provenance(
        directory.name,
        manifest.weights_checksum,
        __version__,
        manifest.training.is_attribution_supervised,
        bool(config.categories),
        manifest.training.is_occlusion_supervised,
        config.labels,
    )
    return LoadedModel(engine, provenance, directory, frozenset(manifest.training.text_hashes))


def copy_model(
    model: Any,
    tokenizer: Any,
    device: str | None,
    kind: ModelKind | None,
    label_names: LabelNames | None,
) -> LoadedModel:
    """Implement `Analyzer.from_transformers`, which documents the arguments and the errors."""
    build_network = partial(copy_classifier, model, tokenizer, kind, label_names)
    return _start_classifier(build_network, None, device, is_extractor_exact=False)


def _start_classifier(
    build_network: Callable[[], ModelWithTokenizer],
    directory: Path | None,
    device: str | None,
    is_extractor_exact: bool,
) -> LoadedModel:
    # In bfloat16, the probabilities would differ from those of transformers.
    engine = _build_engine(build_network, device, True, is_extractor_exact)
    provenance = Provenance(
        engine.config.encoder.name,
        compute_parameter_checksum(engine.model)[:CHECKSUM_LENGTH],
        __version__,
        attribution_supervised=False,
        labels=engine.spec.labels,
        kind=engine.spec.kind,
    )
    return LoadedModel(engine, provenance, directory)


def _build_engine(
    build_network: Callable[[], ModelWithTokenizer],
    device: str | None,
    exact: bool,
    is_extractor_exact: bool,
) -> Engine:
    torch_device = select_device(device)

    @cache
    def get_default_engine() -> Engine:
        loaded_engine = _DEFAULT_ENGINES.get((str(torch_device), is_extractor_exact))
        return loaded_engine or load_model(DEFAULT_MODEL, device, is_extractor_exact).engine

    get_parser_directory()  # downloads in this thread, where Ctrl-C can interrupt it
    with translate_memory_errors(), ThreadPoolExecutor(1) as executor:
        parser = executor.submit(Parser)
        return Engine(build_network(), parser.result(), torch_device, exact, get_default_engine)
