"""Sorted horizontal bars with their errors."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from pdwidget.charts.axes import shortened, tick_format
from pdwidget.charts.plot import Plot, distinct, source, title, wrapped
from pdwidget.charts.theme import theme_named
from pdwidget.common.errors import check_count


def importance_plot(ranking: pd.DataFrame, unit: str, top: int, theme_name: str, width: float | None) -> Plot:
    """`ranking` has the columns of `Importance.to_frame()`. A row's `pick` is its rank, for a click."""
    check_count("top", top, 1)
    theme, shown = theme_named(theme_name), ranking.head(top)
    names = distinct(shown["feature"].tolist())
    importance, se = shown["importance"].to_numpy(float), shown["se"].to_numpy(float)
    selects = "selected" in shown
    table = {
        "pick": np.arange(len(shown)),
        "feature": names,
        "importance": importance,
        "se": se,
        "lower": importance - se,
        "upper": importance + se,
        "verdict": [
            "Selected" if kept else "Not selected" for kept in shown.get("selected", [True] * len(shown))
        ],
    }

    width = width or 0.7 * theme.width
    cut, longest = shortened(names, width / 3, theme)
    width = max(width - longest - 20, width / 4)
    notes = ["± 1 standard error"] if np.isfinite(se).any() else []
    notes += [f"top {top} of {len(ranking):,} features"] if len(ranking) > top else []
    lines = wrapped(unit, width, theme) + ((f"({'; '.join(notes)})",) if notes else ())
    ticks = tick_format((np.nanmax(np.abs(importance), initial=0) or 1,))
    x_axis = {
        "title": title(lines),
        "grid": True,
        "tickCount": 5,
        "format": ticks,
        "labelOverlap": True,
        "labelFlush": False,
    }
    y_axis = {"title": None, "ticks": False, "domain": False, "labelPadding": 6, **cut}
    y = alt.Y("feature:N", scale={"domain": names, "paddingInner": 0.3}, axis=y_axis)
    tips = [
        alt.Tooltip("feature:N", title="Feature"),
        alt.Tooltip("importance:Q", title="Importance", format=".4~g"),
    ]
    if np.isfinite(se).any():
        tips.append(alt.Tooltip("se:Q", title="Standard error", format=".2~g"))

    colour = theme.accent if theme.in_colour else theme.palette[1]
    fill: Any = alt.value(colour)
    if selects:
        scale = {"domain": ["Selected", "Not selected"], "range": [colour, "#c8c8c8"]}
        fill = alt.Fill("verdict:N", scale=scale, legend={"title": None, "orient": "top"})
    rows = source("importance").encode(y=y, tooltip=tips)
    layers = [
        # The whole row takes the click, as a short bar is hard to hit.
        rows.mark_rect(x=0, x2="width", color="transparent", style="pick"),
        rows.mark_bar().encode(x=alt.X("importance:Q", axis=x_axis), fill=fill),
        rows.transform_filter("isValid(datum.se)")
        .mark_rule(color=theme.ink, style="ink")
        .encode(x=alt.X("lower:Q", axis=x_axis), x2="upper:Q"),
    ]
    height = round(len(names) * 1.9 * theme.font_size)
    return Plot(alt.layer(*layers, width=round(width), height=height), {"importance": table})
