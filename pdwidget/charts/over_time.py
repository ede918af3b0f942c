"""Curves over time, for several values of one feature: alone, or under the widget's enlarged panel."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import altair as alt
import numpy as np

from pdwidget.charts import ranges
from pdwidget.charts.axes import YAxis, tick_format
from pdwidget.charts.legend import CurveStyle, encoded, nth, unused_style
from pdwidget.charts.plot import (
    Columns,
    Plot,
    check_text,
    distinct,
    drawable,
    joined,
    source,
    stacked,
    title,
    wrapped,
)
from pdwidget.charts.ranges import Range
from pdwidget.charts.theme import Chart, Theme, theme_named
from pdwidget.charts.time_panel import TimePanel, TimeSeries
from pdwidget.common.arrays import Floats

# From low to high. Each can be seen on white and on black.
RAMP = ("#e3a008", "#5fb04a", "#1f9e9a", "#3b6fc4", "#8e44ad")
# For when groups or clusters have taken those hues.
VIOLETS = ("#d2aef5", "#b985ee", "#9d5ce0", "#813bc7", "#6526a3")
Y_STEPS = 1_000  # more than the pixels of its axis
LONGEST_NAME = 10  # in font sizes
GAP = 18
ALL_ROWS = "All rows"


def over_time_chart(
    panel: TimePanel, theme: str, width: float | None, y_range: Range | None, heading: str | None
) -> Chart:
    check_text("y_title", panel.label)
    look, count = theme_named(theme), len(panel.series)
    width = width or min(look.width, 2.3 * look.panel_width * count)
    most = max(int(width // (1.5 * look.panel_width)), 1)
    columns = math.ceil(count / math.ceil(count / most))
    each = (width - 10 - GAP * (columns - 1)) / columns
    height = round(min(max(0.5 * each, look.panel_height), 2 * look.panel_height))
    plot = over_time_plot(panel, look, (each, height), columns=columns, y_range=y_range)
    return plot.finished(theme, heading, width)


def over_time_plot(
    panel: TimePanel,
    theme: Theme,
    size: tuple[float, float],
    taken: Sequence[CurveStyle] = (),
    columns: int = 1,
    y_range: Range | None = None,
) -> Plot:
    """`size` is each chart's width with its axis, and its height without. `taken` colours are left alone."""
    styles, (width, height), font = _styles(panel, taken, theme), size, theme.font_size
    drawn = {at: style for at, style in enumerate(styles) if at != panel.reference}
    domain = _domain(panel) if y_range is None else ranges.checked_range(y_range, panel.is_ratio)
    y_axis, y_lines = YAxis.of(domain, theme, panel.is_ratio), wrapped(panel.label, 1.15 * height, theme)
    names = styles if panel.counts_by_value else [CurveStyle(ALL_ROWS, theme.muted)]
    half, margin = _margins(panel, names, theme)
    # The numbers at risk have their names in the room of the y axis, and widen it if they must.
    left = max(y_axis.extent + 1.25 * (font + 1) * len(y_lines) + 6, margin)
    is_flush = panel.ticks[-1] > 0.95 * panel.times[-1]
    inner = round(max(width - left - 4 - max(half, font) * is_flush, 60))

    x_axis = {"title": drawable(panel.time_title), "values": panel.ticks.tolist(), "labelOverlap": True}
    x_axis["format"] = {"~e": "~e", "f": ".12~r", ",f": ",.12~r"}[tick_format((panel.times[-1] or 1,))]
    x = alt.X("time:Q", scale={"nice": False, "domain": [0, float(panel.times[-1]) or 1]}, axis=x_axis)

    def y(field: str) -> alt.Y:
        return alt.Y(**y_axis.channel(field, list(domain), words=title(y_lines)))

    legend = _legend(panel, list(drawn.values()), width * columns - left, theme)
    colour = encoded(alt.Color, list(drawn.values()), "colour", legend, field="label")
    dash = encoded(alt.StrokeDash, list(drawn.values()), "dash", legend, field="label")
    own_colour = alt.Fill(field="colour", type="nominal", scale=None)
    path: dict[str, Any] = {"interpolate": "step-after" if panel.stepped else "linear"}
    path["clip"] = y_range is not None  # it would halve a line that runs along the edge
    rules: Columns = {"time": [] if panel.horizon is None else [float(panel.horizon)]}
    plots = []
    for at, series in enumerate(panel.series):
        name = f"over_time{at or ''}"
        steps = [_steps(panel, series, place, style, domain) for place, style in drawn.items()]
        tables, steps_of = {name: stacked(steps), "horizon": rules}, source(name)
        layers = [source("horizon").mark_rule(color=theme.muted, strokeDash=[3, 3]).encode(x)]
        if panel.reference is not None:
            tables["no_effect"] = {"estimate": [int(panel.is_ratio)]}
            rule = source("no_effect").mark_rule(color=theme.muted, strokeWidth=0.75, clip=True)
            layers.append(rule.encode(y("estimate")))
        if series.lower is not None:
            opacity = (0.2 if theme.in_colour else 0.15) * min(1, 2.5 / len(drawn))
            ribbon = steps_of.mark_area(**path, opacity=round(opacity, 3), style="band")
            layers.append(ribbon.encode(x, y("lower"), own_colour, y2="upper:Q", detail="label:N"))
        line = steps_of.mark_line(**path, strokeWidth=(0.75 if theme.in_colour else 0.85) * theme.stroke)
        layers.append(line.encode(x, y("estimate"), colour, dash))
        if len(panel.times) == 1:
            layers.append(steps_of.mark_circle(opacity=1).encode(x, y("estimate"), own_colour))
        targets = steps_of.mark_rule(
            opacity=0, strokeWidth=9, strokeCap="butt" if panel.stepped else "round", clip=True
        )
        layers.append(targets.encode(x, y("estimate"), x2="until:Q", tooltip=_tips(panel, series)))
        if series.at_risk is not None:
            tables[f"{name}_at_risk"] = _at_risk(panel, series, names, inner / (2 * half + 4))
            layers += _at_risk_layers(f"{name}_at_risk", x, own_colour, half, theme)
        chart = alt.layer(*layers, width=inner, height=height)
        if series.title:
            words = title(wrapped(series.title, inner, theme))
            chart.title = alt.Title(words, anchor="middle", frame="group", fontSize=font, fontWeight="normal")
        plots.append(Plot(chart, tables))
    if columns > 1:
        plots = [joined(plots[at : at + columns], True, GAP) for at in range(0, len(plots), columns)]
    return joined(plots, False, spacing=14)


