"""A panel's numbers as the tables that its layers draw."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from pdwidget.charts.axes import MOST_DOTTED, positions
from pdwidget.charts.panel import Axis, Focus, Line, Observed
from pdwidget.charts.plot import Columns, drawable, stacked
from pdwidget.charts.ranges import to_axis
from pdwidget.charts.theme import Theme
from pdwidget.common.arrays import Floats
from pdwidget.common.methods import MISSING

OBSERVED = "Observed"
RUG_STEPS = 400


def curve_table(
    axis: Axis, lines: Sequence[tuple[str, Line]], focus: Focus | None = None, dots: bool = True
) -> Columns:
    """One row per point. `place` is 0 on the axis, and 1 for the missing value, which is drawn apart."""
    points = len(axis.levels)
    blank = np.full(points, np.nan)
    shared = {
        "x": _with_missing(positions(axis), axis),
        "place": np.arange(points) >= axis.size,
        "at": [drawable(text) for text in axis.texts] if axis.kind == "categorical" else axis.texts,
    }
    merged = {level: at for at, (_, levels) in enumerate(focus.groups) for level in levels} if focus else {}
    groups = [merged.get(level or "") for level in axis.levels]
    tables = []
    for at, (label, line) in enumerate(lines):
        known = np.isfinite(line.estimate)
        unknown = np.concatenate([[True], ~known[: axis.size], [True, True]])
        alone = unknown[:points] & unknown[2 : points + 2] & known
        counts = axis.counts if line.counts is None else line.counts
        recoloured = focus and merged and at == 0
        tables.append(
            {
                **shared,
                "series": [label if g is None else focus.groups[g][0] for g in groups]  # type: ignore[union-attr]
                if recoloured
                else [label] * points,
                "rows": blank if counts is None else counts.astype(float),
                "pooled": np.full(points, line.group is not None and line.counts is None),
                "estimate": line.estimate.astype(float),
                "lower": blank if line.lower is None else line.lower,
                "upper": blank if line.upper is None else line.upper,
                "dot": alone | (dots and axis.size <= MOST_DOTTED),
                "dodge": np.full(points, at - (len(lines) - 1) / 2),
                "group": np.array([np.nan if g is None else g + 1.0 for g in groups])
                if recoloured
                else blank,
            }
        )
    return stacked(tables)


def mark_table(axis: Axis, curve: Columns, lines: Sequence[Line]) -> Columns:
    """The marked points of a `curve_table`. A warning reads towards the middle of the panel."""
    marks = {at * len(axis.levels) + own.mark.point: own.mark for at, own in enumerate(lines) if own.mark}
    table = {
        name: column[list(marks)] if isinstance(column, np.ndarray) else [column[at] for at in marks]
        for name, column in curve.items()
    }
    x = np.arange(axis.size) if axis.discrete else axis.values[: axis.size]
    is_left = [own.point < axis.size and 2 * x[own.point] < x[0] + x[-1] for own in marks.values()]
    warnings = [own.warning for own in marks.values()]
    return table | {"warning": warnings, "align": ["left" if own else "right" for own in is_left]}


def rug_table(axis: Axis, groups: Mapping[str, Line], log: bool) -> Columns | None:
    """One lane of ticks for each of the groups, from the top down; with none, one lane for all rows."""
    if axis.rug is None or not axis.size:
        return None
    rugs = {label: line.rug for label, line in groups.items()} or {"": axis.rug}
    lanes = []
    for at, (label, rug) in enumerate(rugs.items()):
        x = _as_drawn(np.empty(0) if rug is None else rug, axis.values[0], axis.values[axis.size - 1], log)
        lane = {"series": [label] * len(x), "lane": np.full(len(x), len(rugs) - 1 - at)}
        lanes.append({"x": x} | (lane if groups else {}))
    return stacked(lanes)


def _as_drawn(rug: Floats, low: float, high: float, log: bool) -> Floats:
    """The middles of the steps of the axis that hold a value, so that no export has a row's exact value."""
    start, end = to_axis([low, high], log).tolist()
    step = (end - start) / RUG_STEPS
    steps = (to_axis(rug[(rug >= low) & (rug <= high)], log) - start) / (step or 1)
    middles = start + step * (np.bincount(np.minimum(steps.astype(int), RUG_STEPS - 1)).nonzero()[0] + 0.5)
    return np.exp(middles) if log else middles


