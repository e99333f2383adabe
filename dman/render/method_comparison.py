"""The aligned comparison of explanation methods, and the attention shuffle test, as HTML."""

from collections.abc import Mapping, Sequence
from statistics import fmean

from dman.analysis.disagreement import (
    MIN_DIFFERENCE,
    compute_shares,
    find_disagreement,
    select_listed_words,
)
from dman.render.colors import AGAINST_COLOR, IMPORTANCE_COLOR, get_label_styles
from dman.render.highlighted_text import render_highlighted_window
from dman.render.html_components import format_action
from dman.render.style import format_percent, get_display_name, truncate_text
from dman.render.templating import render_template
from dman.render.tooltips import render_method_name, render_term
from dman.schemas.diagnostics import SIGNED_METHODS, AttentionShuffle, Scores
from dman.schemas.explanations import Explanation

CONTEXT_WORDS = 2  # on each side of a listed word of a long text


def describe_disagreement(explanation: Explanation, methods: Mapping[str, Scores]) -> str:
    """Say in one sentence where `methods`, word scores by name, disagree most."""
    disagreement = find_disagreement(explanation, methods)
    if disagreement is None:
        return "Select at least two methods that explain the predicted label, to compare them."
    names = [*map(get_display_name, disagreement.methods)]
    if not disagreement.words:
        return (
            f"{names[0]} and {names[1]} agree: no context word's share differs by "
            f"{100 * MIN_DIFFERENCE:.0f} points."
        )
    if groups := disagreement.methods_by_top_word:
        has_unranked_words = len(explanation.context_words) < len(explanation.span_ids)
        subject = "The top word outside the aspect" if has_unranked_words else "The top word"
        clauses = (
            f"{_quote_word(explanation, word)} for {' and '.join(map(get_display_name, group))}"
            for word, group in groups.items()
        )
        return f"{subject} differs: {', '.join(clauses)}."
    word, shares = disagreement.words[0], compute_shares(methods)
    first, second = (f"{shares[name][word]:.0%}" for name in disagreement.methods)
    return (
        f"{names[0]} and {names[1]} differ most on {_quote_word(explanation, word)}, which gets "
        f"{first} and {second} of their totals."
    )


def render_method_table(explanation: Explanation, methods: Mapping[str, Scores], label: str) -> str:
    """Render a row for each listed word and a column of bars for each method.

    Args:
        explanation: Provides the words.
        methods: At least one method's word scores, by name.
        label: The label that the signed methods explain. Unless it is the predicted one, they are
            left out of the comparison.

    Returns:
        An HTML fragment that starts with `describe_disagreement`.
    """
    compared = {
        method: scores
        for method, scores in methods.items()
        if label == explanation.prediction or method not in SIGNED_METHODS
    }
    disagreement = find_disagreement(explanation, compared)
    marked_words = disagreement.marked_words if disagreement else set()
    shares, words = compute_shares(methods), select_listed_words(explanation, methods)
    word_count, display_words = len(explanation.span_ids), explanation.display_words
    margin = CONTEXT_WORDS if len(words) < word_count else 0
    max_share = max(abs(share) for values in shares.values() for share in values) or 1
    rows = [
        {
            "before": explanation.get_phrase(range(max(word - margin, 0), word)),
            "word": truncate_text(display_words[word], 24),
            "after": explanation.get_phrase(range(word + 1, min(word + 1 + margin, word_count))),
            "is_aspect": word in range(*explanation.aspect_words),
            "is_marked": word in marked_words,
            "cells": [
                (
                    _format_score(scores[word], method in SIGNED_METHODS),
                    AGAINST_COLOR if scores[word] < 0 else IMPORTANCE_COLOR,
                    f"{abs(shares[method][word]) / max_share:.1%}",
                )
                for method, scores in methods.items()
            ],
        }
        for word in words
    ]
    notes = ["A bar is the word's share of its method's total."]
    if marked_words:
        notes.append("≠ marks where the methods disagree most.")
    if any(method in SIGNED_METHODS for method in methods):
        notes.append(f"Purple (+) is evidence for {label}, and teal (−) against it.")
    if margin:
        notes.append(f"These are the top words and largest differences of {word_count} words read.")
    return render_template(
        "method_table",
        summary=describe_disagreement(explanation, compared),
        header=[*map(render_method_name, methods)],
        rows=rows,
        note=" ".join(notes),
    )


def describe_shuffles(explanation: Explanation, shuffles: Sequence[AttentionShuffle]) -> str:
    """Say how often shuffled attention changes the label, and how far the probability moves."""
    label = explanation.prediction
    change_count = sum(shuffle.prediction != label for shuffle in shuffles)
    mean = fmean(shuffle.probabilities[label] for shuffle in shuffles)
    return (
        f"The label changes in {change_count or 'none'} of {len(shuffles)} shuffles. The "
        f"probability of {label} goes from {format_percent(explanation.probabilities[label])} to "
        f"{format_percent(mean)} on average."
    )


def render_shuffle_test(
    explanation: Explanation, shuffles: Sequence[AttentionShuffle], index: int
) -> str:
    """Render every shuffle's probability, and the attention of the shuffle at `index`.

    Its action is "shuffle:INDEX".
    """
    label, shuffle = explanation.prediction, shuffles[index]
    examples = [
        (title, result.prediction, format_percent(result.probabilities[result.prediction]), text)
        for title, result, text in (
            (
                "The model's attention",
                explanation,
                render_highlighted_window(explanation, explanation.window_scores["attention"]),
            ),
            (
                f"Shuffle {index + 1}",
                shuffle,
                render_highlighted_window(explanation, shuffle.attention),
            ),
        )
    ]
    return render_template(
        "shuffle_test",
        title=render_term("Attention shuffle"),
        summary=describe_shuffles(explanation, shuffles),
        label=label,
        label_styles=get_label_styles(tuple(explanation.probabilities)),
        probability=explanation.probabilities[label],
        points=[(item.probabilities[label], item.prediction) for item in shuffles],
        index=index,
        examples=examples,
        next_action=format_action("shuffle", (index + 1) % len(shuffles)),
    )


def _quote_word(explanation: Explanation, word: int) -> str:
    return f"“{truncate_text(explanation.display_words[word], 24)}”"


def _format_score(score: float, is_signed: bool) -> str:
    if abs(score) < 0.005:
        return "·"
    return f"{score:+.2f}" if is_signed else f"{score:.2f}"
