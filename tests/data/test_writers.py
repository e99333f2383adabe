"""Written files contain no formulas and can be read back."""

import csv
import io
import json
from datetime import UTC, date, datetime, time
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from openpyxl import load_workbook

from dman.data.table import InMemoryFile, open_table
from dman.data.writers import (
    OUTPUT_EXTENSIONS,
    format_json_line,
    get_output_extension,
    write_records,
)
from dman.errors import InputError

PROBABILITIES = {"negative": 0.125, "neutral": 0.25, "positive": 0.625}
FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "\r=1"]


def build_record(prefix: str = "Good ", columns: dict | None = None) -> dict:
    span = {"start": len(prefix), "end": len(prefix) + 3}
    return (
        {"row": 1, "status": "ok", "text": prefix + "tea", "aspect": "tea", **span}
        | {"prediction": "positive", "probabilities": PROBABILITIES}
        | {"words": [{"text": "tea", **span}]}
        | (columns or {})
    )


def write_to_buffer(records: list[dict], extension: str) -> io.BytesIO:
    file = io.BytesIO()
    write_records(lambda: iter(records), file, extension)
    file.seek(0)
    return file


def read_back(records: list[dict], extension: str) -> list:
    return list(
        open_table(
            InMemoryFile("out" + extension, write_to_buffer(records, extension).read())
        ).iter_rows()
    )


def test_output_format_follows_extension():
    assert get_output_extension(Path("a.XLSX")) == ".xlsx"
    with pytest.raises(InputError, match=r"a\.txt.*\.parquet"):
        get_output_extension(Path("a.txt"))


def test_json_line_is_strict_single_line_json():
    values = [date(2026, 3, 1), Decimal("4.50"), b"\xff", np.float32(0.5), np.array([1, 2])]
    values += [float("nan"), float("inf"), pd.NaT, pd.NA, "\ud83d é\u2028\n"]
    line = format_json_line({"values": values})
    assert line.endswith("\n") and len(line.splitlines()) == 1
    expected = ["2026-03-01", "4.50", "/w==", 0.5, [1, 2], *[None] * 4, "\ud83d é\u2028\n"]
    assert json.loads(line.encode()) == {"values": expected}


@pytest.mark.parametrize("extension", OUTPUT_EXTENSIONS)
@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=1, max_size=4))
@example([*FORMULAS, "'=1", "''-1 ", "'", "_x0041_", "_x0041\x00", "a\r\nb\x0b\uffff ", " #N/A"])
@example(["😀" * 20_000, "long\x01 " * 9_000, "short "])
@example(
    ["_x0041_x0042_", "<r>a</r>", *("a" * n + "_x0041_" * 3_000 for n in range(15_993, 16_001))]
)
def test_write_records_round_trips_text_and_offsets(extension, prefixes):
    rows = read_back([build_record(start, {"=note": start + "!"}) for start in prefixes], extension)
    assert [(r.text, r.text[r.start : r.end], r.columns["=note"]) for r in rows] == [
        (start + "tea", "tea", start + "!") for start in prefixes
    ]


UTC_TIME, UTC_TEXT = datetime(2026, 3, 1, tzinfo=UTC), "2026-03-01T00:00:00+00:00"


@pytest.mark.parametrize("extension", OUTPUT_EXTENSIONS)
@pytest.mark.parametrize(
    ("value", "expected_text", "expected_by_extension"),
    [
        ("\ud83d", "\ufffd", {".jsonl": "\ud83d"}),
        (10**30, str(10**30), {".jsonl": 10**30}),
        (UTC_TIME, UTC_TEXT, {".parquet": UTC_TIME}),
        (b"\0", "AA==", {".parquet": b"\0"}),
        ({}, "{}", {".jsonl": {}}),
        ([1, "a"], '[1, "a"]', {".jsonl": [1, "a"]}),
        (float("inf"), "inf", {".jsonl": None, ".parquet": float("inf")}),
    ],
    ids=["surrogate", "large-integer", "time-zone", "bytes", "empty-object", "mixed-list", "inf"],
)
def test_write_records_converts_unusual_values(
    extension, value, expected_text, expected_by_extension
):
    (row,) = read_back([build_record(columns={"note": value})], extension)
    assert row.columns["note"] == expected_by_extension.get(extension, expected_text)


