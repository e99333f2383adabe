"""The palette. A color has one meaning in every page, figure and export.

| Color | Meaning | Source |
|---|---|---|
| Blue, orange, gray | A positive, negative or neutral label | `get_label_styles` |
| Purple | A word's score, above zero | `IMPORTANCE_COLOR` |
| Teal | A signed score below zero: evidence against the explained label | `AGAINST_COLOR` |
| Yellow | The user's edit | `EDIT_COLOR` |
| Red | An error message | `ERROR_COLOR` |
| Pink, green, brown | A method: attention, step IG or Captum | `get_method_color` |
| Slate | A metric or a count | `SERIES_COLORS` |

Gray lines are structure or baselines. A symbol, a sign or a line style repeats each meaning.
"""

from collections.abc import Mapping
from functools import lru_cache
from itertools import cycle
from typing import NamedTuple

from dman.schemas.labels import infer_polarity

BLUE, ORANGE, GRAY = "#0072b2", "#d55e00", "#8a8f98"
IMPORTANCE_COLOR = "#9467d8"
AGAINST_COLOR = "#12a5a5"
EDIT_COLOR = "#e0b000"
ERROR_COLOR = "#d6283b"
SERIES_COLORS = ("#5f6f9c", "#9fb0c9", "#47597a", "#7f96a8")
MAX_OPACITY = 0.75  # text on this shade is legible in both the light and the dark theme

_COLOR_BY_METHOD = {
    "attention": "#d6409f",
    "aspect_attention": "#a8326e",
    "block": "#a8326e",
    "encoder": "#f0a0cc",
    "step1": "#8fbf26",
    "step2": "#2e8b3d",
    "step": "#66c28a",
    "tree_weight": "#808a3a",
    "entity": "#808a3a",
    "attribute": "#b3b878",
    "input_ig": "#96663a",
    "gradient_x_input": "#b89b72",
    "occlusion": "#cfa77a",
    "lime": "#a8705c",
    "shap": "#74553f",
}
_SYMBOL_BY_POLARITY = {-1: "▼", 0: "●", 1: "▲", None: "■"}
_COLORS_BY_POLARITY = {
    -1: (ORANGE, "#8f3f00", "#b8860b"),
    0: (GRAY, "#565b63"),
    1: (BLUE, "#00456b", "#2f93c9"),
    None: ("#009e73", "#b8578f", "#a87400", "#2f7fc4", "#6b4f3a", "#b22222", "#6f7a00", "#006d77"),
}


class LabelStyle(NamedTuple):
    """The color of a label, and a symbol that shows its polarity without color."""

    color: str
    symbol: str


@lru_cache(maxsize=32)
def get_label_styles(labels: tuple[str, ...]) -> Mapping[str, LabelStyle]:
    """Assign a style to each of a model's labels.

    Args:
        labels: All labels of the model.

    Returns:
        Styles by label. Names that contain "negative", "neutral" or "positive" get shades of that
        word's hue, and other names get categorical colors. Colors repeat when a palette ends.
    """
    palettes = {polarity: cycle(colors) for polarity, colors in _COLORS_BY_POLARITY.items()}
    styles = {}
    for label in sorted(labels, key=len):  # "positive" precedes "very positive"
        polarity = infer_polarity(label)
        styles[label] = LabelStyle(next(palettes[polarity]), _SYMBOL_BY_POLARITY[polarity])
    return styles


def get_series_color(index: int) -> str:
    """Return the color of the metric at `index`."""
    return SERIES_COLORS[index % len(SERIES_COLORS)]


def get_method_color(method: str) -> str:
    """Return the color of an explanation method, such as "step2". A baseline is gray."""
    return _COLOR_BY_METHOD.get(method) or _COLOR_BY_METHOD.get(method.rstrip("0123456789"), GRAY)


def format_background(color: str, opacity: float) -> str:
    """Format a CSS declaration for `color` at an `opacity` from 0 to 1."""
    return f"background:{color}{round(255 * opacity):02x}"


def format_importance_background(opacity: float) -> str:
    """Format a CSS declaration for `IMPORTANCE_COLOR` at an `opacity` from 0 to 1."""
    return format_background(IMPORTANCE_COLOR, opacity)
