"""The dependency graph as arcs above the words, with the edge weights that a model assigns."""

from collections.abc import Iterable
from itertools import accumulate

from dman.render.colors import EDIT_COLOR, GRAY, IMPORTANCE_COLOR, MAX_OPACITY
from dman.render.style import METHOD_DESCRIPTIONS, get_display_name, truncate_text
from dman.render.svg import (
    WRAP_WIDTH,
    SvgFigure,
    draw_path,
    draw_rectangle,
    draw_text,
    estimate_text_width,
)
from dman.schemas.explanations import Edge, Explanation

LEVEL_HEIGHT = 17  # pixels between nested arcs
STEP_WEIGHT_SCALE = 20.0  # drawn 10 pixels wide; the weight of all attribution at τ = 0.05
WORD_TOP, WORD_HEIGHT, BRACKET_Y, BOTTOM = 13, 23, 42, 60  # pixels below the arcs
_EDIT_LEGEND = "Yellow marks edits: × is a cut edge, and + an added one."


class GraphLayout:
    """A graph on one unbroken line, of which `crop` shows any range of words.

    An arc that leaves one range continues in the next at the same level, so the graph wraps like
    text. Arcs are above y = 0, and words below.

    Attributes:
        explanation: Provides the words, the edges, the spans and the edits.
        words: The label of each word.
        offsets: The x coordinate of each word's left side, and then of the last one's right side.
        levels: The level of each edge's arc, from 1. It includes the cut edges.
        marked_spans: The spans that get a bracket.
    """

    def __init__(self, explanation: Explanation, method: str | None) -> None:
        """Weight the edges by `method`: a step such as "step1", a graph score's name, or None."""
        self.explanation = explanation
        self.words = [truncate_text(word, 24) for word in explanation.display_words]
        self.levels = _assign_levels([*explanation.edges, *explanation.cut_edges])
        self._relations = {e.dependent: e.relation for e in self.levels if e.relation != "added"}
        widths = (
            max(estimate_text_width(word) + 14, 5.6 * len(self._relations.get(index, "")) + 6, 42)
            for index, word in enumerate(self.words)
        )
        self.offsets = [0, *accumulate(map(round, widths))]
        self.marked_spans: list[range] = []
        self._weights = explanation.model_scores.get(method or "", ())
        self._weight_scale, self._decimals = 1.0, 2
        if method and explanation.steps:
            self._weights = explanation.steps[int(method.removeprefix("step")) - 1].mixed_scores
            self._weight_scale, self._decimals = STEP_WEIGHT_SCALE, 1
            self.marked_spans = [
                span
                for span in explanation.span_ranges
                if len(span) > 1 or span.start in explanation.edited_span_words
            ]

    def find_edges(self, words: range) -> list[Edge]:
        """Return the edges whose arcs are above any of `words`."""
        return [e for e in self.levels if min(e[:2]) < words.stop and max(e[:2]) >= words.start]

    def get_height(self, words: range) -> int:
        """Return the height in pixels of the range's words and arcs."""
        level = max((self.levels[edge] for edge in self.find_edges(words)), default=0)
        return LEVEL_HEIGHT * level + 10 + BOTTOM

    def crop(self, words: range, elements: Iterable[str], attributes: str = "") -> str:
        """Return an `svg` element that shows the part of `elements` at a range of words."""
        left, height = self.offsets[words.start], self.get_height(words)
        width = self.offsets[words.stop] - left
        return (
            f'<svg width="{width}" height="{height}" {attributes} '
            f'viewBox="{left} {BOTTOM - height} {width} {height}">{"".join(elements)}</svg>'
        )

    def trace_arc(self, edge: Edge) -> tuple[str, str]:
        """Return the path data of the arc's halves, from its head and from its dependent."""
        return self._trace_half(edge, edge.head), self._trace_half(edge, edge.dependent)

    def draw_arc(self, edge: Edge) -> str:
        """Draw an edge. Each half is as wide as its word's weight."""
        halves, is_cut = self.trace_arc(edge), edge in self.explanation.cut_edges
        elements = [
            draw_path(half, IMPORTANCE_COLOR, min(10 * self._get_intensity(word), 15), 0.6)
            for half, word in zip(halves, edge[:2], strict=True)
            if self._weights and not is_cut
        ]
        if is_cut or edge.relation == "added":
            x, y = self._get_apex(edge)
            symbol = "m-3 -3l6 6m0 -6l-6 6" if is_cut else "m-4 0h8m-4 -4v8"
            elements += [
                draw_path("".join(halves), EDIT_COLOR, 2, dashed=is_cut),
                f'<circle cx="{x:.1f}" cy="{y}" r="7" fill="{EDIT_COLOR}"/>',
                draw_path(f"M{x:.1f} {y}{symbol}", "black", 1.5),
            ]
        else:
            x = self._get_foot(edge, edge.dependent)
            arrowhead = f"M{x - 3:.1f} -5l3 5l3 -5"
            elements.append(draw_path("".join(halves) + arrowhead, GRAY, 1))
        return "".join(elements)

    def draw_relation(self, word: int) -> str:
        """Draw the name of a word's relation to its head."""
        relation, x = self._relations.get(word, ""), self._get_center(word)
        return draw_text(x, 9, relation, font_size=10, anchor="middle", is_muted=True)

    def draw_word(self, word: int) -> str:
        """Draw a word, shaded by its weight, which is printed below it."""
        left, right = self.offsets[word : word + 2]
        x, is_aspect = self._get_center(word), word in range(*self.explanation.aspect_words)
        opacity = MAX_OPACITY * min(self._get_intensity(word), 1) if self._weights else 0
        elements = [
            draw_rectangle(
                left + 2, WORD_TOP, right - left - 4, WORD_HEIGHT, IMPORTANCE_COLOR, opacity
            ),
            draw_text(x, WORD_TOP + 16, self.words[word], 14, anchor="middle", is_bold=is_aspect),
        ]
        if self._weights:
            weight = f"{self._weights[word]:.{self._decimals}f}"
            elements.append(draw_text(x, BOTTOM - 4, weight, 11, anchor="middle", is_muted=True))
        return "".join(elements)

    def trace_bracket(self, span: range) -> str:
        """Return the path data of the bracket below a span."""
        left, right = self.offsets[span.start] + 4, self.offsets[span.stop] - 4
        return f"M{left} {BRACKET_Y - 4}v4H{right}v-4"

    def draw_bracket(self, span: range) -> str:
        """Draw the bracket below a span."""
        if span.start in self.explanation.edited_span_words:
            return draw_path(self.trace_bracket(span), EDIT_COLOR, 3)
        return draw_path(self.trace_bracket(span), GRAY, 1.5)

    def _get_intensity(self, word: int) -> float:
        return (self._weights[word] / self._weight_scale) ** 0.5

    def _get_center(self, word: int) -> float:
        return (self.offsets[word] + self.offsets[word + 1]) / 2

    def _get_apex(self, edge: Edge) -> tuple[float, int]:
        x = (self._get_center(edge.head) + self._get_center(edge.dependent)) / 2
        return x, -LEVEL_HEIGHT * self.levels[edge]

    def _get_foot(self, edge: Edge, word: int) -> float:
        direction = 1 if word == min(edge[:2]) else -1
        return self._get_center(word) + direction * 16 / (self.levels[edge] + 0.5)

    def _trace_half(self, edge: Edge, word: int) -> str:
        (apex_x, apex_y), x = self._get_apex(edge), self._get_foot(edge, word)
        y = 0 if word in self._relations else WORD_TOP - 1
        return f"M{x:.1f} {y}V{apex_y + 9}q0 -9 {9 if x < apex_x else -9} -9H{apex_x:.1f}"


