"""Parses the inline annotations of the project's model-labelled text.

An explicit aspect is `[term|label|opinion;opinion]` and an implicit one is `{expression|label}`:
`The [room|+|quiet;clean] was quiet and clean, but {too expensive|-}.`
"""

import re

from dman.schemas.examples import Example, Mention, Span

_ANNOTATION = re.compile(r"([\[{])([^][{}|]+)\|([-+0])(?:\|([^][|]*))?[]}]")
_LABELS = {"-": "negative", "0": "neutral", "+": "positive"}


def parse_annotated_line(line: str, source: str) -> Example:
    """Parse one annotated line.

    Args:
        line: The line. A repeated opinion resolves to the occurrence nearest to its term.
        source: The value of `Example.source`.

    Returns:
        The text without annotations, and its mentions.
    """
    text = _ANNOTATION.sub(r"\2", line)
    mentions, removed_length = [], 0
    for match in _ANNOTATION.finditer(line):
        bracket, term, sign, opinions = match.groups("")
        start = match.start() - removed_length
        removed_length += len(match[0]) - len(term)
        spans = (find_nearest(text, words.strip(), start) for words in opinions.split(";") if words)
        mentions.append(
            Mention(
                start,
                start + len(term),
                _LABELS[sign],
                tuple(filter(None, spans)),
                implicit=bracket == "{",
            )
        )
    return Example(text, tuple(mentions), source)


def find_nearest(text: str, phrase: str, offset: int) -> Span | None:
    """Return the occurrence of `phrase`, as whole words, that starts nearest to `offset`."""
    before = r"(?<!\w)" if phrase[:1].isalnum() else ""
    after = r"(?!\w)" if phrase[-1:].isalnum() else ""
    matches = re.finditer(before + re.escape(phrase) + after, text, re.IGNORECASE)
    return min((m.span() for m in matches), key=lambda span: abs(span[0] - offset), default=None)
