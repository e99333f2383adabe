"""Offsets refer to the text as typed, for any input."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dman.text.windows import MAX_SINGLE_WINDOW_TOKENS

FRAGMENTS = [
    "the ",
    "GREAT FOOD",
    "wasn’t",
    "\r\n",
    "\xa0",
    "👩‍🍳",
    "<mask>",
    "</s>",
    "é",
    ". ",
    "İ",
    "\ud83d",
    "x" * 90,
]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=8), max_size=40).map("".join)


@given(texts)
def test_windows_cover_every_word_within_encoder_limit(analyzer, text):
    [tokenized], tokenizer = analyzer.engine.parse_texts([text * 3]), analyzer.engine.tokenizer
    windows = [*tokenized.windows]
    assert [n for w in windows for n in range(*w.target_range)] == list(
        range(len(tokenized.document.words))
    )
    for window in windows:
        passage = tokenized.get_passage(window.context_range)
        assert (
            window.context_range[0]
            <= window.target_range[0]
            < window.target_range[1]
            <= window.context_range[1]
        )
        assert len(passage.input_ids) <= 512
        assert all(
            0 < start < end < len(passage.input_ids) for start, end in passage.word_token_ranges
        )
        assert not {tokenizer.mask_token_id, *tokenizer.prefix_ids, *tokenizer.suffix_ids} & {
            *passage.input_ids[1:-1]
        }


def test_window_includes_sentences_adjacent_to_aspect(analyzer):
    sentences = [f"On day {n} we took the early train to the coast again." for n in range(30)]
    text = " ".join(sentences)
    tokenized = analyzer.parse_text(text)
    assert len(tokenized.document.words) > MAX_SINGLE_WINDOW_TOKENS
    for n in range(1, 29):
        start = text.index(sentences[n])
        passage = tokenized.build_query(start, start + 2).passage
        first, last = tokenized.document.get_character_span(
            passage.offset, passage.offset + len(passage)
        )
        assert " ".join(sentences[n - 1 : n + 2]) in text[first:last]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("pizza(cold)", ["pizza", "(", "cold", ")"]),
        ("good.Service", ["good", ".", "Service"]),
        ("$4.50", ["$", "4.50"]),
    ],
)
def test_parser_splits_words_at_unspaced_punctuation(analyzer, text, words):
    assert [
        text[start:end] for start, end in analyzer.parse_text(text).document.word_offsets
    ] == words
