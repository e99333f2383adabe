from types import SimpleNamespace

import pandas as pd
import pytest
from safetensors.torch import load_file

from dman import Analyzer, InputError
from dman.analysis.finetuning import sample_unchanged_predictions
from dman.checkpoint.manifest import read_manifest
from dman.checkpoint.registry import list_checkpoints
from dman.cli.main import main
from dman.models.dman import training_stages
from dman.training.replay import sample_replay_examples

# These words have no sentiment, so their labels can only be learned from FRAME.
LABELS = {"orange": "positive", "square": "negative", "wooden": "neutral"}
ASPECTS = ("soup", "wine", "view", "bread", "table", "bed", "lamp", "door")
FRAME = pd.DataFrame(
    (
        (f"{start} {aspect} was {word}.", aspect, label)
        for start in ("The", "Our", "My", "That")
        for aspect in ASPECTS
        for word, label in LABELS.items()
    ),
    columns=["text", "aspect", "label"],
)


def test_train_learns_a_file_and_keeps_attributions(analyzer, tmp_path):
    result = analyzer.train(FRAME, tmp_path / "mine", epochs=6)
    assert result.accuracy.second.value > max(result.accuracy.first.value, 0.8)
    assert result.training_aspect_count + result.metrics[0].count == len(FRAME)
    assert "orange" not in (tmp_path / "mine" / "README.md").read_text(encoding="utf-8")
    [explanation] = Analyzer.load("mine").explain("The pizza was delicious.")
    assert (explanation.aspect, explanation.display_words[explanation.top_words[0]]) == (
        "pizza",
        "delicious",
    )
    old, new = (
        load_file(directory / "weights.safetensors")["classifier.weight"][:, :384]
        for directory in (analyzer.checkpoint_directory, result.folder)
    )
    assert (new - old).float().norm() < old.float().norm()  # the GCN columns are not reinitialized


@pytest.mark.parametrize(
    ("unchanged_count", "expected_count"), [(0, 96), (9, 96), (10, 10), (95, 95)]
)
def test_sample_unchanged_predictions_requires_ten_rows(
    tiny_checkpoint, unchanged_count, expected_count
):
    before = Analyzer.load(tiny_checkpoint).analyse(FRAME)
    flipped_labels = dict(zip(LABELS.values(), ("negative", "neutral", "positive"), strict=True))
    predictions = before.scored["prediction"].copy()
    predictions[unchanged_count:] = predictions[unchanged_count:].map(flipped_labels)
    after = SimpleNamespace(scored=before.scored.assign(prediction=predictions))
    assert [*sample_unchanged_predictions(before, after)["text"]] == [
        *FRAME["text"][:expected_count]
    ]


def test_train_command_resumes_and_registers_its_model(
    tiny_checkpoint, tmp_path, monkeypatch, capsys
):
    FRAME.to_csv(tmp_path / "My data.csv", index=False)
    command = ["train", str(tmp_path / "My data.csv"), "--model", str(tiny_checkpoint)]
    with monkeypatch.context() as patch:
        patch.setattr(
            training_stages,
            "compute_stage2_loss",
            lambda *_: (_ for _ in ()).throw(KeyboardInterrupt),
        )
        assert main(command) == 130
    assert "My-data" not in list_checkpoints()
    capsys.readouterr()
    assert main(command) == 0
    output = capsys.readouterr().out
    assert "epoch 1:" not in output
    assert "96 rows: 96 used" in output
    assert "Before and after" in output
    assert (list_checkpoints()["My-data"] / "accuracy.svg").exists()


@pytest.mark.parametrize(
    ("frame", "message"),
    [
        (FRAME[:30], "has 30 usable labelled aspects"),
        (FRAME.assign(label="positive"), "0 negative, 0 neutral, 96 positive examples"),
        (FRAME.drop(columns="label"), "no unique label column"),
        (FRAME.drop(columns="aspect"), "no aspects"),
    ],
)
def test_train_rejects_insufficient_data(analyzer, tmp_path, frame, message):
    with pytest.raises(InputError, match=message):
        analyzer.train(frame, tmp_path / "mine")
    assert [*tmp_path.iterdir()] == []


def test_train_without_neutral_examples_preserves_the_neutral_label(analyzer, tmp_path):
    result = analyzer.train(FRAME[FRAME["label"] != "neutral"], tmp_path / "binary")
    assert result.replayed_labels == ("neutral",)
    assert "no neutral examples" in (result.folder / "README.md").read_text(encoding="utf-8")
    frame = pd.DataFrame(
        {
            "text": ["I ordered the soup.", "We sat at the table.", "She had wine with dinner."],
            "aspect": ["soup", "table", "wine"],
        }
    )
    assert {*Analyzer.load(result.folder).predict(frame)["prediction"]} == {"neutral"}


