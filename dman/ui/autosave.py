"""Runs saves in a background thread, so that an edit never waits for the disk."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from threading import Event, Lock

# Serializing holds the GIL. A pause after each save keeps its share of the time to a fifth.
_PAUSE_PER_SAVE_SECOND = 4


class SaveQueue:
    """Runs saves one at a time. Requests for a key that is already queued are merged."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(1)
        self._pending: dict[str, Callable[[], object]] = {}
        self._lock, self._flush_event = Lock(), Event()

    def request(self, key: str, save: Callable[[], object]) -> None:
        """Queue `save`, which must handle its own errors, in place of any queued save of `key`."""
        with self._lock:
            if key not in self._pending:
                self._executor.submit(self._run, key)
            self._pending[key] = save

    def flush(self) -> None:
        """Wait until every queued save has finished."""
        self._flush_event.set()
        self._executor.submit(self._flush_event.clear).result()

    def _run(self, key: str) -> None:
        with self._lock:
            save = self._pending.pop(key)
        start_time = time.monotonic()
        save()
        self._flush_event.wait(_PAUSE_PER_SAVE_SECOND * (time.monotonic() - start_time))


SAVE_QUEUE = SaveQueue()
