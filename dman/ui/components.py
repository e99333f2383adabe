"""Streamlit components that display the output of `dman.render`.

Streamlit's text elements interpret Markdown and `$…$`, so user text must be displayed through
these components instead.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.resources import files
from typing import Any, TypeVar

import streamlit as st

from dman.errors import DmanError
from dman.render.chart import Chart
from dman.render.colors import ERROR_COLOR, GRAY, format_background
from dman.render.figure_base import MIME_TYPES, Figure
from dman.render.html_components import CSS, parse_action
from dman.render.style import escape
from dman.ui.error_messages import format_user_error
from dman.ui.streamlit_internals import retain_download
from dman.ui.workspace import bind_widget

T = TypeVar("T")
_SCRIPT = "".join(
    files("dman.ui").joinpath(name).read_text(encoding="utf-8")
    for name in ("graph_editor.js", "components.js")
)
_html_component = st.components.v2.component(
    "dman_markup", html='<div class="markup"></div>', css=CSS, js=_SCRIPT
)
_PLOTLY_CONFIG = {"displaylogo": False, "modeBarButtons": [["zoom2d", "resetScale2d"]]}
_MESSAGE_STYLE = (
    "margin:0;padding:10px 14px;border-radius:8px;overflow-wrap:anywhere;white-space:pre-line;"
)
_STYLES_BY_ROLE = {
    "alert": f"{format_background(ERROR_COLOR, 0.15)};border-left:4px solid {ERROR_COLOR}",
    "status": format_background(GRAY, 0.15),
}


def render_html(html: str, key: str, on_action: Callable[..., None] | None = None) -> None:
    """Display an HTML fragment.

    Args:
        html: Markup in which user text is already escaped.
        key: The widget key.
        on_action: Called with the parts of a clicked element's `data-action`, such as "open" and
            "12". See `format_action`.
    """

    def dispatch_action() -> None:
        if on_action and (action := st.session_state[key].get("action")):
            on_action(*parse_action(action))

    _html_component(data=html, key=key, on_action_change=dispatch_action)


def render_notice(message: str) -> None:
    """Display plain text as a status message."""
    _render_message(message, "status")


def render_error(message: str) -> None:
    """Display plain text as an alert."""
    _render_message(message, "alert")


@contextmanager
def catch_user_errors() -> Iterator[None]:
    """Display a `DmanError` raised in the block, and continue with the rest of the page."""
    try:
        yield
    except DmanError as error:
        render_error(format_user_error(error))


def render_figure(figure: Figure, key: str) -> None:
    """Display a figure with a download button for each format. `key` is also the file stem."""
    with st.container(gap=None):
        if isinstance(figure, Chart):
            st.plotly_chart(figure.to_plotly(), key=f"chart-{key}", config=_PLOTLY_CONFIG)
        else:
            render_html(f'<div class="figure">{figure.to_svg()}</div>', f"figure-{key}")
        render_figure_downloads(figure, key)


def render_figure_downloads(figure: Figure, file_stem: str) -> None:
    """Display a download button for each format of a figure."""
    with st.container(horizontal=True):
        for extension, mime_type in MIME_TYPES.items():
            build_content, name = partial(figure.to_bytes, extension), f"{file_stem}.{extension}"
            render_download_button(
                extension.upper(), build_content, name, mime_type, borderless=True
            )


def render_download_button(
    label: str,
    build_content: Callable[[], bytes],
    file_name: str,
    mime_type: str = "application/octet-stream",
    borderless: bool = False,
) -> None:
    """Display a download button. `build_content` runs in another thread, on each click."""
    st.download_button(
        label,
        retain_download(build_content, file_name, mime_type),
        file_name,
        mime_type,
        key=f"save-{file_name}",
        on_click="ignore",
        type="tertiary" if borderless else "secondary",
        icon=":material/download:",
    )


def select_view(names: list[str], key: str) -> str:
    """Display a tab bar and return the selected name. `st.tabs` would compute every tab."""
    binding = bind_widget(key)
    if st.session_state.get(key) not in names:
        st.session_state[key] = names[0]
    selected_name = st.segmented_control(
        "View", names, required=True, label_visibility="collapsed", wrap=True, **binding
    )
    return selected_name or names[0]


def select_option(label: str, options: list[str], key: str) -> str:
    """Display horizontal radio buttons with a hidden label, and return the selected option."""
    return st.radio(
        label, options, horizontal=True, label_visibility="collapsed", **bind_widget(key)
    )


def select_inline(label: str, options: list[T], **kwargs: Any) -> T:
    """Display `st.selectbox` with its label on the left, and return the selected option."""
    with st.container(horizontal=True, vertical_alignment="center", width="content", gap="xsmall"):
        st.text(label)
        return st.selectbox(label, options, label_visibility="collapsed", **kwargs)


def _render_message(message: str, role: str) -> None:
    style = _MESSAGE_STYLE + _STYLES_BY_ROLE[role]
    st.html(f'<p role="{role}" style="{style}">{escape(message)}</p>')
