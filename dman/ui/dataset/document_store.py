"""Stores the Dataset page's documents in directories that only the owner can read."""

import json
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from dman.analysis.dataset_analysis import Analysis
from dman.atomic_io import atomic_write, wrap_write_errors
from dman.data.table import InMemoryFile, Layout
from dman.errors import InputError
from dman.export.analysis_storage import deserialize_analysis, serialize_analysis
from dman.serialization import FileFormat

_FORMAT = FileFormat("recent analysis", 1, hint="Upload the analysis.dman that is beside it.")
_METADATA_FILE, _INPUT_FILE, _ANALYSIS_FILE = "metadata.json", "input", "analysis.dman"


@dataclass(frozen=True)
class DocumentMetadata:
    """What is stored of a document besides its input file and its analysis.

    Attributes:
        name: The name of the input file.
        summary: The document's description in the list of recent analyses.
        modified_time: The time of the last change, in seconds since the epoch.
        layout: The requested columns and label mapping.
        terms: The user's additional aspect terms.
    """

    name: str
    summary: str
    modified_time: float
    layout: Layout = field(default_factory=Layout)
    terms: tuple[str, ...] = ()


@dataclass(frozen=True)
class DocumentStore:
    """A directory with one subdirectory for each document, named by its ID."""

    directory: Path

    def list_metadata(self) -> dict[str, DocumentMetadata]:
        """Return the metadata by document ID. An unreadable document is listed with its error."""
        metadata = {}
        for path in self.directory.glob(f"*/{_METADATA_FILE}"):
            try:
                metadata[path.parent.name] = _load_metadata(path)
            except InputError as error:
                metadata[path.parent.name] = DocumentMetadata("Unreadable", str(error), 0)
        return metadata

    def save(
        self,
        document_id: str,
        metadata: DocumentMetadata,
        file: InMemoryFile | None,
        analysis: Analysis | None,
    ) -> None:
        """Write a document. Its `file` never changes, so that is written only once.

        Raises:
            DmanError: A file cannot be written, or `analysis` exceeds the format's size limits.
        """
        directory = self.directory / document_id
        with wrap_write_errors(directory):
            for path in (self.directory.parent, self.directory, directory):
                path.mkdir(0o700, parents=True, exist_ok=True)
            if file and not (directory / _INPUT_FILE).exists():
                _write_private_file(directory / _INPUT_FILE, file.content)
            # The metadata precedes the analysis, so that a partial document is listed too.
            content = json.dumps(_FORMAT.serialize(metadata)).encode()
            _write_private_file(directory / _METADATA_FILE, content)
            if analysis:
                _write_private_file(directory / _ANALYSIS_FILE, serialize_analysis(analysis))

    def load(
        self, document_id: str
    ) -> tuple[DocumentMetadata, InMemoryFile | None, Analysis | None]:
        """Return the values that `save` wrote.

        Raises:
            InputError: A file is missing, unreadable or corrupt.
        """
        directory = self.directory / document_id
        input_path, analysis_path = directory / _INPUT_FILE, directory / _ANALYSIS_FILE
        metadata, file, analysis = _load_metadata(directory / _METADATA_FILE), None, None
        if input_path.exists():
            file = InMemoryFile(metadata.name, _read_file(input_path))
        if analysis_path.exists() or not file:
            analysis = deserialize_analysis(_read_file(analysis_path), str(analysis_path))
        return metadata, file, analysis

    def delete(self, document_id: str) -> None:
        """Delete a document's files, if it has any.

        Raises:
            OutputError: They cannot be deleted.
        """
        if (directory := self.directory / document_id).exists():
            with wrap_write_errors(directory):
                shutil.rmtree(directory)


def _load_metadata(path: Path) -> DocumentMetadata:
    return _FORMAT.load(DocumentMetadata, _read_file(path), str(path))


def _read_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}).", code="unreadable_file", file=str(path)
        ) from error


def _write_private_file(path: Path, content: bytes) -> None:
    with atomic_write(path) as file:
        file.write(content)
    path.chmod(0o600)
