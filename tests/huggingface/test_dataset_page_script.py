"""The Dataset page's script with Hugging Face classifiers, without a browser."""

import time

import pytest
from streamlit.testing.v1 import AppTest

from dman import Analyzer
from dman.data.table import InMemoryFile
from dman.ui.dataset.state import DatasetPageState

FILE = InMemoryFile(
    "reviews.csv",
    b"text,aspect,label,shop\n"
    b"the soup was cold,soup,negative,a\n"
    b"the staff were kind,staff,positive,b\n"
    b"the bread was bread,staff,neutral,b\n",
)


def render_page(analyzer):
    from dman.ui.dataset import page

    page.render_page(analyzer)


def open_file(analyzer):
    app = AppTest.from_function(render_page, args=(analyzer,), default_timeout=240).run()
    state = app.session_state["blank-dataset-state"]
    state.load_file(FILE)
    return app.run(), state


@pytest.mark.parametrize(
    ("model_type", "kind", "expected_views"),
    [
        ("bert", "sentence-pair", ["Error analysis", "Findings", "Faithfulness", "Compare models"]),
        ("gpt2", "whole-text", ["Error analysis", "Findings", "Compare models"]),
    ],
)
def test_dataset_page_shows_only_supported_views(save_classifier, model_type, kind, expected_views):
    directory = save_classifier(model_type, id2label={0: "NEGATIVE", 1: "POSITIVE"})
    app, state = open_file(Analyzer.load(directory, kind=kind))
    assert ("Aspect column" in [box.label for box in app.selectbox]) == (kind == "sentence-pair")
    next(button for button in app.button if button.label == "Analyse 3 rows").click().run()
    while state.task and not state.task.is_finished:
        time.sleep(0.01)
    app.run()
    assert (state.error_message, state.analysis.metrics.count) == ("", 2)
    assert app.segmented_control[0].options == expected_views
    for view in expected_views:
        app.segmented_control[0].set_value(view).run()
        assert not app.exception, view
        assert not [html for html in app.get("html") if 'role="alert"' in html.proto.body], view
    app.segmented_control[0].set_value("Findings").run()
    app.get_by_key("findings-section").set_value("Split by a column").run()
    assert not app.exception
    assert ("Aspect" in [box.label for box in app.selectbox]) == (kind == "sentence-pair")


def test_start_ranking_stores_the_leaderboard_and_ignores_a_repeated_click(load_classifier):
    analyzer = load_classifier("bert", "whole-text")
    state = DatasetPageState(analyzer, analysis=analyzer.analyse(["the soup was cold"]))
    state.start_ranking(state.analysis, 1)
    task = state.task
    state.start_ranking(state.analysis, 1)
    assert state.task is task
    while not task.is_finished:
        time.sleep(0.01)
    assert state.analysis.leaderboard.count == 1


def test_set_analyzer_reads_the_file_for_each_kind(load_classifier):
    _, state = open_file(load_classifier("bert", "whole-text"))
    assert not state.table.has_aspects
    state.set_analyzer(load_classifier("bert", "sentence-pair"))
    assert state.table.layout.aspect == "aspect"
