"""The merging path: the level means, and beside them the tree that joins the levels."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from pdwidget.charts.axes import shortened, tick_format
from pdwidget.charts.legend import SHAPES
from pdwidget.charts.plot import Columns, Plot, distinct, drawable, joined, source, title, wrapped
from pdwidget.charts.ranges import with_margins
from pdwidget.charts.theme import Theme, theme_named
from pdwidget.common.arrays import Floats, Ints

TALLEST = 1_400  # past it the rows close up, and not every level is named
WIDEST = 720


def merge_plot(
    levels: pd.DataFrame,
    joined_at: Ints,
    losses: Floats,
    feature: str,
    measure: str,
    theme: str,
    width: float | None,
) -> Plot:
    """
    `levels` has `level`, `group`, `estimate` and the group's number `label`, by ascending estimate.

    `joined_at` is the step that joins each level to the next; `losses` is the log-likelihood lost by step.
    """
    look = theme_named(theme)
    names = distinct(levels["level"].tolist())
    width = width or min(look.width, WIDEST)
    cut, room = shortened(names, width / 4, look)
    size = {
        "width": max(width - room - 4 * look.font_size, width / 3) / 2,
        "height": min(max(1.5 * look.font_size * len(names), look.panel_height * 0.7), TALLEST),
    }
    colours = np.array(look.palette[:-1])  # the last is grey, as the branches between groups are
    labels = levels["label"].to_numpy()
    marked = levels.assign(level=names, colour=colours[labels % len(colours)])
    means = _means(marked, feature, measure, cut, size, look)
    tree = _tree(
        _branches(marked, joined_at, losses, look), losses, len(names) - 1 - labels.max(), size, look
    )
    return joined([means, tree], across=True, spacing=look.font_size)


def _means(
    levels: pd.DataFrame, feature: str, measure: str, cut: dict[str, Any], size: dict[str, Any], look: Theme
) -> Plot:
    names, estimate = levels["level"].tolist(), levels["estimate"].to_numpy()
    domain = with_margins(estimate.min(), estimate.max())
    x_axis = {"title": title(wrapped(measure, size["width"], look)), "format": tick_format(domain)}
    x_axis |= {"tickCount": 4, "labelOverlap": True, "labelFlush": True, "labelSeparation": 6}
    y_axis = {
        "title": title(wrapped(feature, size["height"], look)),
        "labelOverlap": True,
        **cut,
    }
    y_axis |= {"grid": size["height"] < TALLEST, "ticks": False, "domain": False, "labelPadding": 4}
    shapes = SHAPES[: 1 if look.in_colour else 3]
    table: Columns = {
        "level": names,
        "group": [drawable(name) for name in levels["group"]],
        "estimate": estimate,
        "colour": levels["colour"].tolist(),
        "shape": [shapes[label % len(shapes)] for label in levels["label"]],
    }
    area = min(4.5 * look.font_size, 2 * (size["height"] / len(names)) ** 2 + 4)
    dots = source("levels").mark_point(filled=True, opacity=1, size=area)
    dots = dots.encode(
        x=alt.X("estimate:Q", scale={"domain": list(domain), "nice": False, "zero": False}, axis=x_axis),
        y=alt.Y("level:N", scale={"domain": names[::-1], "type": "point", "padding": 0.5}, axis=y_axis),
        color=alt.Color("colour:N", scale=None),
        shape=alt.Shape("shape:N", scale=None),
        tooltip=[
            alt.Tooltip("level:N", title="Level"),
            alt.Tooltip("group:N", title="Group"),
            alt.Tooltip("estimate:Q", title="Mean", format=",.5~r"),
        ],
    )
    return Plot(dots.properties(**size), {"levels": table})


def _branches(levels: pd.DataFrame, joined_at: Ints, losses: Floats, look: Theme) -> Columns:
    """Each join's two arms and its crossbar. An arm has its group's colour while it lies within one group."""
    between = look.muted if look.in_colour else "#b0b0b0"
    # Each group's last level, and the loss, height and colour at its tip, under its first level.
    tips = {first: (first, 0.0, float(first), colour) for first, colour in enumerate(levels["colour"])}
    firsts = list(range(len(levels)))  # of the group that ends at each level
    labels, rules = levels["label"].to_numpy(), []
    for seam in np.argsort(joined_at):
        first, loss = firsts[seam], losses[joined_at[seam]]
        (_, *lower), (last, *upper) = tips[first], tips.pop(seam + 1)
        rules += [(start, loss, y, y, colour) for start, y, colour in (lower, upper)]
        colour = lower[2] if labels[first] == labels[last] else between
        rules.append((loss, loss, lower[1], upper[1], colour))
        tips[first], firsts[last] = (last, loss, (first + last) / 2, colour), first
    return {name: [rule[at] for rule in rules] for at, name in enumerate(("x", "x2", "y", "y2", "colour"))}


def _tree(branches: Columns, losses: Floats, step: int, size: dict[str, Any], look: Theme) -> Plot:
    # The last joins lose thousands of times more than the first, which a linear axis would hide.
    most = max(float(losses[-1]), 1.0) * 1.3
    digits = (1, 2, 5) if most < 100 else (1,)
    ticks = [0, *(digit * 10**power for power in range(int(np.log10(most)) + 1) for digit in digits)]
    axis = {"values": ticks, "format": ",d", "labelOverlap": True}
    axis["title"] = title(wrapped("Log-likelihood lost by merging", size["width"], look))
    x = alt.X("x:Q", scale={"type": "symlog", "domain": [0, most], "nice": False}, axis=axis)
    y = alt.Y("y:Q", scale={"domain": [-0.5, len(losses) - 0.5], "nice": False}, axis=None)
    rules = source("branches").mark_rule(strokeWidth=look.stroke * 0.7, strokeCap="square")
    rules = rules.encode(x=x, x2="x2:Q", y=y, y2="y2:Q", color=alt.Color("colour:N", scale=None))
    cut = source("cut").mark_rule(color=look.muted, strokeDash=[4, 3]).encode(x=x)
    groups = len(losses) - step
    words = f"{groups} groups" if groups > 1 else "1 group: no effect"
    note = source("cut").mark_text(y=-4, baseline="bottom").encode(x=x, text=alt.value(words))
    place = np.expm1(np.log1p(np.append(losses, most)[step : step + 2]).mean())
    return Plot(alt.layer(cut, note, rules, **size), {"branches": branches, "cut": {"x": np.array([place])}})
