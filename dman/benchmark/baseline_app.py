"""The lower bound of the slider latency: a Streamlit fragment that redraws a file's cards."""

import sys
from pathlib import Path

import streamlit as st

from dman.ui.components import render_html


@st.fragment
def _redraw(cards: str) -> None:
    values = [column.slider(f"Setting {n}", 0, 9, 5) for n, column in enumerate(st.columns(4))]
    render_html(f"{cards}<p>{values}</p>", "overview")


if __name__ == "__main__":
    st.set_page_config(layout="wide")
    _redraw(Path(sys.argv[1]).read_text(encoding="utf-8"))
