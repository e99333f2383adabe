"""The layout of every page. It does not import torch, so it renders while the model loads."""

from importlib import import_module
from typing import NamedTuple

import streamlit as st

from dman.ui.components import catch_user_errors
from dman.ui.model_dialog import open_model_dialog
from dman.ui.model_selector import list_models, load_model, select_model
from dman.ui.workspace import get_workspace


class Page(NamedTuple):
    """A Streamlit script, and the module whose `render_page` renders its content."""

    title: str
    tooltip: str
    script: str
    module: str
    requires_model: bool = True


PAGES = {
    "explain": Page(
        "Explain", "One review: which words decide each label", "app.py", "dman.ui.explain.page"
    ),
    "dataset": Page(
        "Dataset",
        "Your file: metrics, error analysis and fine-tuning",
        "pages/Dataset.py",
        "dman.ui.dataset.page",
    ),
    "model_comparison": Page(
        "Compare models",
        "Two models' predictions and explanations of one review",
        "pages/Two_models.py",
        "dman.ui.model_comparison_page",
    ),
    "results": Page(
        "Benchmarks",
        "Test metrics, faithfulness and the papers' experiments",
        "pages/Results.py",
        "dman.ui.results_page",
        requires_model=False,
    ),
    "walkthrough": Page(
        "How it works",
        "The model's diagram and equations, with this review's numbers",
        "pages/How_it_works.py",
        "dman.ui.walkthrough_page",
    ),
}
_MODEL_KEY = "model"
# The navigation bar replaces Streamlit's header, except for its menu.
_STYLE = """<style>
[data-testid=stMainBlockContainer] { padding: 0.7rem 3.5rem 4rem; max-width: 1400px; }
[data-testid=stHeader] { background: none; }
[data-testid=stHeader], [data-testid=stToolbar] { pointer-events: none; }
[data-testid=stMainMenu] { pointer-events: auto; }
[data-testid=stStatusWidget] { margin-top: 4.5rem; }
.st-key-bar { min-height: 2.5rem; gap: 0.25rem 0.6rem; }
.st-key-bar [data-testid=stCaptionContainer] p { line-height: 1.2; }
@media (max-width: 800px) {
  [data-testid=stMainBlockContainer] { padding-inline: 1rem; }
  .st-key-bar { padding-right: 2rem; }
}
</style>"""


def render_app(page_name: str) -> None:
    """Render the navigation bar and the page whose key in `PAGES` is `page_name`."""
    page = PAGES[page_name]
    st.set_page_config(f"{page.title} · DMAN", "🔍", layout="wide")
    st.html(_STYLE)
    navigation_bar = st.container(horizontal=True, vertical_alignment="center", key="bar")
    navigation_bar.markdown("**DMAN**", width="content")
    for linked_page in PAGES.values():
        # The pointer is on the current page's link, whose tooltip would cover the page.
        tooltip = None if linked_page is page else linked_page.tooltip
        navigation_bar.page_link(linked_page.script, label=linked_page.title, help=tooltip)
    get_workspace()  # a new session's first run stops here
    with catch_user_errors():
        if not page.requires_model:
            import_module(page.module).render_page()
            return
        navigation_bar.space("stretch")
        with navigation_bar:
            source = select_model("Model", _MODEL_KEY, list_models())
        if navigation_bar.button("Models", type="tertiary", icon=":material/info:"):
            open_model_dialog(_MODEL_KEY, st.session_state[_MODEL_KEY])
        analyzer = load_model(source)
        navigation_bar.caption(
            f"{analyzer.spec.kind_description}  \non {analyzer.device_name}", width="content"
        )
        import_module(page.module).render_page(analyzer)
