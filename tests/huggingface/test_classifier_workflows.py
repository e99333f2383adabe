"""Datasets, comparisons and commands with a Hugging Face classifier."""

import json

import pandas as pd
import pytest

from dman import Analyzer, InputError, open_analysis, open_table, save_analysis
from dman.cli.main import main
from dman.render.model_comparison import describe_agreement

TEXT = "The soup was cold, but the staff were kind."
FRAME = pd.DataFrame(
    [
        (f"the {aspect} was {word}", aspect, label)
        for aspect in ("soup", "bread", "staff")
        for word, label in (("good", "positive"), ("bad", "NEGATIVE"), ("cold", "neg"))
    ],
    columns=["text", "aspect", "label"],
)
GOLD_LABELS = ["Positive", "Negative", "Negative"] * 3


@pytest.fixture
def path(tmp_path):
    FRAME.to_csv(tmp_path / "reviews.csv", index=False)
    return tmp_path / "reviews.csv"


@pytest.mark.parametrize(("kind", "unit"), [("sentence-pair", "aspects"), ("whole-text", "texts")])
def test_analysis_is_evaluated_saved_and_exported(load_classifier, kind, unit, tmp_path):
    analyzer = load_classifier("bert", kind)
    analysis = analyzer.analyse(FRAME)
    expected_accuracy = (analyzer.predict(FRAME)["prediction"] == GOLD_LABELS).mean()
    assert analysis.metrics.accuracy.value == pytest.approx(expected_accuracy)
    assert sum(summary.mentions for summary in analysis.findings("liked")) == len(FRAME)
    analysis.comparison = analyzer.create_evaluation_job(analysis).compare_methods()
    assert analysis.comparison.count == len(FRAME)
    entry = analysis.entries[0]
    assert analyzer.explain(entry.text, [entry.aspect_key])[0].prediction == entry.prediction
    for extension in ("dman", "html", "csv"):
        save_analysis(analysis, tmp_path / f"analysis.{extension}")
    assert [*open_analysis(tmp_path / "analysis.dman").records()] == [*analysis.records()]
    html = (tmp_path / "analysis.html").read_text(encoding="utf-8")
    assert f"{kind} classifier" in html
    assert f"9 labelled {unit}" in html
    for phrase in ("another aspect", "The aspect is", "mentioned aspects"):
        assert (phrase in html) == (kind == "sentence-pair")
    assert pd.read_csv(tmp_path / "analysis.csv")["label"].tolist() == GOLD_LABELS


@pytest.mark.parametrize(("kind", "aspects"), [("sentence-pair", "soup"), ("whole-text", None)])
def test_report_legends_mention_an_aspect_only_if_there_is_one(load_classifier, kind, aspects):
    report = load_classifier("bert", kind).explain(TEXT, aspects)
    assert ("An aspect is" in report.to_html()) == bool(aspects)
    for name in ("1-words", "1-tree"):
        assert ("aspect" in report.figures()[name].to_svg()) == bool(aspects)


def test_predict_keeps_the_aspect_column_that_a_whole_text_model_ignores(load_classifier):
    records = load_classifier("bert", "whole-text").predict(FRAME)
    assert records["aspect"].isna().all()
    assert records["input_aspect"].tolist() == FRAME["aspect"].tolist()


def test_predict_never_ignores_aspects_in_silence(load_classifier):
    assumed, stated = (load_classifier("bert", kind) for kind in (None, "whole-text"))
    assert len(assumed.predict(FRAME[["text"]])) == len(FRAME)
    with pytest.raises(InputError, match=r"\(assumed\).*'whole-text'.*'sentence-pair'"):
        assumed.predict(FRAME)
    with pytest.raises(InputError, match="with no aspect, start or end column"):
        stated.predict(open_table(FRAME))
    with pytest.raises(InputError, match="Omit the terms"):
        stated.predict(FRAME, terms=["soup"])


