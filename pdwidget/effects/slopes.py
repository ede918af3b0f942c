"""The step that a slope is taken over: tiny for a derivative, and wide for a model that jumps."""

import math

import numpy as np

from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid
from pdwidget.data.rows import Rows
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query

TRIED_ROWS = 16
TRIED_POINTS = 64
TINY_SHARE = 1e-3
UNEXPLAINED_SHARE = 0.03


def spread(feature: Feature) -> float:
    """The interquartile range, or the whole range where most rows hold one value."""
    lower, upper = np.quantile(feature.sketch, [0.25, 0.75])
    return float(upper - lower or np.ptp(feature.sketch))


def tiny_step(feature: Feature) -> float:
    """A power of two, which is added without rounding even in single precision."""
    return float(2.0 ** math.floor(math.log2(TINY_SHARE * spread(feature))))


def wide_step(feature: Feature) -> float:
    """Half the spread, to one digit."""
    step = float(f"{spread(feature) / 2:.1g}")
    return float(max(1, round(step))) if feature.kind == "integer" else step


def is_smooth(predictor: Predictor, rows: Rows, feature: Feature, query: Query) -> bool:
    """
    Whether the derivatives along some rows' curves add up to those curves. They miss every jump, such as
    that of a tree in a stack, of a binned column or of `I(age > 65)`, and would understate the slope.
    """
    if predictor.route.name == "trees":
        return False
    ordered, step = feature.sketch, tiny_step(feature)
    observed = ordered[np.linspace(0, len(ordered) - 1, TRIED_POINTS).astype(np.intp)]
    points = np.union1d(observed, np.linspace(ordered[0], ordered[-1], TRIED_POINTS))
    points = np.unique(np.minimum(points, ordered[-1] - step))
    both = Grid(feature, np.append(points, points + step))
    try:
        (curves,) = predictor.ice(rows, [both.sweep], query)
    except Exception:  # noqa: BLE001 - such as a model that takes only whole numbers
        return False
    values, beside = np.split(curves, 2, axis=1)
    slopes, rises = (beside - values) / step, np.diff(values, axis=1)
    explained = (slopes[:, 1:] + slopes[:, :-1]) / 2 * np.diff(points)[:, None]
    return bool(np.abs(rises - explained).sum() <= UNEXPLAINED_SHARE * np.abs(rises).sum())


def printed_unit(feature: Feature, span: float) -> float:
    """The power of ten that a slope is printed per, so that features in any units share one axis."""
    unit = float(f"1e{math.floor(math.log10(span))}")
    return max(unit, 1) if feature.kind == "integer" else unit
