"""Export of an analysis as an HTML report, a .dman file, a table of records or JSON metrics."""

import io
from collections.abc import Mapping, Sequence, Set
from contextlib import suppress
from pathlib import Path
from typing import Any

from dman.analysis.dataset_analysis import Analysis
from dman.atomic_io import check_writable
from dman.data.writers import OUTPUT_EXTENSIONS, write_records
from dman.errors import InputError
from dman.export import analysis_storage
from dman.export.overwrite_protection import check_overwrite, hash_edit, write_output
from dman.render.analysis_report import render_analysis_report
from dman.serialization import to_json_object

EXTENSIONS = (".html", analysis_storage.ANALYSIS_EXTENSION, *OUTPUT_EXTENSIONS)


def validate_output_path(path: Path) -> str:
    """Validate an output path for `save_analysis`.

    Returns:
        The extension of `path`, in lowercase.

    Raises:
        InputError: `path` is not writable, or its extension is not in `EXTENSIONS`.
    """
    check_writable(path)
    if path.suffix.lower() not in EXTENSIONS:
        raise InputError(
            f"Cannot write {path.name}: the extension must be one of {', '.join(EXTENSIONS)}.",
            code="unsupported_output_format",
            path=path,
        )
    return path.suffix.lower()


def check_analysis_overwrite(path: Path, edit_hashes: Set[str]) -> None:
    """Run `check_overwrite`. A saved analysis is judged by its content, whoever wrote it."""
    stored_hashes = None
    if path.suffix.lower() == analysis_storage.ANALYSIS_EXTENSION:
        with suppress(OSError, InputError):
            stored_hashes = hash_analysis_edits(open_analysis(path))
    check_overwrite(path, edit_hashes, stored_hashes)


def hash_analysis_edits(analysis: Analysis) -> set[str]:
    """Return a hash of each label correction and each group override of `analysis`."""
    corrections = ((analysis.entries[i], label) for i, label in analysis.corrections.items())
    return hash_group_overrides(analysis.group_overrides) | {
        hash_edit(record.row, record.text, record.aspect_key, label)
        for record, label in corrections
    }


def hash_group_overrides(group_overrides: Mapping[str, str]) -> set[str]:
    """Return a hash of each (term, group) pair."""
    return {hash_edit(term, group) for term, group in group_overrides.items()}


def export_analysis(analysis: Analysis, extension: str, columns: Sequence[str] = ()) -> bytes:
    """Return the content that `save_analysis` writes for `extension`, one of `EXTENSIONS`."""
    if extension == ".html":
        return render_analysis_report(analysis, columns).encode()
    if extension == analysis_storage.ANALYSIS_EXTENSION:
        return analysis_storage.serialize_analysis(analysis)
    file = io.BytesIO()
    write_records(analysis.records, file, extension, analysis.provenance.labels.names)
    return file.getvalue()


def save_analysis(
    analysis: Analysis, path: str | Path, *, columns: Sequence[str] = (), overwrite: bool = False
) -> None:
    """Write an analysis to a file.

    Args:
        analysis: The analysis.
        path: Its extension selects the format: .html for a report, .dman for a file that
            `open_analysis` reads, or a table format such as .csv for the records.
        columns: The input columns that a report may chart and list slices of. It shows no other.
        overwrite: Whether to replace a file that holds a user's work: one with corrections or
            groups that `analysis` lacks, or one that another program wrote or edited.

    Raises:
        InputError: `path` is not writable, has an unsupported extension or holds a user's work, or
            a name in `columns` is unknown.
    """
    path, edit_hashes = Path(path), hash_analysis_edits(analysis)
    extension = validate_output_path(path)
    if not overwrite:
        check_analysis_overwrite(path, edit_hashes)
    content = export_analysis(analysis, extension, columns)
    stored_hashes = set() if extension == ".html" else edit_hashes
    with write_output(path, overwrite=True, edit_hashes=stored_hashes) as file:
        file.write(content)


def open_analysis(path: str | Path) -> Analysis:
    """Read an analysis from a file.

    Args:
        path: A .dman file from this or an earlier release.

    Returns:
        The analysis, with its corrections, groups and evaluations.

    Raises:
        InputError: The file is invalid, exceeds a size limit or has a later format.
    """
    return analysis_storage.deserialize_analysis(Path(path).read_bytes(), str(path))


def build_metrics_json(analysis: Analysis, columns: Sequence[str] = ()) -> dict[str, Any]:
    """Build the output of `dman evaluate FILE --json`.

    Args:
        analysis: The analysis.
        columns: The input columns whose slices are included.

    Returns:
        The row counts and any metrics. An estimate is [value, low, high], and an example is its
        row number.
    """
    output: dict[str, Any] = {"totals": to_json_object(analysis.row_counts)}
    if analysis.has_metrics:
        row_numbers = analysis.frame["row"]
        output |= {
            "metrics": to_json_object(analysis.metrics),
            "calibration": to_json_object(analysis.calibration),
            "slices": [
                to_json_object(data_slice) | {"members": len(data_slice.members)}
                for data_slice in analysis.select_slices(columns)
            ],
            "driving_words": analysis.error_top_words.to_dict("index"),
            "borrowed_evidence": row_numbers[analysis.cross_aspect_errors].tolist(),
            "confident_disagreements": row_numbers[analysis.confident_errors].tolist(),
        }
    if analysis.comparison:
        output["comparison"] = to_json_object(analysis.comparison)
    if analysis.leaderboard:
        output["leaderboard"] = to_json_object(analysis.leaderboard)
    return output
