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


def interventions(names: Iterable[str | None]) -> str:
    named = list(dict.fromkeys(filter(None, names)))
    return f"with every row set {in_words(f'to {name}' for name in named)}" if named else ""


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


def band_method(band: Band) -> str:
    how = f"from {band.refits} {band.kind} refits" if band.refits else "by the delta method"
    if band.refits and band.fewest and band.fewest < band.refits:
        how += f" (at least {band.fewest} usable at each point)"
    return how + (f", allowing for {band.groups:,} groups of rows" if band.groups else "")


def bands(band: Band | None, lines: Sequence[Line], is_ratio: bool = False) -> str:
    banded = [(line.estimate, line.lower) for line in lines if line.lower is not None]
    if band is None:
        return "bands are pointwise intervals" if banded else ""
    how = band_method(band) + ", on the log scale" * is_ratio
    if any((np.isnan(lower) > np.isnan(estimate)).any() for estimate, lower in banded):
        how += f", and are left out where too few rows{' or refits' * bool(band.refits)} give a value"
    level = f"{100 * band.level:g}%"
    if band.simultaneous:
        return f"bands are simultaneous (sup-t) {level} confidence bands for each whole curve, {how}"
    return f"bands are pointwise {level} confidence intervals {how}"


def flatness(panels: Sequence[Panel]) -> str:
    """Several lines in a panel would need their names too, so their p-values are left to the table."""
    tested = [(panel, line.p_flat) for panel in panels for line in panel.lines if line.p_flat is not None]
    if len(tested) > MOST_NAMED or any(len(panel.lines) > 1 for panel, _ in tested):
        return "p-values for a flat curve are in the table of curves"
    parts = [f"{'p < 0.001' if p < 0.001 else f'p = {p:.2g}'} for {panel.axis.title}" for panel, p in tested]
    return f"the sup-t test of a flat curve gives {in_words(parts)}" if parts else ""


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