def count_tables(axis: Axis, groups: Mapping[str, Line], step: float, theme: Theme) -> dict[str, Columns]:
    """The rows at each level: in figures where they fit in the `step` between levels, and else as bars."""
    if axis.counts is None or not axis.size:
        return {}
    counts = np.array([line.counts for line in groups.values()] or [axis.counts])[:, : axis.size]
    texts = ["n=" + "+".join(map(str, level)) for level in counts.T]
    if 0.9 * max(map(theme.text_width, texts)) < step:
        return {"counts": {"x": positions(axis), "text": texts}}
    bars = [
        {
            "x": positions(axis),
            "rows": own,
            "share": own / max(counts.max(), 1),
            "series": [label] * axis.size,
            "dodge": np.full(axis.size, at - (len(counts) - 1) / 2),
        }
        for at, (label, own) in enumerate(zip(groups or [""], counts, strict=True))
    ]
    return {"count_bars": stacked(bars)}


def bars_table(axis: Axis, weights: Floats, width: float) -> Columns:
    """A bar under each point. They are as wide as the closest points allow."""
    places = np.arange(axis.size + 1.0) if axis.discrete else axis.values[: axis.size]
    closest = np.diff(places).min() / np.ptp(places) if len(places) > 1 else 1
    return {
        "x": _with_missing(positions(axis), axis),
        "place": np.arange(len(weights)) >= axis.size,
        "rows": weights,
        "share": weights / (weights.max() or 1),
        "wide": np.full(len(weights), np.clip(round(0.7 * width * closest), 4, 20)),
    }


def histogram_table(axis: Axis, edges: Floats, counts: Floats, log: bool) -> Columns:
    """Heights are densities, so that bins of unequal width compare fairly."""
    widths = np.diff(np.log(edges) if log else edges)
    density = counts / np.where(widths > 0, widths, np.inf)
    edges = np.clip(edges, axis.values[0], axis.values[axis.size - 1]).astype(float)
    seen = (np.diff(edges) > 0) & (counts > 0)
    share = density[seen] / (density[seen].max(initial=0) or 1)
    return {"x": edges[:-1][seen], "x2": edges[1:][seen], "rows": counts[seen], "share": share}


def observed_table(axis: Axis, observed: Observed, series: Mapping[str | None, tuple[str, float]]) -> Columns:
    """Only what lies within the panel. `series` has each group's label, and the dodge of its curve."""
    groups = observed.groups or [None] * len(observed.levels)
    apart = np.array([level == MISSING for level in observed.levels], dtype=bool)
    x: Any
    if axis.discrete:
        names = dict(zip(axis.texts, positions(axis), strict=False))
        points = zip(observed.values, observed.levels, strict=True)
        x = [names.get(f"{value:g}" if level is None else level) for value, level in points]
        inside = np.array([name is not None for name in x], dtype=bool)
    else:
        x = np.asarray(observed.values, dtype=float)
        inside = (x >= axis.values[0]) & (x <= axis.values[max(axis.size - 1, 0)])
    kept = np.flatnonzero((inside | (apart & axis.has_missing)) & np.isfinite(observed.estimate))
    return {
        "x": [x[at] for at in kept] if isinstance(x, list) else x[kept],
        "place": apart[kept],
        "series": [series[groups[at]][0] for at in kept],
        "dodge": np.array([series[groups[at]][1] for at in kept]),
        "estimate": np.asarray(observed.estimate, dtype=float)[kept],
        "lower": observed.lower[kept],
        "upper": observed.upper[kept],
        "rows": np.asarray(observed.count)[kept],
    }


def _with_missing(places: Any, axis: Axis) -> Any:
    if not axis.has_missing:
        return places
    return [*places, None] if isinstance(places, list) else np.append(places, np.nan)
