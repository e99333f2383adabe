import numpy as np
import pandas as pd
import pytest

from dman import InputError, Layout, open_table
from dman.jobs import record_frame

TEXTS = ["The soup was cold.", None, "Good tea, then bad tea."]
FRAME = pd.DataFrame(
    {
        "a": TEXTS,
        "b": ["soup", "bed", "tea"],
        "id": np.array([2**63 + 1, 2, 3], dtype="uint64"),
        "stars": pd.array([5, None, 1], dtype="Int8"),
        "score": np.array([0.1, np.nan, 2], dtype="float32"),
        "status": pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True),
        "date": pd.date_range("2026-01-01", periods=3, tz="Asia/Tokyo", unit="ns"),
        "tags": pd.Series([("x",), None, {1: 2}], dtype=object),
    }
).set_axis(pd.MultiIndex.from_tuples([("x", 7), ("x", 7), ("y", 1)], names=["shop", "number"]))
COLUMNS = {"text_column": "a", "aspect_column": "b"}


@pytest.mark.parametrize("convert", [list, tuple, iter, np.array, pd.Index, pd.Series])
def test_predict_scores_a_sequence_like_a_frame(tiny_analyzer, convert):
    expected = tiny_analyzer.predict(pd.DataFrame({"text": TEXTS}), terms=["tea"])
    pd.testing.assert_frame_equal(tiny_analyzer.predict(convert(TEXTS), terms=["tea"]), expected)
    assert {*expected["row"]} == {1, 2, 3}


@pytest.mark.parametrize("texts", [[], ["5", "5"], ["text"]])
def test_predict_does_not_detect_columns_in_a_list(tiny_analyzer, texts):
    records = tiny_analyzer.predict(texts, keep_index=True)
    assert records["text"].groupby(level=0).first().tolist() == texts


@pytest.mark.parametrize("data", [5, None, b"text", {"text": ["a"]}, {"a"}, [{"text": "a"}]])
def test_predict_rejects_other_types(tiny_analyzer, data):
    with pytest.raises(InputError, match="a list or Series of strings, got"):
        tiny_analyzer.predict(data)


@pytest.mark.parametrize("is_table", [False, True])
def test_predict_keeps_column_types_and_the_index(tiny_analyzer, is_table):
    data = open_table(FRAME, Layout(text="a", aspect="b")) if is_table else FRAME
    records = tiny_analyzer.predict(data, keep_index=True, **({} if is_table else COLUMNS))
    assert records["status_code"].tolist() == ["ok", "empty_text", "ok", "ok"]
    expected = FRAME.iloc[[0, 1, 2, 2], 2:].rename(columns={"status": "input_status"})
    pd.testing.assert_frame_equal(records[expected.columns], expected)


def test_predict_resets_the_index_by_default(tiny_analyzer):
    texts = pd.Series(TEXTS, index=[30, 20, 10], name="body")
    records = tiny_analyzer.predict(texts)
    assert records.index.tolist() == [*range(len(records))]
    assert tiny_analyzer.predict(texts, keep_index=True).index.unique().tolist() == [30, 20, 10]


def test_predict_applies_column_options_to_a_file(tiny_analyzer, tmp_path):
    FRAME[["a", "b", "score"]].assign(code="007").to_parquet(tmp_path / "in.parquet", index=False)
    records = tiny_analyzer.predict(tmp_path / "in.parquet", keep_index=True, **COLUMNS)
    assert records["aspect"].tolist() == ["soup", "bed", "tea", "tea"]
    assert records.index.tolist() == [0, 1, 2, 2]
    assert {*records["code"]} == {"007"}


def test_predict_rejects_invalid_column_options(tiny_analyzer):
    with pytest.raises(TypeError, match="'text_colum'"):
        tiny_analyzer.predict(FRAME, text_colum="a")
    with pytest.raises(InputError, match="no column 'body'"):
        tiny_analyzer.predict(FRAME, text_column="body")
    with pytest.raises(InputError, match="already open"):
        tiny_analyzer.predict(open_table(TEXTS), text_column="a")


@pytest.mark.parametrize(
    ("delay", "progress_bar", "is_shown"), [(0, True, True), (0, False, False), (1e9, True, False)]
)
def test_predict_shows_progress_after_a_delay(
    tiny_analyzer, monkeypatch, capsys, delay, progress_bar, is_shown
):
    monkeypatch.setattr(record_frame, "PROGRESS_DELAY_SECONDS", delay)
    tiny_analyzer.predict(TEXTS, progress_bar=progress_bar)
    assert ("/3" in capsys.readouterr().err) == is_shown
