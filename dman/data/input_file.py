"""A file on disk or in memory, read as bytes or as decoded text."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import BinaryIO, cast

from charset_normalizer import from_bytes

from dman.data import limits
from dman.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # in order of preference
_UTF8_SEQUENCE = re.compile(rb"[\xc2\xc3][\x80-\xbf]|\xe2[\x80-\xbf]{2}|\xf0\x9f[\x80-\xbf]{2}")
_BLOCK_BYTES = 16_384
_MAX_SAMPLE_BLOCKS = 16
_PREFIX_CHARACTERS = 4096

GZIP_SIGNATURE = b"\x1f\x8b"


def resolve_encoding(name: str) -> str:
    """Return the canonical name of the text encoding `name`, or raise `InputError`."""
    try:
        io.TextIOWrapper(io.BytesIO(), name)  # unlike `lookup`, it rejects codecs such as hex
    except (LookupError, ValueError) as error:
        raise InputError(
            f"encoding={name!r} is not a text encoding. Specify one such as utf-8, cp1252 or "
            "mac-roman.",
            code="unknown_encoding",
            encoding=name,
        ) from error
    return codecs.lookup(name).name


@dataclass(frozen=True)
class InMemoryFile:
    """A named file whose content is in memory."""

    name: str
    content: bytes = field(repr=False)


@dataclass(frozen=True)
class InputFile:
    """A file that can be read repeatedly. No handle stays open between reads.

    Every read raises `InputError` if the file is missing, unreadable or cannot be decoded.
    A gzip file is decompressed as it is read.

    Attributes:
        source: The file.
        requested_encoding: The name of the codec, or None to detect it.
    """

    source: Path | InMemoryFile
    requested_encoding: str | None = None

    @property
    def name(self) -> str:
        """The file name, without its directory."""
        return self.source.name

    @property
    def extension(self) -> str:
        """The lower-case extension, with its dot, that precedes any ".gz"."""
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    @cached_property
    def is_compressed(self) -> bool:
        """Whether the file is a gzip file, other than a saved analysis."""
        with self._open_raw() as stream:
            return stream.read(2) == GZIP_SIGNATURE and self.extension != ".dman"

    @cached_property
    def size(self) -> int:
        """The size in bytes after decompression, which stops just beyond `MAX_FILE_BYTES`."""
        with self._open_raw() as stream:
            size = stream.seek(0, io.SEEK_END)
        if self.is_compressed and size <= limits.MAX_FILE_BYTES:
            with self.open() as stream:
                return stream.seek(limits.MAX_FILE_BYTES + 1)
        return size

    @cached_property
    def encoding(self) -> str:
        """The canonical name of the requested or detected codec."""
        return resolve_encoding(self.requested_encoding or self._detect_encoding())

    @cached_property
    def prefix(self) -> str:
        """The first characters without leading whitespace, for format detection."""
        return self.read_text(_PREFIX_CHARACTERS).lstrip()

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open the file as a binary stream of its decompressed content."""
        with self._open_raw() as stream:
            try:
                yield (
                    cast(BinaryIO, gzip.GzipFile(fileobj=stream)) if self.is_compressed else stream
                )
            except (gzip.BadGzipFile, EOFError, zlib.error) as error:
                raise InputError(
                    f"{self.name} is a truncated or corrupt gzip file. Download it again.",
                    code="malformed_file",
                    file=self.name,
                ) from error

    def read_bytes(self, size: int) -> bytes:
        """Return the first `size` bytes."""
        with self.open() as stream:
            return stream.read(size)

    def read_text(self, size: int = -1) -> str:
        """Return the first `size` characters, or all of them by default."""
        with self._open_text() as stream:
            return stream.read(size)

    def iter_lines(self) -> Iterator[str]:
        """Yield every line with its original line ending."""
        max_length = limits.MAX_LINE_CHARACTERS
        with self._open_text() as stream:
            lines = iter(lambda: stream.readline(max_length + 1), "")
            for line_number, line in enumerate(lines, 1):
                if len(line) > max_length:
                    location = f"{self.name}, line {line_number},"
                    limits.check_limit(location, len(line), max_length, "characters")
                yield line

    def iter_nonblank_lines(self) -> Iterator[tuple[int, str]]:
        """Yield the number and the text, without its line ending, of each non-blank line."""
        for line_number, line in enumerate(self.iter_lines(), 1):
            if line.strip():
                yield line_number, line.rstrip("\r\n")

    def count_lines(self) -> int:
        """Count line endings in the raw bytes, which is much faster than decoding."""
        with self.open() as stream:
            blocks = iter(lambda: stream.read(_BLOCK_BYTES), b"")
            return sum(max(block.count(b"\n"), block.count(b"\r")) for block in blocks)

    def check_single_encoding(self) -> None:
        """Raise `InputError` if a file that was detected as Windows-1252 also contains UTF-8."""
        if self.requested_encoding or self.encoding != "cp1252":
            return
        for line_number, line in enumerate(self.iter_lines(), 1):
            if _UTF8_SEQUENCE.search(line.encode("cp1252")):
                raise InputError(
                    f"{self.name} mixes encodings: line {line_number} is UTF-8, but other text is "
                    "Windows-1252. Save each source file as UTF-8 and join them again, or specify "
                    "the encoding.",
                    code="invalid_encoding",
                    file=self.name,
                    line=line_number,
                )

    def build_encoding_error(self) -> InputError:
        """Return the error for a file that is not text in the requested or a detected encoding."""
        encodings = self.requested_encoding or "UTF-8, UTF-16 or Windows-1252"
        return InputError(
            f"{self.name} is not text in {encodings}: it is binary, corrupt or in another "
            "encoding. Specify its encoding, or save it again as CSV UTF-8.",
            code="invalid_encoding",
            file=self.name,
        )

    @contextmanager
    def _open_raw(self) -> Iterator[BinaryIO]:
        if isinstance(self.source, InMemoryFile):
            yield io.BytesIO(self.source.content)
            return
        try:
            if not self.source.is_file():
                raise InputError(
                    f"{self.source} does not exist or is not a file. Check the path.",
                    code="file_not_found",
                    path=self.source,
                )
            with self.source.open("rb") as stream:
                yield stream
        except OSError as error:
            raise InputError(
                f"{self.source} cannot be read ({error.strerror or error}). Check its "
                "permissions, and close any program that has it open.",
                code="unreadable_file",
                path=self.source,
            ) from error

    @contextmanager
    def _open_text(self) -> Iterator[io.TextIOWrapper]:
        codec = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        with self.open() as stream:
            try:
                yield io.TextIOWrapper(stream, codec, newline="")
            except UnicodeDecodeError as error:
                offset = stream.tell() - len(error.object) + error.start
                raise InputError(
                    f"{self.name} is truncated or is not {self.encoding.upper()} at byte "
                    f"{offset:,}. Specify its encoding, or save it again as UTF-8.",
                    code="invalid_encoding",
                    file=self.name,
                    offset=offset,
                ) from error
            except UnicodeError as error:  # UTF-16 without a byte-order mark
                raise self.build_encoding_error() from error

    def _detect_encoding(self) -> str:
        # The threshold is disabled because the library scores emoji as decoding errors. For the
        # same reason its own ranking, `best()`, can prefer Windows-1252 for valid UTF-8.
        matches = from_bytes(
            self._read_sample(), cp_isolation=_ENCODINGS, threshold=1e9, preemptive_behaviour=False
        )
        if not matches:
            raise self.build_encoding_error()
        return min((m.encoding for m in matches), key=_ENCODINGS.index)

    def _read_sample(self) -> bytes:
        """Return the first block and the first non-ASCII blocks, to bound detection's memory."""
        blocks: list[bytes] = []
        with self.open() as stream:
            while len(blocks) < _MAX_SAMPLE_BLOCKS and (block := stream.read(_BLOCK_BYTES)):
                # Extend the block so that it does not end inside a multi-byte character.
                while not block[-4:].isascii() and len(block) < 64 * _BLOCK_BYTES:
                    if not (next_bytes := stream.read(64)):
                        break
                    block += next_bytes
                if not blocks or not block.isascii():
                    blocks.append(block)
        return b"".join(blocks)
