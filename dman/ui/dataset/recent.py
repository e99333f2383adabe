"""The list of recent analyses, with buttons that open and delete each one."""

import time
from collections.abc import Callable
from functools import partial

import streamlit as st

from dman.errors import DmanError
from dman.render.style import truncate_text
from dman.ui.dataset.document_store import DocumentMetadata
from dman.ui.dataset.library import DocumentLibrary
from dman.ui.dataset.state import DatasetPageState
from dman.ui.error_messages import format_user_error
from dman.ui.workspace import SHARED_RETENTION_HOURS


def describe_retention(library: DocumentLibrary) -> str:
    """Describe where the library's documents are kept, and for how long."""
    if library.store:
        return (
            "Files and analyses are saved on this machine as they change, until you delete them. "
            "Only this browser lists them."
        )
    return (
        "Your work is kept in the server's memory, for this browser alone, until "
        f"{SHARED_RETENTION_HOURS} hours after its last tab closes or until the server stops. "
        "Use Export to keep it."
    )


def render_recent(library: DocumentLibrary, state: DatasetPageState) -> None:
    """Render the library's documents. An error is reported through the blank `state`."""
    if recent := library.list_recent():
        st.subheader("Recent analyses", anchor=False)
    st.caption(describe_retention(library))
    for document_id, metadata in recent.items():
        with st.container(
            horizontal=True, vertical_alignment="center", border=True, key=f"recent-{document_id}"
        ):
            description = _describe_document(metadata, library.get_loaded(document_id))
            st.text(f"{truncate_text(metadata.name, 80)}\n{description}", width="stretch")
            st.button(
                "Open",
                key=f"open-{document_id}",
                on_click=_run_action,
                args=(state, partial(library.open, document_id, state.analyzer)),
            )
            with st.popover("Delete", key=f"confirm-delete-{document_id}"):
                st.button(
                    "Delete it with its corrections",
                    key=f"delete-{document_id}",
                    on_click=_run_action,
                    args=(state, partial(library.delete, document_id)),
                    icon=":material/delete:",
                )


def _describe_document(metadata: DocumentMetadata, document: DatasetPageState | None) -> str:
    parts = [metadata.summary]
    if metadata.modified_time:
        parts.append(time.strftime("%Y-%m-%d %H:%M", time.localtime(metadata.modified_time)))
    if document and (task := document.task) and not task.is_finished:
        parts.append(f"running: {task.title}")
    if document and document.save_error_message:
        parts.append("not saved")
    return " · ".join(parts)


def _run_action(state: DatasetPageState, action: Callable[[], None]) -> None:
    state.error_message = ""
    try:
        action()
    except DmanError as error:
        state.error_message = format_user_error(error)
