"""The How it works page."""

from dman.ui.layout import render_app

render_app("walkthrough")
