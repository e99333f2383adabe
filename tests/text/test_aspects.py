import pytest

from dman import InputError
from dman.text.aspect_matching import locate_aspect, track_span
from dman.text.validation import MAX_CHARACTERS, validate_text


@pytest.mark.parametrize(
    ("text", "term", "expected_spans"),
    [
        ("The price of rice", "rice", [(13, 17)]),
        ("Bed, and another BED.", "bed", [(0, 3), (17, 20)]),
        ("the hard\xa0 drive", "Hard drive", [(4, 15)]),
        ("the chef’s menu", "chef's menu", [(4, 15)]),
        ("usb/hdmi port", "usb", [(0, 3)]),
        ("a (c++) book", "c++", [(3, 6)]),
    ],
)
def test_locate_aspect_matches_whole_words(text, term, expected_spans):
    assert locate_aspect(text, term) == expected_spans


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("rice",), "does not occur"),
        (("",), "does not occur"),
        (("price", 0, 3), "are 'The'"),
        (("", 4, 99), "out of range"),
        (("", -3, 2), "out of range"),
        (("", None, 3), "no start"),
    ],
)
def test_locate_aspect_rejects_invalid_term_or_offsets(arguments, cause):
    with pytest.raises(InputError, match=cause):
        locate_aspect("The price", *arguments)


def test_track_span_maps_offsets_across_edit():
    assert track_span("Good tea, bad tea.", (14, 17), "Really good tea, but bad tea.") == (25, 28)
    assert track_span("Good tea, bad tea.", (14, 17), "Good tea, bad coffee.") is None


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n\u200b", "no text"),
        ("a" * (MAX_CHARACTERS + 1), "limit"),
        ("Le petit déjeuner était froid et le lit trop dur.", "not English"),
        ("La habitación estaba muy sucia.", "not English"),
        ("房间很干净，服务也很好。", "not English"),
        ("Очень плохой сервис", "not English"),
    ],
    ids=range(6),
)
def test_validate_text_rejects_empty_long_or_non_english_text(text, cause):
    with pytest.raises(InputError, match=cause):
        validate_text(text)


@pytest.mark.parametrize(
    "text",
    [
        "gud fud bad srvice",
        "amazing crème brûlée",
        "pollo al ajillo, patatas bravas superb",
        "10/10",
        ":(",
    ],
)
def test_validate_text_accepts_unusual_english(text):
    assert validate_text(text) is None
