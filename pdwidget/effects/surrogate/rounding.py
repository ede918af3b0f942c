"""A surrogate gets passed around, so the values that it keeps must not be single rows' own."""

import math

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.data.rounding import SHARED_BY

TIME_DIGITS = 3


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
