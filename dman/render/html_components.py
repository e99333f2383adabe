"""The stylesheet, and HTML tables."""

from collections.abc import Iterable, Sequence
from importlib.resources import files
from string import Template
from urllib.parse import quote, unquote

from dman.render.colors import EDIT_COLOR, IMPORTANCE_COLOR
from dman.render.templating import get_macros
from dman.render.text_table import TextTable

CSS = Template(files("dman.render").joinpath("style.css").read_text(encoding="utf-8")).substitute(
    importance=IMPORTANCE_COLOR, edit=EDIT_COLOR
)


def render_table(header: Sequence[str], rows: Iterable[Iterable[str]]) -> str:
    """Render an HTML table. Cells are escaped unless they are `Markup`."""
    return str(get_macros().table(header, rows))


def render_note(text: str) -> str:
    """Render `text` as a footnote paragraph."""
    return str(get_macros().note(text))


def render_titled_table(text_table: TextTable, actions: Sequence[tuple[str, str]] = ()) -> str:
    """Render a table with its title and its note.

    Args:
        text_table: Cells are escaped unless they are `Markup`.
        actions: The text and the action of a button to append to each row.

    Returns:
        An HTML fragment.
    """
    macros, rows = get_macros(), [[*row] for row in text_table.rows]
    for row, action in zip(rows, actions, strict=False):
        row.append(macros.button(*action))
    return str(macros.titled_table(text_table._replace(rows=rows)))


def format_action(*parts: str | int) -> str:
    """Join `parts` with colons into a `data-action` value. Each part is percent-encoded."""
    return ":".join(quote(str(part), safe="") for part in parts)


def parse_action(action: str) -> list[str]:
    """Split a result of `format_action` into its parts."""
    return [unquote(part) for part in action.split(":")]
