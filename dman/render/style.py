"""Display names, number formatting and escaping."""

import html
import re

MIN_EFFECT_SIZE = 0.02  # a smaller change in probability is described as negligible
LOO_REFERENCE_NOTE = (
    "LOO correlation is Kendall's tau with leave-one-out. Occlusion is that reference, so its own "
    "is 1 by definition."
)
_DISPLAY_NAMES = {
    "attention": "Attention",
    "encoder": "Encoder attention",
    "aspect_attention": "Aspect attention",
    "tree_weight": "Tree-distance weight",
    "entity": "Entity graph",
    "attribute": "Attribute graph",
    "input_ig": "Input IG",
    "gradient_x_input": "Gradient × input",
    "occlusion": "Occlusion",
    "lime": "LIME",
    "shap": "SHAP",
    "k": "K",
    "alpha": "α",
    "tau": "τ",
    "random": "Random words",
}
_NUMBERED_DISPLAY_NAMES = {"step": "{}-step IG", "block": "Block {} attention", "tau": "τ, step {}"}
METHOD_DESCRIPTIONS = {
    "attention": "Attention is the weight that the model's last attention layer gives each word.",
    "encoder": "The attention of the encoder's last layer, averaged over its heads.",
    "block": "The attention of an earlier block of the attribution module.",
    "step": (
        "Integrated Gradients (IG): each word's contribution to the prediction, measured at the "
        "input of this step's attention block."
    ),
    "input_ig": (
        "Integrated Gradients through the whole encoder, from a masked text. It explains the "
        "probability before calibration, and before any graph."
    ),
    "occlusion": "The drop in the final probability when this word alone is masked.",
    "gradient_x_input": "The word's embeddings times the gradient of the label's log-odds.",
    "lime": "The word's weight in a linear fit of the probability on randomly masked texts.",
    "shap": "The word's Shapley value: its effect on the probability, over all masking orders.",
    "aspect_attention": "Aspect attention is the weight of each word in the local branch.",
    "tree_weight": (
        "The tree-distance weight is 1 near the aspect in the dependency tree, and decreases with "
        "distance. It depends only on the parse."
    ),
    "entity": (
        "The entity graph weights each word by its lexicon distance to the category's entity, "
        "such as food."
    ),
    "attribute": (
        "The attribute graph weights each word by its lexicon distance to the category's "
        "attribute, such as price."
    ),
}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def get_display_name(key: str) -> str:
    """Return the display name of a method or a setting, such as "2-step IG" for "step2"."""
    stem = key.rstrip("0123456789")
    if key in _DISPLAY_NAMES:
        return _DISPLAY_NAMES[key]
    if stem in _NUMBERED_DISPLAY_NAMES:
        return _NUMBERED_DISPLAY_NAMES[stem].format(key.removeprefix(stem))
    return key


def replace_unprintable(text: str) -> str:
    """Replace characters that are invalid in XML or that control a terminal with U+FFFD."""
    return _UNPRINTABLE.sub("\ufffd", text)


def escape(text: str) -> str:
    """Escape `text` for use in HTML or SVG, as content or as a quoted attribute value."""
    return html.escape(replace_unprintable(text))


def truncate_text(text: str, max_length: int = 40) -> str:
    """Collapse whitespace, and truncate `text` with an ellipsis to `max_length` characters."""
    line = " ".join(text.split())
    return line if len(line) <= max_length else line[: max_length - 1] + "…"


def format_percent(probability: float) -> str:
    """Format a probability as a percentage, capped at 99.9% so that it never reads as certain."""
    return f"{min(probability, 0.999):.1%}"


def format_percentage_points(delta: float) -> str:
    """Format a change in probability in percentage points."""
    return f"{100 * delta:+.1f} points" if abs(delta) >= 0.0005 else "under 0.1 points"


def format_duration(seconds: float) -> str:
    """Format a duration in seconds or milliseconds."""
    return f"{seconds:,.1f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def format_probabilities(probabilities: dict[str, float], separator: str) -> str:
    """Format each label with its probability."""
    return separator.join(
        f"{label} {format_percent(value)}" for label, value in probabilities.items()
    )
