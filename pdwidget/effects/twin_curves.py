"""Virtual-twin curves on any scale: fitted per row, transformed per row, then averaged."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.scales import SCALES
from pdwidget.data.grid import Grid
from pdwidget.data.table import matrix
from pdwidget.effects.tasks import CurveTask
from pdwidget.effects.twins import kept_twins, twin_rows
from pdwidget.models.links import PROBABILITY_CLIP, sigmoid

FROM_LOGODDS: dict[str, Callable[[Floats], Floats]] = {"prob": sigmoid, "odds": np.exp}
CONTEXT_COLUMNS = 5


def curves(task: CurveTask, grids: Sequence[Grid]) -> list[Floats]:
    """NaN at a point with too few twins."""
    return [_curve(task, grid, _kept(task, grid)) for grid in grids]


def _kept(task: CurveTask, grid: Grid) -> Bools:
    """Rows by points. One isolation forest serves every fit, group and part of a grid."""
    whole = grid if grid.part_of is None else grid.part_of

    def compute() -> Bools:
        others = [column for column in task.ranked() if column is not grid.column][:CONTEXT_COLUMNS]
        numbers = matrix([grid.column, *others], task.sample.positions)
        return kept_twins(numbers[:, 1:], numbers[:, 0], whole.numbers, task.cut or 0, task.seed)

    kept: Bools = task.cached(("twins", whole.key, task.cut), compute)
    return kept[task.rows.offsets][:, np.searchsorted(whole.numbers, grid.numbers)]


def _curve(task: CurveTask, grid: Grid, kept: Bools) -> Floats:
    rows, query, method = task.rows, task.query, task.method
    undo_logodds = FROM_LOGODDS.get(query.scale.name)
    ice = task.ice(grid, replace(query, scale=SCALES["logodds"]) if undo_logodds else query)
    x = np.full(len(grid), np.nan) if grid.column.categorical else grid.numbers
    fitted = np.stack(
        [twin_rows(method, own, kept, x, rows.weights) for own in np.moveaxis(ice, -1, 0)], axis=-1
    )
    if undo_logodds:
        # Far from a row's kept twins its quadratic can soar, and one row's odds would swamp the mean.
        limit = max(np.abs(ice).max(), -np.log(PROBABILITY_CLIP))
        fitted = undo_logodds(fitted.clip(-limit, limit))
        if method == "nonparametric":
            # Log-odds are clipped, so a kept twin takes its value from the scale itself.
            fitted = np.where(kept[..., None] & ~np.isnan(fitted), task.ice(grid, query), fitted)
    elif method != "causal":
        fitted = np.clip(fitted, *query.scale.bounds)
    weights = ~np.isnan(fitted) * (1.0 if rows.weights is None else rows.weights[:, None, None])
    with np.errstate(invalid="ignore"):
        return np.asarray((np.nan_to_num(fitted) * weights).sum(axis=0) / weights.sum(axis=0))
