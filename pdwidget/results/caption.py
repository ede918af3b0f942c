"""The sentence that goes under a figure of curves."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from pdwidget.charts.panel import Panel
from pdwidget.common.methods import METHODS

if TYPE_CHECKING:
    from pdwidget.results.curves import Curves

MOST_NAMED = 8


def caption(curves: "Curves") -> str:
    methods = in_words(_method(name) for name in curves.methods)
    titles = [panel.axis.title for panel in curves.panels]
    features = in_words(titles) if len(titles) <= MOST_NAMED else f"each of {len(titles)} features"
    models = list(dict.fromkeys(line.model for line in curves.lines if line.model))
    opening = [
        f"{curves.label}, as a function of {features}: {methods}",
        f"for {in_words(models)}" if models else "",
        f"by {curves.by}" if curves.by else "",
        _rows(curves),
    ]
    clauses = [", ".join(filter(None, opening)), _references(curves), _band(curves), _ice(curves)]
    if any(panel.axis.rug is not None and panel.axis.kind != "categorical" for panel in curves.panels):
        clauses.append("ticks show where the rows lie")
    if any(panel.correlated_with for panel in curves.panels):
        clauses.append('"tied to" names a strongly correlated feature')
    return "; ".join(filter(None, clauses)) + "."


def in_words(items: Iterable[str]) -> str:
    *first, last = [*items] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def _method(name: str) -> str:
    kind, _, variant = METHODS[name].title.lower().partition(", ")
    return f"{kind} ({variant})" if variant else kind


def _rows(curves: "Curves") -> str:
    if curves.rows is None:
        return ""
    sampled = curves.total_rows is not None and curves.rows < curves.total_rows
    rows = f"a random sample of {curves.rows:,} of {curves.total_rows:,}" if sampled else f"{curves.rows:,}"
    words = (
        f"{'weighted and ' * curves.weighted}averaged {'within groups ' * bool(curves.by)}over {rows} rows"
    )
    has_twins = any(METHODS[name].twins for name in curves.methods)
    return f"{words} (for twins, those with enough plausible twins)" if has_twins else words


def _references(curves: "Curves") -> str:
    centred = [panel for panel in curves.panels if panel.reference is not None]
    if not centred:
        return ""
    if len(centred) == len(curves.panels) and all(panel.reference == 0 for panel in centred):
        return "the reference is each feature's first value"
    return f"the reference is {in_words(map(_reference, centred))}"


def _reference(panel: Panel) -> str:
    return f"{panel.axis.title} = {panel.axis.texts[panel.reference or 0]}"


def _band(curves: "Curves") -> str:
    band = curves.band
    if band is None:
        return "bands are pointwise intervals" if any(line.lower is not None for line in curves.lines) else ""
    usable = f" (at least {band.fewest} usable at each point)" if band.fewest < band.refits else ""
    if any(
        (np.isnan(line.lower) > np.isnan(line.estimate)).any()
        for line in curves.lines
        if line.lower is not None
    ):
        usable += ", and are left out where too few rows or refits give a value"
    return (
        f"bands are pointwise {100 * band.level:g}% confidence intervals "
        f"from {band.refits} {band.kind} refits{usable}"
    )


def _ice(curves: "Curves") -> str:
    rows = {row for line in curves.lines if line.ice_rows is not None for row in line.ice_rows.tolist()}
    return f"faint lines are the individual curves of {len(rows):,} rows" if rows else ""
