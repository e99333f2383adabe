"""The Explain page's script, without a browser."""

from streamlit.testing.v1 import AppTest

from dman import Analyzer
from dman.ui.explain.page import VIEWS


def render_page(analyzer):
    from dman.ui.explain import page

    page.render_page(analyzer)


def test_sliders_run_no_encoder_pass_and_no_gradients(tiny_checkpoint, monkeypatch):
    analyzer, calls = Analyzer.load(tiny_checkpoint, device="cpu"), []
    model = analyzer.engine.model
    for name in ("encode", "attribute"):
        method = getattr(model, name)
        monkeypatch.setattr(
            model, name, lambda *a, _method=method, **k: calls.append(1) or _method(*a, **k)
        )
    app = AppTest.from_function(render_page, args=(analyzer,), default_timeout=240).run()
    assert calls
    # The deletion test masks other words when the ranking changes.
    for index, view in enumerate(view for view in VIEWS if view != "Faithfulness"):
        app.session_state["explain-view"] = view
        app.run()
        calls.clear()
        app.slider[0].set_value(index + 1).run()
        app.slider[1].set_value(index / 10).run()
        assert (calls, app.exception) == ([], []), view
        assert app.session_state["explain-view"] == view
    settings = app.session_state["workspace"].state["explain-state"].settings
    assert (settings.k, settings.alpha) == (5, 0.4)
