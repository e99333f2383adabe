"""The Explain page."""

from dman.ui.shell import show

show("explain")
