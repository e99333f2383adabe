"""Replaces an existing output only if none of a user's work is lost.

Each output's checksum is recorded in the home directory, with hashes of the corrections and groups
that it contains. A file that does not match its record was written or edited by another program.
"""

import hashlib
import os
from collections.abc import Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from dman.atomic_io import PRIVATE_DIRECTORY_MODE, atomic_write
from dman.errors import InputError
from dman.paths import get_home_directory
from dman.pretrained import compute_sha256


@contextmanager
def write_output(
    path: Path, overwrite: bool, edit_hashes: Set[str] = frozenset()
) -> Iterator[BinaryIO]:
    """Write an output atomically, and record it.

    Args:
        path: The destination.
        overwrite: Whether to skip `check_overwrite`.
        edit_hashes: The `hash_edit` of each of the user's edits that the new content contains.

    Yields:
        The file to write to.

    Raises:
        InputError: `path` is not writable, or holds a user's work.
        OutputError: Writing failed.
    """
    with atomic_write(path) as file:
        yield file
        if not overwrite:
            check_overwrite(path, edit_hashes)
    record_path = _get_record_path(path)
    with suppress(OSError, InputError):  # an output without a record is protected
        record_path.parent.mkdir(PRIVATE_DIRECTORY_MODE, parents=True, exist_ok=True)
        with atomic_write(record_path, is_private=True) as file:
            file.write("\n".join([compute_sha256(path), *edit_hashes]).encode())


def check_overwrite(
    path: Path, edit_hashes: Set[str] = frozenset(), stored_hashes: Set[str] | None = None
) -> None:
    """Check that replacing `path` loses none of a user's work.

    Args:
        path: The destination, which need not exist.
        edit_hashes: The edits that the new content contains.
        stored_hashes: The edits that `path` contains, or None to read them from its record.

    Raises:
        InputError: `path` is not an unmodified output, or has edits that `edit_hashes` lacks.
    """
    if not (path.is_file() and path.stat().st_size):
        return
    if stored_hashes is None:
        stored_hashes = _read_recorded_hashes(path)
    if stored_hashes is None:
        cause = "DMAN did not write it or has no record of it, or it was edited since"
    elif lost_count := len(stored_hashes - edit_hashes):
        cause = f"{lost_count:,} of its label corrections and group edits would be lost"
    else:
        return
    raise InputError(
        f"{path} was not replaced: {cause}. Specify another path, or enable overwrite.",
        code="output_has_user_work",
        path=path,
    )


def hash_edit(*values: object) -> str:
    """Return a digest of the `values` that identify one edit, so that no record holds a text."""
    return hashlib.sha256(ascii(values).encode()).hexdigest()


def _read_recorded_hashes(path: Path) -> set[str] | None:
    """Return the recorded edits of `path`, or None if it does not match its record."""
    with suppress(OSError, ValueError):
        checksum, *edit_hashes = _get_record_path(path).read_text("ascii").split()
        if checksum == compute_sha256(path):
            return set(edit_hashes)
    return None


def _get_record_path(path: Path) -> Path:
    name = hashlib.sha256(os.fsencode(path.resolve())).hexdigest()
    return get_home_directory() / "outputs" / name
