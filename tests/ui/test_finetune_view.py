"""The Fine-tune view's script, without a browser."""

from queue import Queue

import pandas as pd
from streamlit.testing.v1 import AppTest

from dman import Analyzer
from dman.ui.dataset.state import DatasetPageState

FRAME = pd.DataFrame(
    [("Good tea.", "tea", "positive"), ("It was late.", None, None), ("Bad bed.", "x", "negative")],
    columns=["text", "aspect", "label"],
)


def render_view(state):
    from dman.ui.dataset import finetune

    finetune.render_view(state, state.analysis)


def test_fine_tune_view_passes_its_options_and_unscored_rows(tiny_checkpoint, monkeypatch):
    analyzer, calls = Analyzer.load(tiny_checkpoint), Queue()
    monkeypatch.setattr(analyzer, "train", lambda table, _, **options: calls.put((table, options)))
    state = DatasetPageState(analyzer, analysis=analyzer.analyse(FRAME))
    app = AppTest.from_function(render_view, args=(state,), default_timeout=240).run()

    def start_training():
        app.button[0].click().run()
        table, options = calls.get(timeout=240)
        state.task = None
        app.run()
        assert not app.exception
        names = ("epochs", "learning_rate", "learn_extraction")
        return [row.aspect for row in table.iter_rows()], [options[name] for name in names]

    assert start_training() == (["tea"], [None, 2e-4, False])
    app.selectbox[0].set_value(5)
    app.selectbox[1].set_value(1e-3)
    app.checkbox[0].check()
    assert start_training() == (["tea", "", "x"], [5, 1e-3, True])
