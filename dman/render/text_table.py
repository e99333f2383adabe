"""A table of strings, which can be rendered for the terminal, as HTML or as Markdown."""

from collections.abc import Sequence
from typing import NamedTuple


class TextTable(NamedTuple):
    """A table with a title and a footnote."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""
