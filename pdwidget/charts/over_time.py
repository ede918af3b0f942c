"""Survival over time, for several values of one feature."""

from dataclasses import replace

import altair as alt
import numpy as np

from pdwidget.charts.axes import tick_format
from pdwidget.charts.drawing import Drawing
from pdwidget.charts.legend import CurveStyle, encoded, nth, unused_style
from pdwidget.charts.overlays import SurvivalCurves
from pdwidget.charts.plot import Columns, Plot, distinct, drawable, joined, source, stacked
from pdwidget.charts.theme import Theme
from pdwidget.common.arrays import Floats

# From low to high. Each can be seen on white and on black.
RAMP = ("#e3a008", "#5fb04a", "#1f9e9a", "#3b6fc4", "#8e44ad")
# For when groups or clusters have taken those hues.
VIOLETS = ("#d2aef5", "#b985ee", "#9d5ce0", "#813bc7", "#6526a3")
SURVIVAL_STEPS = 1_000  # more than the pixels of its axis


def over_time_plot(survival: SurvivalCurves, above: Drawing, theme: Theme) -> Plot:
    """One chart for each model and group. They line up with the enlarged panel above them."""
    styles = _styles(survival, above, theme)
    times = np.asarray(survival.times, dtype=float)
    feature, name_of_y = drawable(above.panel.axis.title), drawable(survival.name)
    top = max(float(np.max(curves)) for curves in survival.curves.values()) or 1.0
    widest = min(max(theme.text_width(own.label) for own in styles), 110) + 4 * theme.font_size
    legend = {"title": feature, "symbolType": "stroke", "symbolSize": 400}
    legend |= {"orient": "top", "offset": 6, "labelLimit": 110, "titleLimit": above.width}
    legend["columns"] = max(int(above.width // widest), 1)

    x_axis = {"title": "Time", "tickCount": 5, "format": tick_format((times.max(),)), "labelFlush": True}
    x = alt.X("time:Q", scale={"nice": False}, axis=x_axis)
    # The title stands in the room that the panel above gives its labels. An incidence's labels fill it.
    beside, heading = (name_of_y, None) if np.isclose(top, 1) else (None, survival.name)
    y_axis = {"title": beside, "titleX": 12 - above.look.y.extent, "minExtent": above.look.y.extent}
    y_axis |= {"grid": True, "domain": False, "ticks": False, "tickCount": 5, "labelPadding": 5}
    y = alt.Y("survival:Q", scale={"domain": [0, round(top, 9)], "nice": True}, axis=y_axis)
    tips = [
        alt.Tooltip("label:N", title="Value"),
        alt.Tooltip("time:Q", title="From time", format=".5~g"),
        alt.Tooltip("until:Q", title="Until", format=".5~g"),
        alt.Tooltip("survival:Q", title=name_of_y, format=".3f"),
    ]
    horizon: Columns = {"time": [] if survival.horizon is None else [float(survival.horizon)]}
    plots = []
    for at, (title, curves) in enumerate(survival.curves.items()):
        name = f"over_time{at or ''}"
        lines = source(name).mark_line(interpolate="step-after", strokeWidth=0.75 * theme.stroke)
        colour = encoded(alt.Color, styles, "colour", legend, field="label")
        dash = encoded(alt.StrokeDash, styles, "dash", legend, field="label")
        chart = alt.layer(
            source("horizon").mark_rule(color=theme.muted, strokeDash=[3, 3]).encode(x),
            lines.encode(x, y, colour, dash),
            source(name).mark_rule(opacity=0, strokeWidth=9).encode(x, y, x2="until:Q", tooltip=tips),
            width=round(above.width - 12),
            height=theme.panel_height,
        )
        if title := ", ".join(filter(None, [heading, title])):
            chart.title = alt.Title(
                drawable(title), anchor="middle", fontSize=theme.font_size, fontWeight="normal"
            )
        steps = [_steps(style.label, times, curve, top) for style, curve in zip(styles, curves, strict=True)]
        plots.append(Plot(chart, {name: stacked(steps), "horizon": horizon}))
    return joined(plots, False, spacing=14)


def _styles(survival: SurvivalCurves, above: Drawing, theme: Theme) -> list[CurveStyle]:
    """No colour here means something else in the legend of the panels."""
    labels = distinct(survival.labels)
    if not theme.in_colour:
        return [nth(label, at, at, theme) for at, label in enumerate(labels)]
    if survival.ordered:
        colours = VIOLETS if len({own.colour for own in above.look.series if own.joined}) > 1 else RAMP
        ramp = [*(colours[round(at)] for at in np.linspace(0, len(RAMP) - 1, survival.ordered)), theme.faint]
        return [replace(nth(label, 0, 0, theme), colour=c) for label, c in zip(labels, ramp, strict=False)]
    styles: list[CurveStyle] = []
    for label in labels:
        styles.append(unused_style(label, [*above.look.series, *styles], theme))
    return styles


def _steps(label: str, times: Floats, curve: Floats, top: float) -> Columns:
    """Without the times at which the curve has not visibly moved."""
    kept = np.diff(np.floor(curve / top * SURVIVAL_STEPS), prepend=np.inf) != 0
    kept[-1] = True
    starts = times[kept]
    until = np.append(starts[1:], starts[-1])
    return {"label": [label] * len(starts), "time": starts, "until": until, "survival": curve[kept]}
