"""Files as survey tools, stores and APIs export them."""

import gzip
import io
import json

import pandas as pd
import pytest
from openpyxl import Workbook

from dman.data import limits
from dman.data.table import ColumnsError, InMemoryFile, Layout, Table, open_table
from dman.errors import InputError

REVIEWS = ["The tap leaks.", "We loved the garden.", "Parking was a pain.", "The bed is firm."]
OBJECTS = [{"text": text, "stars": 2} for text in REVIEWS]


def open_file(name: str, content: str | bytes, **layout: object) -> Table:
    content = content.encode() if isinstance(content, str) else content
    return open_table(InMemoryFile(name, content), Layout(**layout))


def get_texts(table: Table) -> list[str]:
    return [row.text for row in table.iter_rows()]


def format_rows(header: str, template: str) -> str:
    return header + "".join(template.format(n=n, text=text) for n, text in enumerate(REVIEWS))


def build_workbook(sheets: dict[str, list[list[object]]], hidden: str = "") -> bytes:
    workbook, file = Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        worksheet = workbook.create_sheet(title)
        worksheet.sheet_state = "hidden" if title == hidden else "visible"
        for row in rows:
            worksheet.append(row)
    workbook.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("Comments", ["3", "12", "0", "1,204"]),
        ("Review", [1, 0, 0, 1]),
        ("Text", [True, False, True, True]),
        ("Feedback", ["Yes", "no", "No", "yes"]),
        ("Response", ["Happy", "Unhappy"] * 2),
        ("Feedback", ["Very good", "Not good"] * 2),
        ("Response", ["Yes, I would come back here", "No, I would not come back"] * 2),
    ],
)
def test_open_table_never_takes_codes_for_reviews(name, values):
    assert open_table(pd.DataFrame({name: values, "Why": REVIEWS})).layout.text == "Why"
    with pytest.raises(ColumnsError, match="no text column"):
        open_table(pd.DataFrame({name: values}))


def test_open_table_ignores_names_addresses_and_links_as_text():
    columns = {
        "guest": ["Ann Lee", "Bo van Dam", "Cy Young Jr.", "Di Ross"],
        "link": [f"https://example.org/a b{n}" for n in range(4)],
        "item": ["Blue cotton shirt", "Red wool hat", "Thin rain coat", "Long silk scarf"],
        "Q7": REVIEWS,
    }
    assert open_table(pd.DataFrame(columns)).layout.text == "Q7"


@pytest.mark.parametrize("other_values", [REVIEWS[::-1], [""] * 4])
def test_open_table_asks_if_two_columns_may_have_reviews(other_values):
    other_name = "dislikes" if any(other_values) else "comments"
    with pytest.raises(ColumnsError, match="ambiguous") as raised:
        open_table(pd.DataFrame({"likes": REVIEWS, other_name: other_values}))
    assert raised.value.code == "column_ambiguous"


@pytest.mark.parametrize(
    ("header", "template", "expected_column"),
    [
        (
            "ID,What went wrong?,Again?\n,Open-Ended Response,Response\n",
            "{n},{text},No\n",
            "What went wrong?",
        ),
        ("ID,Rate us,,\n,Food,Staff,Comments\n", "{n},4,5,{text}\n", "Comments"),
        ("Q1,Q2\nHow many nights?,Tell us more.\n", "{n},{text}\n", "Q2"),
        ("StartDate,IPAddress,Q2\nStart Date,IP Address,Your stay\n", "x,y,{text}\n", "Q2"),
        (
            'Q1,Q2\nNights,Stay\n"{""ImportId"":""a""}","{""ImportId"":""b""}"\n',
            "{n},{text}\n",
            "Q2",
        ),
        ("Please describe your stay.,Nights\n", "{text},{n}\n", "Please describe your stay."),
        ("Kind,Details\n", "Feedback,{text}\n", "Details"),
        ("What did you think of the hotel\n", "{text}\n", "What did you think of the hotel"),
        ("Day,Leave a comment below.\n", "2026/01/1{n},{text}\n", "Leave a comment below."),
        ("id,2024,Your thoughts on us\n", "{n},3,{text}\n", "Your thoughts on us"),
        ("1. Nights,2. Why\n", "{n},{text}\n", "2. Why"),
        ("Q1,Q2\nHow was it?,Tell us more.\n", "{n} - very good,{text}\n", "Q2"),
        ("0,1\n", "{n},{text}\n", "1"),
        ("", "{n},{text}\n", "column 2"),
        ("", "{text}\n", "column 1"),
    ],
)
def test_header_detection_separates_header_rows_from_data(header, template, expected_column):
    table = open_file("a.csv", format_rows(header, template))
    assert (table.layout.text, get_texts(table)) == (expected_column, REVIEWS)


