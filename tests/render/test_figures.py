"""Figure export, on hand-built figures."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image, ImageColor

from dman.render.chart import Chart, Series
from dman.render.colors import AGAINST_COLOR, BLUE, IMPORTANCE_COLOR, MAX_OPACITY
from dman.render.heatmap import HeatmapRow, plot_heatmap


def rasterize(figure):
    return np.asarray(Image.open(io.BytesIO(figure.to_png())).convert("RGB"), dtype=float)


def find_pixels(pixels, color, opacity=1.0):
    """Return the (row, column) of each pixel that has `color` at `opacity` over white."""
    expected = opacity * np.array(ImageColor.getrgb(color)) + (1 - opacity) * 255
    return np.argwhere((abs(pixels - expected) < 2).all(-1))


def test_heatmap_png_has_title_and_signed_cells_at_three_times_the_svg_size():
    row = HeatmapRow("IG", [1.0, -1.0], is_signed=True)
    figure = plot_heatmap("Title", "", ["up", "no"], [row])
    svg, pixels = ElementTree.fromstring(figure.to_svg()), rasterize(figure)
    assert pixels.shape[:2] == (3 * int(svg.get("height")), 3 * int(svg.get("width")))
    assert len(find_pixels(pixels[:60], "black")) > 200
    positive, negative = (
        find_pixels(pixels, color, MAX_OPACITY) for color in (IMPORTANCE_COLOR, AGAINST_COLOR)
    )
    assert positive[:, 1].max() < negative[:, 1].min()
    assert (np.ptp(positive, axis=0) + 1).tolist() == pytest.approx([3 * 20, 3 * 40], abs=2)


def test_bar_chart_png_has_heights_proportional_to_values():
    pixels = rasterize(Chart("Title", "x", "y", ["a", "b"], [Series("scores", [1, 3], BLUE)]))
    column_heights = np.bincount(find_pixels(pixels, BLUE)[:, 1], minlength=pixels.shape[1])
    width = pixels.shape[1]
    assert column_heights[3 * width // 4] / column_heights[width // 4] == pytest.approx(3, rel=0.02)


def test_to_plotly_keeps_repeated_names_and_escapes_markup():
    chart = Chart("t", "x", "y", ["<b>", "$a$", "<b>"], [Series("s", [1, 2, 3], "red")])
    figure = chart.to_plotly()
    assert figure.data[0].x == (0, 1, 2)
    assert figure.layout.xaxis.ticktext == ("&lt;b&gt;", "&#36;a&#36;", "&lt;b&gt;")