def _domain(panel: TimePanel) -> Range:
    parts = [part for own in panel.series for part in (own.estimate, own.lower, own.upper)]
    values = ranges.to_axis(ranges.finite(parts), panel.is_ratio)
    if panel.y_floor is None:
        low, high = values.min(initial=0), values.max(initial=0)
        margin = 0.05 * (high - low) or 0.1
        return ranges.from_axis((low - margin, high + margin), panel.is_ratio)
    return panel.y_floor, panel.y_ceiling or float(f"{1.06 * values.max(initial=0) or 1:.3g}")


def _styles(panel: TimePanel, taken: Sequence[CurveStyle], theme: Theme) -> list[CurveStyle]:
    """No colour here means something else in the legend of the panels. The reference is a grey rule."""
    labels = distinct(panel.texts)
    drawn = [label for at, label in enumerate(labels) if at != panel.reference]
    ordered = panel.ordered - (panel.reference is not None and panel.reference < panel.ordered)
    styles: list[CurveStyle] = []
    if not theme.in_colour:
        styles = [nth(label, at, at, theme) for at, label in enumerate(drawn)]
    elif ordered > 1:
        ramp = _ramp(VIOLETS if len({own.colour for own in taken if own.joined}) > 1 else RAMP, ordered)
        styles = [CurveStyle(*own) for own in zip(drawn, [*ramp, theme.faint], strict=False)]
    else:
        for label in drawn:
            styles.append(unused_style(label, [*taken, *styles], theme))
    if panel.reference is not None:
        styles.insert(panel.reference, CurveStyle(labels[panel.reference], theme.muted))
    return (
        styles
        if theme.in_colour
        else [replace(own, colour=theme.ink) if len(drawn) == 1 else own for own in styles]
    )


def _ramp(colours: Sequence[str], count: int) -> list[str]:
    places, channels = np.linspace(0, len(colours) - 1, count), [bytes.fromhex(own[1:]) for own in colours]
    mixed = [np.interp(places, range(len(colours)), own) for own in zip(*channels, strict=True)]
    return ["#" + bytes(round(part) for part in own).hex() for own in zip(*mixed, strict=True)]


