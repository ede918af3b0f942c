"""Grids for other uses than a panel's curve: a few values to set, two to compare, or a row's own."""

import math
from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, default_grid, point_texts
from pdwidget.data.rounding import rounded

STEPS_BEYOND = 5  # from the end of the grid to a row's value
MOST_NUMBERS = 5


def few_points(grid: Grid, levels: int, shares: Sequence[float]) -> Grid:
    """Of a panel's grid: the commonest levels, all of a few numbers, or else the feature's quantiles."""
    feature = grid.feature

    def compute() -> Grid:
        if feature.categorical:
            return grid[np.sort(np.argsort(-grid.counts(np.empty(0)), kind="stable")[:levels])]
        if len(grid.present) <= MOST_NUMBERS:
            return grid
        # Values that rows really have read better in a legend than the grid's, which may lie between them.
        ordered = feature.ordered()
        values = np.unique(np.quantile(ordered, shares, method="nearest"))
        if len(values) < 3:
            values = np.unique(np.quantile(grid.present, shares, method="nearest"))
        return rounded(Grid(feature, np.append(values, [np.nan] * grid.has_missing)), ordered)

    return cached(("few points", grid.key, levels, tuple(shares)), compute)


def through_values(grid: Grid, values: Floats) -> Grid:
    """With the rows' own values, and a few points on the way to any that lies beyond an end."""
    feature, numbers, present = grid.feature, np.union1d(grid.numbers, values), values[~np.isnan(values)]
    if len(numbers) == len(grid):
        return grid
    if feature.holds == "numbers" and len(present) and len(grid.present) > 2 * STEPS_BEYOND:
        low, high = grid.present[[0, -1]]
        for end, value in ((low, min(present.min(), low)), (high, max(present.max(), high))):
            steps = np.linspace(end, value, STEPS_BEYOND + 1)[1:-1]
            numbers = np.union1d(numbers, steps.round() if feature.kind == "integer" else steps)
    return cached(("grid", feature, numbers.tobytes()), lambda: Grid(feature, numbers))


def default_compared(feature: Feature) -> Grid:
    """A number's lower and upper quartiles, or else the levels."""

    def compute() -> Grid:
        if feature.categorical or feature.extent[0] == feature.extent[1]:
            return default_grid(feature, 2)
        ordered = feature.ordered()
        ends = quartiles(ordered)
        if ends[0] == ends[1]:
            above, below = ordered[ordered > ends[0]], ordered[ordered < ends[0]]
            rest = max(above, below, key=len)
            ends = np.sort([ends[0], rest[len(rest) // 2]])
        return rounded(Grid(feature, ends), ordered)

    return cached(("compared values", feature), compute)


def quartiles(ordered: Floats) -> Floats:
    """Observed values, since a column of numbers may hold codes."""
    return np.quantile(ordered, [0.25, 0.75], method="inverted_cdf")


def compared_texts(grid: Grid) -> list[str]:
    """A short number stays whole. A long one keeps four digits of its distance from the nearest other."""
    points = grid.present
    if grid.feature.holds != "numbers" or len(points) < 2:
        return point_texts(grid)
    decimals = 3 - math.floor(math.log10(np.diff(points).min()))
    short = np.array([float(f"{point:.6g}") for point in points])
    is_short = np.abs(short - points) <= np.minimum(1e-7 * np.abs(points), 10.0**-decimals)
    return [f"{own:.15g}" for own in np.where(is_short, short, points.round(max(decimals, 0)))]
