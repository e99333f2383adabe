"""Normalizes text as people write it, and keeps the alignment to the text as typed."""

import re
from typing import NamedTuple

from dman.data.cell_values import replace_surrogates
from dman.text.aligned_text import AlignedText, Replacement
from dman.text.markup import find_entities, find_tags
from dman.text.symbols import find_hashtags, find_symbols

_QUOTES = str.maketrans("‘’‚´`“”„", "'''''\"\"\"")
_WHITESPACE = re.compile(r"(?! )[\s\x00-\x1f\x7f-\x9f\u200b\u2060\ufeff]")
_UPPER_CASE_PHRASE = re.compile(r"\b[A-ZÀ-Þ][A-ZÀ-Þ']+\b(?:[\W\d]+[A-ZÀ-Þ][A-ZÀ-Þ']*\b)+")
_AMPERSAND_ACRONYM = re.compile(r"\w+&\w+")
# Each is one spaCy token. The parser attaches an emoticon like punctuation.
_SYMBOL_PLACEHOLDER = " :) "
_HASHTAG_PLACEHOLDER = " hashtag "


class ParserInput(NamedTuple):
    """The text that spaCy reads, and the encoder's form for each placeholder in it."""

    aligned: AlignedText
    symbol_forms: dict[int, str]  # keyed by start offset in the text as typed
    hashtag_forms: dict[int, str]  # keyed likewise


def normalize_text(text: str) -> AlignedText:
    """Decode entities, remove tags, straighten quotes and lower-case upper-case phrases.

    Args:
        text: The text as typed.

    Returns:
        The normalized text. Each typed whitespace or control character is a space in it, so
        `markup.BLOCK_SEPARATOR` occurs only where a block-level tag was.
    """
    aligned = AlignedText.from_source(text)
    if "&" in text:
        aligned = aligned.apply_replacements(find_entities(text))
    # The character substitutions preserve length, so the alignment stays valid.
    aligned = aligned._replace(
        text=replace_surrogates(_WHITESPACE.sub(" ", aligned.text.translate(_QUOTES)))
    )
    if "<" in aligned.text:
        aligned = aligned.apply_replacements(find_tags(aligned.text))
    return aligned._replace(text=_UPPER_CASE_PHRASE.sub(_lower_phrase, aligned.text))


def build_parser_input(text: str) -> ParserInput:
    """Normalize a text and substitute placeholders for emoji, ratings and compound hashtags.

    Args:
        text: The text as typed.

    Returns:
        The text for spaCy, with the forms that its placeholders stand for.
    """
    aligned = normalize_text(text)
    symbols = find_symbols(aligned.text)
    symbol_forms = {aligned.starts[start]: form for start, _, form in symbols}
    aligned = aligned.apply_replacements(
        Replacement(start, end, _SYMBOL_PLACEHOLDER) for start, end, _ in symbols
    )
    hashtag_forms, replacements = {}, []
    for start, end, form in find_hashtags(aligned.text):
        replacements.append(Replacement(start - 1, start, " # "))
        if form != aligned.text[start:end]:
            hashtag_forms[aligned.starts[start]] = form
            replacements.append(Replacement(start, end, _HASHTAG_PLACEHOLDER))
    return ParserInput(aligned.apply_replacements(replacements), symbol_forms, hashtag_forms)


def _lower_phrase(match: re.Match[str]) -> str:
    """Lower-cases an upper-case phrase, unless it is one acronym such as "AT&T"."""
    return match[0] if _AMPERSAND_ACRONYM.fullmatch(match[0]) else match[0].lower()
