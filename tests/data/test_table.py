"""Format-independent handling of columns, labels and offsets."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from dman.data.table import ColumnsError, InMemoryFile, Layout, Table, open_table
from dman.errors import InputError
from dman.schemas.examples import Row
from dman.schemas.labels import LabelSchema


def open_csv(text: str, /, **layout: object) -> Table:
    return open_table(InMemoryFile("reviews.csv", text.encode()), Layout(**layout))


def test_open_table_detects_columns_and_preserves_others():
    table = open_csv(
        'ID, REVIEW_TEXT ,Term,From,To,Polarity,Stars\n007, Good tea ,tea,6,9, Pos ,"4,5"\n'
    )
    assert table.layout == Layout(
        "REVIEW_TEXT", "Term", "From", "To", "Polarity", {"pos": "positive"}, title=""
    )
    assert table.other_columns == ["ID", "Polarity", "Stars"]
    assert (table.row_count, table.has_aspects, table.has_labels) == (1, True, True)
    columns = {"ID": "007", "Polarity": " Pos ", "Stars": "4,5"}
    expected = [Row(1, " Good tea ", "tea", 6, 9, "positive", (), columns)]
    assert list(table.iter_rows()) == list(table.iter_rows()) == expected


@pytest.mark.parametrize("header", ["id,notes", "review,comment", "text,text"])
def test_open_table_rejects_unknown_or_ambiguous_text_column(header):
    with pytest.raises(ColumnsError, match=r"reviews\.csv.*Specify the text column") as raised:
        open_csv(f"{header}\nGood tea,Bad tea\n")
    assert raised.value.header[0] == header.split(",")[0]
    table = open_csv(f"{header}\nGood tea,Bad tea\n", text=raised.value.header[1].upper())
    assert [row.text for row in table.iter_rows()] == ["Bad tea"]


def test_layout_disables_role_and_rejects_missing_column():
    table = open_csv("text,aspect\nGood tea,tea\n", aspect="")
    assert (table.has_aspects, table.other_columns) == (False, ["aspect"])
    with pytest.raises(ColumnsError, match=r"no column 'gold'.*Specify the label column"):
        open_csv("text\nGood tea\n", label="gold")


def test_column_detection_ignores_dates_and_class_numbers():
    table = open_csv("text,start,end,target\nGood stay,2026-01-02,2026-01-05,1\n")
    assert (table.has_aspects, table.other_columns) == (False, ["start", "end", "target"])


def test_open_table_renames_repeated_and_blank_columns():
    (row,) = open_csv("note,text,note,,note (2),\na,Good tea,b,c,d,\n").iter_rows()
    assert row.columns == {"note": "a", "note (3)": "b", "column 4": "c", "note (2)": "d"}


def test_table_keeps_invalid_rows_with_error_message():
    rows = list(
        open_csv(
            "text,aspect,start,end\n,tea,,\nGood tea,tea,five,8\nGood, hot tea,tea,5,8\n"
            "Good tea,tea,5.0,8.0\nGood tea,tea,-1,8\nGood tea\n"
        ).iter_rows()
    )
    assert [row.number for row in rows] == [1, 2, 3, 4, 5, 6]
    assert [bool(row.error_message) for row in rows] == [False, True, True, False, True, False]
    assert "'five'" in rows[1].error_message and "5 cells" in rows[2].error_message
    assert (rows[0].text, rows[3].start, rows[3].end) == ("", 5, 8)


def test_table_requires_mapping_for_label_codes():
    text = "text,label\na,0\nb,1.0\nc,-1\nd,Mixed\ne,NEG\nf,\n"
    table = open_csv(text)
    assert table.unmapped_labels == ["-1", "0", "1"]
    assert [row.label for row in table.iter_rows()] == [None, None, None, None, "negative", None]
    with pytest.raises(InputError, match=r"'-1', '0', '1'.*Map each to a label"):
        table.require_labels()
    table = open_csv(text, labels={" 0 ": "neutral", "1": "Positive", "-1": ""})
    table.require_labels()
    assert [row.label for row in table.iter_rows()][:3] == ["neutral", "positive", None]
    assert list(open_csv(text, **vars(table.layout)).iter_rows()) == list(table.iter_rows())
    with pytest.raises(InputError, match="'good'"):
        open_csv(text, labels={"1": "good"})


@pytest.mark.parametrize(
    ("schema", "expected_labels", "expected_unmapped"),
    [
        (LabelSchema(("BAD", "GOOD"), (-1, 1)), ["GOOD", None, "BAD", None, None], ["joy"]),
        (LabelSchema(("Joy", "Mixed")), [None] * 3 + ["Joy", "Mixed"], ["neg", "neutral", "pos"]),
        (
            LabelSchema(("awful", "bad", "positive", "very positive"), (-1, -1, 1, 1)),
            ["positive", None, None, None, None],
            ["joy", "neg"],
        ),
    ],
)
def test_table_maps_labels_to_model_schema(schema, expected_labels, expected_unmapped):
    text = "text,label\na,Pos\nb,neutral\nc,neg\nd,JOY\ne,mixed\n"
    for table in (open_csv(text, label_schema=schema), open_csv(text).with_label_schema(schema)):
        assert [row.label for row in table.iter_rows()] == expected_labels
        assert table.unmapped_labels == expected_unmapped


def test_table_validates_user_mapping_against_model_schema():
    text, schema = "text,label\na,0\n", LabelSchema(("Joy", "Anger"))
    (row,) = open_csv(text, labels={"0": "joy"}, label_schema=schema).iter_rows()
    assert row.label == "Joy"
    with pytest.raises(InputError, match=r"'positive'.*Use Joy, Anger"):
        open_csv(text, labels={"0": "positive"}).with_label_schema(schema)


@pytest.mark.parametrize("text", ["text,stars\na,5\n", "text,label\na,conflict\n"])
def test_require_labels_rejects_unlabeled_table(text):
    table = open_csv(text)
    assert (table.has_labels, table.unmapped_labels) == (False, [])
    with pytest.raises(InputError, match=r"Specify .* label column, .* map"):
        table.require_labels()


def test_table_parses_opinions_only_as_valid_offsets():
    table = open_csv('text,opinions\nGood tea,"[[0, 4]]"\nGood tea,many\nGood tea,"[[0, 99]]"\n')
    assert [row.opinions for row in table.iter_rows()] == [((0, 4),), (), ()]


def test_table_selects_occurrence_by_setfit_ordinal():
    table = open_csv("text,span,ordinal\ntea or tea,tea,0\ntea or tea,tea,1\ntea or tea,tea,2\n")
    rows = list(table.iter_rows())
    assert [(row.start, row.end) for row in rows] == [(0, 3), (7, 10), (None, None)]
    assert "ordinal 2" in rows[2].error_message


def test_open_table_keeps_dataframe_rows_and_types():
    frame = pd.DataFrame(
        {
            "text": ["Good tea", None, "Bad tea"],
            "start": [5, np.nan, 4],
            "end": pd.array([8, pd.NA, 7], "Int64"),
            "day": pd.to_datetime(["2026-03-01", None, "2026-03-02"]),
            7: pd.array([1, pd.NA, 3], "Int64"),
        },
        index=[9, 9, 2],
    )
    first, empty, last = open_table(frame).iter_rows()
    assert first == Row(1, "Good tea", "", 5, 8, columns={"day": frame.day.iloc[0], "7": 1})
    assert type(first.columns["7"]) is int
    assert empty == Row(2, "", columns={"day": None, "7": None})
    assert (last.number, last.start) == (3, 4)


def test_open_table_imports_no_heavy_library_for_csv(tmp_path):
    (tmp_path / "a.csv").write_text("text\ntea")
    program = (
        "import sys, dman.data.writers; from dman import open_table; open_table(sys.argv[1]);"
        "assert not {'pandas', 'pyarrow', 'openpyxl', 'xlsxwriter', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path / "a.csv"], check=True)


def test_import_preserves_csv_limit_and_warning_filters():
    program = (
        "import csv, warnings, openpyxl; before = csv.field_size_limit(), [*warnings.filters];"
        "import dman.data.table, dman.data.writers, dman.data.formats.xlsx;"
        "assert before == (csv.field_size_limit(), warnings.filters)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
