"""The HTML of the Explain page's aspect tabs, and of its graph and setting panels."""

from collections.abc import Mapping, Sequence

from markupsafe import Markup

from dman.render.colors import get_label_styles
from dman.render.dependency_graph import describe_graph
from dman.render.graph_editor import render_graph_editor
from dman.render.html_components import format_action
from dman.render.notes import describe_graph_edits, list_aspect_names
from dman.render.style import get_display_name
from dman.render.svg import SvgFigure
from dman.render.templating import get_macros, render_template
from dman.render.tooltips import render_term
from dman.schemas.explanations import Explanation


def render_choices(action: str, options: Mapping[str, str], selected: str) -> Markup:
    """Render a group of buttons. `options` are labels by value, and the action is ACTION:VALUE."""
    buttons = (
        get_macros().button(label, format_action(action, value), is_pressed=value == selected)
        for value, label in options.items()
    )
    return Markup('<span class="choices">{}</span>').format(Markup().join(buttons))


def render_aspect_tabs(explanations: Sequence[Explanation], current_index: int) -> Markup:
    """Render a button with each aspect's prediction. The action is "aspect:INDEX"."""
    styles, options = get_label_styles(tuple(explanations[0].probabilities)), {}
    for index, name in enumerate(list_aspect_names(explanations)):
        label = explanations[index].prediction
        options[str(index)] = Markup('<b>{}</b> <span style="color:{}">{}</span> {}').format(
            name, *styles[label], label
        )
    return render_choices("aspect", options, str(current_index))


def render_graph_panel(explanation: Explanation, method: str) -> str:
    """Render the graph editor and its controls, whose actions are "graph:METHOD" and "undo"."""
    options = {name: get_display_name(name) for name in explanation.graph_methods}
    return render_template(
        "graph_panel",
        title=render_term("Dependency graph"),
        choices=render_choices("graph", options, method),
        graph=render_graph_editor(explanation, method),
        legend=describe_graph(explanation, method),
        has_spans=bool(explanation.steps),
        graph_edits=describe_graph_edits(explanation),
    )


def render_setting_panel(setting: str, figure: SvgFigure, summary: str) -> str:
    """Render the figure and summary of "k", "alpha" or "tau". The action is "setting:NAME"."""
    options = {name: get_display_name(name) for name in ("k", "alpha", "tau")}
    return render_template(
        "setting_panel",
        choices=render_choices("setting", options, setting),
        svg=Markup(figure.to_inline_svg()),
        legend=figure.legend,
        summary=summary,
    )
