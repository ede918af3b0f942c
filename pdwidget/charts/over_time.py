"""Survival over time, for several values of one feature."""

import altair as alt
import numpy as np

from pdwidget.charts.axes import tick_format
from pdwidget.charts.overlays import SurvivalCurves
from pdwidget.charts.plot import Plot, distinct, drawable, source
from pdwidget.charts.series import encoded, nth
from pdwidget.charts.theme import Theme


def over_time_plot(survival: SurvivalCurves, feature: str, theme: Theme, width: float) -> Plot:
    labels = distinct(survival.labels)
    styles = [nth(label, at, 0 if theme.in_colour else at, theme) for at, label in enumerate(labels)]
    times = np.asarray(survival.times, dtype=float)
    legend = {"title": drawable(feature), "symbolType": "stroke", "symbolSize": 400, "labelLimit": 110}
    legend |= {"orient": "right", "titleLimit": 130}

    x_axis = {"title": "Time", "tickCount": 5, "format": tick_format((times.max(),)), "labelFlush": True}
    x = alt.X("time:Q", scale={"nice": False}, axis=x_axis)
    y_axis = {"title": "Survival probability", "grid": True, "domain": False, "ticks": False, "tickCount": 5}
    curves = source("over_time").mark_line(interpolate="step-after", strokeWidth=0.75 * theme.stroke)
    curves = curves.encode(
        x,
        alt.Y("survival:Q", scale={"domain": [0, 1]}, axis=y_axis),
        encoded(alt.Color, styles, "colour", legend, field="label"),
        encoded(alt.StrokeDash, styles, "dash", legend, field="label"),
    )
    horizon = source("horizon").mark_rule(color=theme.muted, strokeDash=[3, 3]).encode(x)
    tables = {
        "over_time": {
            "label": [label for label in labels for _ in times],
            "time": np.tile(times, len(labels)),
            "survival": np.ravel(survival.curves),
        },
        "horizon": {"time": [] if survival.horizon is None else [float(survival.horizon)]},
    }
    size = {"width": max(round(width - 12 * theme.font_size), 80), "height": theme.panel_height}
    return Plot(alt.layer(horizon, curves, **size), tables)
