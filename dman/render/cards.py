"""The HTML card of an explanation: its prediction above the text highlighted by each method."""

from collections.abc import Collection, Iterable

from markupsafe import Markup

from dman.render.colors import get_label_styles
from dman.render.highlighted_text import render_highlighted_window
from dman.render.notes import CATEGORY_ABSENT_NOTE, describe_graph_edits
from dman.render.style import (
    format_percentage_points,
    format_probabilities,
    truncate_text,
)
from dman.render.templating import render_template
from dman.render.tooltips import render_method_name
from dman.schemas.diagnostics import Scores
from dman.schemas.explanations import Explanation


def render_card_legend(explanations: Iterable[Explanation]) -> Markup:
    """Render the legend of cards. It mentions underlining only if one has an aspect term."""
    legend = '<span class="ramp"></span> low to high importance, regardless of the label.'
    if any(explanation.start is not None for explanation in explanations):
        legend += ' An aspect is <span class="aspect">underlined</span>.'
    return Markup(f'<p class="note">{legend}</p>')


def render_card(
    explanation: Explanation,
    baseline: Explanation | None = None,
    baseline_caption: str = "",
    *,
    raw_scores: dict[str, Scores] | None = None,
    changed_words: Collection[int] = (),
) -> str:
    """Render `render_card_header` above the text highlighted by each of the model's own scores.

    Args:
        explanation: The explanation to show.
        baseline: As in `render_card_header`.
        baseline_caption: As in `render_card_header`.
        raw_scores: Scores before K and α, to show instead of `explanation.applied_scores`.
        changed_words: Indices in `explanation.words` of the words to mark as edited.

    Returns:
        An HTML fragment.
    """
    # The scale is that of the scores before α, so that a word fades as its score is spread.
    unmixed_scores = raw_scores or explanation.window_scores
    subtitle = "before K and α" if raw_scores else "after K and α"
    columns = [
        (
            method,
            render_method_name(method),
            subtitle if method.startswith("step") else "",
            render_highlighted_window(
                explanation, scores, max(unmixed_scores[method]), changed_words
            ),
        )
        for method, scores in (raw_scores or explanation.applied_scores).items()
    ]
    return render_template(
        "explanation_card",
        header=Markup(render_card_header(explanation, baseline, baseline_caption)),
        method_columns=Markup(render_template("method_columns", columns=columns)),
    )


def render_card_header(
    explanation: Explanation, baseline: Explanation | None = None, baseline_caption: str = ""
) -> str:
    """Render the aspect, its predicted label and the label probabilities.

    Args:
        explanation: The explanation to show.
        baseline: If given, the change in the probability of its predicted label is shown.
        baseline_caption: Text that follows the change, such as "from the defaults".

    Returns:
        An HTML fragment.
    """
    probabilities, change_text = explanation.probabilities, ""
    if baseline:
        label = baseline.prediction
        delta = format_percentage_points(probabilities[label] - baseline.probabilities[label])
        change_text = f"{label}: {delta} {baseline_caption}"
    return render_template(
        "card_header",
        aspect=truncate_text(explanation.subject, 60),
        is_implicit=explanation.implicit,
        prediction=explanation.prediction,
        attribution_target=explanation.attribution_target,
        probabilities=probabilities,
        probability_text=format_probabilities(probabilities, " · "),
        label_styles=get_label_styles(tuple(probabilities)),
        change_text=change_text,
        graph_edits=describe_graph_edits(explanation),
        has_label_changed=baseline is not None and baseline.prediction != explanation.prediction,
        warning=CATEGORY_ABSENT_NOTE if explanation.is_category_absent else "",
    )