def plot_dependency_graph(explanation: Explanation, step_number: int | None) -> SvgFigure:
    """Plot the dependency graph, wrapped onto lines.

    Args:
        explanation: Provides the words and the edges.
        step_number: The step, from 1, whose scores weight the edges. None for no weights.

    Returns:
        The figure.
    """
    if step_number is not None:
        return plot_weighted_graph(explanation, f"step{step_number}")
    preposition = "around" if explanation.aspect else "of"
    title = f"Dependency tree {preposition} “{truncate_text(explanation.subject)}”"
    legend = "Every edge has weight 1. An arrow points to the dependent"
    legend += "." if explanation.start is None else "; the aspect is bold."
    return _plot_graph(GraphLayout(explanation, None), title, legend)


def plot_weighted_graph(explanation: Explanation, method: str) -> SvgFigure:
    """Plot the dependency graph weighted by `method`: a step, or one of `graph_score_names`."""
    aspect = truncate_text(explanation.subject)
    title = f"Dependency graph for “{aspect}”, weighted by {get_display_name(method)}"
    return _plot_graph(GraphLayout(explanation, method), title, describe_graph(explanation, method))


def describe_graph(explanation: Explanation, method: str) -> str:
    """Return the legend of a graph that is weighted by `method`."""
    legend = "Each half of an arc is as wide as its word's weight, printed below the word."
    if explanation.steps:
        return f"{legend} Brackets mark spans."
    if explanation.category:
        legend += " Every pair of words is also connected, with the sum of their weights."
    return f"{METHOD_DESCRIPTIONS.get(method, '')} {legend}"


def _plot_graph(layout: GraphLayout, title: str, legend: str) -> SvgFigure:
    explanation, offsets = layout.explanation, layout.offsets
    lines = [range(0)]
    for word in range(len(layout.words)):
        if offsets[word + 1] - offsets[lines[-1].start] > WRAP_WIDTH:
            lines.append(range(word, word))
        lines[-1] = range(lines[-1].start, word + 1)
    tops = [0, *accumulate(map(layout.get_height, lines))]
    elements = []
    for line, top in zip(lines, tops, strict=False):
        parts = [
            *map(layout.draw_arc, layout.find_edges(line)),
            *map(layout.draw_relation, line),
            *map(layout.draw_word, line),
            *map(layout.draw_bracket, layout.marked_spans),
        ]
        elements.append(layout.crop(line, parts, f'y="{top}"'))
    if explanation.has_graph_edits:
        legend += f" {_EDIT_LEGEND}"
    return SvgFigure(title, legend, min(offsets[-1], WRAP_WIDTH), tops[-1], tuple(elements))


def _assign_levels(edges: Iterable[Edge]) -> dict[Edge, int]:
    """Assign each edge a level above those of the shorter edges that it overlaps."""
    levels: dict[Edge, int] = {}
    for edge in sorted(edges, key=lambda edge: (abs(edge.head - edge.dependent), edge)):
        left, right = sorted(edge[:2])
        overlapping_levels = (
            level
            for other, level in levels.items()
            if min(other[:2]) < right and max(other[:2]) > left
        )
        levels[edge] = max(overlapping_levels, default=0) + 1
    return levels
