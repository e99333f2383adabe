"""Runs a long operation in a thread, so that the pages stay responsive."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from dman.ui.error_messages import format_user_error

ProgressCallback = Callable[[int], None]
_LOCK_POLL_SECONDS = 0.2


class _CancelledError(Exception):
    pass


@dataclass
class BackgroundTask:
    """A cancellable task that outlives its session. Its thread never calls Streamlit.

    Attributes:
        title: The operation's name in status and error messages.
        total_count: The number of units of work.
        unit: "rows" or "%".
        completed_count: The number of units finished.
        is_finished: Whether the task has succeeded, failed or been cancelled.
        error_message: Why the task did not succeed, or "".
        lock: Tasks that share a lock run one at a time.
    """

    title: str
    total_count: int
    unit: str = "rows"
    completed_count: int = 0
    is_finished: bool = False
    error_message: str = ""
    lock: "threading.Lock | None" = None
    _is_queued: bool = False
    _start_time: float = field(default_factory=time.monotonic)
    _cancel_event: threading.Event = field(default_factory=threading.Event)

    def start(self, operation: Callable[[ProgressCallback], object]) -> None:
        """Start the thread.

        Args:
            operation: Takes a callback, which it calls with each number of units that it finishes.
        """
        threading.Thread(target=self._run, args=(operation,), daemon=True).start()

    def cancel(self) -> None:
        """Stop the task at its next progress update."""
        self._cancel_event.set()

    def format_status(self) -> str:
        """Return the progress and the estimated remaining time."""
        if self._cancel_event.is_set():
            return "Cancelling…"
        if self._is_queued:
            return f"{self.title} starts when the run before it has finished."
        completed_count = self.completed_count
        suffix = "%" if self.unit == "%" else f" of {self.total_count:,} {self.unit}"
        progress = f"{self.title}: {completed_count:,}{suffix}"
        if not completed_count:
            return progress
        elapsed_seconds = time.monotonic() - self._start_time
        seconds = elapsed_seconds * (self.total_count - completed_count) / completed_count
        remaining_time = f"{seconds / 60:.0f} min" if seconds > 90 else f"{seconds:.0f} s"
        return f"{progress}, about {remaining_time} left"

    def _update_progress(self, unit_count: int) -> None:
        self.completed_count += unit_count
        if self._cancel_event.is_set():
            raise _CancelledError

    @contextmanager
    def _hold_lock(self) -> Iterator[None]:
        lock = self.lock or threading.Lock()
        while not lock.acquire(timeout=_LOCK_POLL_SECONDS):
            self._is_queued = True
            self._update_progress(0)
        self._is_queued, self._start_time = False, time.monotonic()
        try:
            yield
        finally:
            lock.release()

    def _run(self, operation: Callable[[ProgressCallback], object]) -> None:
        try:
            with self._hold_lock():
                operation(self._update_progress)
        except _CancelledError:
            self.error_message = f"{self.title} was cancelled."
        except Exception as error:  # the thread has no caller to which it could propagate
            self.error_message = format_user_error(error, self.title)
        self.is_finished = True
