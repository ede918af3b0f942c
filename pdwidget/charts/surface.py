"""A heat map of two features, with contour lines."""

from itertools import product
from typing import Any

import altair as alt
import numpy as np
from contourpy import contour_generator

from pdwidget.charts.axes import (
    LONGEST_LABEL,
    XAxis,
    overhang,
    positions,
    room_for_levels,
    shortened,
    tick_format,
)
from pdwidget.charts.panel import Axis
from pdwidget.charts.plot import Columns, Plot, drawable, source, stacked, title, wrapped
from pdwidget.charts.theme import Theme, theme_named
from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.methods import MISSING

# A small table leaves many cells empty by chance, so one that borders on rows fades only a little.
FADED, FADED_NEAR_ROWS = 0.4, 0.8
MISSING_CELL = (8, 26)  # pixels past the axis


def surface_plot(
    a: Axis,
    b: Axis,
    values: Floats,
    count: Ints,
    label: str,
    signed: bool,
    theme_name: str,
    width: float | None,
) -> Plot:
    """`a` runs across. `signed` values are shaded each way from zero."""
    theme = theme_named(theme_name)
    names = shortened(b.texts, LONGEST_LABEL * theme.font_size, theme)[1]
    reach = overhang(a, theme)
    width = width or max(0.6 * theme.width, room_for_levels(a, theme) + 150)
    width = max(width - names - 35 - 45 * a.has_missing - reach, width / 4)
    height = max(min(0.8 * width, 2.2 * theme.panel_height), room_for_levels(b, theme))
    i, j = np.indices(values.shape).reshape(2, -1)
    tables = {
        "cells": {
            **_cell_columns(a, i, "x"),
            **_cell_columns(b, j, "y"),
            "value": values.ravel().astype(float),
            "rows": count.ravel(),
            "opacity": _opacities(a, b, count).ravel() if theme.in_colour else np.ones(count.size),
        }
    }

    x, y = _channel(a, "x", width, theme), _channel(b, "y", height, theme)
    levels = _contour_levels(a, b, values)
    notes = [f"contours every {levels[1] - levels[0]:,.6g}"] if len(levels) > 1 else []
    notes += [] if count.all() else [f"{'faded' if theme.in_colour else 'dotted'} cells hold no rows"]
    shared = {
        "fill": _fill(values, label, notes, signed, theme, width),
        "opacity": alt.Opacity("opacity:Q", scale=None),
        "tooltip": [
            alt.Tooltip("x_text:N", title="Across"),
            alt.Tooltip("y_text:N", title="Up"),
            alt.Tooltip("value:Q", title="Estimate", format=".5~g"),
            alt.Tooltip("rows:Q", title="Rows", format=","),
        ],
    }
    near, far = MISSING_CELL
    beside, above = dict.fromkeys(["x", "x2"], alt.value("width")), dict.fromkeys(["y", "y2"], alt.value(0))
    layers = []
    for x_apart, y_apart in product(range(1 + a.has_missing), range(1 + b.has_missing)):
        mark: dict[str, Any] = {"xOffset": near + reach, "x2Offset": far + reach} if x_apart else {}
        mark |= {"yOffset": -near, "y2Offset": -far} if y_apart else {}
        # Each cell runs under the next, or a picture would show hairlines between them.
        mark = {
            "x2Offset": 0.5 * (not a.discrete),
            "y2Offset": -0.5 * (not b.discrete),
        } | mark
        cells = source("cells").transform_filter(f"datum.x_apart == {x_apart} && datum.y_apart == {y_apart}")
        layers.append(
            cells.mark_rect(**mark).encode(
                **shared, **(beside if x_apart else x), **(above if y_apart else y)
            )
        )
        if not theme.in_colour:
            # In grey, a faded cell would read as a lower value.
            spot: dict[str, Any] = {"xOffset": (near + far) / 2 + reach} if x_apart else {}
            spot |= {"yOffset": -(near + far) / 2} if y_apart else {}
            dots = cells.transform_filter("!datum.rows").mark_circle(
                **spot, size=9, color="white", stroke="black", strokeWidth=0.3, opacity=1
            )
            across = beside["x"] if x_apart else _centred(x["x"], a, "x")
            layers.append(dots.encode(x=across, y=above["y"] if y_apart else _centred(y["y"], b, "y")))

    once = source("cells").transform_aggregate(n="count()")
    words: dict[str, Any] = {"text": MISSING, "color": theme.ink}
    if a.has_missing:
        layers.append(
            once.mark_text(
                x="width", y="height", dx=near + reach, dy=6, align="left", baseline="top", **words
            )
        )
    if b.has_missing:
        layers.append(once.mark_text(x=0, y=0, dx=-6, dy=-(near + far) / 2, align="right", **words))
    if contours := _contours(a, b, values, levels):
        tables["contours"] = contours
        lines = source("contours").encode(x=x["x"], y=y["y"], detail="line:N", order="step:Q")
        # A pale edge keeps a contour visible on the darkest cells.
        layers.append(lines.mark_line(stroke="white", strokeWidth=2.4, opacity=0.55))
        line = lines.mark_line(stroke="black", strokeWidth=0.8, opacity=0.75, style="contour")
        layers.append(line.encode(tooltip=[alt.Tooltip("height:Q", title="Contour", format=".5~g")]))
    return Plot(alt.layer(*layers, width=round(width), height=round(height)), tables)


