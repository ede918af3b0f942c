"""Virtual-twin curves on any scale: fitted per row, transformed per row, then averaged."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.cache import cached
from pdwidget.common.scales import SCALES
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid
from pdwidget.data.rows import Rows
from pdwidget.data.table import matrix
from pdwidget.effects.partial import ice_lines
from pdwidget.effects.twins import kept_twins, twin_rows
from pdwidget.models.links import PROBABILITY_CLIP, sigmoid
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query

FROM_LOGODDS: dict[str, Callable[[Floats], Floats]] = {"prob": sigmoid, "odds": np.exp}
CONTEXT_FEATURES = 5


def twin_curves(
    predictor: Predictor,
    rows: Rows,
    grids: Sequence[Grid],
    query: Query,
    *,
    method: str,
    sample: Rows,
    features: Sequence[Feature],
    cut: float,
    seed: int,
    **_: object,
) -> list[Floats]:
    """NaN at a point with too few twins."""
    return [
        _curve(predictor, rows, grid, query, method, _kept(sample, grid, features, cut, seed)[rows.offsets])
        for grid in grids
    ]


def _kept(sample: Rows, grid: Grid, features: Sequence[Feature], cut: float, seed: int) -> Bools:
    """Rows by points. One isolation forest serves every fit, group and part of a grid."""
    whole = grid if grid.part_of is None else grid.part_of

    def compute() -> Bools:
        others = [other for other in features if other is not grid.feature][:CONTEXT_FEATURES]
        numbers = matrix([grid.feature, *others], sample.positions)
        return kept_twins(numbers[:, 1:], numbers[:, 0], whole.numbers, cut, seed)

    return cached(("twins", sample, whole.key, cut), compute)[:, np.searchsorted(whole.numbers, grid.numbers)]


def _curve(predictor: Predictor, rows: Rows, grid: Grid, query: Query, method: str, kept: Bools) -> Floats:
    undo_logodds = FROM_LOGODDS.get(query.scale.name)
    (ice,) = ice_lines(
        predictor, rows, [grid], replace(query, scale=SCALES["logodds"]) if undo_logodds else query
    )
    x = np.full(len(grid), np.nan) if grid.feature.categorical else grid.numbers
    fitted = np.stack(
        [twin_rows(method, own, kept, x, rows.weights) for own in np.moveaxis(ice, -1, 0)], axis=-1
    )
    if undo_logodds:
        # Far from a row's kept twins its quadratic can soar, and one row's odds would swamp the mean.
        limit = max(np.abs(ice).max(), -np.log(PROBABILITY_CLIP))
        fitted = undo_logodds(fitted.clip(-limit, limit))
        if method == "nonparametric":
            # Log-odds are clipped, so a kept twin takes its value from the scale itself.
            fitted = np.where(
                kept[..., None] & ~np.isnan(fitted), ice_lines(predictor, rows, [grid], query)[0], fitted
            )
    elif method != "causal":
        fitted = np.clip(fitted, *query.scale.bounds)
    weights = ~np.isnan(fitted) * (1.0 if rows.weights is None else rows.weights[:, None, None])
    with np.errstate(invalid="ignore"):
        return np.asarray((np.nan_to_num(fitted) * weights).sum(axis=0) / weights.sum(axis=0))
