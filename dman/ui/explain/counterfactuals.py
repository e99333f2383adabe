"""The Counterfactuals view: the explanation before and after a change to the text."""

from __future__ import annotations

from typing import TYPE_CHECKING

import streamlit as st

from dman.explain.counterfactuals import MAX_DELETED_WORDS, append_distractor, fewest_to_flip
from dman.render.counterfactual_cards import render_counterfactual
from dman.render.style import truncate_text
from dman.schemas.explanations import Explanation
from dman.ui import components
from dman.ui.explain.state import ExplainPageState
from dman.ui.workspace import bind_widget

if TYPE_CHECKING:
    from dman.explain.inspection import Inspection

_EDIT_CACHE = "counterfactual"
_SEARCH_CACHE = "counterfactual search"


def render_view(state: ExplainPageState) -> None:
    """Render the selected change. The graph's edits apply both before and after it."""
    editors = {
        "Mask words": _mask_words,
        "Replace a word": _replace_word,
        "Edit the text": _edit_text,
        "Add a distractor": _add_distractor,
        "Fewest words to flip": _search_minimal_flip,
    }
    if state.analyzer.spec.is_whole_text:  # a distractor would be part of what is classified
        del editors["Add a distractor"]
    if not state.analyzer.spec.supports_masking:
        del editors["Mask words"]
    editor = editors[components.select_option("Change", list(editors), f"change-{[*editors]}")]
    original = state.current
    before = original.explain(state.settings)
    changed = editor(state, original, before)
    if changed is None:
        return
    html = render_counterfactual(before, changed.explain(state.settings))
    components.render_html(html, "counterfactual")


def _format_word_options(explanation: Explanation) -> list[str]:
    """Return each word of the encoded window with its position, so that options are unique."""
    words = enumerate(explanation.display_words, start=1)
    return [f"{truncate_text(word, 20)} ({position})" for position, word in words]


def _mask_words(
    state: ExplainPageState, original: Inspection, before: Explanation
) -> Inspection | None:
    word_options, top_word = _format_word_options(before), original.explain().top_word
    indices = st.multiselect(
        "Words to hide from the model",
        range(len(word_options)),
        [] if top_word is None else [top_word],
        format_func=word_options.__getitem__,
        **bind_widget(state.get_widget_key("mask")),
    )
    if not indices:
        components.render_notice("Select the words to mask.")
        return None
    key = original, "mask", *indices
    return state.get_cached(_EDIT_CACHE, key, lambda: original.mask(indices))


def _replace_word(
    state: ExplainPageState, original: Inspection, before: Explanation
) -> Inspection | None:
    word_options = _format_word_options(before)
    left, right = st.columns(2)
    index = left.selectbox(
        "Word",
        range(len(word_options)),
        original.explain().top_word or 0,
        format_func=word_options.__getitem__,
        **bind_widget(state.get_widget_key("replaced-word")),
    )
    replacement = right.text_input(
        "Replace it with",
        placeholder="Type a word and press Enter",
        **bind_widget(state.get_widget_key("replacement")),
    )
    if not replacement.strip():
        return None
    key = original, index, replacement
    return state.get_cached(_EDIT_CACHE, key, lambda: original.replace_word(index, replacement))


def _edit_text(
    state: ExplainPageState, original: Inspection, before: Explanation
) -> Inspection | None:
    text = st.text_area(
        "Edited text (Ctrl+Enter applies it)",
        before.text,
        height=68,
        **bind_widget(state.get_widget_key("edit")),
    )
    return state.get_cached(_EDIT_CACHE, (original, text), lambda: original.edit(text))


def _add_distractor(
    state: ExplainPageState, original: Inspection, before: Explanation
) -> Inspection | None:
    st.caption(
        "A clause of the opposite sentiment about something else. The aspect should not move."
    )
    key = original, "distractor", before.prediction
    return state.get_cached(_EDIT_CACHE, key, lambda: append_distractor(original, state.settings))


def _search_minimal_flip(
    state: ExplainPageState, original: Inspection, before: Explanation
) -> Inspection | None:
    settings = state.settings
    with st.spinner("Searching…"):
        search_settings, flip = state.get_cached(
            _SEARCH_CACHE, original, lambda: (settings, fewest_to_flip(original, settings))
        )
    if search_settings != settings:  # the search is too slow to repeat on each slider change
        label = "Search again with these settings"
        st.button(label, on_click=state.invalidate_cache, args=(_SEARCH_CACHE,))
        return flip.after if flip else None
    if flip is None:
        components.render_notice(
            f"The search found no set of up to {MAX_DELETED_WORDS} context words whose "
            "removal changes the label."
        )
        return None
    words = ", ".join(f"“{before.display_words[index]}”" for index in flip.word_indices)
    minimality = "No smaller set does." if flip.is_minimal else "Not every smaller set was tried."
    components.render_notice(f"Removing {words} changes the label. {minimality}")
    return flip.after
