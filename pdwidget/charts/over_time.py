"""Survival over time, for several values of one feature."""

from dataclasses import replace

import altair as alt
import numpy as np

from pdwidget.charts.axes import tick_format
from pdwidget.charts.drawing import Drawing
from pdwidget.charts.legend import encoded, nth
from pdwidget.charts.overlays import SurvivalCurves
from pdwidget.charts.plot import Columns, Plot, distinct, drawable, source
from pdwidget.charts.theme import Theme

# From low to high. Each can be seen on white and on black.
RAMP = ("#e3a008", "#5fb04a", "#1f9e9a", "#3b6fc4", "#8e44ad")


def over_time_plot(survival: SurvivalCurves, above: Drawing, theme: Theme) -> Plot:
    """It lines up with the enlarged panel above it."""
    labels = distinct(survival.labels)
    styles = [nth(label, at, 0 if theme.in_colour else at, theme) for at, label in enumerate(labels)]
    if theme.in_colour and survival.ordered:
        ramp = [RAMP[round(at)] for at in np.linspace(0, len(RAMP) - 1, survival.ordered)]
        styles = [replace(own, colour=c) for own, c in zip(styles, [*ramp, theme.faint], strict=False)]
    times = np.asarray(survival.times, dtype=float)
    widest = min(max(map(theme.text_width, labels)), 110) + 4 * theme.font_size
    legend = {"title": drawable(above.panel.axis.title), "symbolType": "stroke", "symbolSize": 400}
    legend |= {"orient": "top", "offset": 6, "labelLimit": 110, "titleLimit": above.width}
    legend["columns"] = max(int(above.width // widest), 1)

    x_axis = {"title": "Time", "tickCount": 5, "format": tick_format((times.max(),)), "labelFlush": True}
    x = alt.X("time:Q", scale={"nice": False}, axis=x_axis)
    # The title stands in the room that the panel above gives to its labels.
    y_axis = {"title": "Survival", "titleX": 12 - above.look.y.extent, "minExtent": above.look.y.extent}
    y_axis |= {"grid": True, "domain": False, "ticks": False, "tickCount": 5, "labelPadding": 5}
    curves = source("over_time").mark_line(interpolate="step-after", strokeWidth=0.75 * theme.stroke)
    curves = curves.encode(
        x,
        alt.Y("survival:Q", scale={"domain": [0, 1]}, axis=y_axis),
        encoded(alt.Color, styles, "colour", legend, field="label"),
        encoded(alt.StrokeDash, styles, "dash", legend, field="label"),
    )
    horizon = source("horizon").mark_rule(color=theme.muted, strokeDash=[3, 3]).encode(x)
    tables: dict[str, Columns] = {
        "over_time": {
            "label": [label for label in labels for _ in times],
            "time": np.tile(times, len(labels)),
            "survival": np.ravel(survival.curves),
        },
        "horizon": {"time": [] if survival.horizon is None else [float(survival.horizon)]},
    }
    return Plot(alt.layer(horizon, curves, width=round(above.width - 12), height=theme.panel_height), tables)
