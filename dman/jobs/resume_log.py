"""An append-only log of finished records, from which an interrupted run resumes."""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, Literal

from dman.atomic_io import open_private_file, wrap_write_errors
from dman.data.writers import format_json_line
from dman.errors import InputError

_HEADER_PREFIX = b'{"journal":'
_MAX_HEADER_DIFFERENCE = 1 << 20  # bytes; bounds the read of a file that is not a log


class ResumeLog:
    """A header line, then one JSON line for each record, with a CRC-32 line after each chunk."""

    def __init__(
        self, path: Path, run_key: dict[str, Any], input_digest: str = "", overwrite: bool = False
    ) -> None:
        """Open or create the private log, and truncate it after its last valid chunk.

        Args:
            path: The log file.
            run_key: Every value that the records depend on. A log with another key is reset.
            input_digest: The checksum of the input.
            overwrite: Whether to reset a log that has records of another input.

        Raises:
            InputError: `path` exists and is not a resume log, or has records of another input.
            OutputError: Writing failed.
        """
        self.path = path
        self._header = format_json_line({"journal": run_key, "input": input_digest}).encode()
        with wrap_write_errors(path), open(path, "a+b", opener=open_private_file) as file:
            file.seek(0)
            stored_header = file.readline(len(self._header) + _MAX_HEADER_DIFFERENCE)
            if not _HEADER_PREFIX.startswith(stored_header[: len(_HEADER_PREFIX)]):
                raise InputError(
                    f"{path} exists, and DMAN did not write it. Move it.",
                    code="output_exists",
                    path=path,
                )
            if stored_header == self._header:
                self._size = _find_end_of_valid_chunks(file)
                file.truncate(self._size)
                return
            is_other_input = _parse_input_digest(stored_header) not in (None, input_digest)
            if is_other_input and file.read(1) and not overwrite:
                raise InputError(
                    f"The input was edited or replaced after the interrupted run in {path}, so "
                    "that run cannot resume. Restore the input, or enable overwrite to restart.",
                    code="resume_input_changed",
                    path=path,
                )
            file.truncate(0)
            self._size = file.write(self._header)

    def append_chunk(self, records: Iterable[dict[str, Any]]) -> None:
        """Append `records` and their checksum.

        Raises:
            InputError: Another run has changed the file.
            OutputError: Writing failed.
        """
        chunk = "".join(map(format_json_line, records)).encode()
        with wrap_write_errors(self.path), self._open_after_header("r+b") as file:
            file.seek(self._size)
            self._size += file.write(chunk + _format_checksum_line(zlib.crc32(chunk)))

    def iter_records(self) -> Iterator[dict[str, Any]]:
        """Yield every record, in order.

        Raises:
            InputError: Another run has changed the file.
        """
        with self._open_after_header("rb") as file:
            yield from (json.loads(line) for line in file if line.startswith(b"{"))

    @contextmanager
    def _open_after_header(self, mode: Literal["rb", "r+b"]) -> Iterator[BinaryIO]:
        if self.path.is_file() and self.path.stat().st_size == self._size:
            with self.path.open(mode) as file:
                if file.readline() == self._header:
                    yield file
                    return
        raise InputError(
            f"{self.path} was changed, probably by another run with the same output. "
            "Wait for that run, or specify another output path.",
            code="output_in_use",
            path=self.path,
        )


def _parse_input_digest(header: bytes) -> str | None:
    with suppress(ValueError):
        return json.loads(header).get("input")
    return None


def _find_end_of_valid_chunks(file: BinaryIO) -> int:
    """Read from the current offset, and return the offset after the last verified chunk."""
    end_offset, checksum = file.tell(), 0
    for line in file:
        if line.startswith(b"{"):
            checksum = zlib.crc32(line, checksum)
        elif line == _format_checksum_line(checksum):
            end_offset, checksum = file.tell(), 0
        else:
            break
    return end_offset


def _format_checksum_line(checksum: int) -> bytes:
    return b"%d\n" % checksum
