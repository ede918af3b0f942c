"""Continuous panels as a true facet chart, on one table."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import altair as alt
import numpy as np

from pdwidget.charts.axes import DAY, tick_format
from pdwidget.charts.drawing import Drawing
from pdwidget.charts.layers import Layers
from pdwidget.charts.legend import line_guide, series_of
from pdwidget.charts.plot import SPACING, Plot, Table, distinct, records, y_title

# A facet's panels share one axis definition, so the rule that a year has no separator goes by the value.
_X_LABELS = "abs(datum.value) < 10000 ? replace(datum.label, ',', '') : datum.label"


def facet_plot(drawings: Sequence[Drawing], columns: int, label: str, free_y: bool, width: float) -> Plot:
    """Its rows have `feature`, `panel` and `part`: "curve", "ice" or "rug"."""
    first, theme = drawings[0], drawings[0].look.theme
    parts = frozenset().union(*(each.all_parts for each in drawings))
    look = replace(first.look, parts=parts, series=tuple(series_of(drawings)))
    all_dates = all(each.look.x.kind == "date" for each in drawings)

    rows: list[dict[str, Any]] = []
    names = distinct([each.panel.axis.title for each in drawings])
    for at, (drawing, name) in enumerate(zip(drawings, names, strict=True)):
        for part, table in drawing.all_tables().items():
            table = _in_years(table) if drawing.look.x.kind == "date" and not all_dates else table
            rows += [{"feature": name, "panel": at, "part": part, **row} for row in records(table)]

    guide: dict[str, Any] = {"title": None, "tickCount": 4, "labelFlush": True, "labelOverlap": True}
    if all_dates:
        x = alt.X(field="x", type="temporal", scale={"type": "utc"}, axis=guide)
    else:
        extreme = all(tick_format(each.look.x.domain) == "~e" for each in drawings)
        guide |= {"labelExpr": _X_LABELS, "format": "~e" if extreme else ",~f", "labelSeparation": 6}
        x = alt.X(field="x", type="quantitative", scale={"zero": False, "nice": False}, axis=guide)

    def layer_on(part: str) -> alt.Chart:
        return alt.Chart().transform_filter(f"datum.part == '{part}'")

    legend = line_guide(look.series, theme, width) if len(look.series) > 1 else None
    layers = Layers(look, layer_on, None if free_y else list(first.y_domain), x, legend).all()
    height = np.ceil(len(drawings) / columns) * (first.height + 3 * theme.font_size)
    header = {"labelOrient": "bottom", "labelFontSize": theme.font_size + 1, "labelPadding": 3}
    chart = alt.FacetChart(
        data=alt.NamedData("curves"),
        facet=alt.Facet(
            field="feature", type="nominal", sort={"field": "panel", "op": "min"}, title=None, header=header
        ),
        spec=alt.LayerChart(
            layer=layers, width=round(min(d.width for d in drawings), 1), height=first.height
        ),
        columns=columns,
        spacing=SPACING,
        title=y_title(label, height, theme),
        resolve={"scale": {"x": "independent", "y": "independent" if free_y else "shared"}},
    )
    fields = dict.fromkeys(field for row in rows for field in row)
    return Plot(chart, {"curves": {field: [row.get(field) for row in rows] for field in fields}})


def _in_years(table: Table) -> Table:
    """Beside numbers, a date is drawn as a year with a fraction."""
    name = "xs" if "xs" in table else "x"
    return table | {name: 1970 + np.asarray(table[name], dtype=float) / (365.2425 * DAY)}
