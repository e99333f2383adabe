"""Detects text that is confidently not English.

Character n-gram identifiers classify a list of dishes as foreign. Word frequencies separate the
two cases: a loan word is also fairly frequent in English text, and an ordinary foreign word is not.
Evidence is a log10 frequency ratio, summed over the distinct words of a text.
A foreign function word indicates a clause, so it reduces the penalties for commas and for words
borrowed from English.
"""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence, Set

import regex

from dman.text.normalization import normalize_text
from dman.text.word_frequencies import (
    MIN_ENGLISH_ZIPF,
    compute_hindi_key,
    load_english_frequencies,
    load_foreign_frequencies,
    load_hindi_frequencies,
)

_LANGUAGES = "ca cs da de es fi fil fr hu id is it lt lv ms nb nl pl pt ro sh sk sl sv tr vi"
# Frequent in English and rare elsewhere. With them, most texts load no frequency table.
_ENGLISH_MARKERS = frozenset(
    "the and with this that very but not they were have it you great good my our their".split()  # noqa: SIM905
)
_MAX_WORDS_PER_MARKER = 15
_COMMON_ZIPF = 4.0
_MIN_COMMON_FRACTION = 0.8  # a text with this share of common English words is English

_MIN_EVIDENCE = 1.5
_EVIDENCE_PER_COMMA = 1.0  # subtracted, since lists of dishes have commas
_MAX_EVIDENCE_PER_LETTER = 0.4  # short words collide with abbreviations and typos
_LOAN_WORD_RATIO = 1.5  # the typical log10 ratio of a loan word; only the excess is evidence
_SHARED_WORD_RATIO = 0.7  # below this, both languages use the word ("hotel", "app")
_SHARED_WORD_EVIDENCE = -0.25
_ENGLISH_WORD_WEIGHT = 1.5  # scales the negative ratio of a word that is more frequent in English
_UNLISTED_ZIPF = 2.0  # assumed for a word that a foreign table lacks
_UNLISTED_EVIDENCE = -0.5
_ROMANIZATION_PENALTY = 0.5  # a Hindi key matches several spellings
_MIN_HINDI_WORD_EVIDENCE = -1.5  # romanized Hindi mixes in English words freely
_MIN_FUNCTION_WORD_ZIPF = 6.2
# Connectives of dish names ("con", "au", "ka") are more frequent than this in English text.
_MAX_FUNCTION_WORD_ENGLISH_ZIPF = 3.7
_BORROWED_WORD_RATIO = 1.5  # the maximum English-to-foreign ratio of a borrowed word ("service")
_MIN_ONE_LETTER_WORD_ZIPF = 7.0
_ONE_LETTER_WORD_EVIDENCE = 0.75
_MIN_UNKNOWN_WORD_COUNT = 4
_MIN_UNKNOWN_FRACTION = 0.7  # of words that the English table lacks

_WORD = regex.compile(r"[\p{L}--\p{Emoji}]+", regex.VERSION1)
# Excludes the letters of contractions, initials and compounds: "it's", "e.g.", "e-book".
_ONE_LETTER_WORD = regex.compile(r"(?<!\S)\p{L}(?=\s+\p{L}|,|$)")
_LATIN_LETTER = regex.compile(r"\p{Latin}")
# Hashtags, user names, URLs and model numbers belong to no language.
_IDENTIFIER = regex.compile(r"(?:[#@]|https?://|www\.)\S+|\b\p{L}*+[\d_]\w*+")
_ELONGATION = regex.compile(r"(.)\1{2,}")
_VOWEL = regex.compile("[aeiou]")


def is_non_english(text: str) -> bool:
    """Test whether a text is confidently in a language other than English.

    Args:
        text: The text as typed. Markup and emoji are ignored.

    Returns:
        False for misspelt, slang and loan-word English, and for a single Latin-script word.
    """
    text = unicodedata.normalize("NFC", normalize_text(text).text).replace("İ", "i").casefold()
    words = _WORD.findall(text)
    if sum(word in _ENGLISH_MARKERS for word in words) * _MAX_WORDS_PER_MARKER >= len(words):
        return False
    letters = "".join(words)
    if len(_LATIN_LETTER.findall(letters)) * 2 < len(letters):
        return True

    prose = _IDENTIFIER.sub(" ", text)
    words = [_remove_elongation(word) for word in _WORD.findall(prose)]
    words = [word for word in dict.fromkeys(words) if len(word) > 1]
    if len(words) < 2:
        return False
    english = load_english_frequencies()
    common_count = sum(english.get(word, 0) >= _COMMON_ZIPF for word in words)
    if common_count >= _MIN_COMMON_FRACTION * len(words):
        return False
    # This covers languages that have no frequency table.
    unknown_count = sum(word not in english for word in words)
    if unknown_count >= max(_MIN_UNKNOWN_WORD_COUNT, _MIN_UNKNOWN_FRACTION * len(words)):
        return True
    one_letter_words = set(_ONE_LETTER_WORD.findall(prose)) - {"a"}  # the English article
    scores = _score_languages(words, one_letter_words, text.count(","))
    return any(score >= _MIN_EVIDENCE for score in scores)


