"""The Findings view: predicted sentiment by aspect group, and an editor for the groups."""

from functools import partial

import streamlit as st

from dman.analysis.aspect_summary import sort_groups
from dman.analysis.dataset_analysis import Analysis
from dman.analysis.dates import AmbiguousDateError
from dman.render import analysis_charts, analysis_html
from dman.render.html_components import render_titled_table
from dman.render.notes import mark_implicit
from dman.render.style import escape
from dman.render.text_table import TextTable
from dman.ui import components
from dman.ui.dataset.example_table import render_example_table, select_page
from dman.ui.dataset.state import DatasetPageState
from dman.ui.workspace import bind_widget

ORDERS = {"Most mentioned": "mentions", "Most liked": "liked", "Most disliked": "disliked"}
MAX_SUMMARIES = 12
MAX_OPTIONS = 2_000  # terms or groups in a select box
MAX_GROUP_ROWS = 200


def render_view(state: DatasetPageState, analysis: Analysis) -> None:
    """Render the selected section."""
    sections = {
        "Ranking": _render_ranking,
        "Split by a column": _render_split,
        "Edit groups": _render_group_editor,
    }
    if analysis.provenance.is_whole_text:
        del sections["Edit groups"]
    sections[components.select_option("Show", list(sections), "findings-section")](state, analysis)


def _render_ranking(state: DatasetPageState, analysis: Analysis) -> None:
    provenance, order = analysis.provenance, "mentions"
    if any(provenance.labels.polarities or ()) and not provenance.is_whole_text:
        order = ORDERS[components.select_option("Order", list(ORDERS), "findings-order")]
    summaries = analysis.findings(order, MAX_SUMMARIES)
    counts = analysis.mention_counts.loc[[summary.group for summary in summaries]]
    title = "Mentions by predicted sentiment"
    chart = analysis_charts.plot_mentions(title, counts, analysis.implicit_groups)
    components.render_figure(chart, state.format_download_name("findings"))
    cards = "".join(analysis_html.render_summary_card(analysis, summary) for summary in summaries)
    components.render_html(cards + analysis_html.get_legend(analysis), "finding-cards")
    if not provenance.is_whole_text:
        st.caption(_describe_coverage(analysis))


def _describe_coverage(analysis: Analysis) -> str:
    if analysis.provenance.uses_categories:
        return (
            "Only the model's own categories are found, and they are about laptops and restaurants."
        )
    implicit_status = (
        "An implicit aspect is grouped only with the same expression; Edit groups moves it."
        if analysis.scored["implicit"].any()
        else "No implicit aspect (“too expensive”) was marked here; not every model extracts them."
    )
    return (
        f"{implicit_status} More aspects are missed outside the domains that the model was trained "
        "on. Add your own under Columns and terms."
    )


def _render_split(state: DatasetPageState, analysis: Analysis) -> None:
    groups = sort_groups(analysis.mention_counts, "mentions", analysis.provenance.labels)
    left, right = st.columns(2)
    if analysis.provenance.is_whole_text:  # every text is in the same group
        group, right = next(iter(groups), None), left
    else:
        group = left.selectbox(
            "Aspect",
            [None, *groups[:MAX_OPTIONS]],
            format_func=lambda name: (
                mark_implicit(name, name in analysis.implicit_groups) if name else "(all aspects)"
            ),
            **bind_widget(f"split-group-{state.version}"),
        )
    if analysis.columns.empty:
        components.render_notice(
            "The file has no other column. Add one, such as a date or a product, to split by."
        )
    else:
        column_names = list(analysis.columns)
        column = right.selectbox(
            "Column",
            column_names,
            column_names.index(analysis.suggest_split_column()),
            **bind_widget(f"split-column-{state.version}"),
        )
        try:
            counts = analysis.count_by_column(column, group)
        except AmbiguousDateError:
            date_order = st.radio(
                "In a date such as 01/02/2026, which comes first?",
                ["day", "month"],
                None,
                horizontal=True,
                **bind_widget(f"date-order-{state.version}"),
            )
            if date_order is None:
                return
            counts = analysis.count_by_column(column, group, date_order == "day")
        title = f"Mentions of {group or 'all aspects'} by {column}"
        chart = analysis_charts.plot_mentions(title, counts)
        components.render_figure(chart, state.format_download_name("split"))
    if group:
        rows = analysis.select_group(group)
        page = select_page(state, len(rows), f"mentions of {group}")
        table = analysis_html.render_examples(analysis, rows[page], is_interactive=True)
        heading = f"<h4>Mentions of {escape(group)}: {len(rows):,}</h4>"
        render_example_table(state, analysis, heading + table)


def _render_group_editor(state: DatasetPageState, analysis: Analysis) -> None:
    groups_by_term = analysis.get_term_groups(MAX_OPTIONS)
    names = {term: mark_implicit(term, term in analysis.implicit_terms) for term in groups_by_term}
    with st.form("regroup", clear_on_submit=True):
        st.multiselect(
            "Terms to move",
            list(groups_by_term),
            format_func=lambda term: f"{names[term]} (in {groups_by_term[term]})",
            key="regroup-terms",
        )
        st.text_input(
            "To the group named", key="regroup-name", placeholder="a new name, or one in use"
        )
        st.form_submit_button("Move", on_click=_on_regroup, args=(state, analysis))
    terms_by_group: dict[str, list[str]] = {}
    for term, group in groups_by_term.items():
        terms_by_group.setdefault(group, []).append(term)
    rows = [
        (group, ", ".join(names[term] for term in terms))
        for group, terms in terms_by_group.items()
        if terms != [group]
    ]
    table = TextTable("Groups", ("Group", "Terms"), rows[:MAX_GROUP_ROWS])
    components.render_html(render_titled_table(table), "groups")


def _on_regroup(state: DatasetPageState, analysis: Analysis) -> None:
    terms, group = st.session_state["regroup-terms"], st.session_state["regroup-name"].strip()
    state.error_message = "" if terms and group else "Choose some terms, and name their group."
    if not state.error_message:
        state.edit_analysis(analysis, partial(analysis.assign_group, terms, group))
