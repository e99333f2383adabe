"""Each demo example shows its effect with the bundled checkpoint."""

import pytest

from dman.analysis.disagreement import find_disagreement
from dman.explain.diagnostics import DiagnosticsRunner
from dman.ui.explain.demo_examples import TERM_EXAMPLES
from dman.ui.explain.state import ExplainPageState


@pytest.fixture
def load_example(analyzer):
    def load(name):
        state = ExplainPageState(analyzer, analyzer.settings())
        state.load_example(TERM_EXAMPLES[name])
        assert state.error_message == ""
        return state

    return load


def test_opening_example_has_different_top_words_for_attention_and_attribution(load_example):
    state = load_example(next(iter(TERM_EXAMPLES)))
    explanation = state.explain_current()
    for attention in explanation.window_scores["attention"], state.current.encoder_attention():
        methods = {"attention": attention, "step1": explanation.window_scores["step1"]}
        assert len(find_disagreement(explanation, methods).methods_by_top_word) == 2


@pytest.mark.parametrize(
    ("name", "setting", "min_probability_range", "min_score_shift"),
    [("Effect of K", "k", 0.04, 0.05), ("Effect of α", "alpha", 0.04, 0.25)]
    + [("Effect of τ", f"tau{step}", 0.2, 0) for step in (1, 2)],
)
def test_setting_example_responds_to_its_setting(
    load_example, name, setting, min_probability_range, min_score_shift
):
    state = load_example(name)
    effect = DiagnosticsRunner(state.current).measure_setting_effect(state.settings, setting)
    assert setting.startswith(state.focused_setting)
    assert effect.curve.probability_range >= min_probability_range
    assert effect.score_shift >= min_score_shift


@pytest.mark.parametrize(
    ("name", "expected_labels"),
    [
        ("Negation", ["negative", "positive"]),
        ("Same word twice", ["positive", "negative"]),
        ("Next sentence", ["positive", "negative"]),
    ],
)
def test_example_has_aspects_with_opposite_labels(load_example, name, expected_labels):
    state = load_example(name)
    assert [state.explain(aspect).prediction for aspect in state.unedited] == expected_labels
