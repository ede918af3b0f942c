"""The mean of the ICE lines in each cluster, or under the brush."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pdwidget.charts.overlays import Subset
from pdwidget.charts.panel import Panel
from pdwidget.charts.tables import pooled_ice
from pdwidget.common.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class SubsetMean:
    subset: Subset
    number: int  # of the subset
    source: int  # of the model and class
    label: str
    lines: Ints  # among the panel's pooled ICE lines
    estimate: Floats


def subset_means(panel: Panel, subsets: Sequence[Subset]) -> Iterator[SubsetMean]:
    """Over the groups of `by`, but per model and class."""
    carriers = [line for line in panel.lines if line.ice is not None]
    if not carriers or not subsets:
        return
    values, rows = pooled_ice(panel)
    sources = list(dict.fromkeys((line.model, line.target) for line in carriers))
    source_of = np.repeat(
        [sources.index((line.model, line.target)) for line in carriers],
        [len(line.estimate if line.ice is None else line.ice) for line in carriers],
    )
    for number, subset in enumerate(subsets):
        weight_of = dict(zip(subset.rows.tolist(), subset.weights.tolist(), strict=True))
        for at, names in enumerate(sources):
            chosen = np.flatnonzero(np.isin(rows, subset.rows) & (source_of == at))
            weights = np.array([weight_of[row] for row in rows[chosen].tolist()])
            if not weights.sum():
                continue
            suffix = [str(name) for name in names if name is not None and len(sources) > 1]
            estimate = np.average(values[chosen], axis=0, weights=weights)
            yield SubsetMean(subset, number, at, " · ".join([subset.label, *suffix]), chosen, estimate)
