"""Edits of an example's text that keep its annotations aligned."""

import re
from dataclasses import replace

from dman.schemas.examples import Example, Span


def splice(example: Example, start: int, end: int, text: str) -> Example:
    """Replace `example.text[start:end]` with `text`, and shift every later offset."""
    growth = len(text) - (end - start)

    def shift_span(span: Span) -> Span:
        return span[0] + growth * (span[0] >= end), span[1] + growth * (span[1] >= end)

    return replace(
        example,
        text=example.text[:start] + text + example.text[end:],
        mentions=tuple(mention.map_spans(shift_span) for mention in example.mentions),
    )


def join(first: Example, second: Example, separator: str) -> Example:
    """Concatenate two examples, adjusting the punctuation and case around `separator`."""
    if separator[0] == "." and first.text.endswith(("!", "?")):
        prefix, separator = first.text, separator[1:]
    else:
        annotated_end = max((end for m in first.mentions for _, end in m.spans), default=0)
        prefix = first.text[:annotated_end] + first.text[annotated_end:].rstrip(".!? ")
    if separator[0] in ",;" and re.match("[A-Z][a-z]", second.text):
        second = replace(second, text=second.text[0].lower() + second.text[1:])
    joined = splice(second, 0, 0, prefix + separator)
    return replace(joined, mentions=first.mentions + joined.mentions)


def overlaps_annotation(example: Example, span: Span, ignored: Span | None = None) -> bool:
    """Return whether `span` shares a character with a mention or opinion other than `ignored`."""
    annotated = {other for mention in example.mentions for other in mention.spans} - {ignored}
    return any(start < span[1] and span[0] < end for start, end in annotated)
