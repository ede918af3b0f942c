"""A panel's numbers as the tables that its layers draw."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pdwidget.charts.axes import MOST_DOTTED, positions
from pdwidget.charts.overlays import Focus, Observed
from pdwidget.charts.panel import Axis, Line
from pdwidget.charts.plot import Columns, drawable, stacked
from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.methods import MISSING

OBSERVED = "Observed"


def curve_table(axis: Axis, lines: Sequence[tuple[str, Line]], focus: Focus | None = None) -> Columns:
    """One row per point. `place` is 0 on the axis, and 1 for the missing value, which is drawn apart."""
    points = len(axis.levels)
    blank = np.full(points, np.nan)
    shared = {
        "x": _with_missing(positions(axis), axis),
        "place": np.arange(points) >= axis.size,
        "at": [drawable(text) for text in axis.texts],
        "rows": blank if axis.counts is None else axis.counts.astype(float),
    }
    merged = {level: at for at, (_, levels) in enumerate(focus.groups) for level in levels} if focus else {}
    groups = [merged.get(level or "") for level in axis.levels]
    tables = []
    for at, (label, line) in enumerate(lines):
        known = np.pad(np.isfinite(line.estimate[: axis.size]), (1, 2))
        alone = ~known[:points] & ~known[2 : points + 2]
        recoloured = focus and merged and at == 0
        tables.append(
            {
                **shared,
                "series": [label if g is None else focus.groups[g][0] for g in groups]  # type: ignore[union-attr]
                if recoloured
                else [label] * points,
                "estimate": line.estimate.astype(float),
                "lower": blank if line.lower is None else line.lower,
                "upper": blank if line.upper is None else line.upper,
                "dot": alone | (axis.size <= MOST_DOTTED),
                "dodge": np.full(points, at - (len(lines) - 1) / 2),
                "group": np.array([np.nan if g is None else g + 1.0 for g in groups])
                if recoloured
                else blank,
            }
        )
    return stacked(tables)


def rug_table(axis: Axis) -> Columns | None:
    if axis.rug is None or not axis.size:
        return None
    rug = np.unique(axis.rug)
    return {"x": rug[(rug >= axis.values[0]) & (rug <= axis.values[axis.size - 1])].astype(float)}


def count_table(axis: Axis) -> Columns | None:
    if axis.counts is None or not axis.size:
        return None
    counts = axis.counts[: axis.size]
    return {"x": positions(axis), "rows": counts, "share": counts / max(counts.max(), 1)}


def histogram_table(axis: Axis, edges: Floats, counts: Ints) -> Columns:
    """Heights are densities, so that bins of unequal width compare fairly."""
    density = counts / np.where(np.diff(edges) > 0, np.diff(edges), np.inf)
    edges = np.clip(edges, axis.values[0], axis.values[axis.size - 1]).astype(float)
    seen = (np.diff(edges) > 0) & (counts > 0)
    share = density[seen] / (density[seen].max(initial=0) or 1)
    return {"x": edges[:-1][seen], "x2": edges[1:][seen], "rows": counts[seen], "share": share}


def observed_table(axis: Axis, observed: Observed) -> Columns:
    """Only what lies within the panel."""
    apart = np.array([level == MISSING for level in observed.levels])
    x: Any
    if axis.kind == "categorical":
        names = dict(zip(axis.levels, positions(axis), strict=False))
        x = [names.get(level) for level in observed.levels]
        inside = np.array([name is not None for name in x])
    else:
        x = np.asarray(observed.values, dtype=float)
        inside = (x >= axis.values[0]) & (x <= axis.values[max(axis.size - 1, 0)])
    kept = np.flatnonzero((inside | (apart & axis.has_missing)) & np.isfinite(observed.estimate))
    return {
        "x": [x[at] for at in kept] if isinstance(x, list) else x[kept],
        "place": apart[kept],
        "series": [OBSERVED] * len(kept),
        "estimate": np.asarray(observed.estimate, dtype=float)[kept],
        "rows": np.asarray(observed.count)[kept],
    }


def _with_missing(places: Any, axis: Axis) -> Any:
    if not axis.has_missing:
        return places
    return [*places, None] if isinstance(places, list) else np.append(places, np.nan)
