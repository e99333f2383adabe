"""SVG primitives. Text uses `currentColor`, so it follows a page's theme and is black in a file."""

import textwrap
import unicodedata
from dataclasses import dataclass

from dman.render.figure_base import Figure
from dman.render.style import escape

FONT_SIZE = 13  # pixels
WRAP_WIDTH = 1040  # pixels
_FONT_FAMILY = "Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans', sans-serif"


@dataclass(frozen=True)
class SvgFigure(Figure):
    """SVG elements in an area of `width` by `height` pixels, below a title and a legend."""

    title: str
    legend: str
    width: float
    height: float
    elements: tuple[str, ...]

    def to_svg(self) -> str:
        """Render the figure as an SVG document."""
        width = max(self.width, 640, estimate_text_width(self.title) * 1.15) + 8
        legend_lines = textwrap.wrap(self.legend, int(min(width, WRAP_WIDTH) / 6.4))
        header_height = 34 + 16 * len(legend_lines)
        height = self.height + header_height + 4
        header = draw_text(4, 16, self.title, font_size=14, is_bold=True) + "".join(
            draw_text(4, 35 + 16 * index, line, font_size=12, is_muted=True)
            for index, line in enumerate(legend_lines)
        )
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
            f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="{_FONT_FAMILY}" '
            f'fill="currentColor" role="img" aria-label="{escape(self.title)}">{header}'
            f'<g transform="translate(4 {header_height})">{"".join(self.elements)}</g></svg>'
        )

    def to_inline_svg(self) -> str:
        """Render the elements alone, for a page that shows the title and the legend as HTML."""
        return (
            f'<svg width="{self.width:.0f}" viewBox="0 0 {self.width:.0f} {self.height:.0f}" '
            f'role="img" aria-label="{escape(self.title)}">{"".join(self.elements)}</svg>'
        )


def estimate_text_width(text: str) -> float:
    """Estimate the width of `text` in pixels. It errs high, since the viewer selects the font."""
    wide_count = sum(unicodedata.east_asian_width(character) in "WF" for character in text)
    return FONT_SIZE * (0.58 * len(text) + 0.15 * sum(map(str.isupper, text)) + 0.7 * wide_count)


def draw_text(
    x: float,
    y: float,
    text: str,
    font_size: int = FONT_SIZE,
    anchor: str = "start",
    is_bold: bool = False,
    is_muted: bool = False,
) -> str:
    """Return a `text` element with the escaped `text`."""
    attributes = f'x="{x:.1f}" y="{y:.1f}" font-size="{font_size}" text-anchor="{anchor}"'
    if is_bold:
        attributes += ' font-weight="bold"'
    if is_muted:
        attributes += ' opacity="0.75"'
    return f"<text {attributes}>{escape(text)}</text>"


def draw_rectangle(
    x: float, y: float, width: float, height: float, color: str, opacity: float
) -> str:
    """Return a filled `rect` element."""
    return (
        f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" rx="3" '
        f'fill="{color}" fill-opacity="{opacity:.3f}"/>'
    )


def draw_path(path: str, color: str, width: float, opacity: float = 1, dashed: bool = False) -> str:
    """Return a stroked `path` element for the path data `path`."""
    dash = ' stroke-dasharray="5 4"' if dashed else ""
    stroke = f'stroke="{color}" stroke-width="{width:.2f}" stroke-opacity="{opacity}"'
    return f'<path d="{path}" fill="none" {stroke}{dash}/>'
