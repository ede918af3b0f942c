"""One panel, ready to draw: its look and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import altair as alt

from pdwidget.charts import tables
from pdwidget.charts.axes import XAxis, YAxis
from pdwidget.charts.ice import Ice, SubsetMean, ice_of, subset_means
from pdwidget.charts.layers import MISSING_ROOM, Layers, Look
from pdwidget.charts.legend import CurveStyle, Key, key, nth
from pdwidget.charts.overlays import Focus, Subset
from pdwidget.charts.panel import Line, Panel
from pdwidget.charts.plot import Columns, Plot, drawable, source
from pdwidget.charts.ranges import Range
from pdwidget.charts.theme import Theme
from pdwidget.common.methods import METHODS
from pdwidget.common.progress import checkpoint


@dataclass(frozen=True, eq=False)
class Drawing:
    panel: Panel
    look: Look
    tables: dict[str, Columns]
    ice: Ice | None
    y_domain: Range
    width: float  # of the plotting area
    height: float

    @property
    def all_parts(self) -> frozenset[str]:
        """In an export, ICE lines are marks like any other."""
        return self.look.parts | ({"ice"} if self.ice else set())

    def all_tables(self) -> dict[str, Columns]:
        return self.tables | ({"ice": self.ice.table()} if self.ice else {})

    def plot(self, name: str, **changes: Any) -> Plot:
        checkpoint()  # many panels take seconds
        look, data = replace(self.look, parts=self.all_parts, **changes), self.all_tables()
        layers = Layers(look, lambda table: source(f"{name}_{table}"), list(self.y_domain)).all()
        chart = alt.LayerChart(layer=layers, width=round(self.width, 1), height=self.height)
        return Plot(chart, {f"{name}_{table}": columns for table, columns in data.items()})


def series_of(drawings: Sequence[Drawing]) -> list[CurveStyle]:
    """What one legend lists for these panels."""
    return list({each.label: each for drawing in drawings for each in drawing.look.series}.values())


def template(look: Look) -> alt.LayerChart:
    """For the live view, which fills the named tables and sets `y_domain`."""
    layers = Layers(look, source, {"expr": "y_domain"}).all()
    return alt.LayerChart(layer=layers, params=[alt.VariableParameter(name="y_domain", value=[0, 1])])


def draw(
    panel: Panel,
    styles: dict[Key, CurveStyle],
    subsets: Sequence[Subset],
    y_domain: Range,
    size: tuple[float, float],
    theme: Theme,
    focus: Focus | None = None,
    y_labels: bool = True,
) -> Drawing:
    """`size` is the width with the axis, and the height of the plotting area."""
    axis, y = panel.axis, YAxis.of(y_domain, theme)
    width = max(size[0] - y.extent * y_labels - MISSING_ROOM * theme.font_size * axis.has_missing, 40)
    series = [styles[key(line)] for line in panel.lines]
    lines = [(each.label, line) for each, line in zip(series, panel.lines, strict=True)]
    marked = {}
    for mean in subset_means(panel, subsets):
        series.append(style := _subset_style(mean, len(styles), theme))
        lines.append((style.label, Line(mean.estimate)))
        marked[style] = (mean.subset, mean.lines)
    ice = ice_of(panel, series[: len(panel.lines)], marked, theme)

    data = {"curve": tables.curve_table(axis, lines, focus), **_ground(panel, focus)}
    if focus and focus.observed is not None:
        data["observed"] = tables.observed_table(axis, focus.observed)
        series.append(CurveStyle(tables.OBSERVED, theme.muted, shape="diamond", joined=False))
    groups = focus.groups if focus else ()
    series += [nth(label, at + 1, 0, theme, joined=False) for at, (label, _) in enumerate(groups)]

    step = width / max(axis.size, 1)
    roomy = "counts" in data and theme.text_width(f"n={data['counts']['rows'].max()}") * 0.9 < step
    wanted = {
        "band": any(line.lower is not None for line in panel.lines),
        "dots": data["curve"]["dot"][~data["curve"]["place"]].any(),
        "missing": axis.has_missing,
        "zero": panel.reference is not None or any(METHODS[line.method].contrast for line in panel.lines),
        "rows": axis.counts is not None,
        "counts": roomy,
        "count_bars": "counts" in data and not roomy,
        "groups": len(groups) > 1,
    } | {name: name in data for name in ("rug", "histogram", "observed")}
    look = Look(
        XAxis.of(axis, width, theme, log=bool(focus and focus.log_x)),
        y,
        tuple(series),
        theme,
        frozenset(name for name, present in wanted.items() if present),
        dodge=min(round(0.7 * min(step, 50) / len(lines)), 8) if len(lines) > 1 else 0,
        observed_shift=round(min(0.7 * theme.font_size, step / 4)) if "counts" in data and focus else 0,
        y_labels=y_labels,
    )
    return Drawing(panel, look, data, ice, y_domain, width, size[1])


def _ground(panel: Panel, focus: Focus | None) -> dict[str, Columns]:
    axis = panel.axis
    if axis.kind == "categorical":
        name, table = "counts", tables.count_table(axis)
    elif focus and focus.histogram and axis.size > 1:
        name, table = "histogram", tables.histogram_table(axis, *focus.histogram)
    else:
        name, table = "rug", tables.rug_table(axis)
    return {} if table is None else {name: table}


def _subset_style(mean: SubsetMean, taken: int, theme: Theme) -> CurveStyle:
    """`taken` styles belong to the curves themselves."""
    colour = taken + mean.number
    style = nth(drawable(mean.label), colour, mean.source + (0 if theme.in_colour else colour), theme)
    return replace(style, colour=theme.highlight) if mean.subset.brushed else style
