"""JSON orientations and research formats."""

import json

import pytest

from dman.data.formats import registry
from dman.data.sheet import RawRow, Sheet
from dman.data.table import InMemoryFile, Row, open_table

TEXT = "The green tea was not good but staff smiled"
EXPECTED_TERMS = [("green tea", 4, 13, "negative"), ("staff", 31, 36, "positive")]
TERMS = (
    '<aspectTerm term="green tea" polarity="negative" from="4" to="13"/>'
    '<aspectTerm term="staff" polarity="positive" from="31" to="36"/>'
)
THREE_LINES = (
    "The $T$ was not good but staff smiled\ngreen tea\n{}\n"
    "The green tea was not good but $T$ smiled\nstaff\n{}\n"
)
ATEPC = (
    "The O -100\ngreen B-ASP {0}\ntea I-ASP {0}\nwas O -100\nnot O -100\ngood O -100\n"
    "but O -100\nstaff B-ASP {1}\nsmiled O -100\n\n"
)
DUALGCN = [
    {"term": ["green", "tea"], "from": 1, "to": 3, "polarity": "negative"},
    {"term": ["staff"], "from": 7, "to": 8, "polarity": "positive"},
]
ARTS = {
    f"7_{start}": {"sentence": TEXT, "term": term, "polarity": label, "id": "7"}
    | {"from": start, "to": end}
    for term, start, end, label in EXPECTED_TERMS
}
FILES = {
    "a.xml": f"<sentences><sentence><text>{TEXT}</text>{TERMS}</sentence></sentences>",
    "a.raw": THREE_LINES.format(-1, 1),
    "a.apc": THREE_LINES.format("Negative", "Positive"),
    "a.atepc": ATEPC.format("Negative", -100) + ATEPC.format(-999, "Positive"),
    "a.inference": "The [B-ASP]green tea[E-ASP] was not good but [B-ASP]staff[E-ASP] smiled "
    "$LABEL$ Negative, Positive\n",
    "aste.txt": TEXT + "####[([1, 2], [4, 5], 'NEG'), ([7], [8], 'POS')]\n",
    "dualgcn.json": json.dumps([{"token": TEXT.split(), "aspects": DUALGCN}], indent=1),
    "arts.json": json.dumps(ARTS, indent=1),
}


def read_rows(name: str, text: str) -> list[Row]:
    return list(open_table(InMemoryFile(name, text.encode())).iter_rows())


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
@pytest.mark.parametrize("name", FILES)
def test_open_table_reads_same_rows_from_every_research_format(name, line_ending):
    rows = read_rows(name, FILES[name].replace("\n", line_ending))
    assert [(r.text, r.aspect, r.start, r.end, r.label) for r in rows] == [
        (TEXT, *term) for term in EXPECTED_TERMS
    ]


def test_open_table_uses_newly_registered_reader(monkeypatch):
    def read_demo(file, layout):
        if file.extension != ".demo":
            return None
        return Sheet("Demo", ["text"], lambda: [RawRow({"text": file.read_text().upper()})])

    monkeypatch.setattr("dman.data.formats.json.read_demo", read_demo, raising=False)
    monkeypatch.setattr(registry, "TEXT_READERS", ("json:read_demo", *registry.TEXT_READERS))
    assert [row.text for row in read_rows("a.demo", "tea")] == ["TEA"]
    assert [row.text for row in read_rows("a.txt", "tea")] == ["tea"]


def test_semeval_reader_merges_opinions_by_target():
    opinion = '<Opinion target="{}" category="{}" polarity="{}" from="{}" to="{}"/>'
    opinions = [
        ("green tea", "DRINKS#QUALITY", "negative", 4, 13),
        ("green tea", "DRINKS#PRICES", "negative", 4, 13),
        ("staff", "SERVICE#GENERAL", "positive", 31, 36),
        ("staff", "SERVICE#GENERAL", "negative", 31, 36),
        ("NULL", "RESTAURANT#GENERAL", "neutral", 0, 0),
    ]
    tea, staff, implicit, unannotated = read_rows(
        "a.xml.gold",
        f'<Reviews><Review><sentences><sentence id="1"><text>{TEXT}</text><Opinions>'
        + "".join(opinion.format(*values) for values in opinions)
        + '</Opinions></sentence><sentence id="2"><text>We left.</text></sentence>'
        "</sentences></Review></Reviews>",
    )
    assert (tea.label, tea.columns["category"]) == ("negative", "DRINKS#QUALITY; DRINKS#PRICES")
    assert (staff.label, staff.columns["label"]) == (None, "conflict")
    assert "only a category" in implicit.error_message
    assert implicit.columns == {"id": "1", "label": "neutral", "category": "RESTAURANT#GENERAL"}
    assert (unannotated.text, unannotated.aspect, unannotated.error_message) == ("We left.", "", "")


