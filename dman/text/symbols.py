"""Finds emoji, star ratings and hashtags, and converts them to words for the encoder."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import regex

_FILLED_STARS = "★⭐🌟✭✮✯✪⭑"
_EMPTY_STARS = "☆✩✰⭒⚝"
_HALF_STARS = "½⯨⯪"
_DEFAULT_STAR_COUNT = 5
_STAR = rf"[{_FILLED_STARS}{_EMPTY_STARS}][\ufe0e\ufe0f]*+"
_PICTOGRAPH = (
    r"(?![©®™])\p{Extended_Pictographic}"
    r"[\p{Emoji_Modifier}\ufe0e\ufe0f\U000e0020-\U000e007f]*+"
)
_SYMBOL = regex.compile(
    rf"(?P<stars>{_STAR}(?:\ ++{_STAR}(?!{_STAR})){{2,}}|{_STAR}(?:{_STAR}|[{_HALF_STARS}])*+)"
    rf"|{_PICTOGRAPH}(?:\u200d{_PICTOGRAPH})*+"
    r"|\p{Regional_Indicator}{2}|[#*0-9]\ufe0f?\u20e3"
)
_MODIFIER = re.compile("[\U0001f3fb-\U0001f3ff\ufe0e\ufe0f]")
_SKIN_TONE_SUFFIX = re.compile(r"_(?:medium-)?(?:light|medium|dark)_skin_tone")

_HASHTAG = regex.compile(r"#(?=\d*+\p{L})([\p{L}\p{N}_][\p{L}\p{M}\p{N}_]{0,39}+)(?![\p{L}\p{N}_])")
_HASHTAG_BOUNDARY = regex.compile(
    r"_+|(?<=\w\p{Ll}|\d)(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})|(?<=\p{Ll}{2})(?=\d)"
)


class Symbol(NamedTuple):
    """A character range that is one word, and the form that the encoder reads for it."""

    start: int
    end: int
    form: str


def find_symbols(text: str) -> list[Symbol]:
    """Find emoji and star ratings.

    Args:
        text: A text without markup.

    Returns:
        The symbols in order, with forms such as "(thumbs up)" and "(4/5 stars)". Adjacent emoji
        with the same name are one symbol.
    """
    symbols: list[Symbol] = []
    if text.isascii():
        return symbols
    for match in _SYMBOL.finditer(text):
        start, end = match.span()
        form = _format_stars(match[0]) if match["stars"] else _format_emoji(match[0])
        if symbols and (symbols[-1].end, symbols[-1].form) == (start, form):
            start = symbols.pop().start
        if form:
            symbols.append(Symbol(start, end, form))
    return symbols


def find_hashtags(text: str) -> Iterator[Symbol]:
    """Find hashtags of up to 40 characters.

    Args:
        text: A text without markup.

    Yields:
        Each tag without its "#". A tag in CamelCase or with underscores has its lower-case words
        as its form; any other tag is its own form.
    """
    if "#" in text:
        for match in _HASHTAG.finditer(text):
            form = _HASHTAG_BOUNDARY.sub(" ", match[1]).strip()
            yield Symbol(match.start(1), match.end(1), form if form == match[1] else form.lower())


def _format_stars(glyphs: str) -> str:
    filled, empty, half = (
        sum(map(glyphs.count, stars)) for stars in (_FILLED_STARS, _EMPTY_STARS, _HALF_STARS)
    )
    total = filled + empty + half
    if total == 1:
        return "star"
    return f"({filled + half / 2:g}/{total if empty else max(total, _DEFAULT_STAR_COUNT)} stars)"


def _format_emoji(grapheme: str) -> str:
    """Return the English name in parentheses, or "" for a pictograph that is not an emoji."""
    from emoji import EMOJI_DATA  # imported lazily: the import parses a JSON table

    unmodified = _MODIFIER.sub("", grapheme)
    # An unregistered ZWJ sequence takes the name of its first component.
    for key in (unmodified, grapheme, unmodified[0]):
        if key in EMOJI_DATA:
            name = _SKIN_TONE_SUFFIX.sub("", EMOJI_DATA[key]["en"])
            return f"({name[1:-1].replace('_', ' ')})"
    return ""
