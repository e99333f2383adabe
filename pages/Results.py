"""The Benchmarks page."""

from dman.ui.layout import render_app

render_app("results")
