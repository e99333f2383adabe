"""Which rows count as mentions and in the metrics, and why the others do not."""

from dataclasses import replace

import pandas as pd
import pytest

from dman import Analyzer, open_analysis, save_analysis
from dman.cli.main import main
from dman.render import analysis_charts
from dman.render.analysis_tables import format_summary_lines

TWICE = "Good tea at first, then awful tea."


@pytest.fixture
def tiny_analyzer(tiny_checkpoint):
    return Analyzer.load(tiny_checkpoint)


def build_frame(*rows):
    return pd.DataFrame(rows, columns=["text", "aspect", "label"])


def test_analysis_gives_each_excluded_entry_a_reason(tiny_analyzer, tmp_path):
    labels = ["pos", None, "conflict"]
    frame = build_frame(
        *(("The bed was soft.", "bed", label) for label in labels),
        ("The bed was soft.", "lamp", "pos"),
        (TWICE, "tea", "neg"),
    )
    save_analysis(tiny_analyzer.analyse(frame), tmp_path / "a.dman")
    analysis = open_analysis(tmp_path / "a.dman")
    expected = ["", "missing_label", "unknown_label", "aspect_not_found", *["repeated_term"] * 2]
    assert analysis.frame["exclusion_reason"].tolist() == expected
    assert [record["exclusion_reason"] or "" for record in analysis.records()] == expected
    assert "metrics: 2 × The term occurs more than once" in "".join(format_summary_lines(analysis))
    analysis.correct(2, "neutral")
    assert (analysis.frame.loc[2, "exclusion_reason"], analysis.metrics.count) == ("", 2)
    analysis.undo_correction(2)
    assert analysis.frame["exclusion_reason"].tolist() == expected


def test_analysis_reports_labels_without_aspects(tiny_analyzer, caplog):
    frame = pd.DataFrame({"text": ["The bed was soft."], "sentiment": ["pos"]})
    analysis = tiny_analyzer.analyse(frame, terms=["bed"])
    assert {*analysis.scored["exclusion_reason"]} == {"label_without_aspect"}
    assert "'sentiment' is not used" in caplog.text
    assert "names no aspect" in "".join(format_summary_lines(analysis))
    assert analysis.input_notes == tiny_analyzer.predict(frame).attrs["input_notes"]
    assert "Columns: text 'text', label 'sentiment'" in analysis.input_notes[0]


@pytest.mark.parametrize(
    ("labels", "expected_reason"), [(("neg", "neg"), ""), (("pos", "neg"), "repeated_term")]
)
def test_analysis_counts_one_mention_for_each_row_of_repeated_term(
    tiny_analyzer, labels, expected_reason
):
    rows = (TWICE, "tea", labels[0]), ("Soft bed.", "bed", "pos"), (TWICE, "Tea", labels[1])
    analysis = tiny_analyzer.analyse(build_frame(*rows))
    assert [(entry.row, entry.start) for entry in analysis.entries] == [(1, 5), (2, 5), (3, 30)]
    assert analysis.findings()[0].mentions == 2
    assert analysis.frame["exclusion_reason"].tolist() == [expected_reason, "", expected_reason]


@pytest.mark.parametrize(
    ("discussed", "expected_groups"), [((0.9, 0.01), ["bed"]), ((0.01, 0.01), [])]
)
def test_findings_omit_undiscussed_categories(tiny_analyzer, tmp_path, discussed, expected_groups):
    frame = build_frame(("Soft bed.", "bed", "pos"), ("Bad tea.", "tea", "neg"))
    analysis = tiny_analyzer.analyse(frame.assign(shop=["north", "south"]))
    pairs = zip(analysis.entries, discussed, strict=True)
    analysis = replace(analysis, entries=[replace(entry, discussed=p) for entry, p in pairs])
    assert [summary.group for summary in analysis.findings("disliked")] == expected_groups
    assert analysis.count_by_column("shop").to_numpy().sum() == len(expected_groups)
    assert analysis.metrics.count == 2
    analysis_charts.plot_mentions("", analysis.mention_counts).save(tmp_path / "chart.svg")
    save_analysis(analysis, tmp_path / "report.html")
    assert "does not discuss the category" in (tmp_path / "report.html").read_text("utf-8")


def test_predict_command_reports_and_overrides_reading(tiny_checkpoint, tmp_path, capsys):
    source, output = tmp_path / "in.csv", tmp_path / "out.csv"
    source.write_bytes("Topic,Details\nSo so,A nice café.\n".encode("mac-roman"))
    command = ["predict", str(source), "--output", str(output), "--model", str(tiny_checkpoint)]
    assert main([*command, "--encoding", "mac-roman", "--title-column", "topic"]) == 0
    assert "MAC-ROMAN. Columns: text 'Details', title 'Topic'." in capsys.readouterr().err
    assert {*pd.read_csv(output)["text"]} == {"So so. A nice café."}
    assert main([*command, "--sheet", "May"]) == 1
    assert "no sheet 'May'" in capsys.readouterr().err
