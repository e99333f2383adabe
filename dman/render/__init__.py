"""Rendering of results as HTML, SVG, charts and terminal text, without torch or Streamlit.

Tables, cards and documents use the autoescaped Jinja templates in `templates/`. SVG elements and
highlighted words are formatted in Python, and pass their text through `style.escape`.
"""
