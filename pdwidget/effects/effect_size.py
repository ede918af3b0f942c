"""The `effect` ranking: how far each row's prediction moves as a feature runs over its own distribution."""

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.data.grid import spread
from pdwidget.effects.tasks import RankingTask, Scores
from pdwidget.models.predictor import Predictor

EFFECT_ROWS = 500


def scores(task: RankingTask) -> Scores:
    """Per column, the mean over rows of the standard deviation of the ICE curve, and its standard error."""
    rows = task.rows.at_most(EFFECT_ROWS, task.generator("effect"))
    grids, shares = zip(*map(spread, task.features), strict=True)
    weights = np.full(len(rows), 1.0) if rows.weights is None else rows.weights
    weights = weights / weights.sum()

    def sizes(predictor: Predictor) -> tuple[Floats, Floats]:
        cubes = predictor.ice(rows, [grid.sweep for grid in grids], task.query)
        spreads = np.array([_deviations(cube, share) for cube, share in zip(cubes, shares, strict=True)])
        means = spreads @ weights
        return means, _root_mean_square(spreads - means[:, None], weights**2)

    return task.over_models(f"Standard deviation of ICE curves ({task.query.scale.menu_name.lower()})", sizes)


def _deviations(cube: Floats, shares: Floats) -> Floats:
    # Measured from the first point, a flat curve is exactly zero, so features with no effect tie.
    changes = (cube - cube[:, :1]).swapaxes(1, 2)
    return _root_mean_square(changes - (changes @ shares)[..., None], shares).mean(axis=1)


def _root_mean_square(values: Floats, weights: Floats) -> Floats:
    unit = np.abs(values).max() or 1.0  # squares of very large or small values would leave the floats
    return unit * np.sqrt((values / unit) ** 2 @ weights)
