"""What the encoder reads for markup, emoji, ratings and hashtags, and where the offsets point."""

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from dman import InputError
from dman.text.aspect_matching import find_occurrences, locate_aspect
from dman.text.parser import Parser
from dman.text.validation import MAX_CHARACTERS, validate_text


@pytest.fixture(scope="module")
def parser():
    return Parser()


def get_encoder_text(document):
    return "".join(word.leading_separator + word.normalized_text for word in document.words).strip()


def get_typed_words(document):
    return [document.text[start:end] for start, end in document.word_offsets]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>Good <b>soup</b></p><p>slow staff.<br/>ok</p>", "Good soup. slow staff. ok"),
        ('<a href="/?a=1&amp;b=2" download>gr</a>eat', "great"),
        ("a <!-- note --><script>if (a<b) c()</script><style>p {}</style>b", "a b"),
        ("didn&#39;t, didn&amp;#39;t, didn&rsquo;t", "didn't, didn't, didn't"),
        ("salt &amp;amp; &quot;pepper&quot;&nbsp;&amp oil", 'salt & "pepper" & oil'),
        ("cold&lt;br /&gt;late", "cold. late"),
        ("soup👍🏽👍bread", "soup (thumbs up) bread"),
        ("👩🏿‍🍳❤️🇫🇷", "(woman cook) (red heart) (France)"),
        ("😡<br>late", "(enraged face). late"),
        ("★★★★☆ fine", "(4/5 stars) fine"),
        ("⭐️⭐️ poor", "(2/5 stars) poor"),
        ("⭐ ⭐ ⭐", "(3/5 stars)"),
        ("★★★½", "(3.5/5 stars)"),
        ("5★", "5 star"),
        ("#BadUSBCable #never_again #fail", "# bad usb cable # never again # fail"),
        ("VERY<br>BAD 😡 SOUP", "very. bad (enraged face) soup"),
    ],
)
def test_encoder_reads_normalized_text(parser, text, expected):
    assert get_encoder_text(*parser.parse([text])) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("<3", "a < b > c", "<mask>", "price <10", "<great>", "x<a and b>y"),
        *("AT&T", "R&D", "fish&notes;", "Acme® ©™", "#1 in C#"),
    ],
)
def test_text_that_resembles_markup_is_unchanged(parser, text):
    assert get_encoder_text(*parser.parse([text])) == text


@pytest.mark.parametrize("syntax", [True, False])
def test_block_tag_starts_sentence(parser, syntax):
    [document] = parser.parse(["the soup was<br>very cold"], syntax)
    assert [word.sentence for word in document.words] == [0, 0, 0, 3, 3]


TYPED_WORDS = ["soup", "cold", "caf&eacute;", "&amp;", "&amp;amp;", "👍🏽", "👩‍🍳", "★★☆", "😡😡"]
SEPARATORS = [" ", "\r\n", "&nbsp;", "<br>", " <b>", "</p><p class='x'>", "&lt;br&gt;", " <!--c-->"]


@seed(0)
@given(st.lists(st.tuples(st.sampled_from(TYPED_WORDS), st.sampled_from(SEPARATORS)), max_size=12))
def test_offsets_point_at_typed_words(parser, pairs):
    [document] = parser.parse(["".join(word + separator for word, separator in pairs)])
    assert get_typed_words(document) == [word for word, _ in pairs]


FRAGMENTS = [*TYPED_WORDS, *SEPARATORS, *"<>&#;_\u200d\ufe0f", "#BadSoup", "VERY BAD", ":", "1"]
texts = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=20).map("".join)


@seed(0)
@given(texts)
def test_words_are_ordered_and_disjoint(parser, text):
    [document] = parser.parse([text], syntax=False)
    offsets = [0, *(offset for bounds in document.word_offsets for offset in bounds), len(text)]
    assert offsets == sorted(offsets)
    assert all(word.start < word.end and word.normalized_text for word in document.words)


@seed(0)
@given(st.text(st.characters(categories=["L", "N", "P", "Sm", "Zs"]), max_size=30))
def test_words_cover_every_visible_character_of_plain_text(parser, text):
    text = text.replace("<", "").replace("&", "")
    [document] = parser.parse([text], syntax=False)
    assert "".join("".join(get_typed_words(document)).split()) == "".join(text.split())


whitespace = st.text(" \t\n\r\xa0\u2028", min_size=1, max_size=3)


@seed(0)
@given(st.lists(st.sampled_from([*TYPED_WORDS, "VERY", "BAD", ".", "<br>", "⭐"])), st.data())
def test_whitespace_changes_only_offsets(parser, words, data):
    padded = "".join(data.draw(whitespace) + word for word in [*words, ""])
    expected, actual = (
        [word._replace(start=0, end=0) for word in parser.parse([text])[0].words]
        for text in (" ".join(words), padded)
    )
    assert actual == expected


@pytest.mark.parametrize(
    ("text", "term", "expected"),
    [
        ("<span>life span</span>", "span", [(11, 15)]),
        ("amp &amp; cable", "amp", [(0, 3)]),
        ("<i>fish &amp; chips</i>", "fish & chips", [(3, 19)]),
        ("fish & chips", "fish &amp; chips", [(0, 12)]),
        ("hard <b>drive</b>", "hard drive", [(0, 13)]),
        ("<b>bold</b>", "<b>", []),
    ],
)
def test_find_occurrences_ignores_markup(text, term, expected):
    assert find_occurrences(text, term) == expected


def test_locate_aspect_accepts_offsets_spanning_entity():
    assert locate_aspect("fish &amp; chips", "fish & chips", 0, 16) == [(0, 16)]


def test_validate_text_rejects_markup_only_text():
    with pytest.raises(InputError, match="no text"):
        validate_text("<p>&nbsp;<br></p><!-- note -->")


@pytest.mark.parametrize("unit", ["<!--", "<script>", '<a b="', "&amp;", "#a", "👍\u200d", "★ "])
def test_parser_gives_valid_offsets_for_longest_repetitive_text(parser, unit):
    text = unit * (MAX_CHARACTERS // len(unit))
    [document] = parser.parse([text], syntax=False)
    assert all(0 <= start < end <= len(text) for start, end in document.word_offsets)
