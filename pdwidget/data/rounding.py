"""Grids and surrogates are made of the data's own values, and get passed around. So rare ones are rounded."""

import math

import numpy as np

from pdwidget.common.arrays import DAY, Floats
from pdwidget.data.cells import series_of
from pdwidget.data.grid import Grid

SHARED_BY = 3  # a value that this many rows hold is nobody's own
ROWS_PER_CODE = 4  # a column with this many rows to a value may hold codes, which the model looks up
LEAST_STEPS = 100  # along the axis
TIME_UNITS = (DAY, 3_600_000, 60_000, 1_000, 1)  # in milliseconds
TIME_DIGITS = 3


def rounded(grid: Grid, ordered: Floats) -> Grid:
    """To about three digits, and within the range of `ordered`, which is the feature's numbers."""
    feature, points = grid.feature, grid.present
    if feature.categorical or len(points) < 2:
        return grid
    codes = len(ordered) // ROWS_PER_CODE  # the first numbers mostly show that there are more
    if all(np.count_nonzero(own[1:] != own[:-1]) < codes for own in (ordered[: codes + 1], ordered)):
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
    multiples = np.clip(np.rint(points / step), least, most) * step
    multiples = np.array([float(f"{own:.15g}") for own in multiples.tolist()])
    holders = ordered.searchsorted(points, "right") - ordered.searchsorted(points)
    is_kept = (holders == 0) | (holders >= SHARED_BY) | (step < 1e-12 * np.abs(points))
    points = np.unique(np.where(is_kept, points, multiples))
    if feature.kind == "numeric" and feature.holds == "numbers" and feature.series.dtype != np.float64:
        # The axis must show the value that the model gets, which a narrow float type rounds.
        points = np.unique(feature.as_numbers(series_of(Grid(feature, points).cells)))
    return Grid(feature, np.append(points, [np.nan] * grid.has_missing))


def _power_of_ten(sizes: Floats) -> Floats:
    return 10.0 ** np.floor(np.log10(sizes))


def rounded_curve(grid: Floats, curve: Floats, ordered: Floats, unit: float) -> tuple[Floats, Floats]:
    """
    The same curve at round numbers of `unit`s, whose ends still cover every row. A point is rounded to the
    largest power of ten within half the distance to its neighbours. `ordered` holds the column's values.
    """
    x = grid[~np.isnan(grid)]
    distances = np.diff(x) if len(x) > 1 else np.abs(x) + unit * (x == 0)
    nearest = np.minimum(np.append(distances[0], distances), np.append(distances, distances[-1]))
    digits = -np.floor(np.log10(nearest / unit / 2)).astype(int)
    points = np.array([round(float(at), int(count)) for at, count in zip(x / unit, digits, strict=False)])
    for end, outward in [(0, -1), (-1, 1)]:
        if outward * (x[end] / unit - points[end]) > 0:
            points[end] = round(points[end] + outward * 10.0 ** -digits[end], digits[end])
    is_shared = ordered.searchsorted(x, "right") - ordered.searchsorted(x) >= SHARED_BY
    points = np.where(is_shared, x, points * unit)
    values = curve[: len(x)]
    if len(x) > 1:
        segment = (np.searchsorted(x, points) - 1).clip(0, len(x) - 2)
        values = values[segment] + (points - x[segment]) * (np.diff(values) / distances)[segment]
    return np.append(points, grid[len(x) :]), np.append(values, curve[len(x) :])


def rounded_steps(times: Floats, heights: Floats) -> tuple[Floats, Floats]:
    """
    A rising step function, with each step put off to a time of three significant digits or to a whole
    number, whichever is sooner. At any such time it has its exact height.
    """
    rises = np.diff(heights, prepend=0) > 0
    later = np.array([_rounded_up(time) for time in times[rises].tolist()])
    is_last = np.diff(later, append=np.inf) > 0
    return later[is_last], heights[rises][is_last]


def _rounded_up(time: float) -> float:
    digits = max(0, TIME_DIGITS - 1 - math.floor(math.log10(abs(time) or 1)))
    nearest = round(time, digits)
    return nearest if nearest >= time else round(nearest + 10.0**-digits, digits)
