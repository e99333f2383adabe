"""Detects that a file was edited or replaced between two reads."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from dman.errors import InputError


@dataclass(frozen=True)
class FileVersion:
    """A file's inode, size and modification time. The default, with no path, never changes."""

    path: Path | None = None
    signature: tuple[int, int, int] | None = None

    @classmethod
    def from_source(cls, source: object) -> Self:
        """Return the current version of `source`, or the default if it is not a path."""
        if not isinstance(source, Path):
            return cls()
        try:
            status = source.stat()
        except OSError:
            return cls(source)
        return cls(source, (status.st_ino, status.st_size, status.st_mtime_ns))

    def check_unchanged(self) -> None:
        """Raise `InputError` if the file now has another version."""
        if self != self.from_source(self.path):
            raise build_input_changed_error(str(self.path))

    @contextmanager
    def require_unchanged(self) -> Iterator[None]:
        """Run `check_unchanged` after the block, also if reading a changed file made it fail."""
        try:
            yield
        except Exception:
            self.check_unchanged()
            raise
        self.check_unchanged()


def build_input_changed_error(name: str) -> InputError:
    """Return the error for an input that changed while it was in use."""
    return InputError(
        f"{name} was edited or replaced while it was being read, so no result was written. "
        "Run this again, and do not change it until the run ends.",
        code="input_changed",
        file=name,
    )
