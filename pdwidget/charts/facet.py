"""Continuous panels as a true facet chart, on one table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import altair as alt
import numpy as np

from pdwidget.charts.axes import MISSING_ROOM, XAxis, date_format, tick_format
from pdwidget.charts.drawing import Drawing, series_of
from pdwidget.charts.layers import Layers
from pdwidget.charts.legend import line_guide
from pdwidget.charts.marks import Layer, layer_chart
from pdwidget.charts.plot import SPACING, Columns, Plot, distinct, records, title, wrapped
from pdwidget.charts.theme import Theme
from pdwidget.common.arrays import DAY

YEAR = 365.2425 * DAY


def facet_plot(drawings: Sequence[Drawing], columns: int, label: str, free_y: bool, width: float) -> Plot:
    """Its rows have `feature`, `panel` and `part`: "curve", "ice" or "rug"."""
    first, theme = drawings[0], drawings[0].look.theme
    parts = frozenset().union(*(each.all_parts for each in drawings))
    overhang = max(each.look.x.overhang for each in drawings)
    look = replace(
        first.look, x=replace(first.look.x, overhang=overhang), parts=parts, series=tuple(series_of(drawings))
    )
    all_dates = all(each.look.x.kind == "date" for each in drawings)

    rows: list[dict[str, Any]] = []
    names = distinct([each.panel.axis.title for each in drawings])
    axes = look.y.extent * (columns if free_y else 1) + 3.5 * theme.font_size + SPACING * (columns - 1)
    beside = (MISSING_ROOM * theme.font_size + overhang) * ("missing" in parts)
    panel_width = round(max((width - axes) / columns - beside, 40), 1)
    headings = _headings(names, panel_width, theme)
    for at, (drawing, name) in enumerate(zip(drawings, names, strict=True)):
        shared = {"feature": name, "heading": headings[at], "panel": at}
        for part, table in drawing.all_tables().items():
            table = _in_years(table) if drawing.look.x.kind == "date" and not all_dates else table
            rows += [{**shared, "part": part, **row} for row in records(table)]

    guide: dict[str, Any] = {"title": None, "tickCount": 4, "labelFlush": True, "labelOverlap": True}
    if all_dates:
        guide["format"] = date_format(min((each.look.x.domain for each in drawings), key=np.ptp))
        x = alt.X(field="x", type="temporal", scale={"type": "utc"}, axis=guide)
    else:
        guide |= {"labelExpr": _x_labels(drawings), "labelSeparation": 6}
        x = alt.X(field="x", type="quantitative", scale={"zero": False, "nice": False}, axis=guide)

    def layer_on(part: str) -> Layer:
        return Layer({}).where(f"datum.part == '{part}'")

    legend = line_guide(look.series, theme, width) if len(look.series) > 1 else None
    layers = Layers(look, layer_on, None if free_y else list(first.y_domain), x, legend).all()
    height = np.ceil(len(drawings) / columns) * (first.height + 3 * theme.font_size)
    header = {"labelOrient": "bottom", "labelFontSize": theme.font_size + 1, "labelPadding": 5}
    header |= {"labelExpr": "split(datum.value, '\\n')", "labelBaseline": "top"}
    # The y title is the facet's own, so that the chart's title is left for the user.
    header |= {"titleOrient": "left", "titlePadding": 6}
    chart = alt.FacetChart(
        data=alt.NamedData("curves"),
        facet=alt.Facet(
            field="heading",
            type="nominal",
            sort={"field": "panel", "op": "min"},
            title=title(wrapped(label, height, theme)),
            header=header,
        ),
        spec=layer_chart(layers, panel_width, first.height),
        columns=columns,
        spacing=SPACING,
        resolve={"scale": {"x": "independent", "y": "independent" if free_y else "shared"}},
    )
    fields = dict.fromkeys(field for row in rows for field in row)
    return Plot(chart, {"curves": {field: [row.get(field) for row in rows] for field in fields}})


def _headings(names: Sequence[str], width: float, theme: Theme) -> list[str]:
    """The names, broken into lines. Two that are cut to the same words must still get a panel each."""
    headings: list[str] = []
    for name in names:
        heading = "\n".join(wrapped(name, width, theme))
        while heading in headings:
            heading += "\xa0"
        headings.append(heading)
    return headings


def _x_labels(drawings: Sequence[Drawing]) -> str:
    """Panels share one axis definition, so its labels are chosen by the panel's number."""
    cases = (
        f"parent.min_panel_by_heading === {at} ? ({_x_label(each.look.x)}) : "
        for at, each in enumerate(drawings)
    )
    return "".join(cases) + "''"


def _x_label(x: XAxis) -> str:
    if x.kind == "date":
        # A calendar year starts up to a day and a half from the start of a mean year.
        style = date_format(x.domain)
        moment = f"(datum.value - 1970) * {YEAR} + {0 if '%-d' in style else 2 * DAY}"
        label, whole = f"utcFormat({moment}, '{style}')", style == "%Y"
    else:
        style = {"~e": ".6~e", "f": ".12~r", ",f": ",.12~r"}[tick_format(x.domain)]
        label, whole = f"format(datum.value, '{style}')", x.kind == "integer"
    return f"datum.value % 1 ? '' : {label}" if whole else label


def _in_years(table: Columns) -> Columns:
    """Beside numbers, a date is drawn as a year with a fraction."""
    name = "xs" if "xs" in table else "x"
    return table | {name: 1970 + np.asarray(table[name], dtype=float) / YEAR}