def test_three_line_reader_targets_only_first_placeholder():
    (row,) = read_rows("a.raw", "s$t$k and $T$ , more $ t$ , $T$\ntea\n0\n")
    assert (row.text, row.start, row.end) == ("steak and tea , more tea , tea", 10, 13)
    assert row.label == "neutral"


def test_three_line_reader_gives_categories_no_offsets():
    (row,) = read_rows("a.raw", "we loved it\nfood quality\n1\n")
    assert (row.aspect, row.start, row.label) == ("food quality", None, "positive")


def test_three_line_reader_ignores_label_codes_if_others_occur():
    table = open_table(InMemoryFile("a.raw", THREE_LINES.format(0, 2).encode()))
    assert table.unmapped_labels == ["0", "2"]


@pytest.mark.parametrize(("start", "label"), [("1", "Negative."), (1.0, "ｎｅｇ")])
def test_dualgcn_reader_accepts_other_spellings_of_indices_and_labels(start, label):
    item = {"token": ["Cold", "tea"], "aspects": [{"from": start, "to": 2, "polarity": label}]}
    (row,) = read_rows("a.json", json.dumps([item]))
    assert (row.aspect, row.label) == ("tea", "negative")


def test_aste_reader_merges_opinions_by_aspect():
    tea, unannotated, invalid = read_rows(
        "a.txt",
        f"{TEXT}####[([1, 2], [5], 'NEG'), ([1, 2], [4], 'NEG')]\n"
        "We left####[]\nWe left####[([9], [1], 'NEG')]\n",
    )
    assert [TEXT[slice(*span)] for span in tea.opinions] == ["not", "good"]
    assert (unannotated.text, unannotated.aspect, unannotated.error_message) == ("We left", "", "")
    assert "line 3" in invalid.error_message


def test_towe_reader_reads_opinions_without_labels():
    (row,) = read_rows(
        "a.tsv",
        "s_id\tsentence\ttarget_tags\topinion_words_tags \n"
        '4\t" Hot tea\t"\\O Hot\\O tea\\B\t"\\O Hot\\B tea\\O\n',
    )
    assert row == Row(1, '" Hot tea', "tea", 6, 9, None, ((2, 5),), row.columns)


@pytest.mark.parametrize(
    "text",
    [
        '[{"text": "a", "n": 1}, {"n": NaN, "text": "b"}]',
        '{"text": "a", "n": 1}\n\n{"text": "b"}\n',
        '{\n"count": 2, "reviews": [{"text": "a", "n": 1}, {"text": "b"}]}',
        '{"text": ["a", "b"], "n": [1, null]}',
        '{"text": {"0": "a", "1": "b"}, "n": {"0": 1, "1": null}}',
        '{"columns": ["text", "n"], "data": [["a", 1], ["b", null]]}',
    ],
)
def test_json_reader_accepts_common_orientations(text):
    expected = [Row(1, "a", columns={"n": 1}), Row(2, "b", columns={"n": None})]
    assert read_rows("a.json", text) == expected


def test_json_reader_reports_invalid_line_as_row_error():
    lines = ['{"text": "a"}', '{"text": "b', "7", '{"text": ["c"]}', '{"a":' * 9_999, '{"text": 1}']
    rows = read_rows("a.jsonl", "\n".join(lines))
    causes = [
        "",
        "line 2 is not valid",
        "line 3 is not a JSON object",
        "not a string",
        "nested",
        "",
    ]
    for row, cause in zip(rows, causes, strict=True):
        assert cause in row.error_message and bool(cause) == bool(row.error_message)
