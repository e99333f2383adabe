"""Selects the examples for checkpoint evaluation. It imports no torch."""

from collections.abc import Sequence
from pathlib import Path

from dman.data.sample import load_sample
from dman.datasets.registry import DATASETS
from dman.datasets.splits import load_splits, require_file
from dman.errors import InputError
from dman.schemas.examples import Example


def load_evaluation_data(
    datasets: Sequence[str], split: str, data_directory: Path, include_arts: bool
) -> tuple[list[Example], dict[str, Path]]:
    """Load one split of the public datasets.

    Args:
        datasets: The datasets' names.
        split: "test", "validation", or "sample" for the bundled sample.
        data_directory: The directory of the public datasets.
        include_arts: Whether to add the ARTS robustness test sets.

    Returns:
        The examples, and the path of each dataset's ARTS file if `include_arts` is true.

    Raises:
        InputError: A file is missing, or ARTS does not apply to `datasets` and `split`.
    """
    if split == "sample":
        examples = load_sample()
    else:
        examples = getattr(load_splits(data_directory, datasets), split)
    if not include_arts:
        return examples, {}
    arts_paths = {
        name: require_file(data_directory / path)
        for name in datasets
        if (path := DATASETS[name].arts)
    }
    if not arts_paths or split != "test":
        raise InputError(
            "ARTS perturbs the Lap14 and Rest14 test sets. "
            "Use the test split, and a term model that was trained on those datasets.",
            code="arts_not_applicable",
            split=split,
        )
    return examples, arts_paths
