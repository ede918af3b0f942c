"""Virtual-twin curves on any scale: fitted per row, transformed per row, then averaged."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.scales import SCALES
from pdwidget.data.grid import Grid
from pdwidget.data.rows import Rows
from pdwidget.effects.twins import twin_rows
from pdwidget.models.links import PROBABILITY_CLIP, sigmoid
from pdwidget.models.query import Query

FROM_LOGODDS: dict[str, Callable[[Floats], Floats]] = {"prob": sigmoid, "odds": np.exp}


def twin_curve(
    ice_on: Callable[[Query], Floats], rows: Rows, grid: Grid, query: Query, method: str, kept: Bools
) -> Floats:
    """
    Points by width; NaN at a point with too few twins.

    `ice_on` gives the rows' ICE values along the grid, and `kept` is rows by points.
    """
    undo_logodds = FROM_LOGODDS.get(query.scale.name)
    ice = ice_on(replace(query, scale=SCALES["logodds"]) if undo_logodds else query)
    x = np.full(len(grid), np.nan) if grid.column.categorical else grid.numbers
    curves = np.stack(
        [twin_rows(method, own, kept, x, rows.weights) for own in np.moveaxis(ice, -1, 0)], axis=-1
    )
    if undo_logodds:
        # Far from a row's kept twins its quadratic can soar, and one row's odds would swamp the mean.
        limit = max(np.abs(ice).max(), -np.log(PROBABILITY_CLIP))
        curves = undo_logodds(curves.clip(-limit, limit))
        if method == "nonparametric":
            # Log-odds are clipped, so a kept twin takes its value from the scale itself.
            curves = np.where(kept[..., None] & ~np.isnan(curves), ice_on(query), curves)
    elif method != "causal":
        curves = np.clip(curves, *query.scale.bounds)
    weights = ~np.isnan(curves) * (1.0 if rows.weights is None else rows.weights[:, None, None])
    with np.errstate(invalid="ignore"):
        return np.asarray((np.nan_to_num(curves) * weights).sum(axis=0) / weights.sum(axis=0))
