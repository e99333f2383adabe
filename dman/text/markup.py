"""Finds HTML entities and tags in review text.

`html.parser` is unsuitable here: it treats any "<word>" as a tag. `html.unescape` on a whole text
decodes the "&not" in "fish&notes".
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5

from dman.text.aligned_text import Replacement

BLOCK_SEPARATOR = "\n"

_BLOCK_ELEMENTS = (
    "address|article|aside|blockquote|body|br|caption|center|dd|details|div|dl|dt|fieldset|"
    "figcaption|figure|footer|form|h[1-6]|head|header|hr|html|iframe|legend|li|main|nav|ol|option|"
    "p|pre|section|summary|table|tbody|td|tfoot|th|thead|title|tr|ul"
)
_INLINE_ELEMENTS = (
    "a|abbr|audio|b|bdi|bdo|big|button|cite|code|col|colgroup|del|dfn|em|embed|font|i|img|input|"
    "ins|kbd|label|link|mark|meta|nobr|noscript|o:p|object|path|picture|q|s|samp|script|select|"
    "small|source|span|strike|strong|style|sub|sup|svg|textarea|time|tt|u|var|video|wbr"
)
# At least one attribute must have a value, so "x<a and b>y" is not a tag.
_ATTRIBUTES = r"""(?:\s++(?:[\w:-]++\s*+)++=\s*+(?:"[^"<]*+"|'[^'<]*+')?+[^<>]*+)?+\s*+"""
# No alternative scans past the next opening delimiter of its type, so matching is linear.
_TAG = re.compile(
    rf"""<(?:
        !--(?:(?!<!--).)*?--
        | !doctype\s[^<>]*+
        | (?P<raw>script|style){_ATTRIBUTES}>(?:(?!<(?P=raw)).)*?</(?P=raw)\s*+
        | /?(?:(?P<block>{_BLOCK_ELEMENTS})|{_INLINE_ELEMENTS}){_ATTRIBUTES}/?
    )>""",
    re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
_ENTITY = re.compile(
    r"""&(?P<escapes>(?:amp;)*+)
    (?:(?P<name>\#[0-9]{1,7}|\#x[0-9a-f]{1,6}|[a-z][a-z0-9]{1,31});
      |(?P<unterminated>amp|nbsp|quot|lt|gt)\b)?""",
    re.IGNORECASE | re.VERBOSE,
)


def find_entities(text: str) -> Iterator[Replacement]:
    """Find character references, including repeatedly escaped ones such as "&amp;#39;".

    Args:
        text: Any text.

    Yields:
        A one-character replacement for each reference.
    """
    for match in _ENTITY.finditer(text):
        if character := _decode_entity(match["name"] or match["unterminated"] or ""):
            yield Replacement(*match.span(), character)
        elif match["escapes"]:
            yield Replacement(match.start(), match.end("escapes"), "&")


def find_tags(text: str) -> Iterator[Replacement]:
    """Find tags of known HTML elements, comments, and whole script and style elements.

    Args:
        text: A text whose entities are already decoded.

    Yields:
        `BLOCK_SEPARATOR` for each block-level tag or <br>, and "" for other markup.
    """
    for match in _TAG.finditer(text):
        yield Replacement(*match.span(), BLOCK_SEPARATOR if match["block"] else "")


def _decode_entity(name: str) -> str:
    """Return one character, or "" if `name` is not an entity."""
    if name.startswith("#"):
        return html.unescape(f"&{name};") or " "  # control characters decode to ""
    return (html5.get(f"{name};") or html5.get(f"{name.lower()};", ""))[:1]