def _legend(panel: TimePanel, styles: list[CurveStyle], width: float, theme: Theme) -> dict[str, Any]:
    longest, name = 2 * LONGEST_NAME * theme.font_size, panel.feature_title
    widest = min(max(theme.text_width(own.label) for own in styles), longest) + 4 * theme.font_size
    return {
        "title": drawable(
            name if panel.reference is None else f"{name}, against {panel.texts[panel.reference]}"
        ),
        "symbolType": "stroke",
        "symbolSize": 400,
        "orient": "top",
        "offset": 8,
        "labelLimit": longest,
        "titleLimit": round(width),
        "columns": max(int(width // widest), 1),
    }


def _tips(panel: TimePanel, series: TimeSeries) -> list[alt.Tooltip]:
    times = {"time": "From time", "until": "Until"} if panel.stepped else {"time": "Time"}
    numbers = ["estimate"] if series.lower is None else ["estimate", "lower", "upper"]
    return [
        alt.Tooltip("label:N", title="Value"),
        *(alt.Tooltip(f"{field}:Q", title=words, format=".5~g") for field, words in times.items()),
        *(alt.Tooltip(f"{field}:Q", title=field.capitalize(), format=".3~r") for field in numbers),
    ]


def _steps(panel: TimePanel, series: TimeSeries, place: int, style: CurveStyle, domain: Range) -> Columns:
    """Without the times at which nothing has visibly moved."""
    with np.errstate(divide="ignore", invalid="ignore"):
        to_axis, back = (np.log, np.exp) if panel.is_ratio else (np.positive, np.positive)
        parts = {"estimate": series.estimate[place]}
        for name, limits in (("lower", series.lower), ("upper", series.upper)):
            if limits is not None:
                parts[name] = back(_following(panel, to_axis(parts["estimate"]), to_axis(limits[place])))
        pixels = np.floor(to_axis(np.array([*parts.values()])) / np.ptp(to_axis(domain)) * Y_STEPS)
    kept = (np.diff(np.nan_to_num(pixels, nan=0.5), prepend=np.inf) != 0).any(axis=0)
    kept[-1] = True
    starts = panel.times[kept]
    until = np.append(starts[1:], starts[-1]) if panel.stepped else starts
    names = {"label": [style.label] * len(starts), "colour": [style.colour] * len(starts)}
    return {**names, "time": starts, "until": until, **{name: own[kept] for name, own in parts.items()}}


def _following(panel: TimePanel, estimate: Floats, limits: Floats) -> Floats:
    """Between the times at which it is computed, a limit keeps an interpolated distance from its curve."""
    times, known = panel.times, panel.banded
    between = estimate + np.interp(times, times[known], (limits - estimate)[known], left=np.nan, right=np.nan)
    return np.where(known, limits, between)


def _margins(panel: TimePanel, names: Sequence[CurveStyle], theme: Theme) -> tuple[float, float]:
    """Half the width of a number at risk, and the room that its name needs left of the axis."""
    counts = [own.at_risk.max() for own in panel.series if own.at_risk is not None]
    if not counts:
        return 0, 0
    half = theme.text_width(f"{max(counts):,}") / 2
    return half, half + 8 + min(
        max(theme.text_width(own.label) for own in names), LONGEST_NAME * theme.font_size
    )


def _at_risk(panel: TimePanel, series: TimeSeries, names: Sequence[CurveStyle], room: float) -> Columns:
    """With `room` for fewer numbers than there are ticks, some ticks get none."""
    assert series.at_risk is not None
    shown = slice(None, None, math.ceil(len(panel.ticks) / max(room, 1)))
    ticks = panel.ticks[shown]
    return stacked(
        [
            {
                "time": ticks,
                "count": counts[shown].astype(float),
                "row": np.full(len(ticks), float(row)),
                "label": [name.label] * len(ticks),
                "colour": [name.colour] * len(ticks),
            }
            for row, (name, counts) in enumerate(zip(names, series.at_risk, strict=True))
        ]
    )


def _at_risk_layers(table: str, x: alt.X, colour: alt.Fill, half: float, theme: Theme) -> list[Any]:
    font = theme.font_size
    top = 2 * font + 22  # below the labels and the title of the time axis
    place: dict[str, Any] = {
        "y": "height",
        "dy": {"expr": f"{top + 1.35 * font} + {1.35 * font} * datum.row"},
    }
    first = source(table).transform_filter("!datum.time")
    names = first.mark_text(**place, x=0, dx=-half - 8, align="right", limit=LONGEST_NAME * font)
    heading = first.transform_filter("!datum.row")
    return [
        heading.mark_text(
            x=0, dx=-half, y="height", dy=top, align="left", text="Number at risk", color=theme.ink
        ),
        names.encode(colour if theme.in_colour else alt.FillValue(theme.ink), text="label:N"),
        source(table).mark_text(**place, color=theme.ink).encode(x, text=alt.Text("count:Q", format=",")),
    ]