def _cell_columns(axis: Axis, points: Ints, name: str) -> Columns:
    """A numeric cell reaches halfway to its neighbours."""
    on_axis, texts = np.minimum(points, axis.size - 1), axis.texts
    columns: Columns = {
        f"{name}_apart": (points >= axis.size).astype(int),
        f"{name}_text": [drawable(texts[point]) for point in points],
    }
    places = positions(axis)
    if axis.discrete:
        return columns | {name: [places[point] for point in on_axis]}
    edges = _edges(axis)
    low, high = edges[on_axis], edges[on_axis + 1]
    return columns | {name: low, f"{name}2": high, f"{name}_middle": (low + high) / 2}


def _centred(channel: Any, axis: Axis, name: str) -> Any:
    if axis.discrete:
        return channel
    middle = channel.copy(deep=False)
    middle.field = f"{name}_middle"
    return middle


def _opacities(a: Axis, b: Axis, count: Ints) -> Floats:
    near = count > 0
    for along, axis in enumerate((a, b)):
        if not axis.discrete:
            cells = np.moveaxis(near, along, 0)[: axis.size]
            before = cells.copy()
            cells[1:] |= before[:-1]
            cells[:-1] |= before[1:]
    return np.where(count > 0, 1, np.where(near, FADED_NEAR_ROWS, FADED))


def _edges(axis: Axis) -> Floats:
    places = positions(axis)
    if len(places) == 1:
        return places[0] + np.array([-0.5, 0.5]) * (abs(places[0]) / 10 or 1)
    halves = np.diff(places) / 2
    return np.concatenate([[places[0] - halves[0]], places[:-1] + halves, [places[-1] + halves[-1]]])


def _channel(axis: Axis, name: str, length: float, theme: Theme) -> dict[str, Any]:
    across = name == "x"
    ruler = XAxis.of(axis, length, theme)
    if not axis.discrete:
        ruler = XAxis(ruler.kind, ruler.title, tuple(_edges(axis)[[0, -1]].tolist()))
        end = (alt.X2 if across else alt.Y2)(field=f"{name}2")
        return {name: ruler.channel(alt.X if across else alt.Y, name, theme), f"{name}2": end}
    ruler = ruler if across else XAxis(ruler.kind, ruler.title, ruler.domain)
    return {name: ruler.channel(alt.X if across else alt.Y, name, theme, cells=True, vertical=not across)}


def _fill(values: Floats, label: str, notes: list[str], signed: bool, theme: Theme, width: float) -> alt.Fill:
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    scale: dict[str, Any] = {"scheme": "viridis"} if theme.in_colour else {"range": ["#f2f2f2", "#383838"]}
    if signed:
        high = max(-low, high) or 1
        low = -high
        scale = (
            {"range": ["#2166ac", "#f7f7f7", "#d6600a"], "interpolate": "lab"} if theme.in_colour else scale
        )
    domain = [low, 0, high] if signed and theme.in_colour else [low, high]
    legend = {
        "title": title(
            (
                *wrapped(label, width, theme),
                *(wrapped(f"({'; '.join(notes)})", width, theme) if notes else ()),
            )
        ),
        "titleLimit": 0,
        "orient": "bottom",
        "gradientLength": min(width, 260),
        "gradientThickness": 9,
        "tickCount": 4,
        "format": tick_format((low, high)),
    }
    return alt.Fill("value:Q", scale=scale | {"domain": domain}, legend=legend)


def _contour_levels(a: Axis, b: Axis, values: Floats) -> Floats:
    if a.discrete or b.discrete or min(a.size, b.size) < 2:
        return np.empty(0)
    inside = values[: a.size, : b.size]
    low, high = float(np.nanmin(inside)), float(np.nanmax(inside))
    return _round_levels(low, high) if high - low > 1e-12 * max(abs(low), abs(high)) else np.empty(0)


def _contours(a: Axis, b: Axis, values: Floats, levels: Floats) -> Columns | None:
    if not len(levels):
        return None
    heights = values[: a.size, : b.size].T
    tracer = contour_generator(positions(a), positions(b), heights, line_type="Separate")
    traced = [(level, line) for level in levels for line in tracer.lines(level)]
    tables = [
        {
            "line": np.full(len(line), at),
            "step": np.arange(len(line)),
            "height": np.full(len(line), level),
            "x": np.asarray(line)[:, 0],
            "y": np.asarray(line)[:, 1],
        }
        for at, (level, line) in enumerate(traced)
    ]
    return stacked(tables) if tables else None


def _round_levels(low: float, high: float) -> Floats:
    """Up to eight multiples of 1, 2 or 5 times a power of ten."""
    power = 10 ** np.floor(np.log10((high - low) / 8))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= (high - low) / 8)
    return step * np.arange(np.floor(low / step) + 1, np.ceil(high / step))
