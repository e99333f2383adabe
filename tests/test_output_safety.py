"""Outputs never mix two inputs, replace a user's work or show a column that was not selected."""

import os
import re
import stat
from base64 import b64decode

import pandas as pd
import pytest

from dman import Analyzer, InputError, open_analysis, open_table, save_analysis
from dman.atomic_io import atomic_write
from dman.cli.main import main
from dman.inference import batch_prediction

ROWS = pd.DataFrame(
    {
        "text": [f"The tea was good, cup {index:02}." for index in range(24)],
        "aspect": "tea",
        "label": "positive",
        "email": ["kim@example.com", "lee@example.com"] * 12,
        "shop": ["Northgate"] * 12 + ["Southgate"] * 12,
    }
)


@pytest.fixture
def tiny_analyzer(tiny_checkpoint):
    return Analyzer.load(tiny_checkpoint)


@pytest.fixture
def input_path(tmp_path, monkeypatch):
    monkeypatch.setattr(batch_prediction, "CHUNK_ROWS", 5)
    ROWS.to_csv(tmp_path / "in.csv", index=False)
    return tmp_path / "in.csv"


@pytest.fixture
def run_command(tiny_checkpoint, input_path):
    return lambda name, *arguments: main(
        [*map(str, [name, input_path, "--model", tiny_checkpoint, *arguments])]
    )


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


def read_report(path):
    """Return a report's HTML, followed by its charts' SVG."""
    html = path.read_text(encoding="utf-8")
    return html + "".join(b64decode(data).decode() for data in re.findall(r'base64,([^"]+)', html))


def replace_file(path):
    ROWS[::-1].to_csv(path.with_name("new.csv"), index=False)
    path.with_name("new.csv").replace(path)


def truncate_file(path):
    ROWS[:3].to_csv(path, index=False)


def edit_preserving_metadata(path):
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"kim", b"kit"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize("change_file", [replace_file, truncate_file, edit_preserving_metadata])
def test_write_refuses_an_input_that_changes(tiny_analyzer, input_path, tmp_path, change_file):
    job = tiny_analyzer.job(input_path, progress=lambda row_count: change_file(input_path))
    with pytest.raises(InputError, match="edited or replaced"):
        job.write(tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()


def test_jobs_refuse_an_input_that_changed_after_its_scan(tiny_analyzer, input_path, tmp_path):
    job = tiny_analyzer.job(open_table(input_path))
    replace_file(input_path)
    for run_job in (job.analyse, lambda: job.write(tmp_path / "out.csv")):
        with pytest.raises(InputError, match="edited or replaced"):
            run_job()


def test_predict_refuses_to_resume_on_a_changed_input(
    tiny_analyzer, input_path, tmp_path, run_command, capsys
):
    output = tmp_path / "out.csv"
    with pytest.raises(ZeroDivisionError):
        tiny_analyzer.job(input_path, progress=lambda row_count: 1 / 0).write(output)
    assert get_mode(tmp_path / "out.csv.partial") == 0o600
    edit_preserving_metadata(input_path)
    assert run_command("predict", "--output", output) == 1
    assert re.search("cannot resume.*--overwrite", capsys.readouterr().err)
    assert run_command("predict", "--output", output, "--overwrite") == 0
    assert pd.read_csv(output)["email"][0] == "kit@example.com"


@pytest.mark.parametrize("command", ["predict", "findings"])
def test_command_replaces_only_its_unmodified_output(run_command, tmp_path, capsys, command):
    output = tmp_path / "out.xlsx"
    arguments = [command, "--output", output, *["--group=drinks=Tea"] * (command == "findings")]
    for _ in range(2):  # first with a workbook that DMAN never wrote, then with an edited output
        pd.DataFrame({"budget": [1]}).to_excel(output)
        content = output.read_bytes()
        assert run_command(*arguments) == 1
        assert "--overwrite" in capsys.readouterr().err and output.read_bytes() == content
        assert run_command(*arguments, "--overwrite") == run_command(*arguments) == 0


def test_write_keeps_an_output_that_is_created_during_the_run(tiny_analyzer, tmp_path):
    output = tmp_path / "out.csv"
    with pytest.raises(InputError, match="was not replaced"):
        tiny_analyzer.job(ROWS, progress=lambda row_count: output.write_text("mine")).write(output)
    assert output.read_text() == "mine"


@pytest.mark.parametrize("name", ["out.dman", "out.csv"])
def test_save_analysis_loses_no_correction(tiny_analyzer, tmp_path, name):
    corrected, uncorrected = tiny_analyzer.analyse(ROWS), tiny_analyzer.analyse(ROWS)
    for index in (0, 1):
        corrected.correct(index, "neutral")
        save_analysis(corrected, tmp_path / name)
    with pytest.raises(InputError, match="2 of its label corrections"):
        save_analysis(uncorrected, tmp_path / name)
    save_analysis(uncorrected, tmp_path / name, overwrite=True)
    save_analysis(corrected, tmp_path / name)


def test_save_analysis_extends_a_copied_analysis(tiny_analyzer, tmp_path, run_command):
    analysis = tiny_analyzer.analyse(ROWS)
    analysis.correct(0, "neutral")
    save_analysis(analysis, tmp_path / "original.dman")
    path = (tmp_path / "original.dman").rename(tmp_path / "copy.dman")
    assert run_command("evaluate", "--output", path) == 1
    reopened = open_analysis(path)
    reopened.correct(1, "neutral")
    save_analysis(reopened, path)
    assert len(open_analysis(path).corrections) == 2


def test_report_save_keeps_a_users_file(tiny_analyzer, tmp_path):
    report, path = tiny_analyzer.explain("Good tea.", "tea"), tmp_path / "reviews.json"
    path.write_text("[]")
    with pytest.raises(InputError, match="did not write"):
        report.save(path)
    report.save(path, overwrite=True)
    report.save(path)
    assert path.read_bytes() == report.to_json()


def test_atomic_write_is_private_until_it_finishes(tmp_path):
    with atomic_write(tmp_path / "out.csv"):
        assert [*map(get_mode, tmp_path.iterdir())] == [0o600]
    (tmp_path / "default.csv").touch()
    assert [*map(get_mode, tmp_path.iterdir())] == [get_mode(tmp_path / "default.csv")] * 2


@pytest.mark.parametrize(
    "arguments",
    [
        ("findings", "--by", "Shop"),
        ("evaluate", "--report-column", "shop"),
        ("evaluate", "--report-column", "shop", "--json"),
    ],
)
def test_reports_show_only_the_selected_columns(run_command, tmp_path, capsys, arguments):
    assert run_command(*arguments, "--output", tmp_path / "report.html") == 0
    report = read_report(tmp_path / "report.html")
    assert "Mentions by shop" in report and "shop = Northgate" in report
    for output in (report, capsys.readouterr().out):
        assert "Northgate" in output and "example.com" not in output


def test_save_analysis_reports_no_column_by_default(tiny_analyzer, tmp_path):
    analysis, path = tiny_analyzer.analyse(ROWS), tmp_path / "report.html"
    save_analysis(analysis, path)
    assert not re.search("example.com|Northgate", read_report(path))
    with pytest.raises(InputError, match="no column 'town'"):
        save_analysis(analysis, path, columns=["town"])
