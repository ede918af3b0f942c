"""The `effect` ranking: how far each row's prediction moves as a feature runs over its own distribution."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.data.feature import Feature
from pdwidget.data.grid import spread
from pdwidget.data.rows import Rows
from pdwidget.data.sampling import sample
from pdwidget.effects.scores import Scores
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query

EFFECT_ROWS = 500


def effect_sizes(
    *,
    predictors: Sequence[Predictor],
    rows: Rows,
    features: Sequence[Feature],
    query: Query,
    seed: int,
    **_: object,
) -> Scores:
    """Per feature, the mean over rows of the standard deviation of the ICE curve, and its standard error."""
    rows = sample(rows, EFFECT_ROWS, seed, "effect")
    grids, shares = zip(*map(spread, features), strict=True)
    weights = np.full(len(rows), 1.0) if rows.weights is None else rows.weights
    weights = weights / weights.sum()

    def sizes(predictor: Predictor) -> tuple[Floats, Floats]:
        cubes = predictor.ice(rows, [grid.sweep for grid in grids], query)
        spreads = np.array([_deviations(cube, share) for cube, share in zip(cubes, shares, strict=True)])
        means = spreads @ weights
        return means, _root_mean_square(spreads - means[:, None], weights**2)

    return Scores.mean_of(
        map(sizes, predictors), f"Standard deviation of ICE curves ({query.scale.menu_name.lower()})"
    )


def _deviations(cube: Floats, shares: Floats) -> Floats:
    # Measured from the first point, a flat curve is exactly zero, so features with no effect tie.
    changes = (cube - cube[:, :1]).swapaxes(1, 2)
    return _root_mean_square(changes - (changes @ shares)[..., None], shares).mean(axis=1)


def _root_mean_square(values: Floats, weights: Floats) -> Floats:
    unit = np.abs(values).max() or 1.0  # squares of very large or small values would leave the floats
    return unit * np.sqrt((values / unit) ** 2 @ weights)
