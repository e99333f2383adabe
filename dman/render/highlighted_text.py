"""HTML text with words highlighted by score. The CSS classes are in `style.css`."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise

from markupsafe import Markup

from dman.render.colors import MAX_OPACITY, format_importance_background
from dman.render.notes import IMPLICIT_NOTE
from dman.render.style import escape
from dman.schemas.diagnostics import Scores
from dman.schemas.examples import Span
from dman.schemas.explanations import MASK_PLACEHOLDER, Explanation

EXCERPT_MARGIN = 120  # characters on each side of the highlighted words


def render_highlighted_window(
    explanation: Explanation,
    scores: Scores,
    max_score: float | None = None,
    changed_words: Collection[int] = (),
) -> Markup:
    """Render the words in the window, and the number of words outside it.

    Args:
        explanation: Provides the text and the aspect.
        scores: The shading of each word in the window.
        max_score: The score with the darkest shade. Defaults to the highest of `scores`.
        changed_words: Indices in `explanation.words` of the words to mark as edited.
    """
    spans, scale = explanation.window_offsets, max_score or max(scores) or 1
    aspect_indices, marks = range(*explanation.aspect_words), []
    for index, (span, score) in enumerate(zip(spans, scores, strict=True)):
        css_classes = ["aspect"] if index in aspect_indices else []
        if explanation.window_range[0] + index in changed_words:
            css_classes.append("changed")
        css_class = f' class="{" ".join(css_classes)}"' if css_classes else ""
        marks.append((span, f'{css_class}{_format_shading(score / scale)} title="{score:.3f}"'))
    masked_spans = {spans[index] for index in explanation.masked_word_indices}
    words = _wrap_spans(explanation.text, marks, (spans[0][0], spans[-1][1]), masked_spans)
    prefix = _render_omitted_count(explanation.window_range[0])
    suffix = _render_omitted_count(len(explanation.words) - explanation.window_range[1])
    return Markup(f'<p class="text">{prefix}{words}{suffix}</p>')


def render_excerpt(
    text: str, aspect: Span | None, top_words: Iterable[tuple[int, int, float]]
) -> Markup:
    """Render the part of a text around an aspect and its top words.

    Args:
        text: The complete text.
        aspect: Character offsets to underline, or None.
        top_words: The (start, end, score) of each word to shade.

    Returns:
        An HTML span.
    """
    marks = {(start, end): _format_shading(0.25 + score) for start, end, score in top_words}
    if aspect:
        # An implicit aspect can contain top words, so it is split at their offsets.
        inner = {offset for span in marks for offset in span if aspect[0] < offset < aspect[1]}
        for segment in pairwise(sorted({*aspect, *inner})):
            marks[segment] = f' class="aspect"{marks.get(segment, "")}'
    start = max(min((span[0] for span in marks), default=0) - EXCERPT_MARGIN, 0)
    end = max((span[1] for span in marks), default=EXCERPT_MARGIN) + EXCERPT_MARGIN
    words = _wrap_spans(text, sorted(marks.items()), (start, end))
    prefix, suffix = "…" if start > 0 else "", "…" if end < len(text) else ""
    return Markup(f'<span class="text">{prefix}{words}{suffix}</span>')


def render_selectable_text(
    text: str,
    words: Sequence[Span],
    selected: Sequence[Span],
    suggested: Sequence[Span],
    implicit: Sequence[Span] = (),
) -> str:
    """Render a text whose words carry their offsets, with the aspects marked.

    Args:
        text: The review.
        words: Character offsets of every word.
        selected: Offsets of the selected aspects.
        suggested: Offsets of the suggested aspects.
        implicit: Offsets of those in either list that are implicit.

    Returns:
        An HTML paragraph.
    """
    marks = []
    for word in words:
        css_classes, attributes = ["word"], f'data-start="{word[0]}" data-end="{word[1]}"'
        if _find_overlapping(selected, word):
            css_classes.append("picked")
        elif _find_overlapping(suggested, word):
            css_classes.append("offered")
        if implicit_spans := _find_overlapping(implicit, word):
            css_classes.append("implicit")
            if any(end <= word[1] for _, end in implicit_spans):
                css_classes.append("implicit-end")
            attributes += f' title="{IMPLICIT_NOTE}"'
        marks.append((word, f' class="{" ".join(css_classes)}" {attributes}'))
    return f'<p class="text pick">{_wrap_spans(text, marks, (words[0][0], words[-1][1]))}</p>'


def _find_overlapping(spans: Sequence[Span], word: Span) -> list[Span]:
    return [(start, end) for start, end in spans if start < word[1] and word[0] < end]


def _wrap_spans(
    text: str, marks: Iterable[tuple[Span, str]], bounds: Span, masked_spans: Collection[Span] = ()
) -> str:
    """Escape `text` within `bounds`, wrapping each mark in a span with its attributes."""
    fragments, position = [], bounds[0]
    for (start, end), attributes in marks:
        is_masked = (start, end) in masked_spans
        word = MASK_PLACEHOLDER if is_masked else text[max(start, position) : end]
        fragments.append(f"{escape(text[position:start])}<span{attributes}>{escape(word)}</span>")
        position = max(position, end)
    return "".join(fragments) + escape(text[position : bounds[1]])


def _format_shading(intensity: float) -> str:
    return f' style="{format_importance_background(MAX_OPACITY * min(intensity, 1))}"'


def _render_omitted_count(count: int) -> str:
    return f' <span class="unread">[{count:,} words not read]</span> ' if count else ""
