"""The file uploader, and the preview in which the user corrects the detected layout."""

from dataclasses import replace
from itertools import compress, islice
from typing import Any

import streamlit as st

from dman.data.cell_values import to_text
from dman.data.column_names import ROLES
from dman.data.format_detection import read_file
from dman.data.input_file import InputFile
from dman.data.labels import normalize_label
from dman.data.sample import sample
from dman.data.table import InMemoryFile, Layout, Table, list_sheet_names
from dman.errors import InputError
from dman.render.html_components import render_table as html_table
from dman.render.style import truncate_text
from dman.ui import components
from dman.ui.dataset.state import DatasetPageState
from dman.ui.streamlit_internals import release_uploads
from dman.ui.workspace import bind_widget

NO_LABEL_OPTION = "not a label"
MAX_LABEL_VALUES = 12
ENCODINGS = ("utf-8", "cp1252", "utf-16", "mac-roman", "latin-1", "cp1250", "cp1251", "shift_jis")
_RAW_ROW_COUNT, _MAX_RAW_COLUMNS = 6, 30
_ASPECT_ROLES = ("aspect", "start", "end")
_PREVIEW_HEADER = ("Row", "Text", "Aspect", "Offsets", "Label", "Problem")


def render_uploader(state: DatasetPageState) -> None:
    """Render the file uploader and the buttons that load a sample."""
    st.subheader("Find where the model fails, or what your customers think", anchor=False)
    key = f"upload-{state.version}"
    st.file_uploader(
        "CSV, Excel, JSON, Parquet, plain text, a research format such as SemEval XML, or a saved "
        "analysis.",
        key=key,
        on_change=_on_upload,
        args=(state, key),
    )
    if state.file:  # it could not be read
        _render_file_options(state, state.file)
    with st.container(horizontal=True):
        if state.analyzer.spec.aspect_type == "term":  # the labeled sample has only term aspects
            st.button("Try a labelled sample", on_click=_load_sample, args=(state, True))
        st.button("Try plain reviews", on_click=_load_sample, args=(state, False))
    st.caption(
        "The sample is 300 reviews of hotels, clothes, apps, cars and gyms, "
        "written for this project and model-labelled."
    )


def render_preview(state: DatasetPageState) -> None:
    """Render the column and label mappings, the first rows, and the button that starts scoring."""
    table, spec = state.table, state.analyzer.spec
    if state.layout_error_message:
        components.render_error(state.layout_error_message)
    layout = table.layout if table else state.layout
    if state.file:
        _render_file_options(state, state.file)
    ignores_aspects = spec.is_whole_text and not spec.is_kind_assumed
    selectors = st.container(horizontal=True)
    for role in (role for role in ROLES if not (ignores_aspects and role in _ASPECT_ROLES)):
        key = f"{role}-column-{state.version}"
        st.session_state[key] = getattr(layout, role) or ""
        selectors.selectbox(
            f"{role.capitalize()} column",
            ["", *state.header],
            format_func=lambda name: name or "(none)",
            key=key,
            on_change=_on_column_change,
            args=(state, role, key),
            width=180,
        )
    if table is None:
        if state.file:
            _render_raw_rows(state.file, state.layout)
        return
    components.render_notice("\n".join(table.list_notes(spec.is_whole_text)))
    _render_label_mapping(state, table)
    _render_first_rows(table)
    accepts_terms = spec.aspect_type == "term" and not table.has_aspects
    terms_key = f"terms-{state.version}" if accepts_terms else None
    if terms_key:
        st.text_input(
            "The file names no aspects, so they will be found. "
            "Terms of your own to look for as well, separated by commas:",
            ", ".join(state.terms),
            **bind_widget(terms_key),
        )
    st.button(
        f"Analyse {table.row_count:,} rows",
        type="primary",
        on_click=_on_analyze,
        args=(state, terms_key),
        disabled=bool(state.task),
    )


