"""Delimited files and workbooks as spreadsheet programs save them."""

import csv
import io
import tracemalloc
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook

from dman.data.table import InMemoryFile, Layout, open_table

CELLS = [["007", 'A naïve "café"; fine, really', "4,5"], ["008", "Slow.\r\nCosts €5", "2"]]


def format_csv(rows: list[list[str]], delimiter: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    return text.getvalue()


def read_texts(name: str, content: bytes, **layout: str) -> list[str]:
    return [
        row.text for row in open_table(InMemoryFile(name, content), Layout(**layout)).iter_rows()
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize(
    "preamble", ["", "sep={}\r\n", "Feedback\r\n\r\n", "Reviews, March{}{}\r\n"]
)
def test_csv_reader_detects_delimiter_encoding_and_header(encoding, delimiter, preamble):
    rows = [["ID", " Review Text ", "Stars"], CELLS[0], ["", "", ""], [], CELLS[1]]
    text = preamble.replace("{}", delimiter) + format_csv(rows, delimiter)
    table = open_table(InMemoryFile("export.csv", text.encode(encoding)))
    assert [[r.columns["ID"], r.text, r.columns["Stars"]] for r in table.iter_rows()] == CELLS


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_encoding_detection_handles_late_non_ascii_character(encoding):
    text = "text\n" + ("Plain words here. " * 30 + "\n") * 2_000 + "A naïve café\n"
    assert read_texts("late.csv", text.encode(encoding))[-1] == "A naïve café"


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    st.lists(st.text(st.characters(codec="utf-8")), min_size=1, max_size=5),
    st.sampled_from(",;\t"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_csv_reader_preserves_any_text(cells, delimiter, encoding):
    rows = [["id", "text"], *([str(n), cell] for n, cell in enumerate(cells))]
    assert read_texts("any.csv", format_csv(rows, delimiter).encode(encoding), text="text") == cells


def test_encoding_detection_reads_long_emoji_file_as_utf8():
    assert read_texts("a.txt", ("😍€😡" * 40_000).encode()) == ["😍€😡" * 40_000]


def test_csv_reader_keeps_commas_in_single_column():
    assert read_texts("a.csv", b'Review\nGood, hot\n"Bad; cold"\nFine\n') == [
        "Good, hot",
        "Bad; cold",
        "Fine",
    ]


def test_csv_reader_keeps_quotes_in_unquoted_tsv():
    content = b'id\ttext\n1\t"Fresh" fish\n2\t"Never again\n'
    assert read_texts("a.tsv", content) == ['"Fresh" fish', '"Never again']


def test_header_detection_skips_title_and_data_rows():
    content = b"Feedback\nid;Notes;kind\n1;Good tea;review\n2;Bad tea;review\n"
    assert open_table(InMemoryFile("a.csv", content)).header == ["id", "Notes", "kind"]
    assert read_texts("a.csv", content, text="notes") == ["Good tea", "Bad tea"]


def test_format_detection_reads_txt_as_table_only_with_header():
    assert read_texts("a.txt", "id\ttext\r\n1\tGood tea\r\n".encode("utf-16")) == ["Good tea"]
    lines = [' "Good", hot tea ', "Bad, cold tea", "Fine,\u2028thanks"]
    assert read_texts("a.txt", "\n\n".join(lines).encode()) == lines


def test_xlsx_reader_selects_text_worksheet_and_keeps_types():
    workbook, file = Workbook(), io.BytesIO()
    workbook.active.append(["Made by the front desk"])
    worksheet = workbook.create_sheet("March")
    day = datetime(2026, 3, 1)
    for row in (["Feedback"], [], ["ID", "Comment", "Day"], ["007", "Good", day, 4.5], [], [8, 10]):
        worksheet.append(row)
    workbook.save(file)
    table = open_table(InMemoryFile("a.xlsx", file.getvalue()))
    assert (table.sheet_names, table.list_warnings()) == (
        ("March",),
        ["Sheets that were not read: 'Sheet'."],
    )
    assert [(row.text, row.columns) for row in table.iter_rows()] == [
        ("Good", {"ID": "007", "Day": day, "column 4": 4.5}),
        ("10", {"ID": 8, "Day": None, "column 4": None}),
    ]


@pytest.mark.parametrize(
    ("name", "template"),
    [
        ("a.csv", ("text\n", "{}\n", "")),
        ("a.jsonl", ("", '{{"text": "{}"}}\n', "")),
        ("a.xml", ("<sentences>", "<sentence><text>{}</text></sentence>", "</sentences>")),
    ],
)
def test_open_table_streams_with_bounded_memory(tmp_path, name, template):
    path = tmp_path / name
    path.write_text(template[0] + template[1].format("Good tea. " * 1_000) * 1_500 + template[2])
    tracemalloc.start()
    count = sum(1 for _ in open_table(path).iter_rows())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 1_500
    assert peak < path.stat().st_size / 3
