"""The explanations of one text as an HTML document or as notebook output."""

from typing import Any

from markupsafe import Markup

from dman.render.cards import render_card, render_card_legend
from dman.render.explanation_figures import plot_explanation_figures, plot_shared_figures
from dman.render.explanation_tables import (
    describe_top_k_mass,
    render_agreement,
    render_faithfulness_table,
)
from dman.render.html_components import CSS
from dman.render.method_comparison import describe_disagreement
from dman.render.notes import describe_graph_edits, list_report_notes, mark_implicit
from dman.render.style import truncate_text
from dman.render.templating import render_template
from dman.schemas.explanations import NO_ASPECT_MESSAGE, ExplainedText, Explanation


def render_explanation_report(report: ExplainedText) -> str:
    """Render a self-contained HTML document with every card, table and figure."""
    return render_template(
        "explanation_report",
        title="Explanation report",
        css=Markup(CSS),
        text=report.text,
        cards=_render_cards(report),
        shared_figures=plot_shared_figures(report).values(),
        sections=[*map(_build_section, report)],
    )


def render_notebook_html(report: ExplainedText) -> str:
    """Render the cards, with a stylesheet that applies only to them."""
    return render_template("notebook", css=Markup(CSS), cards=_render_cards(report))


def _render_cards(report: ExplainedText) -> Markup:
    html = render_template(
        "report_cards",
        cards=[Markup(render_card(explanation)) for explanation in report],
        empty_text=NO_ASPECT_MESSAGE,
        legend=render_card_legend(report),
        notes=list_report_notes(report),
    )
    return Markup(html)


def _build_section(explanation: Explanation) -> dict[str, Any]:
    html_tables = [render_agreement(explanation, explanation.window_scores)]
    if checks := explanation.checks:
        html_tables.append(
            render_faithfulness_table(explanation, checks.faithfulness, checks.captum_attributions)
        )
    summaries = [describe_top_k_mass(explanation), describe_graph_edits(explanation)]
    if len(explanation.window_scores) > 1:
        summaries.insert(0, describe_disagreement(explanation, explanation.window_scores))
    return {
        "title": mark_implicit(truncate_text(explanation.subject), explanation.implicit),
        "summary": " ".join(filter(None, summaries)),
        "tables": [*map(Markup, html_tables)],
        "figures": plot_explanation_figures(explanation).values(),
    }