@pytest.mark.parametrize("name", ["dman", "tbgcn", "acmagcnn"])
def test_sample_replay_examples_adds_a_missing_label(load_bundled_model, name):
    engine = load_bundled_model(name).engine
    assert sample_replay_examples(engine, 10, (), False, 0) == []
    examples = sample_replay_examples(engine, 10, ["neutral"], False, 0)
    assert len(examples) == 10
    assert all("neutral" in {m.label for m in example.mentions} for example in examples[5:])
    mentions = [mention for example in examples for mention in example.mentions]
    assert {m.category for m in mentions} <= {*(engine.spec.categories or [""])}
    assert name == "dman" or not any(mention.implicit for mention in mentions)


def test_train_command_learns_extraction_with_its_options(tiny_checkpoint, tmp_path, capsys):
    unlabeled = pd.DataFrame({"text": [f"It was {count} pm." for count in range(10)]})
    pd.concat([FRAME, unlabeled]).to_csv(tmp_path / "in.csv", index=False)
    paths = [tmp_path / "in.csv", "--model", tiny_checkpoint, "--output", tmp_path / "tagger"]
    options = ["--learn-extraction", "--epochs", "8", "--learning-rate", "0.01"]
    assert main(["train", *map(str, paths), *options]) == 0
    output = capsys.readouterr().out
    assert "106 rows: 106 used (96 aspects)" in output
    assert "Extraction recall" in output
    config = read_manifest(tmp_path / "tagger").training.config
    assert config.epochs == 8
    assert config.encoder_learning_rate == config.head_learning_rate == 0.01
    texts = FRAME["text"].tolist()
    before, after = (
        Analyzer.load(directory).predict(texts).query("~implicit.fillna(True)")
        for directory in (tiny_checkpoint, tmp_path / "tagger")
    )
    expected = {*zip(FRAME["text"], FRAME["aspect"], strict=True)}
    for records, is_accurate in ((before, False), (after, True)):
        extracted = {*zip(records["text"], records["aspect"], strict=True)}
        assert (len(extracted ^ expected) < len(expected) / 2) == is_accurate


def test_build_training_examples_uses_unlabeled_rows_only_if_exhaustive(tiny_checkpoint):
    rows = [
        ("The soup was good and the tea was not.", "soup", "positive"),
        ("The soup was good and the tea was not.", "tea", "conflict"),
        ("It was late.", None, None),
        ("The bed and the view were good.", "bed", "positive"),
        ("The bed and the view were good.", "veiw", "positive"),
    ]
    job = Analyzer.load(tiny_checkpoint).job(pd.DataFrame(rows, columns=FRAME.columns))

    def summarize_examples(exhaustive):
        examples, totals = job.build_training_examples("user", exhaustive)
        assert totals.row_count == len(rows)
        return [([m.label for m in e.mentions], e.exhaustive) for e in examples]

    assert summarize_examples(False) == [(["positive"], False), (["positive"], False)]
    expected = [(["positive", None], True), ([], True), (["positive"], False)]
    assert summarize_examples(True) == expected


@pytest.mark.parametrize(
    "options",
    [{"epochs": 0}, {"epochs": 1.5}, *({"learning_rate": r} for r in (0, 1, float("nan"), "1"))],
)
def test_train_rejects_an_invalid_option(analyzer, tmp_path, options):
    with pytest.raises(InputError, match=f"{next(iter(options))} must be"):
        analyzer.train(FRAME, tmp_path / "mine", **options)


def test_train_rejects_extraction_without_an_extraction_head(load_bundled_model, tmp_path):
    with pytest.raises(InputError, match="no extraction head"):
        load_bundled_model("tbgcn").train(FRAME, tmp_path / "mine", learn_extraction=True)


def test_train_rejects_an_existing_output(analyzer):
    with pytest.raises(InputError, match="already exists"):
        analyzer.train(FRAME, analyzer.checkpoint_directory)


def test_metrics_exclude_training_texts(tiny_checkpoint, tmp_path):
    before = Analyzer.load(tiny_checkpoint)
    result = before.train(FRAME, tmp_path / "mine", epochs=1)
    after, held_out = Analyzer.load(result.folder), result.metrics[1].count
    assert after.analyse(FRAME).metrics.count == held_out < len(FRAME) / 4
    comparison = before.compare(after, FRAME)
    assert (comparison.labeled_count, comparison.training_overlap_count) == (
        held_out,
        result.training_aspect_count,
    )


def test_train_rejects_a_concurrent_run_with_the_same_output(tiny_checkpoint, tmp_path):
    model = Analyzer.load(tiny_checkpoint)
    with pytest.raises(InputError, match="Another run is writing"):
        model.train(FRAME, tmp_path / "a", progress=lambda _: model.train(FRAME, tmp_path / "a"))
