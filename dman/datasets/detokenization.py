"""Restores the spacing of tokenized datasets, so that their text looks like typed text."""

import re
from bisect import bisect_left
from dataclasses import replace

from dman.schemas.examples import Example, Span

_CLITIC = r"(?:s|t|m|d|re|ve|ll)\b"
_INSERTED_SPACE = re.compile(
    rf"""
    [ ](?=[ .,!?;:%)\]] | n't\b | '[ ]?{_CLITIC} | -\w | /\w)
    | (?<=[(\[$\#])[ ]
    | (?<=\w[ ]')[ ](?={_CLITIC})
    | (?<=-)[ ](?=-)
    """,
    re.IGNORECASE | re.VERBOSE,
)
_QUOTATION = re.compile(r'"( )[^"]+( )"')


def detokenize(example: Example) -> Example:
    """Remove the spaces that tokenization inserted, and shift every offset to match."""
    removed = {match.start() for match in _INSERTED_SPACE.finditer(example.text)}
    removed |= {m.start(group) for m in _QUOTATION.finditer(example.text) for group in (1, 2)}
    removed_offsets = sorted(removed)

    def shift_span(span: Span) -> Span:
        start, end = (offset - bisect_left(removed_offsets, offset) for offset in span)
        return start, end

    return replace(
        example,
        text="".join(char for offset, char in enumerate(example.text) if offset not in removed),
        mentions=tuple(mention.map_spans(shift_span) for mention in example.mentions),
    )
