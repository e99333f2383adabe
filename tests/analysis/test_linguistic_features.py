import pytest

from dman.analysis.linguistic_features import build_opinion_phrase
from dman.text.parser import Parser


@pytest.mark.parametrize(
    ("text", "negator_index", "expected"),
    [
        ("The soup was not very good.", 3, "not good"),
        ("The app doesn't work.", 3, "not work"),
        ("The room had no window.", 3, "no window"),
    ],
)
def test_build_opinion_phrase_completes_a_negator(text, negator_index, expected):
    [document] = Parser().parse([text])
    assert build_opinion_phrase(document.words, negator_index) == expected
