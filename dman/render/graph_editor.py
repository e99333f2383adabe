"""The editable dependency graph: one SVG for each word, so that it wraps at any page width.

`dman/ui/graph_editor.js` handles its input. An item's `data-row` and `data-column` give its
position for the arrow keys.
"""

from markupsafe import Markup

from dman.render.dependency_graph import GraphLayout
from dman.render.html_components import format_action
from dman.render.style import escape
from dman.render.svg import draw_path
from dman.schemas.explanations import Edge, Explanation

_ARC_ROW, _WORD_ROW, _SPAN_ROW = range(3)


def render_graph_editor(explanation: Explanation, method: str) -> Markup:
    """Render the graph weighted by `method`: a step, or one of `graph_score_names`.

    Its actions are "edge:FIRST:SECOND", "span:FIRST:LAST" and "split:WORD", with word indices.
    """
    layout, cells = GraphLayout(explanation, method), []
    arcs = {
        edge: layout.draw_arc(edge) + _draw_target("".join(layout.trace_arc(edge)))
        for edge in layout.levels
    }
    for word, text in enumerate(layout.words):
        cell, elements = range(word, word + 1), []
        for edge in layout.find_edges(cell):
            is_dependent = word == edge.dependent
            has_relation = is_dependent and edge.relation != "added"
            elements.append(
                _render_item(
                    arcs[edge] + (layout.draw_relation(word) if has_relation else ""),
                    _describe_edge_action(layout, edge),
                    f'class="arc" data-action="{format_action("edge", *edge[:2])}"',
                    (_ARC_ROW, word) if is_dependent else None,
                )
            )
        attributes = f'class="node" data-word="{word}"'
        elements.append(_render_item(layout.draw_word(word), text, attributes, (_WORD_ROW, word)))
        for span in (span for span in layout.marked_spans if word in span):
            if len(span) == 1:
                elements.append(layout.draw_bracket(span))
                continue
            elements.append(
                _render_item(
                    layout.draw_bracket(span) + _draw_target(layout.trace_bracket(span)),
                    f"Split the span “{' '.join(layout.words[span.start : span.stop])}”",
                    f'class="bracket" data-action="{format_action("split", span.start)}"',
                    (_SPAN_ROW, word) if word == span.start else None,
                )
            )
        cells.append(layout.crop(cell, elements))
    return Markup(
        '<div class="graph" role="application" aria-label="Dependency graph editor" '
        f'data-has-spans="{int(bool(explanation.steps))}">{"".join(cells)}</div>'
    )


def _render_item(content: str, name: str, attributes: str, position: tuple[int, int] | None) -> str:
    """Wrap `content` in a group. Of an item's parts in several cells, one has a `position`."""
    if position:
        attributes += (
            f' role="button" tabindex="-1" aria-label="{escape(name)}"'
            f' data-row="{position[0]}" data-column="{position[1]}"'
        )
    else:
        attributes += ' aria-hidden="true"'
    return f"<g {attributes}><title>{escape(name)}</title>{content}</g>"


def _draw_target(path: str) -> str:
    """Draw an invisible stroke that is wide enough to click."""
    return f'<g class="target">{draw_path(path, "currentColor", 11, opacity=0)}</g>'


def _describe_edge_action(layout: GraphLayout, edge: Edge) -> str:
    verb = "Restore" if edge in layout.explanation.cut_edges else "Cut"
    head, dependent = layout.words[edge.head], layout.words[edge.dependent]
    return f"{verb} the edge from “{head}” to “{dependent}” ({edge.relation})"