@pytest.mark.parametrize("extension", OUTPUT_EXTENSIONS)
def test_write_records_keeps_unscored_rows_and_offsets_after_surrogates(extension):
    scored = build_record("\ud83d ")
    first, second = read_back([scored, dict.fromkeys(scored) | {"status": "no text"}], extension)
    assert first.text[first.start : first.end] == "tea"
    assert (second.text, second.start, second.error_message) == ("", None, "")
    assert second.columns["status"] == "no text"


def test_write_records_writes_valid_empty_files():
    assert write_to_buffer([], ".jsonl").read() == write_to_buffer([], ".csv").read() == b""
    assert pq.read_table(write_to_buffer([], ".parquet")).shape == (0, 0)
    assert list(load_workbook(write_to_buffer([], ".xlsx")).active.values) == []


@pytest.mark.parametrize("extension", OUTPUT_EXTENSIONS)
def test_open_table_prefers_record_fields_to_user_columns(extension):
    (row,) = read_back([build_record(columns={"Text": "other", "Start": "March"})], extension)
    assert (row.text, row.start, row.columns["Start"]) == ("Good tea", 5, "March")


def test_csv_writer_flattens_records_and_escapes_formulas():
    notes = [*FORMULAS, "-1", "-4,5", -0.5, "007"]
    content = write_to_buffer(
        [build_record(columns={"=note": note}) for note in notes], ".csv"
    ).read()
    assert content.startswith(b"\xef\xbb\xbfrow,status,")
    rows = list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline="")))
    escaped = ["'" + formula for formula in FORMULAS]
    assert [row["'=note"] for row in rows] == [*escaped, "-1", "-4,5", "-0.5", "007"]
    assert json.loads(rows[0]["probabilities"]) == PROBABILITIES
    assert rows[0]["probability_neutral"] == "0.25"


def test_xlsx_writer_keeps_types_and_writes_no_formulas_or_links():
    notes = ["=1+1", "#N/A", "{=A1}", "https://example.com", "007", 4.5, True]
    notes += [datetime(2026, 3, 1), time(9, 30)]
    worksheet = load_workbook(
        write_to_buffer([build_record(columns={"=note": n}) for n in notes], ".xlsx")
    ).active
    cells = list(worksheet.columns)[-1]
    assert [cell.value for cell in cells] == ["=note", *notes]
    assert [cell.data_type for cell in cells] == list("ssssssnbdd")
    assert not any(cell.hyperlink for cell in cells)
    assert worksheet.freeze_panes == "A2"


@pytest.mark.parametrize("null_count", [0, 1_200])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([None, {"step1": [0.5]}], [None, {"step1": [0.5]}]),
        ([1, 2.5], [1.0, 2.5]),
        ([7, "007"], ["7", "007"]),
        ([2**60 + 1, 0.5], [str(2**60 + 1), "0.5"]),
        ([b"a", "a"], ["YQ==", "a"]),
        ([date(2026, 3, 1), datetime(2026, 3, 1, 9)], ["2026-03-01", "2026-03-01T09:00:00"]),
    ],
)
def test_parquet_writer_infers_type_from_every_row(null_count, values, expected):
    column = [values[0], *[None] * null_count, values[1]]
    rows = pq.read_table(
        write_to_buffer([build_record(columns={"x": v}) for v in column], ".parquet")
    )
    first, *_, last = rows.to_pylist()
    assert [first, last] == [build_record(columns={"x": value}) for value in expected]
