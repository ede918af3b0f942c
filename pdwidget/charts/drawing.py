"""One panel, ready to draw: its look and its tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdwidget.charts import tables
from pdwidget.charts.axes import XAxis, YAxis, missing_room
from pdwidget.charts.ice import Ice, SubsetMean, ice_of, subset_means
from pdwidget.charts.layers import Layers, Look
from pdwidget.charts.legend import DASHES, SHAPES, CurveStyle, Key, key, unused_style
from pdwidget.charts.marks import Layer, VegaSpec, layer_chart
from pdwidget.charts.panel import Focus, Line, Observed, Panel, Subset
from pdwidget.charts.plot import Columns, Plot, drawable, wrapped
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
        layers = Layers(look, lambda table: Layer.on(f"{name}_{table}"), list(self.y_domain)).all()
        chart = layer_chart(layers, round(self.width, 1), self.height)
        return Plot(chart, {f"{name}_{table}": columns for table, columns in data.items()})


def series_of(drawings: Sequence[Drawing]) -> list[CurveStyle]:
    """What one legend lists for these panels."""
    return list({each.label: each for drawing in drawings for each in drawing.look.series}.values())


def template(look: Look) -> VegaSpec:
    """For the live view, which fills the named tables and sets `y_domain` and `hovered`."""
    layers = Layers(look, Layer.on, {"expr": "y_domain"}).all()
    return {
        "layer": layers,
        "params": [{"name": "y_domain", "value": [0, 1]}, {"name": "hovered", "value": False}],
    }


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
    axis, y = panel.axis, YAxis.of(y_domain, theme, panel.is_ratio)
    y_title = wrapped(focus.y_title, size[1], theme) if focus and focus.y_title else ()
    left = y.extent * y_labels + 1.7 * theme.font_size * len(y_title)
    width = max(size[0] - left - missing_room(axis, theme), 40)
    step, log = width / max(axis.size, 1), bool(focus and focus.log_x)
    series = [styles[key(line)] for line in panel.lines]
    lines = [(each.label, line) for each, line in zip(series, panel.lines, strict=True)]
    split = _first_of_each_group(lines)

    # Every panel takes its further styles in one order, so that one legend serves them all.
    taken = list(styles.values())
    for subset in subsets:
        style = unused_style(subset.label, taken, theme)
        taken.append(replace(style, colour=theme.highlight) if subset.brushed else style)
    marked = {}
    for mean in subset_means(panel, subsets):
        series.append(style := _of_source(taken[len(styles) + mean.number], mean))
        lines.append((style.label, Line(mean.estimate, group=mean.label)))
        marked[style] = (mean.subset, mean.lines)
    ice = ice_of(panel, series[: len(panel.lines)], marked, theme)

    bars = panel.bars
    is_of_bins = bars is not None and bars.edges is None  # dots would hide its observed points
    data = {"curve": tables.curve_table(axis, lines, focus, dots=not is_of_bins)}
    if panel.is_ratio:
        data["curve"]["is_reference"] = np.tile(np.arange(len(axis.levels)) == panel.reference, len(lines))
    if any(line.mark for line in panel.lines):
        data["marks"] = tables.mark_table(axis, data["curve"], [line for _, line in lines])
    if bars and is_of_bins:
        data["bars"], split = tables.bars_table(axis, bars.weights, width), {}
    elif axis.discrete:
        data |= tables.count_tables(axis, split, step, theme)
    elif bars and bars.edges is not None and axis.size > 1:
        data["histogram"], split = tables.histogram_table(axis, bars.edges, bars.weights, log), {}
    elif (rug := tables.rug_table(axis, split, log)) is not None:
        data["rug"] = rug
    is_pooled = len(data) > 1 and not split and any(line.group is not None for line in panel.lines)
    if panel.observed:
        seen = _observed_styles(panel.observed, panel.lines, series, theme, is_of_bins)
        places = {group: (style.label, at - (len(lines) - 1) / 2) for group, (style, at) in seen.items()}
        data["observed"] = tables.observed_table(axis, panel.observed, places)
        series += [style for style, _ in seen.values()]
    groups = focus.groups if focus else ()
    for label, _ in groups:
        taken.append(unused_style(label, taken, theme, joined=False))
        series.append(taken[-1])

    wanted = {
        "band": any(line.lower is not None for line in panel.lines),
        "dots": data["curve"]["dot"][~data["curve"]["place"]].any(),
        "missing": axis.has_missing,
        "reference": panel.is_ratio,
        "zero": panel.reference is not None or any(METHODS[line.method].contrast for line in panel.lines),
        "rows": axis.counts is not None or "bars" in data,
        "pooled": is_pooled and "marks" not in data,
        "steps": focus and focus.steps,
        "groups": len(groups) > 1,
    } | {
        name: name in data
        for name in ("rug", "counts", "count_bars", "bars", "histogram", "observed", "marks")
    }
    look = Look(
        XAxis.of(axis, width, theme, log=log, marked="marks" in data),
        y,
        tuple(series),
        theme,
        frozenset(name for name, present in wanted.items() if present),
        dodge=min(round(0.7 * min(step, 50) / len(lines)), 8) if len(lines) > 1 else 0,
        lanes=len(split),
        observed_shift=round(min(0.7 * theme.font_size, step / 4)) if axis.discrete and panel.observed else 0,
        weight_name=bars.name if bars else "Rows",
        y_labels=y_labels,
        y_title=y_title,
    )
    return Drawing(panel, look, data, ice, y_domain, width, size[1])


def _observed_styles(
    observed: Observed, lines: Sequence[Line], styles: Sequence[CurveStyle], theme: Theme, leads: bool
) -> dict[str | None, tuple[CurveStyle, int]]:
    """Each with the curve that it stands beside, and whose colour or, in grey, whose marker it takes."""
    plain = CurveStyle(tables.OBSERVED, theme.ink if leads else theme.muted, shape="diamond", joined=False)
    groups = [line.group for line in lines]
    found: dict[str | None, tuple[CurveStyle, int]] = {}
    for group in dict.fromkeys(observed.groups):
        curve = styles[groups.index(group)]
        at = len(groups) - 1 - groups[::-1].index(group)  # it stands after the last of its curves
        style = replace(plain, colour=curve.colour) if theme.in_colour else replace(plain, shape=curve.shape)
        name = curve.label if groups.count(group) == 1 else drawable(group)
        found[group] = replace(style, label=f"{tables.OBSERVED} · {name}"), at
    return found or {None: (plain, len(lines) - 1)}


def _first_of_each_group(lines: Sequence[tuple[str, Line]]) -> dict[str, Line]:
    """By their labels, of the lines that know their group's rows."""
    first = {line.group: (label, line) for label, line in reversed(lines) if line.counts is not None}
    return {label: line for label, line in lines if (label, line) in first.values()}


def _of_source(style: CurveStyle, mean: SubsetMean) -> CurveStyle:
    """A subset keeps its colour, and its pattern tells models and classes apart."""
    pattern = (SHAPES.index(style.shape) + mean.source) % len(SHAPES)
    return replace(style, label=drawable(mean.label), dash=DASHES[pattern], shape=SHAPES[pattern])
