"""The .dman format: an analysis as versioned, gzip-compressed JSON."""

import gzip
import io
import zlib
from collections.abc import Iterable, Sequence

from dman.analysis.dataset_analysis import Analysis
from dman.data import limits
from dman.data.cell_values import replace_surrogates, to_builtin, to_json
from dman.errors import InputError
from dman.schemas.predictions import PredictionRecord
from dman.serialization import FileFormat

ANALYSIS_EXTENSION = ".dman"
FORMAT = FileFormat("saved analysis", 3)  # 1 and 2 lack only fields that have defaults
_BLOCK_SIZE = 1 << 20


def serialize_analysis(analysis: Analysis) -> bytes:
    """Serialize every field of an analysis.

    Raises:
        InputError: The result would exceed the size limits of `deserialize_analysis`.
    """
    content = to_json(FORMAT.serialize(analysis)).encode()
    _check_size(f"The analysis of {analysis.name}", [content], "Save it as a table instead.")
    return gzip.compress(content, compresslevel=3, mtime=0)


def deserialize_analysis(content: bytes, name: str) -> Analysis:
    """Deserialize and validate an analysis.

    Args:
        content: The result of `serialize_analysis`, from this or an earlier release.
        name: The file's name in error messages.

    Returns:
        The analysis.

    Raises:
        InputError: `content` is invalid, exceeds a size limit or has a later format.
    """
    try:
        with gzip.GzipFile(fileobj=io.BytesIO(content)) as file:
            blocks = iter(lambda: file.read(_BLOCK_SIZE), b"")
            _check_size(name, blocks, "Split the original file and analyze each part.")
            file.rewind()
            decompressed = file.read()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(
            f"{name} is truncated or is not a saved analysis. Save it again.",
            code="corrupt_file",
            file=name,
        ) from error
    analysis = FORMAT.load(Analysis, decompressed, name)
    if not _is_consistent(analysis):
        raise InputError(
            f"{name} is damaged: its labels or probabilities do not fit its entries. "
            "Save it again.",
            code="corrupt_file",
            file=name,
        )
    try:
        for record in analysis.entries:
            to_builtin(record.columns, depth=-1)
    except RecursionError:
        raise InputError(
            f"{name} is damaged: a cell is nested more than "
            f"{limits.MAX_NESTING_DEPTH} levels deep. "
            "Save it again.",
            code="corrupt_file",
            file=name,
        ) from None
    overrides = analysis.group_overrides
    analysis.group_overrides = {
        term: replace_surrogates(group) for term, group in overrides.items()
    }
    return analysis


def _check_size(name: str, blocks: Iterable[bytes], hint: str) -> None:
    byte_count = container_count = 0
    for block in blocks:
        byte_count += len(block)
        container_count += block.count(b"[") + block.count(b"{")
        limits.check_limit(
            name, byte_count, limits.MAX_UNCOMPRESSED_BYTES, "bytes when unpacked", hint
        )
        limits.check_limit(
            name, container_count, limits.MAX_IN_MEMORY_ITEMS, "lists and objects", hint
        )


def _is_consistent(analysis: Analysis) -> bool:
    entries, labels, second_model = (
        analysis.entries,
        analysis.provenance.labels.names,
        analysis.comparison_predictions,
    )
    gold_labels = {*analysis.corrections.values(), *(record.label for record in entries)}
    scored_count = sum(record.status == "ok" for record in entries)
    if second_model and not (
        {*second_model.predictions} <= {*second_model.provenance.labels.names, None}
        and len(second_model.predictions) == len(second_model.in_training_set) == scored_count
    ):
        return False
    return (
        bool(entries)
        and all(_is_valid_record(record, labels) for record in entries)
        and all(0 <= index < len(entries) for index in analysis.corrections)
        and gold_labels <= {*labels, None}
    )


def _is_valid_record(record: PredictionRecord, labels: Sequence[str]) -> bool:
    if record.status != "ok":
        return record.prediction is None
    return (
        record.prediction in labels
        and len(record.probabilities) == len(labels)
        and all(0 <= probability <= 1 for probability in record.probabilities)
    )
