"""The legends of an exported grid."""

from collections.abc import Sequence
from typing import Any

import altair as alt

from pdwidget.charts.drawing import Drawing
from pdwidget.charts.plot import Plot, source
from pdwidget.charts.series import Series, encoded
from pdwidget.charts.theme import Theme

_INSIDE = {"orient": "none", "legendX": 0, "legendY": 0}


def series_of(drawings: Sequence[Drawing]) -> list[Series]:
    return list({each.label: each for drawing in drawings for each in drawing.look.series}.values())


def legends(drawings: Sequence[Drawing], theme: Theme, width: float) -> list[Plot]:
    """Each on an empty view of its own: Vega-Lite garbles the legends that it merges across many layers."""
    everything = series_of(drawings)
    if len(everything) < 2:
        return []
    curves = [each for each in everything if each.joined]
    has_lines = any(drawing.look.x.kind != "categorical" for drawing in drawings)
    has_points = any(drawing.look.x.kind == "categorical" for drawing in drawings)
    colour_suffices = len({each.colour for each in curves}) == len(curves) and theme.in_colour
    points = curves if has_points and not (has_lines and (colour_suffices or len(curves) == 1)) else []
    points = [*points, *(each for each in everything if not each.joined)]

    plots = []
    if has_lines:
        guide = line_guide(curves, theme, width) | _INSIDE
        channels = encoded(alt.Color, curves, "colour", guide), encoded(alt.StrokeDash, curves, "dash", guide)
        plots.append(_alone(source("legend").mark_line().encode(*channels)))
    if points:
        guide = _guide(points, theme, width) | _INSIDE | {"symbolSize": 6 * theme.font_size}
        channels = encoded(alt.Color, points, "colour", guide), encoded(alt.Shape, points, "shape", guide)
        plots.append(_alone(source("legend").mark_point(filled=True).encode(*channels)))
    return plots


def line_guide(series: Sequence[Series], theme: Theme, width: float) -> dict[str, Any]:
    stroke = {"symbolType": "stroke", "symbolSize": 700, "symbolStrokeWidth": theme.stroke}
    return _guide(series, theme, width) | stroke


def _guide(series: Sequence[Series], theme: Theme, width: float) -> dict[str, Any]:
    widest = max(theme.text_width(each.label) for each in series) + 3.5 * theme.font_size
    return {
        "title": None,
        "orient": "top",
        "direction": "horizontal",
        "columns": max(int(0.9 * width // widest), 1),
        "labelLimit": round(0.85 * width),
        "symbolOpacity": 1,
        "symbolLimit": 0,
    }


def _alone(chart: alt.Chart) -> Plot:
    return Plot(chart.properties(width=1, height=1), {"legend": {"series": []}})
