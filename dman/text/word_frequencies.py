"""Word frequencies by language, from wordfreq's bundled lists, on the Zipf scale.

A Zipf frequency is log10 of a word's occurrences per billion words. Every table loads lazily.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache

MIN_ENGLISH_ZIPF = 1.5
_MIN_FOREIGN_ZIPF = 3.3  # bounds memory; rarer words are little evidence
_MAX_ZIPF = 9.0
_LETTERS_WITHOUT_DECOMPOSITION = {"ı": "i", "ł": "l", "ø": "o", "đ": "d"}
_HINDI_SPELLING_VARIANTS = {
    "ee": "i",
    "oo": "u",
    "w": "v",
    "z": "j",
    "ph": "f",
    "ch": "c",
    "sh": "s",
}
_REPEATED_LETTER = re.compile(r"(.)\1+")
# The inherent vowel is unwritten in Devanagari, and is romanized as "e" or "o" before "h".
# A final nasal is optional in romanization.
_OPTIONAL_HINDI_LETTER = re.compile(r"(?<=.)(?:a(?=.)|[eo](?=h))|(?<=e)in$|(?<=[ie])[mn]$")
_NASAL_BEFORE_CONSONANT = re.compile(r"m(?=[cdgjkst])")  # anyascii writes the anusvara as "m"


@cache
def load_english_frequencies() -> dict[str, float]:
    """Return the Zipf frequency of each word in English text, including rare loan words."""
    frequencies: dict[str, float] = {}
    for zipf, words in _read_buckets("en", "large", MIN_ENGLISH_ZIPF):
        frequencies.update(dict.fromkeys(words, zipf))
    return frequencies


@cache
def load_foreign_frequencies(language: str) -> dict[str, float]:
    """Load the frequent words of a Latin-script language.

    Args:
        language: A wordfreq language code.

    Returns:
        The Zipf frequency of each word, keyed both with and without its diacritics.
    """
    frequencies: dict[str, float] = {}
    for zipf, words in _read_buckets(language, "small", _MIN_FOREIGN_ZIPF):
        frequencies.update(dict.fromkeys(words, zipf))
        frequencies.update(dict.fromkeys(_strip_diacritics(" ".join(words)).split(), zipf))
    return frequencies


@cache
def load_hindi_frequencies() -> dict[str, float]:
    """Return the Zipf frequency of each Devanagari word, keyed by `compute_hindi_key`."""
    from anyascii import anyascii

    return {
        compute_hindi_key(anyascii(word)): zipf
        for zipf, words in _read_buckets("hi", "small", _MIN_FOREIGN_ZIPF)
        for word in words
        if not word.isascii()
    }


def compute_hindi_key(word: str) -> str:
    """Return a key that the common romanizations of one lower-case Hindi word share."""
    word = _OPTIONAL_HINDI_LETTER.sub("", _replace_hindi_variants(word))
    # Removing a vowel can form a digraph: "sahi" becomes "shi".
    return _NASAL_BEFORE_CONSONANT.sub("n", _replace_hindi_variants(word))


def _replace_hindi_variants(word: str) -> str:
    for variant, canonical in _HINDI_SPELLING_VARIANTS.items():
        word = word.replace(variant, canonical)
    return _REPEATED_LETTER.sub(r"\1", word)


def _read_buckets(language: str, size: str, min_zipf: float) -> Iterator[tuple[float, list[str]]]:
    """Yield the words of each frequency in ascending order, so the highest overwrites others."""
    import wordfreq

    # `get_frequency_list` would cache the whole list. Bucket i has a frequency of -i centibels.
    buckets = wordfreq.read_cBpack(wordfreq.available_languages(size)[language])
    for index in reversed(range(min(len(buckets), round((_MAX_ZIPF - min_zipf) * 100) + 1))):
        yield _MAX_ZIPF - index / 100, buckets[index]


def _strip_diacritics(text: str) -> str:
    for letter, replacement in _LETTERS_WITHOUT_DECOMPOSITION.items():
        text = text.replace(letter, replacement)
    return unicodedata.normalize("NFD", text).encode("ascii", "ignore").decode()
