"""The text input, and the widgets that select aspects of the text."""

from collections.abc import Iterable

import streamlit as st

from dman.render.highlighted_text import render_selectable_text
from dman.render.notes import IMPLICIT_NOTE, list_aspect_names
from dman.render.style import escape
from dman.schemas.examples import Aspect, Span
from dman.ui import components
from dman.ui.explain.demo_examples import get_demo_examples
from dman.ui.explain.state import ExplainPageState, find_overlapping


def render_text_input(state: ExplainPageState) -> None:
    """Render the text area, the demo examples, the aspect selector and any input error."""
    session_state, examples = st.session_state, get_demo_examples(state.analyzer.spec)
    text_key, example_key = f"review-{state.text_area_version}", f"example-{state.version}"
    example_name = next((name for name in examples if examples[name].text == state.text), None)

    def on_example_change() -> None:
        if name := session_state[example_key] or example_name:
            state.load_example(examples[name])

    left, right = st.columns([3, 2], gap="medium")
    with (
        left.form("review-form", border=False),
        st.container(horizontal=True, vertical_alignment="bottom"),
    ):
        st.text_area("Type or paste a review", state.text, key=text_key, height=68)
        st.form_submit_button(
            "Explain", type="primary", on_click=lambda: state.submit_text(session_state[text_key])
        )
    right.pills(
        "Or try an example",
        list(examples),
        default=example_name,
        key=example_key,
        wrap=True,
        on_change=on_example_change,
    )
    if state.parsed_text and not state.analyzer.spec.is_whole_text:
        render = _render_category_selector if state.analyzer.categories else _render_term_selector
        render(state, examples[example_name].hint if example_name else "")
    if state.error_message:
        components.render_error(state.error_message)


def render_empty_selection_notice(state: ExplainPageState) -> None:
    """Explain how to select an aspect. Nothing is rendered if the text is invalid."""
    if state.parsed_text and not state.analyzer.spec.is_whole_text:
        components.render_notice(
            "No category is picked. Choose one from the list."
            if state.analyzer.categories
            else "No aspect is picked. Click a word in the text, or type one."
        )


def select_current_aspect(state: ExplainPageState) -> None:
    """Render a select box for the aspect of the single-aspect views. Equal terms are numbered."""
    if state.analyzer.spec.is_whole_text:
        return
    explanations = [inspection.explain() for inspection in state.unedited.values()]
    names = dict(zip(state.unedited, list_aspect_names(explanations), strict=True))
    key = f"current-aspect-{state.version}"
    st.session_state[key] = state.current_aspect
    components.select_inline(
        "Aspect",
        list(names),
        format_func=names.__getitem__,
        key=key,
        on_change=lambda: setattr(state, "requested_aspect", st.session_state[key]),
        width=220,
    )


def _render_category_selector(state: ExplainPageState, hint: str) -> None:
    left, right = st.columns([3, 2], gap="medium", vertical_alignment="bottom")
    key = f"categories-{state.version}"
    st.session_state[key] = [*state.unedited]

    def on_change() -> None:
        selected = st.session_state[key]
        state.remove_aspects([name for name in state.unedited if name not in selected])
        state.add_aspects([name for name in selected if name not in state.unedited])

    left.multiselect(
        "Categories: the suggested ones are picked at first. The text need not name them.",
        [*dict.fromkeys([*state.extracted_aspects, *state.unedited, *state.analyzer.categories])],
        key=key,
        on_change=on_change,
        select_all=False,
        wrap=True,
    )
    right.caption(hint)


def _filter_spans(aspects: Iterable[Aspect]) -> list[Span]:
    return [aspect for aspect in aspects if not isinstance(aspect, str)]


def _render_term_selector(state: ExplainPageState, hint: str) -> None:
    parsed_text = state.parsed_text
    assert parsed_text
    left, right = st.columns([3, 1], gap="medium")
    selected, extracted = _filter_spans(state.unedited), _filter_spans(state.extracted_aspects)
    implicit = [
        span for span in {*selected, *extracted} if state.analyzer.is_implicit(parsed_text, span)
    ]
    text_html = render_selectable_text(
        state.text, parsed_text.document.word_offsets, selected, extracted, implicit
    )
    instructions = "Click a word to select or deselect it as an aspect, or drag across several."
    if any(span not in selected for span in extracted):
        instructions += " Dashed words are suggested."
    if implicit:
        instructions += f" {IMPLICIT_NOTE}"
    with left:
        components.render_html(
            f'{text_html}<p class="note">{instructions} <i>{escape(hint)}</i></p>',
            "aspect-selector",
            lambda _, start, end: _toggle_span(state, int(start), int(end)),
        )
    with right, st.container(horizontal=True):
        st.text_input(
            "Add an aspect",
            key="term",
            placeholder="Or type an aspect",
            label_visibility="collapsed",
            on_change=_add_typed_term,
            args=(state,),
        )
        if unselected := [span for span in extracted if span not in selected]:
            label = f"Accept {len(unselected)} suggested"
            st.button(label, on_click=state.add_aspects, args=(unselected,))


def _toggle_span(state: ExplainPageState, start: int, end: int) -> None:
    """Toggle the aspect at a clicked word, or select exactly the words of a dragged range."""
    assert state.parsed_text
    first_word, end_word = state.parsed_text.document.get_word_range(start, end)
    overlapping_selected, overlapping_extracted = (
        find_overlapping(aspects, (start, end))
        for aspects in (state.unedited, state.extracted_aspects)
    )
    state.remove_aspects(overlapping_selected)
    if end_word - first_word > 1:
        state.add_aspects([(start, end)])
    elif not overlapping_selected:
        state.add_aspects(overlapping_extracted or [(start, end)])


def _add_typed_term(state: ExplainPageState) -> None:
    if term := st.session_state.term.strip():
        state.add_aspects([term])
    st.session_state.term = ""