@pytest.mark.parametrize(
    "first_row",
    [
        ",,Why so cold?",
        "n/a,n/a,Cold soup",
        "0,,Response",
        ",?,Cold soup",
        "0,Any number,Cold soup",
    ],
)
def test_header_detection_keeps_incomplete_first_row(first_row):
    table = open_file("a.csv", format_rows(f"id,stars,text\n{first_row}\n", "{n},3,{text}\n"))
    assert get_texts(table) == [first_row.rpartition(",")[2], *REVIEWS]


def test_header_detection_keeps_question_above_review_that_starts_with_digit():
    texts = ["Is this a joke?", "5 stars for the food"]
    assert get_texts(open_file("a.csv", "\n".join(["text", *texts]))) == texts


@pytest.mark.parametrize("first_text", ["Great", "If you like cold soup come here."])
def test_header_detection_keeps_first_row_of_file_without_header(first_text):
    table = open_file("a.csv", format_rows(f"9,NA,{first_text}\n", "{n},3,{text}\n"))
    assert get_texts(table) == [first_text, *REVIEWS]


@pytest.mark.parametrize(("name", "text"), [("tweet", REVIEWS[1]), ("review", "good tea bad cup")])
def test_open_table_accepts_text_that_repeats_for_each_aspect(name, text):
    frame = pd.DataFrame({name: text, "aspect": ["tea", "cup", "garden", "price"]})
    assert open_table(frame).layout.text == name


def test_open_table_asks_between_short_reviews_and_longer_replies():
    reviews = ["Great room", "Bad bed", "Nice pool", "Noisy at night"]
    replies = [f"Thank you for your visit, guest {n}." for n in range(4)]
    with pytest.raises(ColumnsError, match="ambiguous between 'review', 'response'"):
        open_table(pd.DataFrame({"review": reviews, "response": replies}))


def test_json_reader_prefers_single_review_to_its_replies():
    document = [{"text": REVIEWS[0], "comments": [{"text": text} for text in REVIEWS[1:]]}]
    assert get_texts(open_file("a.json", json.dumps(document))) == REVIEWS[:1]


def test_csv_reader_skips_repeated_header():
    content = format_rows("id,text\n", "{n},{text}\n") * 2
    assert get_texts(open_file("a.csv", content)) == REVIEWS * 2


@pytest.mark.parametrize(
    "document",
    [
        {"message": "The request was successful.", "result": {"page": {"items": OBJECTS}}},
        {"meta": {"message": "All is well."}, "data": {"reviews": OBJECTS}},
        {"reviews": [{"text": {"text": text, "language": "en"}} for text in REVIEWS]},
        {"data": {"edges": [{"node": item} for item in OBJECTS]}},
        {"count": 4, "comments": REVIEWS},
        {"users": [{"name": "Ann"}], "answers": [{"why": text} for text in REVIEWS]},
        {"good": OBJECTS[:1], "bad": OBJECTS[1:]},
        {"reviews": [item | {"replies": [{"text": "Thanks a lot."}] * 2} for item in OBJECTS]},
        [item | {"replies": [{"text": "Thanks a lot."}] * 2} for item in OBJECTS],
        [{"id": 1, "review": {"body": text}} for text in REVIEWS],
    ],
)
def test_json_reader_finds_nested_reviews(document):
    assert get_texts(open_file("a.json", json.dumps(document))) == REVIEWS


