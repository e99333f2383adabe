"""Loads the public datasets, split so that no held-out sentence is trained on."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from dman.data.formats.inline_annotations import parse_annotated_line
from dman.data.formats.towe import parse_towe
from dman.datasets.opinion_alignment import add_opinions
from dman.datasets.registry import DATASETS
from dman.datasets.text_hashing import hash_text, normalize_for_deduplication
from dman.errors import InputError
from dman.paths import CORPUS_DIRECTORY
from dman.schemas.examples import Example

MIN_QUOTATION_LENGTH = 26  # letters; a shorter text may be inside another by coincidence
VALIDATION_MODULUS = 10  # one sentence in this many, where a dataset has no validation set
_SENTENCE_BOUNDARY = re.compile(r"(?<=[.!?])\s+")


@dataclass(frozen=True)
class Splits:
    """Examples of every dataset; `Example.source` is the dataset's name."""

    train: list[Example]
    validation: list[Example]
    test: list[Example]


def load_splits(data_directory: Path, names: Sequence[str]) -> Splits:
    """Load datasets so that each text is in one split only.

    Args:
        data_directory: The directory that `dman data` fills.
        names: Keys of `DATASETS`. A training text in several datasets is taken from the first.

    Raises:
        InputError: A file is missing.
    """
    train: list[Example] = []
    validation, test = [], []
    for name in names:
        test += _read_split(data_directory, name, "test")
        examples = _read_split(data_directory, name, "train")
        if DATASETS[name].retweets:
            examples = _remove_quotations(examples, test)
        train += _remove_duplicates(examples, train)
        if DATASETS[name].validation:
            validation += _read_split(data_directory, name, "validation")
        else:
            validation += [e for e in examples if hash_text(e.text) % VALIDATION_MODULUS == 0]
    validation = _remove_duplicates(validation, test)
    return Splits(remove_held_out(train, validation + test), validation, test)


def remove_held_out(examples: Iterable[Example], held_out: Iterable[Example]) -> list[Example]:
    """Remove each example that equals a held-out text or shares a sentence with one."""
    held_out_keys = {key for example in held_out for key in _get_sentence_keys(example.text)}
    return [e for e in examples if held_out_keys.isdisjoint(_get_sentence_keys(e.text))]


def load_corpus() -> list[Example]:
    """Load the project's model-labelled training text. Each file's stem is a source."""
    corpus = []
    for path in sorted(CORPUS_DIRECTORY.glob("*.txt")):
        lines = path.read_text(encoding="utf-8").splitlines()
        examples = [parse_annotated_line(line, path.stem) for line in lines]
        has_implicit = any(mention.implicit for e in examples for mention in e.mentions)
        corpus += [replace(example, implicit_exhaustive=has_implicit) for example in examples]
    return corpus


def require_file(path: Path) -> Path:
    """Return the path of a public file.

    Raises:
        InputError: The file is missing.
    """
    if not path.is_file():
        raise InputError(
            f"{path} is missing. Download it with `dman data`, or specify another data directory.",
            code="dataset_not_found",
            path=path,
        )
    return path


def _read_split(data_directory: Path, name: str, split: str) -> list[Example]:
    dataset = DATASETS[name]
    examples = [
        replace(e, exhaustive=dataset.exhaustive, implicit_exhaustive=dataset.implicit_exhaustive)
        for path in getattr(dataset, split)
        for e in dataset.reader(require_file(data_directory / path), name)
    ]
    if not dataset.towe:
        return examples
    towe_path = require_file(data_directory / dataset.towe / f"{split}.tsv")
    towe_lines = towe_path.read_text(encoding="utf-8").splitlines()
    return list(add_opinions(examples, parse_towe(towe_lines, name)))


def _get_sentence_keys(text: str) -> set[str]:
    """Return the normalized text and its normalized sentences of more than one word."""
    sentences = [sentence for sentence in _SENTENCE_BOUNDARY.split(text) if " " in sentence]
    return {normalize_for_deduplication(part) for part in (text, *sentences)} - {""}


def _remove_duplicates(examples: Iterable[Example], others: Iterable[Example]) -> list[Example]:
    keys = {normalize_for_deduplication(example.text) for example in others}
    return [e for e in examples if normalize_for_deduplication(e.text) not in keys]


def _remove_quotations(examples: Iterable[Example], held_out: Iterable[Example]) -> list[Example]:
    held_out_keys = [normalize_for_deduplication(example.text) for example in held_out]
    held_out_keys = [key for key in held_out_keys if len(key) >= MIN_QUOTATION_LENGTH]

    def is_quotation(key: str) -> bool:
        return len(key) >= MIN_QUOTATION_LENGTH and any(
            key in other or other in key for other in held_out_keys
        )

    return [e for e in examples if not is_quotation(normalize_for_deduplication(e.text))]
