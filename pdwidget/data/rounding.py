"""A default grid is made of the data's own values, and every export holds it. So rare ones are rounded."""

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.data.cells import series_of
from pdwidget.data.grid import Grid

SHARED_BY = 3  # a value that this many rows hold is nobody's own
ROWS_PER_CODE = 4  # a column with this many rows to a value may hold codes, which the model looks up
LEAST_STEPS = 100  # along the axis
DAY = 86_400_000
TIME_UNITS = (DAY, 3_600_000, 60_000, 1_000, 1)  # in milliseconds


def rounded(grid: Grid, ordered: Floats) -> Grid:
    """To about three digits, and within the range of `ordered`, which is the feature's numbers."""
    feature, points = grid.feature, grid.present
    if feature.categorical or len(points) < 2:
        return grid
    if len(ordered) >= ROWS_PER_CODE * (np.count_nonzero(ordered[1:] != ordered[:-1]) + 1):
        return grid
    span, steps = points[-1] - points[0], max(LEAST_STEPS, 2 * len(points))
    if feature.holds != "numbers":
        units = np.array(TIME_UNITS) / (DAY if feature.holds == "durations" else 1)
        unit = next((own for own in units if span >= steps * own or not (points % own).any()), units[-1])
        step = unit * _power_of_ten(np.full(len(points), max(span / steps / unit, 1)))
    else:
        # Small values keep their own digits, as a log axis needs.
        step = _power_of_ten(np.minimum(span, np.where(points, np.abs(points), span)) / steps)
    step = np.maximum(step, 1) if feature.kind == "integer" else step

    least, most = np.ceil(ordered[0] / step - 1e-4), np.floor(ordered[-1] / step + 1e-4)
    multiples = np.array(
        [float(f"{own:.15g}") for own in np.clip(np.rint(points / step), least, most) * step]
    )
    holders = ordered.searchsorted(points, "right") - ordered.searchsorted(points)
    is_kept = (holders == 0) | (holders >= SHARED_BY) | (step < 1e-12 * np.abs(points))
    points = np.unique(np.where(is_kept, points, multiples))
    if feature.kind == "numeric" and feature.holds == "numbers":
        # The axis must show the value that the model gets, which a narrow float type rounds.
        points = np.unique(feature.as_numbers(series_of(Grid(feature, points).cells)))
    return Grid(feature, np.append(points, [np.nan] * grid.has_missing))


def _power_of_ten(sizes: Floats) -> Floats:
    return 10.0 ** np.floor(np.log10(sizes))
