"""Converts cell values of any type to built-in types, text and JSON."""

import base64
import json
import math
import re
from collections.abc import Mapping
from datetime import date, time
from decimal import Decimal
from typing import Any

from dman.data.limits import MAX_NESTING_DEPTH

_SURROGATE = re.compile("[\ud800-\udfff]")
_SURROGATE_OR_LINE_BREAK = re.compile("[\ud800-\udfff\x85\u2028\u2029]")


def is_blank(value: Any) -> bool:
    """Return whether `value` is None or a string of only whitespace."""
    return value is None or (isinstance(value, str) and not value.strip())


def to_builtin(value: Any, depth: int = 0) -> Any:
    """Convert NumPy values to built-in types, sequences to lists, and NaN, NA and NaT to None.

    Args:
        value: The value, which is converted recursively.
        depth: Its nesting depth.

    Raises:
        RecursionError: `value` exceeds the nesting limit.
    """
    if value is None or type(value) in (str, int, bool):
        return value
    if depth > MAX_NESTING_DEPTH:
        raise RecursionError
    if isinstance(value, float):
        return None if math.isnan(value) else float(value)
    if isinstance(value, Mapping):
        return {str(key): to_builtin(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [to_builtin(item, depth + 1) for item in value]
    if type(value).__module__ == "numpy":
        if value.dtype.kind in "mM":  # nanoseconds would become integers
            value = value.astype(f"{value.dtype.kind}8[us]")
        return (
            float(value)
            if type(value).__name__ == "longdouble"
            else to_builtin(value.tolist(), depth)
        )
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return None if isinstance(value, Decimal) and value.is_nan() else value


def to_text(value: Any) -> str:
    """Format `value` as text: nested values as JSON, dates as ISO 8601 and bytes as Base64."""
    value = to_builtin(value)
    if value is None:
        return ""
    if isinstance(value, dict | list):
        return to_json(value)
    if isinstance(value, date | time):
        return value.isoformat()
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)


def to_json(value: Any) -> str:
    """Serialize `value` as one line of strict JSON that UTF-8 can encode."""
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError):
        text = json.dumps(_to_json_compatible(to_builtin(value)), ensure_ascii=False)
    return _SURROGATE_OR_LINE_BREAK.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


def replace_surrogates(text: str) -> str:
    """Replace each surrogate code point with U+FFFD, which preserves offsets."""
    return _SURROGATE.sub("\ufffd", text)


def _to_json_compatible(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _to_json_compatible(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_to_json_compatible, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if isinstance(value, str | int | None) else to_text(value)
