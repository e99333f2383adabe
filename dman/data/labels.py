"""Maps the values of a label column to a model's labels. Numeric codes are never guessed."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import Any

from dman.data.cell_values import to_text
from dman.errors import InputError
from dman.schemas.labels import LabelSchema

_NON_LABELS = ("", "conflict", "mixed", "none", "null", "nan", "na", "n/a", "#n/a", "unknown")
_SPELLINGS_BY_POLARITY = {
    -1: ("negative", "neg"),
    0: ("neutral", "neu", "neut"),
    1: ("positive", "pos"),
}


def normalize_label(value: Any) -> str:
    """Return `value` as case-folded, stripped text without a final period. "1.0" becomes "1"."""
    text = unicodedata.normalize("NFKC", to_text(value)).strip().casefold()
    return re.sub(r"^([-+]?\d+)\.0+$", r"\1", re.sub(r"(?<=\w)\.$", "", text))


def parse_label_mapping(labels: Mapping[str, str], schema: LabelSchema) -> dict[str, str]:
    """Normalize and validate a mapping that the user provided.

    Args:
        labels: Maps a value of the label column to a label, or to "" for no label.
        schema: The model's labels.

    Returns:
        The mapping with normalized keys, and values that are in `schema.names` or empty.

    Raises:
        InputError: A value of `labels` is neither empty nor a spelling of a label in `schema`.
    """
    spellings, mapping = _build_spelling_mapping(schema), {}
    for value, label in labels.items():
        name = spellings.get(normalize_label(label), "")
        if normalize_label(label) and not name:
            raise InputError(
                f"The label mapping maps {value!r} to {label!r}, which is not a label. "
                f"Use {', '.join(schema.names)}, or an empty value for no label.",
                code="invalid_label_mapping",
                value=value,
                label=label,
            )
        mapping[normalize_label(value)] = name
    return mapping


def infer_label_mapping(
    values: Collection[str], label_codes: Mapping[str, str], schema: LabelSchema
) -> dict[str, str]:
    """Map the values that are unambiguous.

    Args:
        values: The distinct normalized values of the label column.
        label_codes: The format's own codes. Ignored if `values` contains any other integer.
        schema: The model's labels.

    Returns:
        The label, or "" for no label, of each recognized value.
    """
    has_other_codes = any(v.lstrip("+-").isdigit() and v not in label_codes for v in values)
    spellings = _build_spelling_mapping(schema)
    decoded = {
        value: value if has_other_codes else label_codes.get(value, value) for value in values
    }
    return {
        value: spellings[name] for value, name in decoded.items() if value and name in spellings
    }


def _build_spelling_mapping(schema: LabelSchema) -> dict[str, str]:
    """Map each known spelling to a label, or to "" for a class that the model lacks."""
    own_names = {normalize_label(name): name for name in schema.names}
    mapping = dict.fromkeys(_NON_LABELS, "")
    for polarity, spellings in _SPELLINGS_BY_POLARITY.items():
        names = [own_names[spelling] for spelling in spellings if spelling in own_names]
        if not names and schema.polarities:
            pairs = zip(schema.names, schema.polarities, strict=True)
            names = [name for name, sign in pairs if sign == polarity] or [""]
        if len(names) == 1:
            mapping |= dict.fromkeys(spellings, names[0])
    return mapping | own_names
