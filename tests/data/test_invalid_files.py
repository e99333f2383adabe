"""An invalid file raises an error that names the file and the cause."""

import io
import pickle
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dman.data import limits
from dman.data.table import InMemoryFile, open_table
from dman.data.writers import write_records
from dman.errors import InputError


def write_table(extension: str) -> bytes:
    file = io.BytesIO()
    write_records(lambda: [{"text": "Good tea", "aspect": "tea"}] * 3, file, extension)
    return file.getvalue()


def build_zip(name: str, text: str) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(name, text)
    return file.getvalue()


ENTITIES = '<!DOCTYPE a [<!ENTITY b "c">]><sentences>&b;</sentences>'
TOWE = b"s_id\tsentence\ttarget_tags\topinion_words_tags\n1\tHot tea\tHot\\O tea\\B"
VALID_FILES = {f"a{e}": write_table(e) for e in (".csv", ".jsonl", ".xlsx", ".parquet")} | {
    "a.json": b'[{"token": ["Hot", "tea"], "aspects": [{"from": 1, "to": 2, "polarity": "neg"}]}]',
    "b.json": b'{"7": {"text": "Hot tea", "opinions": [[0, 3]]}, "8": {"text": "Tea"}}',
    "a.xml": b'<sentences><sentence><text>Tea</text><aspectTerm term="Tea" from="0" to="3"/>'
    b"</sentence></sentences>",
    "a.tsv": TOWE + b"\tHot\\B tea\\O\n",
    "a.raw": b"Hot $T$\ntea\n1\nCold $T$\ntea\n-1\n",
    "a.txt": b"Hot tea####[([1], [0], 'POS')]\n",
    "a.atepc": b"Hot O -100\ngreen B-ASP Positive\ntea I-ASP Positive\n\n",
    "a.inference": b"Hot [B-ASP]tea[E-ASP] $LABEL$ Positive\n",
}
INVALID_FILES = [
    ("a.csv", b"", "empty"),
    ("a.xlsx", b"", "empty"),
    ("a.txt", b"\xef\xbb\xbf \r\n", "empty"),
    ("a.csv", b",,\n,,\n", "empty"),
    ("a.csv", b"text,label\n", "no rows"),
    ("a.json", b"[]", "no rows"),
    ("a.csv", b'id,text\n1,Good\n2,"Cut o', "line 3"),
    ("a.json", b'[{"text": "Cut o', "truncated.*line 1"),
    ("a.jsonl", b"text,label\nGood,pos\n", "line 1 is not valid JSON"),
    ("a.json", b"[" * 99_999, "nested"),
    ("a.json", b"[" * 40 + b"]" * 40, "nested"),
    ("a.xml", b"<a>" * 99_999, "nesting"),
    ("a.xml", ENTITIES.encode(), "entities"),
    ("a.xlsx", build_zip("[Content_Types].xml", ENTITIES), "entities"),
    ("a.xml", VALID_FILES["a.xml"][:-9], "not valid SemEval XML.*line 1"),
    ("a.xml", b"<feed><entry/></feed>", "<sentence>"),
    ("a.raw", VALID_FILES["a.raw"][:-4], "line 4"),
    ("a.raw", VALID_FILES["a.raw"].replace(b"\n1\n", b"\n"), "line 1"),
    ("a.tsv", TOWE, "line 2"),
    ("a.xlsx", VALID_FILES["a.xlsx"][:900], "truncated"),
    ("a.xlsx", build_zip("a.txt", "text"), "not a workbook"),
    ("a.parquet", VALID_FILES["a.parquet"][:-9], "truncated"),
    ("a.xlsx", VALID_FILES["a.csv"], "actual format"),
    ("a.csv", VALID_FILES["a.xlsx"], r"\.xlsx"),
    ("a.csv", VALID_FILES["a.jsonl"], "JSON"),
    ("a.csv", b"<!DOCTYPE html><p>Sign in", "web page"),
    ("a.txt", bytes(range(256)), "binary"),
    ("a.txt", bytes(999), "binary"),
    ("a.pkl", pickle.dumps(["Good tea"]), "binary"),
]


@pytest.mark.parametrize(
    ("name", "content", "cause"), INVALID_FILES, ids=[f"{n}-{c}" for n, _, c in INVALID_FILES]
)
def test_open_table_names_file_and_cause_of_rejection(name, content, cause):
    with pytest.raises(InputError, match=f"^{name}.*{cause}"):
        open_table(InMemoryFile(name, content))


def test_open_table_rejects_missing_file_and_directory(tmp_path):
    for path in (tmp_path / "a.csv", tmp_path):
        with pytest.raises(InputError, match="Check the path"):
            open_table(path)


@pytest.mark.parametrize(
    ("limit", "name"),
    [
        ("MAX_FILE_BYTES", "a.csv"),
        ("MAX_JSON_BYTES", "a.json"),
        ("MAX_UNCOMPRESSED_BYTES", "a.xlsx"),
        ("MAX_UNCOMPRESSED_BYTES", "a.parquet"),
        ("MAX_ROWS", "a.csv"),
        ("MAX_ROWS", "a.parquet"),
        ("MAX_COLUMNS", "a.jsonl"),
        ("MAX_LINE_CHARACTERS", "a.raw"),
        ("MAX_IN_MEMORY_ITEMS", "a.xlsx"),
        ("MAX_ROW_ELEMENTS", "a.atepc"),
    ],
)
def test_open_table_enforces_each_limit(monkeypatch, limit, name):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match=f"^{name}.* more than 1 .*the limit"):
        open_table(InMemoryFile(name, VALID_FILES[name]))


@pytest.mark.parametrize("name", VALID_FILES)
@settings(derandomize=True, deadline=None, max_examples=40)
@given(data=st.data())
def test_open_table_rejects_corrupt_file_or_reads_every_row(name, data):
    content = VALID_FILES[name]
    start = data.draw(st.integers(0, len(content)))
    end = start + data.draw(st.sampled_from([0, 1, 2, 5, len(content)]))
    patch = data.draw(st.binary(max_size=2) | st.text('"[]{},\n\t09-', max_size=2).map(str.encode))
    try:
        table = open_table(InMemoryFile(name, content[:start] + patch + content[end:]))
    except InputError as error:
        assert name in str(error)
    else:
        assert len(list(table.iter_rows())) == table.row_count
