"""The bins of a feature: those in which the outcome is observed, and those of its histogram."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.data.feature import Feature, finite
from pdwidget.data.grid import TRIM, Grid
from pdwidget.data.rounding import rounded

ROWS_PER_BIN = 25
CUT_ROWS = 100_000  # only the cuts come from a sample: sorting a long column takes longer than all the rest
HISTOGRAM_BINS = 30


@dataclass(frozen=True, eq=False)
class Bins:
    """A number above `cuts[k - 1]` and at most `cuts[k]` is in bin k. The missing values are the last bin."""

    grid: Grid  # each bin's level or median
    cuts: Floats

    @classmethod
    def at(cls, grid: Grid) -> "Bins":
        """One for each point."""
        return cls(grid, grid.present[:-1])

    @property
    def texts(self) -> list[str | None]:
        """Each bin's range, where it has one."""
        feature = self.grid.feature
        if feature.categorical or not len(self.cuts):
            return [None] * len(self.grid)
        dates = Grid(feature, self.cuts).texts
        ends = [date or str(cut).removesuffix(".0") for date, cut in zip(dates, self.cuts, strict=True)]
        inner = (f"> {low}, ≤ {high}" for low, high in pairwise(ends))
        return [f"≤ {ends[0]}", *inner, f"> {ends[-1]}", *[None] * self.grid.has_missing]


def quantile_bins(feature: Feature, most: int, weights: Floats | None, groups: int = 1) -> Bins:
    """Of about equally many rows, and with enough for each of some `groups`."""
    rows = len(feature.series)
    drawn: Ints | slice = slice(None)
    if rows > CUT_ROWS:
        drawn = np.sort(np.random.default_rng(0).choice(rows, CUT_ROWS, replace=False))
    numbers = feature.numbers(drawn)
    ordered = np.sort(finite(numbers if weights is None else numbers[weights[drawn] > 0]))
    ordered = ordered if len(ordered) else feature.sketch
    starts = bin_starts(ordered, most, groups)
    stops = np.append(starts[1:], len(ordered))
    points, cuts = ordered[(starts + stops - 1) // 2], ordered[stops[:-1] - 1]
    marks = rounded(Grid(feature, np.union1d(points, cuts)), ordered)
    points, cuts = (marks.numbers[marks.nearest(own)] for own in (points, cuts))
    is_apart = points[1:] > cuts  # else rounding has moved a median out of its bin, which joins the one below
    points = np.concatenate([points[:1], points[1:][is_apart], [np.nan] * (feature.missing_count > 0)])
    return Bins(Grid(feature, points), cuts[is_apart])


def bin_starts(ordered: Floats, most: int, groups: int = 1) -> Ints:
    """Equal values share a bin, and a few distinct values get one each."""
    starts = np.flatnonzero(np.append(True, ordered[1:] != ordered[:-1]))
    if len(starts) <= most:
        return starts
    bins = np.clip(len(ordered) // (ROWS_PER_BIN * groups), 2, most)
    middles = (starts + np.append(starts[1:], len(ordered))) / 2
    return starts[np.unique((middles * bins / len(ordered)).astype(int), return_index=True)[1]]


def histogram(ordered: Floats, whole: bool, log: bool = False) -> tuple[Floats, Ints]:
    """
    Edges and counts, in bins that are equally wide on a linear or a `log` axis. Edges lie between `whole`
    numbers, and on a linear axis each bin spans equally many of them, so no comb appears.
    """
    ordered = ordered[ordered > 0] if log else ordered
    if not len(ordered):
        return np.zeros(1), np.zeros(0, dtype=int)
    # Far outliers, which no grid reaches, would leave a few bins for all the other rows.
    places = np.log(ordered) if log else ordered
    inner, outer = np.quantile(places, [TRIM, 1 - TRIM], method="nearest")
    reach = (outer - inner) / 2 or np.inf
    low, high = ordered[(places >= inner - reach) & (places <= outer + reach)][[0, -1]]
    bins = min(HISTOGRAM_BINS, int(2 * np.sqrt(len(ordered))))
    if log and whole:
        edges = np.unique(np.geomspace(low, high + 1, bins + 1).round()) - 0.5
    elif whole or low == high:
        width = np.ceil((high - low + 1) / bins)
        edges = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    else:
        edges = (np.geomspace if log else np.linspace)(low, high, bins + 1)
    return edges, np.histogram(ordered, edges)[0]
