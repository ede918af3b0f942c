"""The clauses that captions are made of. Each is empty where it has nothing to say."""

from collections.abc import Iterable, Sequence

import numpy as np

from pdwidget.charts.panel import Axis, Line, Panel
from pdwidget.results.measure import Band

MOST_NAMED = 8


def sentence(*clauses: str) -> str:
    return "; ".join(filter(None, clauses)) + "."


def in_words(items: Iterable[str]) -> str:
    *first, last = [*items] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def features(titles: Sequence[str]) -> str:
    return in_words(titles) if len(titles) <= MOST_NAMED else f"each of {len(titles):,} features"


def averaged(rows: int | None, total: int | None, weighted: bool, grouped: bool) -> str:
    if rows is None:
        return ""
    count = f"a random sample of {rows:,} of {total:,}" if total and rows < total else f"{rows:,}"
    return f"{'weighted and ' * weighted}averaged {'within groups ' * grouped}over {count} rows"


def hidden_levels(axes: Iterable[Axis]) -> str:
    parts = [
        f"{axis.size:,} of the {axis.size + axis.hidden_levels:,} levels of {axis.title}"
        for axis in axes
        if axis.hidden_levels
    ]
    return f"only {in_words(parts)} are drawn" if parts else ""


def references(panels: Sequence[Panel]) -> str:
    centred = [(panel.axis, panel.reference) for panel in panels if panel.reference is not None]
    if not centred:
        return ""
    if all(panel.reference == 0 for panel in panels):
        return "the reference is each feature's first value"
    return f"the reference is {in_words(f'{axis.title} = {axis.texts[at]}' for axis, at in centred)}"


def bands(band: Band | None, lines: Sequence[Line]) -> str:
    banded = [(line.estimate, line.lower) for line in lines if line.lower is not None]
    if band is None:
        return "bands are pointwise intervals" if banded else ""
    usable = f" (at least {band.fewest} usable at each point)" if band.fewest < band.refits else ""
    if any((np.isnan(lower) > np.isnan(estimate)).any() for estimate, lower in banded):
        usable += ", and are left out where too few rows or refits give a value"
    return (
        f"bands are pointwise {100 * band.level:g}% confidence intervals "
        f"from {band.refits} {band.kind} refits{usable}"
    )


def ice(lines: Sequence[Line]) -> str:
    rows = {row for line in lines if line.ice_rows is not None for row in line.ice_rows.tolist()}
    return f"faint lines are the individual curves of {len(rows):,} rows" if rows else ""


def marks(panels: Sequence[Panel]) -> list[str]:
    has_rug = any(panel.axis.rug is not None and not panel.axis.discrete for panel in panels)
    has_counts = any(panel.axis.counts is not None and panel.axis.discrete for panel in panels)
    per_group = any(line.counts is not None for panel in panels for line in panel.lines)
    whose = "each group's" if per_group else "the"
    return [
        f"ticks show where {whose} rows lie" * has_rug,
        "counts are per group, in the legend's order" * (per_group and has_counts),
        '"correlated with" names a strongly correlated feature' * any(own.correlated_with for own in panels),
    ]
