"""The How it works page: a diagram, and each stage's equations beside this text's numbers."""

import streamlit as st

from dman.api import Analyzer
from dman.render import walkthrough
from dman.render.cards import render_card_header
from dman.render.notes import list_supervision_notes
from dman.render.references import DMAN_PAPER
from dman.render.style import escape, truncate_text
from dman.schemas.explanations import Explanation
from dman.ui import components
from dman.ui.explain import aspect_selector
from dman.ui.explain.state import get_explain_state

_NO_STEPS_NOTICE = (
    "This model has no attribution steps, so DMAN's equations and K, α and τ do not apply to it. "
    "Its stages are below. Select the model “dman” to see the equations."
)
# Unlike `st.columns`, the two boxes wrap before an equation is clipped.
_STYLE = """<style>
[class*=st-key-equations] > div { flex: 1 1 350px; min-width: 0; max-width: none; }
[class*=st-key-equations] .katex-display { margin: 0 0 8px; overflow: auto hidden; padding: 4px; }
@media (max-width: 800px) { [class*=st-key-equations] .katex { font-size: 1em; } }
</style>"""


def render_page(analyzer: Analyzer) -> None:
    """Render the text input, the diagram and one section for each stage of the model."""
    state = get_explain_state(analyzer)
    aspect_selector.render_text_input(state)
    if not state.unedited:
        aspect_selector.render_empty_selection_notice(state)
        return
    explanation, has_steps = state.explain_current(), analyzer.spec.step_count > 0
    st.html(_STYLE)
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("From this review to a label", anchor=False, width="content")
        aspect_selector.select_current_aspect(state)
        if has_steps:
            config, (word, step_number) = analyzer.config, _select_word_and_step(explanation)
            stages = walkthrough.build_dman_stages(
                explanation, word, step_number, config.hidden_size, config.temperature
            )
        else:
            stages = walkthrough.build_baseline_stages(explanation)
    if not has_steps:
        components.render_notice(_NO_STEPS_NOTICE)
    components.render_html(walkthrough.render_diagram(stages, has_steps), "diagram")
    for number, stage in enumerate(stages, start=1):
        _render_stage(number, stage)
    components.render_html(
        f'<section class="card">{render_card_header(explanation)}</section>', "how-result"
    )
    if has_steps:
        st.caption(
            f"The equations are numbered as in {DMAN_PAPER.citation}, [{DMAN_PAPER.title}]"
            f"({DMAN_PAPER.link}), with a shorter notation; the values are rounded. A checkpoint "
            "can add a residual connection and the distance from the aspect to eq. 2–3. "
            + " ".join(list_supervision_notes(analyzer.provenance))
        )


def _select_word_and_step(explanation: Explanation) -> tuple[int, int]:
    """Render the selectors of the equations' indices. They have no key, so a text resets them."""
    words, step_count = explanation.display_words, len(explanation.steps)
    word = components.select_inline(
        "Word i",
        [*range(len(words))],
        index=explanation.top_word or 0,
        format_func=lambda index: f"{index + 1}. {truncate_text(words[index], 24)}",
        width=160,
    )
    step_numbers = [*range(1, step_count + 1)]
    return word, components.select_inline("Step k", step_numbers, index=step_count - 1, width=80)


def _render_stage(number: int, stage: walkthrough.Stage) -> None:
    st.markdown(f"##### {number}. {stage.title}\n{stage.description}", anchors=False)
    if stage.equations:
        with st.container(horizontal=True, key=f"equations-{number}"):
            with st.container(border=True, gap="xsmall", height="stretch"):
                st.caption("Equations")
                for equation in stage.equations:
                    st.latex(equation)
            with st.container(border=True, gap="xsmall", height="stretch"):
                st.caption("For this review")
                st.html(f"<p style='margin:0'>{escape(stage.result)}</p>")
                for calculation in stage.calculations:
                    st.latex(calculation)
    for key, figure in stage.figures.items():
        components.render_figure(figure, key)
