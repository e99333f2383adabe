"""The HTML of an explanation before and after a change to its text."""

from markupsafe import Markup

from dman.render.cards import render_card, render_card_legend
from dman.render.style import format_percent, truncate_text
from dman.render.templating import render_template
from dman.schemas.explanations import Explanation
from dman.text.word_edits import align_words


def render_counterfactual(before: Explanation, after: Explanation) -> str:
    """Render a summary of the change above both cards, in which the changed words are marked."""
    indices = align_words(_list_words(before), _list_words(after))
    removed = [word for word in range(len(before.words)) if word not in indices]
    inserted = sorted({*range(len(after.words))} - {*indices.values()})
    label = before.prediction
    outcome = (
        f"The label stays {label}"
        if after.prediction == label
        else f"The label changes from {label} to {after.prediction}"
    )
    probabilities = [format_percent(result.probabilities[label]) for result in (before, after)]
    return render_template(
        "counterfactual",
        removed=_format_words(before, removed),
        inserted=_format_words(after, inserted),
        outcome=f"{outcome}: the probability of {label} goes from {' to '.join(probabilities)}.",
        before=Markup(render_card(before, changed_words=removed)),
        after=Markup(render_card(after, changed_words=inserted)),
        legend=render_card_legend([before]),
    )


def _list_words(explanation: Explanation) -> list[str]:
    """Return every word of the text, with the placeholder for a masked word."""
    words = [explanation.text[start:end] for start, end in explanation.words]
    words[slice(*explanation.window_range)] = explanation.display_words
    return words


def _format_words(explanation: Explanation, indices: list[int]) -> str:
    words = _list_words(explanation)
    parts = (
        words[index] if index == indices[0] or index - 1 in indices else f"… {words[index]}"
        for index in indices
    )
    return truncate_text(" ".join(parts), 80)