def test_json_reader_adds_parent_members_to_nested_reviews():
    hotels = [{"name": "Ritz", "reviews": OBJECTS[:3]}, {"name": "Inn", "reviews": OBJECTS[3:]}]
    rows = open_file("a.json", json.dumps({"hotels": hotels})).iter_rows()
    assert [row.columns["name (hotels)"] for row in rows] == ["Ritz", "Ritz", "Ritz", "Inn"]


def test_json_reader_names_and_selects_other_lists():
    content = json.dumps({"reviews": OBJECTS, "questions": [{"body": "Is there a lift?"}]})
    assert open_file("a.json", content).list_warnings() == [
        "Sheets that were not read: 'questions'."
    ]
    assert get_texts(open_file("a.json", content, sheet="questions")) == ["Is there a lift?"]


def test_open_table_prepends_title_to_text():
    content = (
        "Headline,Body\nNoisy fan,It arrived on time.\nGreat keys!,Fine\nBad hinge,\n"
        ",No title\nIt is slo…,It is slow.\n"
    )
    table = open_file("a.csv", content)
    assert get_texts(table) == [
        "Noisy fan. It arrived on time.",
        "Great keys! Fine",
        "Bad hinge.",
        "No title",
        "It is slow.",
    ]
    assert "text 'Body', title 'Headline'" in table.description
    assert table.other_columns == ["Headline"]
    assert get_texts(open_file("a.csv", content, title=""))[0] == "It arrived on time."


@pytest.mark.parametrize(
    "template",
    ["Sea View Hotel,{text}\n", "Dr{n},{text}\n", "Night of the Awful Ants {n},{text}\n"],
)
def test_open_table_ignores_product_and_person_titles(template):
    assert get_texts(open_file("a.csv", format_rows("title,text\n", template))) == REVIEWS


def test_open_table_omits_placeholder_titles():
    content = format_rows("summary,text\nN/A,Fine\nNoisy fan,Meh\n", "Five Stars,{text}\n")
    assert get_texts(open_file("a.csv", content)) == ["Fine", "Noisy fan. Meh", *REVIEWS]


def test_open_table_shifts_offsets_past_requested_title():
    content = "title,text,aspect,start,end\nSo so,Good tea,tea,5,8\n"
    assert get_texts(open_file("a.csv", content)) == ["Good tea"]
    (row,) = open_file("a.csv", content, title="title").iter_rows()
    assert (row.text, row.text[row.start : row.end]) == ("So so. Good tea", "tea")


def test_tsv_reader_distinguishes_stray_quotes_from_multiline_cells():
    texts = ['"Cheap, they said', "Nice keys", 'Small at 11"']
    content = "id\ttext\n" + "".join(f"1\t{text}\n" for text in texts)
    assert get_texts(open_file("a.tsv", content)) == texts
    assert get_texts(open_file("a.tsv", 'id\ttext\n1\t"Two\nlines"\n')) == ["Two\nlines"]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv.gz", format_rows("text\n", "{text}\n")),
        ("a.csv", format_rows("text\n", "{text}\n")),
        ("A.JSON.GZ", json.dumps(OBJECTS)),
        ("a.gz", "\n".join(map(json.dumps, OBJECTS))),
    ],
)
def test_open_table_decompresses_gzip(name, content):
    compressed = gzip.compress(content.encode())
    assert get_texts(open_file(name, compressed)) == REVIEWS
    with pytest.raises(InputError, match="truncated or corrupt gzip"):
        open_file(name, compressed[:-9])


@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_JSON_BYTES"])
def test_open_table_applies_size_limits_to_decompressed_data(monkeypatch, limit):
    compressed = gzip.compress(json.dumps(OBJECTS * 1_000).encode())
    monkeypatch.setattr(limits, limit, 2 * len(compressed))
    with pytest.raises(InputError, match="bytes") as raised:
        open_file("a.json.gz", compressed)
    assert raised.value.code == "limit_exceeded"


