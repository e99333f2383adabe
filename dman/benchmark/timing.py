"""Measures durations and memory."""

import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median
from typing import TypeVar

import psutil
import torch

T = TypeVar("T")


def time_call(function: Callable[[], object]) -> float:
    """Return the duration of one call in seconds, including queued accelerator work."""
    start = time.perf_counter()
    function()
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return time.perf_counter() - start


def measure_median_time(function: Callable[[T], object], items: Sequence[T]) -> float:
    """Return the median duration of `function(item)`, in seconds."""
    return median(time_call(partial(function, item)) for item in items)


class PeakMemory:
    """Polls the resident memory of another process and its children, until it exits."""

    def __init__(self, pid: int) -> None:
        """Start polling in a daemon thread."""
        self.bytes = 0
        threading.Thread(target=self._poll, args=(psutil.Process(pid),), daemon=True).start()

    def __str__(self) -> str:
        return f"{self.bytes / 1e9:.2f} GB"

    def _poll(self, process: psutil.Process) -> None:
        while True:
            try:
                processes = process, *process.children(recursive=True)
                self.bytes = max(self.bytes, sum(p.memory_info().rss for p in processes))
            except psutil.Error:
                if not process.is_running():
                    return
            time.sleep(0.05)
