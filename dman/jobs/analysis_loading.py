"""Gets an analysis from a path, which is either a saved analysis or a dataset to score."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from dman.analysis.dataset_analysis import Analysis
from dman.atomic_io import check_output_is_not_input
from dman.errors import InputError
from dman.export.analysis_export import open_analysis, validate_output_path
from dman.export.analysis_storage import ANALYSIS_EXTENSION


def is_saved_analysis(path: Path) -> bool:
    """Return whether `path` has the extension of a saved analysis."""
    return path.suffix.lower() == ANALYSIS_EXTENSION


def load_or_analyze(
    path: Path,
    analyze: Callable[[], Analysis],
    output_paths: Iterable[Path] = (),
    scoring_options: Sequence[str] = (),
) -> Analysis:
    """Open a saved analysis, or analyze any other file.

    Args:
        path: The input file.
        analyze: Scores the file. It is not called for a saved analysis, so no model is loaded.
        output_paths: Where the caller will save the analysis. They are validated first.
        scoring_options: The names of the settings, columns and terms that the user specified.

    Returns:
        The analysis.

    Raises:
        InputError: The input or an output path is invalid, or `scoring_options` is not empty
            and the file is a saved analysis.
    """
    for output_path in output_paths:
        validate_output_path(output_path)
        check_output_is_not_input(output_path, [path])
    if not is_saved_analysis(path):
        return analyze()
    if scoring_options:
        raise InputError(
            f"{path} is already scored, so settings, columns and terms cannot apply. "
            "Omit them, or specify the original file.",
            code="already_scored",
            path=path,
            options=scoring_options,
        )
    return open_analysis(path)
