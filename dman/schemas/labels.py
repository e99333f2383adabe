"""The classes that a model predicts."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Self

from dman.errors import InputError

Polarity = Literal[-1, 0, 1]
LabelNames = Sequence[str] | Mapping[str, str]
"""New names for a model's labels: all in the order of its logits, or some by current name."""

_POLARITY_BY_WORD: dict[str, Polarity] = {
    "negative": -1,
    "neg": -1,
    "neutral": 0,
    "neu": 0,
    "positive": 1,
    "pos": 1,
}


@dataclass(frozen=True)
class LabelSchema:
    """A model's labels, in the order of its logits.

    Attributes:
        names: At least two distinct names.
        polarities: For each name, -1 (negative), 0 (neutral) or 1 (positive). None if the labels
            are not sentiments.
    """

    names: tuple[str, ...]
    polarities: tuple[Polarity, ...] | None = None

    def __post_init__(self) -> None:
        if len(self.names) < 2 or len(set(self.names)) < len(self.names) or not all(self.names):
            raise InputError(
                f"labels must have at least two distinct names, got {self.names}.",
                code="invalid_label_schema",
            )
        if self.polarities is not None and len(self.polarities) != len(self.names):
            raise InputError(
                f"labels has {len(self.names)} names but {len(self.polarities)} polarities.",
                code="invalid_label_schema",
            )

    @classmethod
    def from_names(cls, names: Sequence[str], new_names: LabelNames | None = None) -> Self:
        """Build a schema, with polarities if every name states one.

        Args:
            names: The model's own names, in the order of its logits.
            new_names: Their replacements, if any.

        Raises:
            InputError: `new_names` does not fit `names`, or two names differ only in case.
        """
        if isinstance(new_names, Mapping) and new_names.keys() <= {*names}:
            renamed = tuple(new_names.get(name, name) for name in names)
        else:
            renamed = tuple(names if new_names is None else new_names)
            if isinstance(new_names, str | Mapping):
                renamed = ()
        # Gold labels and other models' labels are matched without case.
        keys = {name.strip().casefold() for name in renamed if isinstance(name, str)} - {""}
        if not len(keys) == len(renamed) == len(names):
            raise InputError(
                f"label_names must give a distinct name to each of the model's {len(names)} "
                f"labels ({', '.join(names)}), got {new_names!r}.",
                code="invalid_label_names",
                labels=names,
            )
        polarities = tuple(p for p in map(infer_polarity, renamed) if p is not None)
        return cls(renamed, polarities if len(polarities) == len(renamed) else None)

    def __len__(self) -> int:
        return len(self.names)

    def get_index(self, name: str) -> int:
        """Return the index of a label's logit.

        Raises:
            InputError: `name` is not one of the labels.
        """
        if name not in self.names:
            raise InputError(
                f"The label must be one of {', '.join(self.names)}, not {name!r}.",
                code="unknown_label",
                label=name,
            )
        return self.names.index(name)

    def match_name(self, name: str) -> str:
        """Return the label that equals `name` without case, or `name` if there is none."""
        return next((own for own in self.names if own.casefold() == name.casefold()), name)

    def is_comparable(self, other: "LabelSchema") -> bool:
        """Return whether at least two labels of `other` are also these, without case."""
        return len({*map(self.match_name, other.names)} & {*self.names}) >= 2


def infer_polarity(name: str) -> Polarity | None:
    """Return the polarity of the one sentiment word in `name`, or None if absent or negated."""
    words = set(re.findall("[a-z]+", name.lower()))
    polarity_words = words & _POLARITY_BY_WORD.keys()
    if len(polarity_words) != 1 or words & {"not", "non"}:
        return None
    return _POLARITY_BY_WORD[polarity_words.pop()]


LABELS = ("negative", "neutral", "positive")
DEFAULT_LABELS = LabelSchema(LABELS, polarities=(-1, 0, 1))
