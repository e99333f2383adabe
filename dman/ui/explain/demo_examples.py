"""The demo texts of the Explain page, each of which shows one model behavior.

A hint only says what to try. Every claim about the model is computed on the page.
"""

from typing import NamedTuple

from dman.schemas.model_spec import ModelSpec


class DemoExample(NamedTuple):
    """A text, and what to look at in it.

    Attributes:
        text: The review.
        hint: The caption that is displayed with it.
        aspect: The term to make current, or "" for the first aspect.
        setting: "k", "alpha" or "tau" if the example shows that setting's effect.
    """

    text: str
    hint: str = ""
    aspect: str = ""
    setting: str = ""


TERM_EXAMPLES = {
    "Attention vs. IG": DemoExample(
        "The staff were kind, but the soup had no taste.",
        "Do attention and IG favor the same word?",
        "soup",
    ),
    "Effect of K": DemoExample(
        "The burger was better than the fries.", "Drag K down to 1.", "fries", "k"
    ),
    "Effect of α": DemoExample(
        "My only complaint about the great pizza is its price.",
        "Drag α from 1 to 0.",
        "price",
        "alpha",
    ),
    "Effect of τ": DemoExample(
        "I loved the pasta more than the pizza.", "Drag τ₁ to either end.", "pizza", "tau"
    ),
    "Negation": DemoExample(
        "The room was not clean, and the staff could not have been kinder.",
        "Under Counterfactuals, replace the first “not”.",
    ),
    "Same word twice": DemoExample(
        "Our room on Monday was lovely, but our room on Friday was dirty.",
        "Each occurrence is a separate aspect.",
    ),
    "Next sentence": DemoExample(
        "We shared the lemon tart. It was wonderful. Parking took forever, though.",
        "No edge crosses sentences: try adding one.",
    ),
    "Sarcasm": DemoExample(
        "Fantastic battery life, if you only need your phone for twenty minutes.",
        "Does the model take it literally?",
    ),
}
CATEGORY_EXAMPLES = {
    "Never named": DemoExample(
        "It cost a fortune.", "“Price” is not in the text. Which words does the model use instead?"
    ),
    "Two categories": DemoExample(
        "The pasta was delicious, but we waited an hour for the bill.",
        "Which words does each category's graph favor?",
    ),
    "Not discussed": DemoExample(
        "Our waiter was rude all evening.",
        "Add “food quality”. Does the model notice that the text is not about it?",
    ),
}


def get_demo_examples(spec: ModelSpec) -> dict[str, DemoExample]:
    """Return the examples that apply to a model, by name. The first is shown initially."""
    if spec.categories:
        return CATEGORY_EXAMPLES
    if spec.step_count:
        return TERM_EXAMPLES
    # The hints refer to steps, graphs and aspects, which the model may not have.
    return {
        name: DemoExample(example.text, aspect=example.aspect)
        for name, example in TERM_EXAMPLES.items()
        if not example.setting
    }
