"""The legend of an exported grid."""

import math
from collections.abc import Sequence
from typing import Any

import altair as alt
import numpy as np

from pdwidget.charts.drawing import Drawing
from pdwidget.charts.plot import Plot, source
from pdwidget.charts.series import Series, encoded
from pdwidget.charts.theme import Theme

SAMPLE = 3.2  # the length of a sample of a line, in font sizes


def series_of(drawings: Sequence[Drawing]) -> list[Series]:
    return list({each.label: each for drawing in drawings for each in drawing.look.series}.values())


def legends(drawings: Sequence[Drawing], theme: Theme, width: float) -> list[Plot]:
    """Drawn as marks, because a Vega legend cannot show a dash and a marker in one entry."""
    series = series_of(drawings)
    if len(series) < 2:
        return []
    has_lines = any(drawing.look.x.kind != "categorical" for drawing in drawings)
    has_points = any(
        drawing.look.x.kind == "categorical" or drawing.look.parts & {"dots", "gap"} for drawing in drawings
    )
    size, widths = theme.font_size, _column_widths(series, theme, width)
    row, column = np.divmod(np.arange(len(series)), len(widths))
    table = {
        "series": [each.label for each in series],
        "left": np.cumsum([0, *widths])[column],
        "middle": (row + 0.5) * 1.45 * size,
        "line": [has_lines and each.joined for each in series],
        "point": [has_points or not each.joined for each in series],
    }
    entries = source("legend").encode(alt.X("left:Q", scale=None), alt.Y("middle:Q", scale=None))
    lines = entries.transform_filter("datum.line").transform_calculate(right=f"datum.left + {SAMPLE * size}")
    points = entries.transform_filter("datum.point")
    words = entries.mark_text(
        color=theme.ink, align="left", dx=(SAMPLE + 0.5) * size, limit=0.85 * width - SAMPLE * size
    )
    layers = [
        lines.mark_rule(strokeWidth=theme.stroke).encode(
            encoded(alt.Stroke, series, "colour"), encoded(alt.StrokeDash, series, "dash"), x2="right:Q"
        ),
        points.mark_point(filled=True, opacity=1, size=4 * size, xOffset=SAMPLE * size / 2).encode(
            encoded(alt.Fill, series, "colour"), encoded(alt.Shape, series, "shape")
        ),
        words.encode(text="series:N"),
    ]
    return [Plot(alt.layer(*layers, width=1, height=round((row[-1] + 1) * 1.45 * size)), {"legend": table})]


def line_guide(series: Sequence[Series], theme: Theme, width: float) -> dict[str, Any]:
    """Vega's own legend, for a chart that has only lines."""
    return {
        "title": None,
        "orient": "top",
        "direction": "horizontal",
        "columns": len(_column_widths(series, theme, width)),
        "labelLimit": round(0.85 * width),
        "symbolType": "stroke",
        "symbolSize": 700,
        "symbolStrokeWidth": theme.stroke,
        "symbolOpacity": 1,
        "symbolLimit": 0,
    }


def _column_widths(series: Sequence[Series], theme: Theme, width: float) -> list[float]:
    """The entries run across, in the fewest rows that fit, and those about equally full."""
    entries = [theme.text_width(each.label) + (SAMPLE + 1.2) * theme.font_size for each in series]
    for rows in range(1, len(entries) + 1):
        columns = math.ceil(len(entries) / rows)
        widths = [max(entries[at::columns]) for at in range(columns)]
        if sum(widths) <= width - 6 * theme.font_size:
            break
    return widths