def test_xlsx_reader_concatenates_sheets_with_same_columns():
    content = build_workbook(
        {
            "Totals": [["Month", "Reviews"], ["May", 3], ["June", 1]],
            "May": [["Stars", "Review"], *([2, text] for text in REVIEWS[:3])],
            "June": [["June's reviews"], ["review", "stars"], [REVIEWS[3], 5]],
            "Old": [["Stars", "Review"], [1, "It was a draft."]],
        },
        hidden="Old",
    )
    table = open_file("a.xlsx", content)
    assert get_texts(table) == REVIEWS
    assert [*table.iter_rows()][-1].columns == {"Stars": 5, "sheet": "June"}
    assert table.description == "a.xlsx: Excel, sheets 'May', 'June'. Columns: text 'Review'."
    assert table.list_warnings() == ["Sheets that were not read: 'Totals', 'Old'."]
    assert get_texts(open_file("a.xlsx", content, sheet="old")) == ["It was a draft."]
    with pytest.raises(InputError, match=r"no sheet 'July'.*'May', 'June'"):
        open_file("a.xlsx", content, sheet="July")


def test_open_table_rejects_options_that_do_not_apply():
    with pytest.raises(InputError, match="no sheet 'May'"):
        open_file("a.csv", "text\nGood tea\n", sheet="May")
    with pytest.raises(InputError, match="defines its own encoding"):
        open_file("a.xlsx", build_workbook({"A": [["text"], ["Good tea"]]}), encoding="cp1252")


@pytest.mark.parametrize("is_utf8_first", [True, False])
@pytest.mark.parametrize("repeat_count", [1, 30_000])
def test_open_table_rejects_mixed_encodings(is_utf8_first, repeat_count):
    first, second = ("utf-8", "cp1252") if is_utf8_first else ("cp1252", "utf-8")
    line = "A naïve question\n"
    with pytest.raises(InputError, match="UTF-8") as raised:
        open_file("a.csv", b"text\n" + line.encode(first) * repeat_count + line.encode(second))
    assert raised.value.code == "invalid_encoding"


def test_open_table_reports_and_overrides_encoding():
    content = "text\nA nice café\n".encode("mac-roman")
    assert "encoding Windows-1252" in open_file("a.csv", content).description
    assert get_texts(open_file("a.csv", content, encoding="MacRoman")) == ["A nice café"]
    for encoding, cause in [("utf8", "not UTF-8 at byte 15"), ("hex", "not a text encoding")]:
        with pytest.raises(InputError, match=cause):
            open_file("a.csv", content, encoding=encoding)


@pytest.mark.parametrize(
    ("content", "expected_warning"),
    [
        ("text,sentiment\nGood tea,pos\n", "'sentiment' is not used"),
        ("text,aspect,label\nGood tea,tea,2\n", "label is one of '2'"),
        ("text,aspect,polarity,sentiment\nGood tea,tea,pos,neg\n", "'polarity', 'sentiment'"),
    ],
)
def test_table_warns_about_unused_labels(content, expected_warning):
    (warning,) = open_file("a.csv", content).list_warnings()
    assert expected_warning in warning
    assert open_file("a.csv", content, label="").list_warnings() == []


@pytest.mark.parametrize(
    ("first_row", "template"),
    [
        ("great food\n", "{text}\n"),
        ("Ann,Great food and nice staff\n", "Guest{n},{text}\n"),
        ("Ann,If you like noise go here\n", "Guest{n},{text}\n"),
    ],
)
def test_open_table_asks_if_the_first_row_may_be_a_review(first_row, template):
    with pytest.raises(ColumnsError, match="header or a review"):
        open_file("a.csv", format_rows(first_row, template))


@pytest.mark.parametrize("name", ["Guest comments", "How was it?", "Please tell us more"])
def test_open_table_accepts_a_descriptive_header(name):
    assert get_texts(open_file("a.csv", format_rows(f"Name,{name}\n", "G{n},{text}\n"))) == REVIEWS
