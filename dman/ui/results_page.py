"""The Benchmarks page: the bundled checkpoints' metrics, and the papers' experiments."""

import streamlit as st

from dman.experiments.results import ExperimentResults, load_checkpoint_metrics
from dman.render.benchmarks import build_benchmark_views
from dman.ui import components

# The glossary is beside the tables if both fit, and otherwise below them.
_STYLE = """<style>
.st-key-benchmark > div { flex: 1 1 300px; min-width: 0; }
.st-key-benchmark > div:first-child { flex: 3 1 760px; }
</style>"""


def render_page() -> None:
    """Render the selected view, with its terms and references."""
    views = build_benchmark_views(load_checkpoint_metrics(), ExperimentResults.load())
    view = views[components.select_view([*views], "results-view")]
    st.html(_STYLE)
    with st.container(horizontal=True, gap="medium", key="benchmark"):
        with st.container():
            components.render_html(view.render_tables(), "results")
            with st.container(horizontal=True):
                for key, chart in view.charts.items():
                    with st.container(width=360):
                        components.render_figure(chart, key)
        with st.container():
            components.render_html(view.render_glossary(), "glossary")
