import pytest

from dman.text.parser import Parser
from dman.text.spans import add_predicate_spans


@pytest.fixture(scope="module")
def parser():
    return Parser()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The soup was not very good.", ["The soup", "not very good"]),
        ("The delivery took forever.", ["The delivery", "took forever"]),
        ("It keeps crashing.", ["keeps crashing"]),
        ("The battery doesn't last.", ["The battery", "doesn't last"]),
        ("The room was too small and really dark.", ["The room", "too small", "really dark"]),
    ],
)
def test_add_predicate_spans_groups_predicates_and_keeps_noun_chunks(parser, text, expected):
    [document] = parser.parse([text])
    spans = add_predicate_spans(document.words)
    phrases = [
        text[slice(*document.get_character_span(first, first + spans.count(first)))]
        for first in dict.fromkeys(spans)
        if spans.count(first) > 1
    ]
    assert phrases == expected
