"""Files over the real limits are rejected, in a process with restricted memory and CPU time."""

import gzip
import io
import json
import subprocess
import sys
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dman.data.table import open_table
from dman.data.writers import write_records

pytest.importorskip("resource")

LIMITED_READER_SCRIPT = """
import resource, sys
from dman.data.table import open_table
from dman.errors import InputError

path = sys.argv[1]
if path.endswith(".dman"):  # large libraries are loaded before the limit is set
    from dman import open_analysis
if path.endswith((".xlsx", ".parquet")):
    __import__("dman.data.formats." + path.rpartition(".")[2])
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
if sys.platform == "linux":  # elsewhere the limit is rejected or ignored
    import psutil
    memory_limit = psutil.Process().memory_info().data + 800_000_000
    resource.setrlimit(resource.RLIMIT_DATA, (memory_limit, memory_limit))
try:
    if path.endswith(".dman"):
        print(open_analysis(path))
    else:
        print(sum(1 for _ in open_table(path).iter_rows()), "rows")
except InputError as error:
    print(error)
"""
MEGA = 1_000_000
SHEET_PART = "xl/worksheets/sheet1.xml"
SHEET_PREFIX = (
    b'<worksheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><sheetData>'
)


def build_workbook(part, start, repeated, repeat_count):
    valid_workbook, file = io.BytesIO(), io.BytesIO()
    write_records(lambda: [{"text": "Good tea"}], valid_workbook, ".xlsx")
    with (
        zipfile.ZipFile(valid_workbook) as old,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name in {*old.namelist()} - {part}:
            new.writestr(name, old.read(name))
        with new.open(part, "w") as member:
            member.writelines([start, *[repeated] * repeat_count])
    return file.getvalue()


def build_parquet(column, **options):
    file = io.BytesIO()
    pq.write_table(pa.table({"text": column}), file, **options)
    return file.getvalue()


def build_repeated_strings(count):
    return pa.DictionaryArray.from_arrays(pa.array([0] * count, pa.int32()), ["a" * MEGA])


def build_single_list(items):
    return pa.ListArray.from_arrays([0, len(items)], items)


def build_sparse_columns():
    return json.dumps({f"c{n}": {f"r{n}": 1} for n in range(30_000)} | {"text": ["a"]}).encode()


REJECTED_FILES = {
    "line.csv": (lambda: b"text\n" + b"a" * 11 * MEGA, "characters"),
    "row.csv": (lambda: b"text,a\n" + (b'"' + b"a" * 999 + b'\n",') * 11_000, "characters"),
    "wide.csv": (lambda: b"text" + b",a" * MEGA + b"\nTea\n", "columns"),
    "rows.txt": (lambda: b"Tea\n" * (2 * MEGA + 1), "rows"),
    "blank.csv": (lambda: b"text\nTea" + b"\n" * 51 * MEGA, "lines"),
    "filled.raw": (lambda: b"$T$" * MEGA + b"\n" + b"a" * MEGA + b"\n1\n", "characters"),
    "parts.json": (lambda: b"[" + b"{}," * 21 * MEGA + b"{}]", "lists and objects"),
    "sparse.json": (build_sparse_columns, "columns"),
    "deep.json": (lambda: b"[" * MEGA, "levels"),
    "deep.xml": (lambda: b"<a>" * MEGA, "nesting"),
    "elements.xml": (lambda: b"<sentences><sentence>" + b'<a b=""/>' * 3 * MEGA, "elements"),
    "attribute.xml": (lambda: b'<sentences><sentence id="' + b"a" * 40 * MEGA, "bytes in one row"),
    "unpacked.xlsx": (
        lambda: build_workbook(SHEET_PART, SHEET_PREFIX, b" " * MEGA, 1_001),
        "unpacked",
    ),
    "cell.xlsx": (
        lambda: build_workbook(SHEET_PART, SHEET_PREFIX + b"<row><c><v>", b"1" * MEGA, 20),
        "one row",
    ),
    "cells.xlsx": (
        lambda: build_workbook(SHEET_PART, SHEET_PREFIX + b"<row>", b"<c/>" * MEGA, 20),
        "elements",
    ),
    "deep.xlsx": (lambda: build_workbook(SHEET_PART, SHEET_PREFIX, b"<a>" * MEGA, 20), "nesting"),
    "styles.xlsx": (lambda: build_workbook("xl/styles.xml", b"<a>", b"<b/>" * MEGA, 20), "outside"),
    "repeats.parquet": (
        lambda: build_parquet(build_repeated_strings(99_999), store_schema=False),
        "unpacked",
    ),
    "nested.parquet": (
        lambda: build_parquet(build_single_list(build_repeated_strings(99_999))),
        "unpacked",
    ),
    "unpacked.dman": (lambda: gzip.compress(b" " * MEGA) * 1_001, "unpacked"),
    "parts.dman": (lambda: gzip.compress(b"[") + gzip.compress(b"[]," * MEGA) * 99, "lists"),
}
ACCEPTED_FILES = {
    "terms.atepc": (lambda: b"tea B-ASP Positive\n" * 99_999, 99_999),
    "open.inference": (lambda: b"[B-ASP]tea[E-ASP]\n" + b"[B-ASP]" * 99_999, 2),
    "pivot.xlsx": (
        lambda: build_workbook("xl/pivotCache/records.xml", b"<a>", b"<n/>" * MEGA, 9),
        1,
    ),
}


def open_in_subprocess(path):
    command = [sys.executable, "-c", LIMITED_READER_SCRIPT, path]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize("name", REJECTED_FILES)
def test_open_table_rejects_file_over_limit(tmp_path, name):
    build_content, cause = REJECTED_FILES[name]
    (tmp_path / name).write_bytes(build_content())
    before, _, after = open_in_subprocess(tmp_path / name).partition(" more than ")
    assert name in before and cause in after


@pytest.mark.parametrize("name", ACCEPTED_FILES)
def test_open_table_reads_unusual_file_within_limits(tmp_path, name):
    build_content, count = ACCEPTED_FILES[name]
    (tmp_path / name).write_bytes(build_content())
    assert open_in_subprocess(tmp_path / name) == f"{count} rows\n"


def test_open_table_rejects_oversized_file_without_reading(tmp_path):
    with (tmp_path / "a.csv").open("wb") as file:
        file.truncate(1_001 * MEGA)
    assert "a.csv has more than 1,000,000,000 bytes" in open_in_subprocess(tmp_path / "a.csv")


@pytest.mark.parametrize(
    "options",
    [
        {"row_group_size": 1},
        {"use_dictionary": False, "column_encoding": {"text": "DELTA_BYTE_ARRAY"}},
    ],
)
def test_parquet_size_check_accepts_any_encoding_and_row_group_size(tmp_path, options):
    columns = {"text": ["Tea", "Cake"], "notes": [[{"by": "Ann", "n": 1}], [{"by": "Bo", "n": 2}]]}
    pq.write_table(pa.table(columns), tmp_path / "a.parquet", **options)
    rows = open_table(tmp_path / "a.parquet").iter_rows()
    assert [row.columns["notes"] for row in rows] == columns["notes"]
