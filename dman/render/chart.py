"""Bar and line charts, rendered by Plotly in the app and by Matplotlib in files."""

import html
import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from dman.render.figure_base import Figure
from dman.render.style import replace_unprintable

if TYPE_CHECKING:
    import plotly.graph_objects as go

_MARKERS = (("circle", "o"), ("square", "s"), ("diamond", "D"), ("triangle-up", "^"), ("x", "X"))
_LOG_TICKS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100)
_HATCH_PATTERNS = ("", "/", ".", "x", "-", "|", "\\", "+")  # both libraries use the same symbols


@dataclass(frozen=True)
class Series:
    """A line or a set of bars. Markers and hatching distinguish series without color."""

    name: str
    y: Sequence[float]
    color: str
    dashed: bool = False
    band: tuple[Sequence[float], Sequence[float]] | None = None  # lower and upper bounds
    x: Sequence[float] | None = None  # makes it separate points, with `band` as error bars

    @property
    def error_bars(self) -> list[list[float]]:
        """The distances from `y` to the lower and to the upper bounds of `band`."""
        return [
            [abs(bound - y) for bound, y in zip(bounds, self.y, strict=True)]
            for bounds in self.band or (self.y, self.y)
        ]


@dataclass(frozen=True)
class Chart(Figure):
    """A line chart if `x` is numeric, or a bar chart if `x` has names, which may repeat."""

    title: str
    x_title: str
    y_title: str
    x: Sequence[float] | Sequence[str]
    series: Sequence[Series]
    y_range: tuple[float, float] | None = None
    log_x: bool = False
    reference_x: float | tuple[float, ...] = ()  # positions of vertical reference lines
    height: int = 340

    @property
    def is_bar_chart(self) -> bool:
        """Whether `x` contains strings."""
        return any(isinstance(value, str) for value in self.x)

    def to_plotly(self) -> "go.Figure":
        """Render the chart as a Plotly figure."""
        import plotly.graph_objects as go

        x_axis: dict[str, Any] = {"title": {"text": _escape_for_plotly(self.x_title)}}
        if self.is_bar_chart:  # positions, because Plotly merges repeated category names
            names = [_escape_for_plotly(str(name)) for name in self.x]
            x_axis |= {"tickvals": [*range(len(names))], "ticktext": names}
            traces = [
                self._build_bar_trace(index, series, names)
                for index, series in enumerate(self.series)
            ]
        else:
            x_axis |= {"type": "log", "tickvals": _LOG_TICKS} if self.log_x else {}
            x_axis |= {"tickvals": [*self.x]} if isinstance(self.x, range) else {}
            traces = [
                trace
                for index, series in enumerate(self.series)
                for trace in self._build_line_traces(index, series)
            ]
        shapes = []
        for x in self._reference_positions:
            extent = {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper"}
            shapes.append(extent | {"line": {"color": "gray", "dash": "dot"}})
        layout = {
            "title": {"text": _escape_for_plotly(self.title), "font": {"size": 14}, "y": 0.97},
            "xaxis": x_axis,
            "yaxis": {"title": {"text": _escape_for_plotly(self.y_title)}, "range": self.y_range},
            "shapes": shapes,
            "legend": {"orientation": "h", "y": 1.0, "yanchor": "bottom"},
            "showlegend": True,
            "margin": {"l": 10, "r": 10, "t": 70, "b": 10},
            "height": self.height,
        }
        return go.Figure(traces, layout)

    def to_svg(self) -> str:
        """Render the chart as an SVG document."""
        from matplotlib.figure import Figure as Canvas

        width = min(max(7.0, 0.3 * len(self.x)), 30) if self.is_bar_chart else 7.0
        canvas = Canvas((width, self.height / 85), layout="constrained")
        axes = canvas.subplots()
        text_options: dict[str, Any] = {"parse_math": False}
        for index, series in enumerate(self.series):
            options: dict[str, Any] = {
                "label": replace_unprintable(series.name),
                "color": series.color,
            }
            if self.is_bar_chart:
                bar_width = 0.8 / len(self.series)
                positions = [
                    center - 0.4 + bar_width * (index + 0.5) for center in range(len(self.x))
                ]
                hatch = _HATCH_PATTERNS[index % len(_HATCH_PATTERNS)] * 3
                axes.bar(
                    positions, series.y, bar_width, hatch=hatch, edgecolor="white", lw=0, **options
                )
                continue
            marker = "" if series.dashed else _MARKERS[index % len(_MARKERS)][1]
            if series.x:
                errors = series.error_bars
                axes.errorbar(series.x, series.y, errors, ls="", marker=marker, **options)
                continue
            axes.plot(self.x, series.y, ls="--" if series.dashed else "-", marker=marker, **options)
            if series.band:
                axes.fill_between(self.x, *series.band, color=series.color, alpha=0.2, lw=0)
        if self.is_bar_chart:
            names = [replace_unprintable(str(name)) for name in self.x]
            axes.set_xticks(range(len(names)), names, rotation=45, ha="right", **text_options)
        elif isinstance(self.x, range):  # integer ticks only
            axes.set_xticks(self.x)
        for x in self._reference_positions:
            axes.axvline(x, color="gray", ls=":")
        if self.log_x:
            axes.set_xscale("log")
        axes.set_ylim(self.y_range)
        axes.set_title(replace_unprintable(self.title), loc="left", **text_options)
        axes.set_xlabel(replace_unprintable(self.x_title), **text_options)
        axes.set_ylabel(replace_unprintable(self.y_title), **text_options)
        axes.spines[["top", "right"]].set_visible(False)
        for label in canvas.legend(loc="outside lower center", ncols=4, frameon=False).get_texts():
            label.set_parse_math(False)
        file = io.StringIO()
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # missing glyphs
            canvas.savefig(file, format="svg", metadata={"Date": None})
        return file.getvalue()

    @property
    def _reference_positions(self) -> tuple[float, ...]:
        return self.reference_x if isinstance(self.reference_x, tuple) else (self.reference_x,)

    def _build_bar_trace(self, index: int, series: Series, names: list[str]) -> dict[str, Any]:
        pattern = {
            "shape": _HATCH_PATTERNS[index % len(_HATCH_PATTERNS)],
            "fillmode": "overlay",
            "size": 5,
        }
        return {
            "type": "bar",
            "name": _escape_for_plotly(series.name),
            "x": [*range(len(names))],
            "y": list(series.y),
            "customdata": names,
            "hovertemplate": "%{customdata}: %{y:.3~f}",
            "marker": {"color": series.color, "pattern": pattern},
        }

    def _build_line_traces(self, index: int, series: Series) -> list[dict[str, Any]]:
        x = list(self.x)
        curve = {
            "name": _escape_for_plotly(series.name),
            "x": x,
            "y": list(series.y),
            "mode": "lines" if series.dashed else "lines+markers",
            "line": {"color": series.color, "dash": "dash" if series.dashed else "solid"},
            "marker": {"symbol": _MARKERS[index % len(_MARKERS)][0], "size": 7},
        }
        if series.x:
            below, above = series.error_bars
            errors = {"arrayminus": below, "array": above, "color": series.color, "thickness": 1}
            marker = {
                "symbol": _MARKERS[index % len(_MARKERS)][0],
                "size": 11,
                "color": series.color,
            }
            return [
                curve | {"x": [*series.x], "mode": "markers", "marker": marker, "error_y": errors}
            ]
        if not series.band:
            return [curve]
        outline = {"x": x + x[::-1], "y": [*series.band[0], *series.band[1][::-1]], "mode": "none"}
        fill = {"fill": "toself", "fillcolor": series.color, "opacity": 0.2}
        return [outline | fill | {"showlegend": False, "hoverinfo": "skip"}, curve]


def _escape_for_plotly(text: str) -> str:
    """Escape HTML and the `$` of math mode, but not quotes, whose entities Plotly ignores."""
    return html.escape(replace_unprintable(text), quote=False).replace("$", "&#36;")
