"""The Fine-tune view: trains a copy of the model on the corrected labels."""

import io
from functools import partial
from pathlib import Path
from zipfile import ZipFile

import streamlit as st

from dman.analysis.dataset_analysis import Analysis
from dman.analysis.finetuning import DEFAULT_LEARNING_RATE, FineTuningOptions, FineTuningResult
from dman.render import training_report
from dman.render.html_components import render_titled_table
from dman.ui import components
from dman.ui.dataset.state import DatasetPageState
from dman.ui.launch_options import LAUNCH_OPTIONS
from dman.ui.model_selector import get_training_output_directory, list_models
from dman.ui.workspace import bind_widget

SAVED_MODEL_NOTICE = "The new model is saved on this machine, and joins the list at the top right."
TEMPORARY_MODEL_NOTICE = (
    "Only you can use the new model, and it expires with your other work. Download it to keep it."
)
_EPOCH_OPTIONS = (None, 1, 2, 3, 4, 5, 6, 8, 10, 15, 20)
_LEARNING_RATES = (2e-5, 5e-5, 1e-4, DEFAULT_LEARNING_RATE, 5e-4, 1e-3)


def render_view(state: DatasetPageState, analysis: Analysis) -> None:
    """Render the options, the button that starts training, and the latest result."""
    if not state.analyzer.matches_aspect_type(analysis.provenance):
        components.render_notice(
            "The picked model takes another kind of aspect than this analysis has. Pick another."
        )
        return
    _render_options(state)
    st.button(
        "Fine-tune on these labels",
        on_click=_start_fine_tuning,
        args=(state, analysis),
        type="secondary" if state.fine_tuning_result else "primary",
        disabled=bool(state.task),
    )
    storage_notice = TEMPORARY_MODEL_NOTICE if LAUNCH_OPTIONS.shared else SAVED_MODEL_NOTICE
    st.caption(
        "It trains a copy of the model that is picked above, on your labels with your corrections, "
        "and measures it on a fifth of the texts that it holds out. 500 examples take a few "
        f"minutes. {storage_notice} It stores none of your texts."
    )
    if state.fine_tuning_result:
        _render_result(state, state.fine_tuning_result)


def _render_options(state: DatasetPageState) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        st.selectbox(
            "Epochs",
            _EPOCH_OPTIONS,
            format_func=lambda epochs: str(epochs or "Automatic"),
            placeholder="Automatic",
            help="Automatic is 3, or 2 for 2,000 training texts or more.",
            width=150,
            **bind_widget("fine-tuning-epochs"),
        )
        st.selectbox(
            "Learning rate",
            _LEARNING_RATES,
            _LEARNING_RATES.index(DEFAULT_LEARNING_RATE),
            format_func=lambda rate: f"{rate:.5f}".rstrip("0"),
            help="The peak rate. A lower one changes the model less.",
            width=150,
            **bind_widget("fine-tuning-learning-rate"),
        )
        if _can_learn_extraction(state):
            st.checkbox(
                "The file marks every aspect: also train aspect extraction",
                help="The model learns that words which the file does not mark are not aspects.",
                **bind_widget(f"fine-tuning-extraction-{state.version}"),
            )


def _can_learn_extraction(state: DatasetPageState) -> bool:
    """Return whether the model extracts aspects, and those to train on are not its own output."""
    return state.analyzer.spec.extracts_aspects and (not state.table or state.table.has_aspects)


def _start_fine_tuning(state: DatasetPageState, analysis: Analysis) -> None:
    """Start training in the background, with the widgets' values at the time of the click."""
    values = st.session_state
    options = FineTuningOptions(
        values["fine-tuning-epochs"],
        values["fine-tuning-learning-rate"],
        _can_learn_extraction(state) and values[f"fine-tuning-extraction-{state.version}"],
    )
    state.start_fine_tuning(analysis, options, get_training_output_directory())


def _render_result(state: DatasetPageState, result: FineTuningResult) -> None:
    names_by_directory = {directory: name for name, directory in list_models().items()}
    directory = result.folder.resolve()
    name = names_by_directory.get(directory, directory.name)
    components.render_notice(
        f"The new model is “{name}”. {training_report.describe_accuracy_change(result)}"
    )
    if correction_count := state.fine_tuning_correction_count:
        st.caption(f"Corrected labels in its training and held-out data: {correction_count:,}.")
    with st.container(horizontal=True):
        st.button(
            "Use the new model",
            on_click=st.session_state.update,
            args=({"model": name, "comparison-model": result.base_model.model},),
            type="primary",
            disabled=state.analyzer.checkpoint_directory == directory,
        )
        components.render_download_button(
            "Download it", partial(_zip_directory, directory), f"{directory.name}.zip"
        )
    table = render_titled_table(training_report.build_training_tables(result)[1])
    components.render_html(table, "fine-tuning-result")
    charts = training_report.plot_learning_curves(result)
    for column, (key, chart) in zip(st.columns(len(charts)), charts.items(), strict=True):
        with column:
            components.render_figure(chart, f"curve-{key}")
    if state.analyzer.spec.step_count:
        st.caption(training_report.LAST_EPOCH_NOTE)


def _zip_directory(directory: Path) -> bytes:
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for path in sorted(directory.iterdir()):
            archive.write(path, path.relative_to(directory.parent))
    return buffer.getvalue()