def _remove_elongation(word: str) -> str:
    """Shortens runs of a letter to the more frequent English spelling: "goooood" to "good"."""
    if not _ELONGATION.search(word):
        return word
    spellings = _ELONGATION.sub(r"\1", word), _ELONGATION.sub(r"\1\1", word)
    return max(spellings, key=lambda spelling: load_english_frequencies().get(spelling, 0))


def _score_languages(
    words: Sequence[str], one_letter_words: Set[str], comma_count: int
) -> Iterator[float]:
    """Yield the evidence for each foreign language over English."""
    for language in _LANGUAGES.split():
        frequencies = load_foreign_frequencies(language)
        function_word_count = _count_function_words(words, frequencies)
        evidence = sum(
            _score_word(word, frequencies.get(word), allow_borrowing=function_word_count > 0)
            for word in words
        )
        evidence += _ONE_LETTER_WORD_EVIDENCE * sum(
            frequencies.get(word, 0) >= _MIN_ONE_LETTER_WORD_ZIPF for word in one_letter_words
        )
        yield evidence - _compute_comma_penalty(comma_count, function_word_count)
    if "h" in one_letter_words:  # the chat spelling of the Hindi copula
        words = list(dict.fromkeys([*words, "hai"]))
    yield _score_hindi(words, comma_count)


def _score_hindi(words: Sequence[str], comma_count: int) -> float:
    """Return the evidence for romanized Hindi or Urdu over English."""
    frequencies = {word: load_hindi_frequencies().get(compute_hindi_key(word), 0) for word in words}
    function_word_count = _count_function_words(words, frequencies)
    scores = [
        _score_hindi_word(word, zipf, allow_borrowing=function_word_count > 0)
        for word, zipf in frequencies.items()
    ]
    if sum(score > 0 for score in scores) < 2:  # one key may match by chance
        return 0.0
    return sum(scores) - _compute_comma_penalty(comma_count, function_word_count)


def _count_function_words(words: Sequence[str], frequencies: Mapping[str, float]) -> int:
    """Count the words that are very frequent in `frequencies` and rare in English."""
    english = load_english_frequencies()
    return sum(
        frequencies.get(word, 0) >= _MIN_FUNCTION_WORD_ZIPF
        and english.get(word, 0) < _MAX_FUNCTION_WORD_ENGLISH_ZIPF
        for word in words
    )


def _compute_comma_penalty(comma_count: int, function_word_count: int) -> float:
    """Return the evidence for a list of dishes; each function word offsets one comma."""
    return _EVIDENCE_PER_COMMA * max(comma_count - function_word_count, 0)


def _score_word(word: str, foreign_zipf: float | None, *, allow_borrowing: bool = False) -> float:
    """Return one word's evidence; `foreign_zipf` is None if the foreign table lacks it.

    With `allow_borrowing`, a word that is moderately more frequent in English counts as shared.
    """
    english_zipf = load_english_frequencies().get(word, MIN_ENGLISH_ZIPF)
    if foreign_zipf is None:
        return min(_UNLISTED_ZIPF - english_zipf, _UNLISTED_EVIDENCE)
    ratio = foreign_zipf - english_zipf
    if ratio <= -(_BORROWED_WORD_RATIO if allow_borrowing else _SHARED_WORD_RATIO):
        return _ENGLISH_WORD_WEIGHT * ratio
    if ratio < _SHARED_WORD_RATIO:
        return _SHARED_WORD_EVIDENCE
    evidence = max(ratio - _LOAN_WORD_RATIO, _SHARED_WORD_EVIDENCE)
    return min(evidence, _MAX_EVIDENCE_PER_LETTER * len(word))


def _score_hindi_word(word: str, hindi_zipf: float, *, allow_borrowing: bool) -> float:
    """Return one word's evidence for romanized Hindi; `hindi_zipf` is 0 if the table lacks it."""
    english_zipf = load_english_frequencies().get(word, 0)
    if hindi_zipf > 0 and english_zipf < _COMMON_ZIPF and _VOWEL.search(word):
        score = _score_word(word, hindi_zipf - _ROMANIZATION_PENALTY)
    else:
        score = _score_word(word, None)
    # A Hindi clause borrows English content words, but not English function words.
    is_english_only = english_zipf >= _MIN_FUNCTION_WORD_ZIPF > hindi_zipf
    if allow_borrowing and not is_english_only:
        return max(score, _SHARED_WORD_EVIDENCE)
    return max(score, _MIN_HINDI_WORD_EVIDENCE)
