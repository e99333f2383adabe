"""Atomic file writes, and validation of output paths."""

import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dman.errors import InputError, OutputError

PRIVATE_FILE_MODE = 0o600
PRIVATE_DIRECTORY_MODE = 0o700


@contextmanager
def atomic_write(path: Path, is_private: bool = False) -> Iterator[BinaryIO]:
    """Write a file atomically.

    Args:
        path: The destination. It keeps its permissions or, if it is new, gets the default ones.
        is_private: Whether only the owner may access the finished file, instead.

    Yields:
        A private temporary file that replaces `path` only if the block raises no exception.

    Raises:
        InputError: `path` is not a writable file path.
        OutputError: Writing failed, for example on a full disk.
    """
    check_writable(path)
    # The random name and exclusive mode prevent opening another writer's file or a symlink.
    temporary_path = path.with_name(f".{path.name[:40]}.{secrets.token_hex(4)}.writing")
    with wrap_write_errors(path):
        try:
            with open(temporary_path, "xb", opener=open_private_file) as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            if not is_private:
                with suppress(OSError):  # FAT and some network file systems have no modes
                    temporary_path.chmod(_get_final_mode(path, temporary_path))
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)


def open_private_file(path: str, flags: int) -> int:
    """Open a file descriptor, as the `opener` of `open`. Only its owner can access a new file."""
    return os.open(path, flags, PRIVATE_FILE_MODE)


@contextmanager
def wrap_write_errors(path: Path) -> Iterator[None]:
    """Convert an `OSError` in the block to an `OutputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise OutputError(
            f"{path} could not be written ({error.strerror or error}). Check the free disk space "
            "and the directory's permissions, then run this again: completed work is kept.",
            code="write_failed",
            path=path,
        ) from error


def check_writable(path: Path) -> None:
    """Check that a regular file can be written at `path`.

    Raises:
        InputError: `path` is a directory, a pipe, a device or read-only, or its parent is missing.
    """
    if path.is_dir():
        raise InputError(
            f"{path} is a directory. Specify a file path.", code="invalid_output_path", path=path
        )
    if path.exists() and not path.is_file():
        raise InputError(
            f"{path} is a pipe or a device. Specify a file path.",
            code="invalid_output_path",
            path=path,
        )
    if not path.parent.is_dir():
        raise InputError(
            f"{path} cannot be written: there is no folder {path.parent}. Create it.",
            code="invalid_output_path",
            path=path,
        )
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(
            f"{path} cannot be written: it or its directory is read-only. Specify another path.",
            code="invalid_output_path",
            path=path,
        )


def check_output_is_not_input(output: Path, inputs: Iterable[Path | None]) -> None:
    """Check that writing `output` would not overwrite an input.

    Args:
        output: The path to be written.
        inputs: The input paths. None is ignored.

    Raises:
        InputError: `output` is the same file as an input, including through a link.
    """
    for path in filter(None, inputs):
        if output.exists() and path.exists() and output.samefile(path):
            raise InputError(
                f"{output} is the input file {path}. Specify another output path.",
                code="output_is_input",
                path=output,
            )


def _get_final_mode(path: Path, temporary_path: Path) -> int:
    """Return the mode of `path`, or that of a new file in its directory if it does not exist."""
    if path.exists():
        return stat.S_IMODE(path.stat().st_mode)
    # `os.umask` cannot be read without setting it for every thread, and ignores default ACLs.
    probe_path = temporary_path.with_suffix(".mode")
    probe_path.touch(exist_ok=False)
    try:
        return stat.S_IMODE(probe_path.stat().st_mode)
    finally:
        probe_path.unlink()
