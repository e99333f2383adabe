import pytest
import torch

from dman.inference.aspect_extraction import decode_aspects
from dman.text.parser import Parser


@pytest.fixture(scope="module")
def decode():
    """Decode a text from one string of O, B and I tags for each tagger."""
    parser = Parser()

    def decode_tags(text, *taggers, include_implicit=True):
        [document] = parser.parse([text])
        indices = torch.tensor([["OBI".index(tag) for tag in tags] for tags in taggers]).T
        assert len(indices) == len(document.words)
        spans = decode_aspects(document, torch.eye(3)[indices], include_implicit)
        return [text[start:end] for start, end in spans]

    return decode_tags


@pytest.mark.parametrize("tags", ["OBOBOO", "OBIBOO", "OBOOOO", "OOOBOO", "OBIOOO", "OOBIOO"])
def test_decode_aspects_keeps_a_hyphenated_term_whole(decode, tags):
    assert decode("The Wi-Fi drops.", tags) == ["Wi-Fi"]


def test_decode_aspects_splits_at_a_dash_and_before_a_long_modifier(decode):
    assert decode("Food - service", "BOB") == ["Food", "service"]
    assert decode("battery-draining junk", "BOOO") == ["battery"]


def test_decode_aspects_orders_explicit_and_implicit_aspects_by_offset(decode):
    text, tags = "Too pricey, nice screen", ("OOOOB", "BIOOO")
    assert decode(text, *tags) == ["Too pricey", "screen"]
    assert decode(text, *tags, include_implicit=False) == ["screen"]


def test_decode_aspects_prefers_a_term_to_an_overlapping_opinion(decode):
    assert decode("coffee brews fast", "BOO", "BII") == ["coffee"]


@pytest.mark.parametrize("tags", ["BBIO", "OBIO", "BOBO", "BIIO"])
def test_decode_aspects_keeps_a_contraction_with_its_predicate(decode, tags):
    assert decode("Doesn't work.", "OOOO", tags) == ["Doesn't work"]


@pytest.mark.parametrize("symbol", ["&quot;", "&amp;", "&#128077;", "&hearts;", "👍", "$"])
def test_decode_aspects_omits_a_symbol_however_it_is_typed(decode, symbol):
    assert decode(f"screen is {symbol}", "BOB") == ["screen"]
