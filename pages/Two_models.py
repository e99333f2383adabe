"""The Compare models page."""

from dman.ui.layout import render_app

render_app("model_comparison")
