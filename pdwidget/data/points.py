"""Grids for other uses than a panel's curve: a few values to set, two to compare, or a row's own."""

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached
from pdwidget.data.grid import Grid

STEPS_BEYOND = 5  # from the end of the grid to a row's value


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
