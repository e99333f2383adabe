"""The process-wide cache of loaded models, which all sessions share."""

import os
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from threading import Lock, Thread
from typing import TYPE_CHECKING, Any
from weakref import WeakValueDictionary

from dman.checkpoint.manifest import read_manifest
from dman.errors import DmanError
from dman.pretrained import get_encoder_directory
from dman.ui.launch_options import LAUNCH_OPTIONS
from dman.ui.model_source import ModelSource, get_source_directory

if TYPE_CHECKING:
    from dman.api import Analyzer

# Must be set before torch is imported. Busy-waiting OpenMP threads compete with the browser and
# each other, which raises a slider update from about 1 ms to 50 ms.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

_ANALYZERS: "WeakValueDictionary[tuple[ModelSource, str | int], Analyzer]" = WeakValueDictionary()
_RETAINED_ANALYZERS: "deque[Analyzer]" = deque(maxlen=4)  # strong references to the latest loads
_LOAD_LOCK = Lock()


def get_analyzer(source: ModelSource, retain: bool = True) -> "Analyzer":
    """Return a cached model, or load it.

    Args:
        source: The cache key, with the weights' checksum or a classifier's modification time.
        retain: Whether the model may stay in memory while no session references it.

    Raises:
        ModelError: The checkpoint or its encoder is missing or corrupt.
    """
    key = source, _read_version(source)
    if analyzer := _ANALYZERS.get(key):
        return analyzer
    with _LOAD_LOCK:
        from dman.api import Analyzer

        if not (analyzer := _ANALYZERS.get(key)):
            arguments: dict[str, Any] = (
                {"model": source} if isinstance(source, Path) else asdict(source)
            )
            analyzer = _ANALYZERS[key] = Analyzer.load(device=LAUNCH_OPTIONS.device, **arguments)
            if retain:
                _RETAINED_ANALYZERS.append(analyzer)
        return analyzer


def preload() -> None:
    """Load the initial model in background threads while the server and the browser start."""

    def run_ignoring_errors(task: Callable[[], object]) -> None:
        with suppress(DmanError):  # the first page load raises it again and displays it
            task()

    source = LAUNCH_OPTIONS.resolve_source()
    tasks: list[Callable[[], object]] = [lambda: get_analyzer(source)]
    if isinstance(source, Path):  # verifies the encoder's checksum while torch is imported
        tasks.append(lambda: get_encoder_directory(read_manifest(source).model.encoder))
    for task in tasks:
        Thread(target=run_ignoring_errors, args=(task,), daemon=True).start()


def _read_version(source: ModelSource) -> str | int:
    if isinstance(source, Path):
        return read_manifest(source).weights_sha256
    weight_paths = get_source_directory(source).glob("*.safetensors")
    return max((path.stat().st_mtime_ns for path in weight_paths), default=0)
