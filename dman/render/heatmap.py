"""A heatmap of word scores, with a column for each word, wrapped onto several lines."""

from collections.abc import Container, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from dman.render.colors import AGAINST_COLOR, GRAY, IMPORTANCE_COLOR, MAX_OPACITY
from dman.render.svg import (
    WRAP_WIDTH,
    SvgFigure,
    draw_path,
    draw_rectangle,
    draw_text,
    estimate_text_width,
)

ROW_HEIGHT = 22  # pixels


@dataclass(frozen=True)
class HeatmapRow:
    """One row of scores.

    Attributes:
        name: The row's label.
        values: One score for each word, or None for a word without a score.
        is_signed: Whether the numbers have a sign.
        scale: The absolute value that gets `MAX_OPACITY`. Defaults to the row's maximum.
        outlined_columns: Indices of the cells to outline.
    """

    name: str
    values: Sequence[float | None]
    is_signed: bool = False
    scale: float | None = None
    outlined_columns: Container[int] = ()


class _Column(NamedTuple):
    word_index: int
    x: float
    width: float


def plot_heatmap(
    title: str,
    legend: str,
    words: Sequence[str],
    rows: Sequence[HeatmapRow],
    bold_indices: Container[int] = (),
    span_ids: Sequence[int] | None = None,
) -> SvgFigure:
    """Plot rows of scores below their words.

    Args:
        title: The figure's title.
        legend: Text below the title.
        words: The column labels.
        rows: The scores.
        bold_indices: Indices of the words to set in bold.
        span_ids: Each word's span. If given, a bracket is drawn over each multi-word span.

    Returns:
        The heatmap.
    """
    left = max(estimate_text_width(row.name) for row in rows) + 10
    lines: list[list[_Column]] = [[]]
    x = figure_width = left
    for index, word in enumerate(words):
        width = max(estimate_text_width(word) + 10, 42)
        if lines[-1] and x + width > WRAP_WIDTH:
            lines.append([])
            x = left
        lines[-1].append(_Column(index, x, width))
        x += width
        figure_width = max(figure_width, x)

    scales = [row.scale or max(abs(value or 0) for value in row.values) or 1 for row in rows]
    line_height = ROW_HEIGHT * (len(rows) + 1) + 22
    elements = []
    for line_index, columns in enumerate(lines):
        y = line_index * line_height + 8
        for index, x, width in columns:
            is_bold = index in bold_indices
            elements.append(
                draw_text(x + width / 2, y + 15, words[index], anchor="middle", is_bold=is_bold)
            )
        for row_number, (row, scale) in enumerate(zip(rows, scales, strict=True), start=1):
            row_y = y + ROW_HEIGHT * row_number
            elements.append(draw_text(left - 8, row_y + 15, row.name, font_size=12, anchor="end"))
            elements += [_draw_cell(row, column, scale, row_y) for column in columns]
        if span_ids:
            elements += _draw_brackets(span_ids, columns, y)
    return SvgFigure(title, legend, figure_width, line_height * len(lines), tuple(elements))


def _draw_cell(row: HeatmapRow, column: _Column, scale: float, y: float) -> str:
    index, x, width = column
    value = row.values[index]
    if value is None:
        return draw_text(x + width / 2, y + 15, "–", font_size=11, anchor="middle", is_muted=True)
    color = AGAINST_COLOR if value < 0 else IMPORTANCE_COLOR
    opacity = MAX_OPACITY * min(abs(value) / scale, 1)
    cell = draw_rectangle(x + 1, y + 1, width - 2, ROW_HEIGHT - 2, color, opacity)
    if index in row.outlined_columns:
        outline = f"M{x + 1:.1f} {y + 1}h{width - 2:.1f}v{ROW_HEIGHT - 2}h{2 - width:.1f}z"
        cell += draw_path(outline, GRAY, 1.5)
    number = f"{value:+.2f}" if row.is_signed else f"{abs(value):.2f}"
    text = "·" if abs(value) < 0.005 else number
    return cell + draw_text(x + width / 2, y + 15, text, font_size=11, anchor="middle")


def _draw_brackets(span_ids: Sequence[int], columns: list[_Column], y: float) -> list[str]:
    brackets = []
    for span_id, group in groupby(columns, lambda column: span_ids[column.word_index]):
        members = list(group)
        if span_ids.count(span_id) > 1:
            start, end = members[0].x + 3, members[-1].x + members[-1].width - 3
            brackets.append(draw_path(f"M{start:.1f} {y + 6}v-7H{end:.1f}v7", "currentColor", 1.5))
    return brackets
