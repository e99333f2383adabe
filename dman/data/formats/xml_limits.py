"""Checks the size of XML before it is parsed into elements, which need many times its memory."""

from collections.abc import Collection
from contextlib import suppress
from typing import IO
from xml.parsers import expat

from dman.data import limits
from dman.errors import InputError

_BLOCK_BYTES = 1 << 18
_HINT = "Export the reviews as CSV."


def build_entity_error(file_name: str) -> InputError:
    """Return the error for a file that declares XML entities."""
    return InputError(
        f"{file_name} declares XML entities. Remove its DOCTYPE.",
        code="malformed_file",
        file=file_name,
    )


class XmlLimitChecker:
    """Enforces the limits over all XML parts of one file.

    Args:
        file_name: The name used in error messages.
        record_tags: The tags of the elements that the reader streams one at a time.
    """

    def __init__(self, file_name: str, record_tags: Collection[str]) -> None:
        self._file_name, self._record_tags = file_name, record_tags
        self._record_count = 0
        self._non_record_count = 0  # elements outside every record
        self._checked_parts: set[str] = set()

    def check_part(self, stream: IO[bytes], part_name: str = "") -> None:
        """Check one XML document. Reporting malformed XML is left to its reader.

        Args:
            stream: The document.
            part_name: Its name in the archive. Each name is checked only once.

        Raises:
            InputError: The file exceeds a limit or declares entities.
        """
        if part_name in self._checked_parts:
            return
        self._checked_parts.add(part_name)
        name, record_tags = self._file_name, self._record_tags
        depth = record_depth = record_elements = record_bytes = 0

        def handle_start(tag: str, attributes: object) -> None:
            nonlocal depth, record_depth, record_elements, record_bytes
            depth += 1
            if depth > limits.MAX_NESTING_DEPTH:
                limits.check_limit(
                    name, depth, limits.MAX_NESTING_DEPTH, "levels of nesting", "Flatten it."
                )
            if record_depth:
                record_elements += 1
                return
            record_elements = record_bytes = 0
            if tag.rpartition(":")[2] in record_tags:
                record_depth = depth
                self._record_count += 1
            else:
                self._non_record_count += 1

        def handle_end(tag: str) -> None:
            nonlocal depth, record_depth
            if depth == record_depth:
                record_depth = 0
            depth -= 1

        def reject_entity(*declaration: object) -> None:
            raise build_entity_error(name)

        parser = expat.ParserCreate()
        parser.StartElementHandler, parser.EndElementHandler = handle_start, handle_end
        parser.EntityDeclHandler = reject_entity
        with suppress(expat.ExpatError):
            while block := stream.read(_BLOCK_BYTES):
                record_bytes += len(block)
                parser.Parse(block)
                non_record_count = self._non_record_count
                for amount, limit, unit in (
                    (record_bytes, limits.MAX_LINE_CHARACTERS, "bytes in one row"),
                    (record_elements, limits.MAX_ROW_ELEMENTS, "XML elements in one row"),
                    (non_record_count, limits.MAX_NON_ROW_ELEMENTS, "XML elements outside rows"),
                    (self._record_count, limits.MAX_IN_MEMORY_ITEMS, "rows and strings"),
                ):
                    limits.check_limit(name, amount, limit, unit, _HINT)
