"""Charts of an analysis."""

from collections.abc import Container

import pandas as pd

from dman.render.chart import Chart, Series
from dman.render.colors import (
    GRAY,
    SERIES_COLORS,
    get_label_styles,
    get_method_color,
    get_series_color,
)
from dman.render.notes import mark_implicit
from dman.render.style import get_display_name, truncate_text
from dman.schemas.evaluation import Calibration, Sweep

MAX_BAR_GROUPS = 48


def plot_calibration(curve: Calibration) -> Chart:
    """Plot a reliability diagram."""
    accuracy, low, high = zip(*curve.accuracy, strict=True)
    return Chart(
        f"Calibration: ECE of {100 * curve.error:.1f} points",
        "confidence",
        "accuracy",
        curve.confidence,
        [
            Series("Measured (95% interval shaded)", accuracy, SERIES_COLORS[2], band=(low, high)),
            Series("Perfect calibration", curve.confidence, GRAY, dashed=True),
        ],
        y_range=(-0.03, 1.03),
    )


def plot_mentions(title: str, counts: pd.DataFrame, implicit_groups: Container[str] = ()) -> Chart:
    """Plot mention counts by predicted label.

    Args:
        title: The chart's title.
        counts: A row for each group or bin, and a column for each label.
        implicit_groups: Row names to mark as implicit.

    Returns:
        A bar chart of at most `MAX_BAR_GROUPS` rows: those with the most mentions.
    """
    if len(counts) > MAX_BAR_GROUPS:
        counts = counts[counts.index.isin(counts.sum(axis=1).nlargest(MAX_BAR_GROUPS).index)]
        title += f" (the {MAX_BAR_GROUPS} most frequent)"
    styles = get_label_styles(tuple(counts.columns))
    series = [Series(label, counts[label].tolist(), styles[label].color) for label in counts]
    names = [
        mark_implicit(truncate_text(str(key), 24), key in implicit_groups) for key in counts.index
    ]
    return Chart(title, "", "mentions", names, series)


def plot_sweeps(sweep: Sweep) -> dict[str, Chart]:
    """Plot one chart for each setting. They share a y-axis that spans at least 10 points."""
    curves = {
        name: [100 * value for value in values] for name, values in sweep.get_curves().items()
    }
    bounds = [(100 * estimate.low, 100 * estimate.high) for estimate in sweep.comprehensiveness]
    y_values = [y for curve in curves.values() for y in curve]
    y_max = min(max(y_values) + 5, 101)
    y_range = min(min(y_values) - 5, y_max - 10), y_max
    if bounds:
        y_range = min(y_range[0], 0), 101
    charts = {}
    for setting, indices in sweep.group_point_indices().items():
        series = []
        for curve_name, curve in reversed(curves.items()):  # accuracy is drawn on top
            color, band = get_series_color(int(curve_name == "Macro-F1")), None
            if curve_name == "Comprehensiveness":
                low, high = zip(*(bounds[index] for index in indices), strict=True)
                color, band = get_method_color("step2"), (low, high)
            series.append(Series(curve_name, [curve[index] for index in indices], color, band=band))
        name, current_values = get_display_name(setting), sweep.get_base_values(setting)
        title = f"Effect of {name}"
        if current_values:
            title += f" (dotted: current, {' and '.join(map('{:g}'.format, current_values))})"
        x = [sweep.points[index].value for index in indices]
        charts[setting] = Chart(
            title,
            name,
            "percent",
            x,
            series,
            y_range,
            log_x=setting == "tau",
            reference_x=current_values,
        )
    return charts
