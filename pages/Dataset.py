"""The Dataset page."""

from dman.ui.layout import render_app

render_app("dataset")
