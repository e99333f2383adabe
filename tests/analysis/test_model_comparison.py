import pandas as pd
import pytest

from dman import Analyzer, open_analysis, save_analysis
from dman.analysis.metrics import compare_paired_accuracy


@pytest.mark.parametrize(
    ("wins", "losses", "expected_p_value"),
    [(0, 0, 1), (3, 3, 1), (1, 9, 22 / 1024), (6, 0, 2 / 64)],
)
def test_paired_accuracy_uses_exact_mcnemar_test(wins, losses, expected_p_value):
    first = [False] * wins + [True] * losses + [True, False] * 5
    second = [True] * wins + [False] * losses + [True, False] * 5
    result = compare_paired_accuracy(first, second)
    assert result.p_value == pytest.approx(expected_p_value)
    assert result.gain.value == pytest.approx((wins - losses) / len(first))
    assert (result.only_first, result.only_second) == (losses, wins)


def test_model_comparison_follows_corrections_and_is_saved(analyzer, tiny_checkpoint, tmp_path):
    texts = [f"The soup was {word}." for word in ("lovely", "vile", "superb", "awful")] * 5
    labels = ["positive", "negative"] * 10
    frame = pd.DataFrame({"text": ["", *texts], "aspect": "soup", "label": ["neutral", *labels]})
    untrained, analysis = Analyzer.load(tiny_checkpoint), analyzer.analyse(frame)
    result = untrained.compare_with_analysis(analysis)
    second_predictions = untrained.predict(frame)["prediction"]
    assert (
        result.disagreements["second"].to_dict()
        == second_predictions[result.disagreements.index].to_dict()
    )
    assert (result.count, result.accuracy.first.value, result.accuracy.significant) == (20, 1, True)

    entry_index = int(result.disagreements.index[0])
    analysis.correct(entry_index, second_predictions[entry_index])
    save_analysis(analysis, tmp_path / "saved.dman")
    assert open_analysis(tmp_path / "saved.dman").model_comparison.accuracy.only_second == 1
