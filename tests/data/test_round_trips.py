"""For any words, each research format's offsets select the aspect that was written."""

import json
from xml.sax.saxutils import escape, quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dman.data.formats.inline_annotations import parse_annotated_line
from dman.data.table import InMemoryFile, open_table

# No spaces or controls, which no token has, and none of the formats' delimiters.
letters = st.characters(categories="LMNPS", exclude_characters='$[]|#!<{}"')
words = st.lists(st.text(letters, min_size=1, max_size=5), min_size=1, max_size=4)


def format_semeval(before, term, after):
    text, aspect = " ".join(before + term + after), " ".join(term)
    start = len(" ".join(before)) + 1
    return (
        f"<sentences><sentence><text>{escape(text)}</text><aspectTerm term={quoteattr(aspect)} "
        f'polarity="positive" from="{start}" to="{start + len(aspect)}"/></sentence></sentences>'
    )


def format_dualgcn(before, term, after):
    aspect = {"from": len(before), "to": len(before + term), "polarity": "positive"}
    return json.dumps([{"token": before + term + after, "aspects": [aspect]}], ensure_ascii=False)


def format_three_line(before, term, after):
    return " ".join([*before, "$T$", *after]) + f"\n{' '.join(term)}\n1\n"


def format_inference(before, term, after):
    return " ".join([*before, f"[B-ASP]{' '.join(term)}[E-ASP]", *after, "$LABEL$ Positive"])


def format_atepc(before, term, after):
    tags = ["O"] * len(before) + ["B-ASP"] + ["I-ASP"] * (len(term) - 1) + ["O"] * len(after)
    pairs = zip(before + term + after, tags, strict=True)
    return "".join(f"{word} {tag} {'-100' if tag == 'O' else 'Positive'}\n" for word, tag in pairs)


def format_aste(before, term, after):
    indices = [*range(len(before), len(before + term))]
    return " ".join(before + term + after) + f"####[({indices}, [0], 'POS')]"


def format_towe(before, term, after):
    tagged = [
        f"{w}\\{tag}" for part, tag in ((before, "O"), (term, "B"), (after, "O")) for w in part
    ]
    return "s_id\ttarget_tags\topinion_words_tags\n1" + f"\t{' '.join(tagged)}" * 2


@pytest.mark.parametrize(
    "format_file",
    [
        format_semeval,
        format_dualgcn,
        format_three_line,
        format_inference,
        format_atepc,
        format_aste,
        format_towe,
    ],
)
@given(words, words, words)
def test_open_table_round_trips_offsets(format_file, before, term, after):
    [row] = open_table(InMemoryFile("a.txt", format_file(before, term, after).encode())).iter_rows()
    parts = row.text[: row.start], row.aspect, row.text[row.end :]
    assert [part.split(" ") for part in parts] == [[*before, ""], term, ["", *after]]


@given(words, words, words)
def test_inline_annotations_round_trip_offsets(before, term, after):
    example = parse_annotated_line(" ".join([*before, f"[{' '.join(term)}|+]", *after]), "")
    [mention] = example.mentions
    assert example.text == " ".join(before + term + after)
    assert example.text[: mention.start].split() == before
    assert example.text[mention.start : mention.end] == " ".join(term)
