import pytest

from dman.text.aspect_matching import track_span
from dman.text.word_edits import align_words, fit_replacement


@pytest.mark.parametrize(
    ("marked_text", "replacement", "expected"),
    [
        ("They were[n't] good", "very", "They were very good"),
        ("They were[n’t] good", "", "They were good"),
        ("It wo[n't] last", "really", "It will really last"),
        ("Ca[n't] fault it", "", "Can fault it"),
        ("They [were]n't good", "are", "They aren't good"),
        ("They [were]n't good", "seemed", "They seemed not good"),
        ("It['s] good", "was", "It was good"),
        ("[It]'s good", "That", "That's good"),
        ("I [can]not say", "will", "I will not say"),
        ("It is good[.]", "!", "It is good!"),
        ("It is [good].", "bad", "It is bad."),
    ],
)
def test_fit_replacement_keeps_words_separate(marked_text, replacement, expected):
    text = marked_text.replace("[", "").replace("]", "")
    start, end, fitted = fit_replacement(
        text, marked_text.index("["), marked_text.index("]") - 1, replacement
    )
    assert text[:start] + fitted + text[end:] == expected


def test_align_words_maps_replaced_words_only_on_request():
    old_words, new_words = ["tea", "was", "bad"], ["the", "tea", "was", "good"]
    assert align_words(old_words, new_words) == {0: 1, 1: 2}
    assert align_words(old_words, new_words, include_replaced=True) == {0: 1, 1: 2, 2: 3}


@pytest.mark.parametrize(
    ("span", "new_text", "expected"),
    [
        ((0, 4), "Room two was dirty and cold, but room one was nice.", (33, 37)),
        ((23, 27), "Room two was dirty and cold, but room one was nice.", (0, 4)),
        ((0, 4), "Our room one was nice, but room two was dirty and cold.", (4, 8)),
    ],
)
def test_track_span_follows_one_of_two_occurrences(span, new_text, expected):
    old_text = "Room one was nice, but room two was dirty and cold."
    assert track_span(old_text, span, new_text) == expected
