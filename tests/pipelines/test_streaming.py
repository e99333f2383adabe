import json
import subprocess
import sys
from itertools import count, islice

import pytest

from dman import Analyzer
from dman.cli.main import main
from dman.jobs.streaming import MAX_BUFFERED_ROWS, iter_stream_records
from dman.schemas.examples import Row


@pytest.fixture
def run_stream(tiny_analyzer, model_directory, tmp_path, monkeypatch, capfd):
    """Run `dman predict` with `content` on stdin, and return its status, records and stderr."""
    monkeypatch.setattr(Analyzer, "load", lambda *_, **__: tiny_analyzer)

    def run_and_capture(content, *options, file="-", output="-"):
        (tmp_path / "stdin").write_bytes(content)
        command = ["predict", file, "--output", output, "--model", str(model_directory), *options]
        with (tmp_path / "stdin").open() as stdin:
            monkeypatch.setattr(sys, "stdin", stdin)
            status = main(command)
        captured = capfd.readouterr()
        return status, [*map(json.loads, captured.out.splitlines())], captured.err

    return run_and_capture


def test_stream_accounts_for_every_json_line(run_stream):
    lines = [
        b"",
        b'{"id": 1, "review": "We will see."}',
        b'{"id": 2, "review": "The soup was cold.", "aspect": "soup"}',
        b'{"id": 3, "review": ',
        b"  ",
        b"[1]",
        b'{"review": "The caf\xe9 was good.", "aspect": "good"}',
        b'{"review": "The caf\xc3\xa9 was good.", "aspect": "caf\xc3\xa9", "extra": [1]}',
    ]
    status, records, stderr = run_stream(b"\r\n".join(lines))
    by_row = {record["row"]: record for record in records}
    assert (status, [*by_row]) == (0, [*range(1, 9)])
    assert [by_row[row]["status_code"] for row in (1, 3, 4, 5, 6, 7, 8)] == [
        *("empty_text", "ok", "malformed_row", "empty_text", "malformed_row"),
        *("invalid_encoding", "ok"),
    ]
    assert (by_row[3]["id"], by_row[8]["aspect"], by_row[8]["extra"]) == (2, "café", [1])
    assert "JSON Lines" in stderr and "8 rows:" in stderr


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (b"", [], []),
        (b"\n\n", [], ["", ""]),
        (b'\xef\xbb\xbfGood, "hot" tea.\n\nBad tea.', [], ['Good, "hot" tea.', "", "Bad tea."]),
        (b"text\nGood, hot tea.\n", [], ["Good, hot tea."]),
        (b'id,review\n1,"Good\ntea."\n2,"Bad" tea\n3,Tea.\n', [], ["Good\ntea.", "", "Tea."]),
        (b"id\tnote\n1\tGood tea.\n", ["--text-column", "note"], ["Good tea."]),
        (b'{"a": {"b": "Good tea."}}\n' * 2, ["--text-column", "a.b"], ["Good tea."] * 2),
        (b"The caf\xe9 was good.\n", ["--encoding", "cp1252"], ["The café was good."]),
    ],
)
def test_stream_reads_each_format(run_stream, content, options, expected):
    status, records, _ = run_stream(content, *options)
    assert status == 0
    assert [*{record["row"]: record["text"] for record in records}.values()] == expected


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b'[{"text": "Good tea."}]', [], "as a file"),
        ("Good tea.".encode("utf-16"), [], "as a file"),
        (b'{"id": 1}\n', [], "--text-column"),
        (b"id,review\n1,Good tea.\n", ["--aspect-column", "term"], "no column 'term'"),
        (b"Good tea.\n", ["--encoding", "hex"], "not a text encoding"),
    ],
)
def test_stream_rejects_unreadable_input(run_stream, content, options, message):
    status, records, stderr = run_stream(content, *options)
    assert (status, records) == (1, [])
    assert message in stderr


def test_stream_writes_earlier_rows_before_an_error(run_stream, monkeypatch):
    monkeypatch.setattr("dman.data.limits.MAX_LINE_CHARACTERS", 20)
    status, records, stderr = run_stream(b"Good tea.\n" + b"tea " * 9)
    assert (status, {record["row"] for record in records}) == (1, {1})
    assert "line 2, has more than 20 characters" in stderr


def test_stream_and_file_give_the_same_records(run_stream, tmp_path):
    content = b"id,text,aspect\n01,The soup was cold.,soup\n02,Good tea.,bed\n"
    (tmp_path / "in.csv").write_bytes(content)
    _, expected, _ = run_stream(b"", "--explain", file=str(tmp_path / "in.csv"))
    assert [record["status_code"] for record in expected] == ["ok", "aspect_not_found"]
    assert run_stream(content, "--explain")[1] == expected
    assert run_stream(content, output=str(tmp_path / "out.jsonl"))[0] == 1


def test_stream_reads_a_bounded_number_of_rows_ahead(tiny_analyzer):
    numbers = count(1)
    rows = (Row(number, "Good tea.", "tea") for number in numbers)
    records = iter_stream_records(tiny_analyzer.job([]), rows, explain=False)
    assert [record["row"] for record in islice(records, 600)] == [*range(1, 601)]
    assert next(numbers) <= 600 + 2 * (MAX_BUFFERED_ROWS + 2)


@pytest.mark.slow
def test_stream_answers_before_the_input_ends_and_exits_quietly(model_directory):
    command = [sys.executable, "-m", "dman", "predict", "-", "--output", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    line = b'{"text": "Good tea.", "aspect": "tea"}\n'
    with subprocess.Popen([*command, "--model", model_directory], bufsize=0, **pipes) as process:
        for row_number in (1, 2):
            process.stdin.write(line)
            assert json.loads(process.stdout.readline())["row"] == row_number
        process.stdout.close()
        process.stdin.write(line)
        assert process.wait(timeout=300) == 1
        [note] = process.stderr.read().decode().splitlines()
    assert note.startswith("Standard input: JSON Lines")
