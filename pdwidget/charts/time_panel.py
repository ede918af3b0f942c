"""What a chart over time draws: one curve for each of a few values of a feature."""

import math
from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """One chart. Its arrays are values by times, and hold NaN where there is no number."""

    estimate: Floats
    lower: Floats | None = None
    upper: Floats | None = None
    model: str | None = None
    group: str | None = None
    at: str | None = None
    target: object = None
    at_risk: Ints | None = None  # values by the ticks of the time axis
    title: str = ""  # what tells it from the others


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TimePanel:
    series: tuple[TimeSeries, ...]
    times: Floats
    banded: Bools  # the times at which limits are computed; all of them, if there is no band
    ticks: Floats
    stepped: bool  # the curves hold still from one time to the next
    feature_title: str
    texts: tuple[str, ...]  # of the values
    ordered: int  # how many of them, from the first, are numbers that ascend
    reference: int | None  # the value that the others are compared with
    is_ratio: bool
    label: str  # the y title
    time_title: str
    y_floor: float | None  # where the y axis starts and ends, unless it fits the curves
    y_ceiling: float | None
    counts_by_value: bool  # else the numbers at risk are of all rows
    horizon: float | None = None  # marked by a rule


def time_ticks(last: float, unit: str | None) -> Floats:
    """Up to seven round times from 0. Months go by half years."""
    power = 10.0 ** math.floor(math.log10(last / 6 or 1))
    steps = [step * power for step in (1, 2, 5, 10)]
    if unit == "months" and 12 < last <= 720:
        steps = [3, 6, 12, 24, 36, 60, 120]
    step = next(own for own in steps if last / own < 7)
    return np.array([float(f"{step * at:.12g}") for at in range(int(last / step + 1e-9) + 1)])