@pytest.mark.parametrize(
    "kinds", [("sentence-pair",) * 2, ("whole-text",) * 2, ("sentence-pair", "whole-text")]
)
def test_compare_matches_labels_without_case(load_classifier, get_directory, kinds):
    first = load_classifier("bert", kinds[0])
    label_names = ["NEGATIVE", "NEUTRAL", "POSITIVE"]
    second = Analyzer.load(get_directory("bert"), kind=kinds[1], label_names=label_names)
    left, right = (model.predict(FRAME)["prediction"].str.title() for model in (first, second))
    comparison = first.compare(second, FRAME)
    assert len(comparison.disagreements) == (left != right).sum()
    assert comparison.accuracy.second.value == pytest.approx((right == GOLD_LABELS).mean())
    report = first.explain(TEXT, "soup" if kinds[0] == "sentence-pair" else None)
    expected = "They agree" if kinds[0] == kinds[1] else "the whole text"
    assert expected in describe_agreement(report, second.answer(report))


def test_compare_rejects_models_that_cannot_be_paired(load_classifier, get_directory):
    whole_text = load_classifier("bert", "whole-text")
    with pytest.raises(InputError, match="Swap the two models"):
        whole_text.compare(load_classifier("bert", "sentence-pair"), FRAME)
    renamed = Analyzer.load(get_directory("bert"), kind="whole-text", label_names=["a", "b", "c"])
    with pytest.raises(InputError, match="Rename them"):
        whole_text.compare(renamed, FRAME)


def test_write_does_not_resume_with_other_label_names(load_classifier, get_directory, tmp_path):
    def cancel(row_count):
        raise KeyboardInterrupt

    output = tmp_path / "records.jsonl"
    with pytest.raises(KeyboardInterrupt):
        load_classifier("bert", "whole-text").job(FRAME, progress=cancel).write(output)
    renamed = Analyzer.load(get_directory("bert"), kind="whole-text", label_names=["a", "b", "c"])
    renamed.job(FRAME).write(output)
    assert {*pd.read_json(output, lines=True)["prediction"]} <= {"a", "b", "c"}


def test_train_rejects_a_hugging_face_classifier(load_classifier):
    with pytest.raises(InputError, match="cannot be fine-tuned"):
        load_classifier("bert", "sentence-pair").train(FRAME)


def test_explain_command_takes_a_kind_and_label_names(get_directory, capsys):
    model = str(get_directory("bert"))
    assert main(["explain", TEXT, "--model", model, "--checks"]) == 0
    output = capsys.readouterr()
    assert "Whole text" in output.out
    assert "whole-text classifier (assumed)" in output.err
    arguments = ["explain", TEXT, "--model", model, "--aspect", "soup", "--json"]
    assert main(arguments) == 1
    assert "--kind" in capsys.readouterr().err
    assert main([*arguments, "--kind", "sentence-pair", "--label-names", "a,b,c"]) == 0
    [record] = json.loads(capsys.readouterr().out)
    assert (record["aspect"], [*record["probabilities"]]) == ("soup", ["a", "b", "c"])


@pytest.mark.parametrize("kind", ["sentence-pair", "whole-text"])
def test_dataset_commands_take_a_classifier(get_directory, path, kind, capsys):
    options = [str(path), "--model", str(get_directory("bert")), "--kind", kind]
    against = ["--against", str(get_directory("modernbert")), "--against-kind", kind]
    for arguments, expected in (
        (["predict", "--output", str(path.with_suffix(".xlsx"))], "9 scored"),
        (["evaluate", "--compare"], "Accuracy"),
        (["findings"], "Findings"),
        (["compare", *against], "bert versus modernbert"),
    ):
        assert main([*arguments, *options]) == 0
        assert expected in capsys.readouterr().out
    assert main(["sweep", *options]) == 1
    assert "no attribution steps" in capsys.readouterr().err
    assert main(["evaluate", *options[1:]]) == 1
    assert "Specify a FILE" in capsys.readouterr().err