def _render_file_options(state: DatasetPageState, file: InMemoryFile) -> None:
    table = state.table
    sheet_names = table.all_sheet_names if table else list_sheet_names(file)
    has_encoding = bool(table.encoding) if table else True
    choices = {
        "sheet": sheet_names if len(sheet_names) > 1 else (),
        "encoding": ENCODINGS if has_encoding else (),
    }
    with st.container(horizontal=True):
        for option, values in choices.items():
            if values:
                key = f"{option}-option-{state.version}"
                st.session_state[key] = getattr(state.layout, option) or ""
                st.selectbox(
                    option.capitalize(),
                    ["", *values],
                    format_func=lambda value: value or "(automatic)",
                    key=key,
                    on_change=_on_file_option_change,
                    args=(state, option, key),
                    width=220,
                )


def _render_raw_rows(file: InMemoryFile, layout: Layout) -> None:
    """Render the first rows with no roles assigned, so that the user can choose the columns."""
    try:
        sheet = read_file(InputFile(file, layout.encoding), layout)
        raw_rows = [*islice(sheet.iter_rows(), _RAW_ROW_COUNT)]
    except InputError:  # `layout_error_message` reports it
        return
    names = sheet.header[:_MAX_RAW_COLUMNS]
    rows = ([truncate_text(to_text(row.cells.get(name)), 80) for name in names] for row in raw_rows)
    _render_preview_table(html_table([*map(truncate_text, names)], rows))


def _render_preview_table(html: str) -> None:
    components.render_html(f'<div class="figure">{html}</div>', "preview")


def _render_first_rows(table: Table) -> None:
    rows = [
        (
            str(row.number),
            truncate_text(row.text, 110),
            row.aspect,
            "" if row.start is None else f"{row.start}–{row.end}",
            row.label or "",
            row.error_message,
        )
        for row in table.preview_rows
    ]
    is_nonempty = [any(cells) for cells in zip(*rows, strict=True)]
    header = [*compress(_PREVIEW_HEADER, is_nonempty)]
    _render_preview_table(html_table(header, (compress(row, is_nonempty) for row in rows)))


def _render_label_mapping(state: DatasetPageState, table: Table) -> None:
    mapping, labels = table.layout.labels, state.analyzer.spec.labels.names
    values = sorted(
        {*table.unmapped_labels, *filter(None, mapping)} - {*map(normalize_label, labels)}
    )
    if not values:
        return
    if len(values) > MAX_LABEL_VALUES:
        st.caption(
            f"Only {MAX_LABEL_VALUES} of the label column's {len(values):,} values can be mapped "
            "here. Check that it is the label column."
        )
    with st.container(horizontal=True):
        for number, value in enumerate(values[:MAX_LABEL_VALUES], start=1):
            key = f"label-mapping-{state.version}-{number}"
            st.session_state[key] = mapping.get(value)
            with st.container(width=170, gap=None):
                st.text(f"“{truncate_text(value, 14)}” means")
                st.selectbox(
                    f"Meaning of label {number}",
                    [*labels, ""],
                    None,
                    format_func=lambda label: label or NO_LABEL_OPTION,
                    key=key,
                    on_change=_on_label_change,
                    args=(state, value, key),
                    label_visibility="collapsed",
                )


def _on_analyze(state: DatasetPageState, terms_key: str | None) -> None:
    # The text is read at the click, because it may have changed since the button was rendered.
    terms_text = st.session_state[terms_key] if terms_key else ""
    state.start_analysis([term.strip() for term in terms_text.split(",") if term.strip()])


def _on_column_change(state: DatasetPageState, role: str, key: str) -> None:
    labels = {} if role == "label" else state.layout.labels
    state.apply_layout(replace(state.layout, **{role: st.session_state[key]}, labels=labels))


def _on_file_option_change(state: DatasetPageState, option: str, key: str) -> None:
    # Another sheet or encoding may have other column names, so they are detected again.
    layout = Layout(sheet=state.layout.sheet, encoding=state.layout.encoding)
    change: dict[str, Any] = {option: st.session_state[key] or None}
    state.apply_layout(replace(layout, **change))


def _on_label_change(state: DatasetPageState, value: str, key: str) -> None:
    state.map_label(value, st.session_state[key] or "")


def _on_upload(state: DatasetPageState, key: str) -> None:
    if file := st.session_state[key]:
        state.load_file(InMemoryFile(file.name, file.getvalue()))
        release_uploads()


def _load_sample(state: DatasetPageState, labeled: bool) -> None:
    state.load_file(sample(labeled))
    if state.table:
        state.start_analysis([])
