"""A report's words and tables, as HTML. Only `tag` makes markup, so a user's text stays text."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.charts.panel import Axis
from pdwidget.results.curves import Curves

INTRODUCTIONS = {
    "importance": "The features, ranked by how much the model relies on them.",
    "curves": (
        "Each panel shows how the prediction moves with one feature. "
        "A curve describes the model, and does not show that the feature causes the outcome."
    ),
    "diagnostics": (
        "Where the model is right, the mean prediction runs through the intervals of the observed outcome. "
        "Partial dependence need not, because the rows of a bin differ in their other features too."
    ),
    "interactions": "Two features interact where the effect of one depends on the value of the other.",
}
AGAINST = (
    "A row goes against a curve if its own prediction falls when the feature is moved from the curve's "
    "lowest point to its highest."
)


class Markup(str):
    """Text that is HTML already."""


def tag(name: str, *children: str, **attributes: Any) -> Markup:
    """An attribute's underscores stand for hyphens, and one at its end is dropped."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape("" if value is True else str(value))}"'
        for key, value in attributes.items()
        if value is not False
    )
    inside = "".join(own if isinstance(own, Markup) else escape(own) for own in children)
    return Markup(f"<{name}{listed}>{inside}</{name}>")


def caption(text: str) -> Markup:
    return tag("p", text, class_="caption")


def finding(text: str) -> Markup:
    return tag("p", text, class_="finding")


def small_bins(count: int, fewest: int) -> str:
    bins = "One bin is" if count == 1 else f"{count:,} bins are"
    return f" {bins} left out, so that no outcome of fewer than {fewest} rows can be worked out." * bool(
        count
    )


def table(title: str, headings: Sequence[str], rows: Iterable[Sequence[str]]) -> Markup:
    """The first cell of a row names it, and the last is a number."""
    head = tag("thead", tag("tr", *(tag("th", own, scope="col") for own in headings)))
    body = [
        tag("tr", tag("th", first, scope="row"), *(tag("td", cell) for cell in rest)) for first, *rest in rows
    ]
    return tag("table", tag("caption", title), head, tag("tbody", *body))


def share(value: float) -> str:
    return "<1%" if 0 < value < 0.005 else f"{value:.0%}"


def number(value: float, span: float) -> str:
    """With the digits that show a difference of `span`."""
    if not value or not 1e-4 < max(abs(value), span) < 1e9:
        return f"{value:.3g}"
    decimals = max(1 - np.floor(np.log10(span or abs(value))), 2 - np.floor(np.log10(max(abs(value), span))))
    return f"{value:,.{int(np.clip(decimals, 0, 8))}f}"


def point(axis: Axis, text: str) -> str:
    """One of `axis.texts`, without the digits that a reader has no use for."""
    if axis.kind != "numeric" or len(text) <= 5 or text not in axis.texts[: axis.size]:
        return text
    return number(axis.values[axis.texts.index(text)], float(np.ptp(axis.values[: axis.size])))


def directions(found: pd.DataFrame, curves: Curves) -> Markup:
    axes = {panel.axis.feature: panel.axis for panel in curves.panels}
    varying = [name for name in ("model", "group", "at", "target") if found[name].nunique() > 1]

    def cells(row: dict[str, Any]) -> list[str]:
        axis = axes[row["feature"]]
        name = " · ".join([axis.title, *(str(row[own]) for own in varying if pd.notna(row[own]))])
        if np.isnan(row["against"]):
            return [name, row["direction"], "", "", ""]
        span = row["highest"] - row["lowest"]
        ends = [
            f"{number(row[end], span)} at {point(axis, row[f'{end}_at'])}" for end in ("lowest", "highest")
        ]
        return [name, row["direction"], *ends, share(row["against"])]

    weighed = " Rows count by their weight." * curves.weighted
    title = f"{curves.measure.name}: partial dependence{f', by {curves.by}' if curves.by else ''}. {AGAINST}"
    headings = ["Feature", "Direction", "Lowest", "Highest", "Rows against"]
    rows = map(cells, found.to_dict("records"))
    return tag("div", tag("h3", "Direction of each curve"), table(title + weighed, headings, rows))
