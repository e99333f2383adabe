"""The dialog that describes each model, shows its card, and adds a Hugging Face classifier."""

from pathlib import Path

import streamlit as st

from dman.errors import DmanError
from dman.render import model_cards
from dman.schemas.model_spec import ModelKind
from dman.ui import components
from dman.ui.error_messages import format_user_error
from dman.ui.launch_options import LAUNCH_OPTIONS
from dman.ui.model_selector import add_model, list_models
from dman.ui.model_source import ClassifierSource, ModelSource

_KINDS: dict[str, ModelKind | None] = {
    "Detect": None,
    "Sentence pair": "sentence-pair",
    "Whole text": "whole-text",
}


@st.dialog("Models", width="medium")
def open_model_dialog(selector_key: str, selected_name: str) -> None:
    """List the models. Choosing one sets the select box `selector_key`, and closes the dialog."""
    if st.session_state.get(selector_key, selected_name) != selected_name:
        st.rerun()
    models = list_models()
    if LAUNCH_OPTIONS.shared:
        st.caption("This app is shared, so only its operator can add a model.")
    elif added_name := _render_add_form(models.get(selected_name)):
        st.session_state[selector_key] = added_name
        st.rerun()
    cards = {name: _read_card(source) for name, source in models.items()}
    components.render_html(
        model_cards.render_model_list(cards, selected_name),
        "model-cards",
        lambda name: st.session_state.update({selector_key: name}),
    )


def _read_card(source: ModelSource) -> model_cards.ModelCard:
    try:
        if isinstance(source, Path):
            return model_cards.read_checkpoint_card(source)
        return model_cards.build_classifier_card(source.read_config())
    except DmanError as error:
        return model_cards.ModelCard(format_user_error(error))


def _render_add_form(selected: ModelSource | None) -> str | None:
    """Render the form, filled in if a classifier is selected. Return the added model's name."""
    is_classifier = isinstance(selected, ClassifierSource)
    defaults = (
        selected if isinstance(selected, ClassifierSource) else ClassifierSource("", None, ())
    )
    with (
        st.expander("Add a Hugging Face classifier, or change its options", is_classifier),
        st.form("add-model", border=False),
    ):
        model = st.text_input(
            "Hub ID or directory",
            defaults.model,
            placeholder="distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            help="A sequence classifier with safetensors weights: owner/name, or a full path.",
        )
        kind_name = st.radio(
            "Kind",
            [*_KINDS],
            [*_KINDS.values()].index(defaults.kind),
            horizontal=True,
            help="A sentence-pair model reads a text and an aspect. A whole-text model reads the "
            "text alone, which is assumed if the model's name and config state neither.",
        )
        label_text = st.text_input(
            "Label names (optional)",
            placeholder=", ".join(defaults.label_names) or "negative, neutral, positive",
            help="One for each label, in the model's order and separated by commas. If this is "
            "empty, the labels keep their current names.",
        )
        if not st.form_submit_button("Load model", type="primary"):
            return None
        label_names = [name.strip() for name in label_text.split(",")] if label_text else None
        if label_names is None and model == defaults.model:
            label_names = [*defaults.label_names] or None
        with components.catch_user_errors():
            return add_model(model.strip(), _KINDS[kind_name], label_names)
    return None
