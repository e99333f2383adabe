"""Markdown tables for the docs and for model cards."""

from dman.render.text_table import TextTable


def render_markdown_table(text_table: TextTable) -> str:
    """Render the title, the table and its note. Cells are not escaped: pass no user text."""
    lines = [f"| {' | '.join(row)} |" for row in (text_table.header, *text_table.rows)]
    lines.insert(1, "|" + "---|" * len(text_table.header))
    return "\n\n".join(filter(None, (f"### {text_table.title}", "\n".join(lines), text_table.note)))
