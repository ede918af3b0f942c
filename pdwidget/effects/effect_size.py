"""The `effect` ranking: how far each row's prediction moves as a feature runs over its own distribution."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached_together
from pdwidget.data.feature import Feature
from pdwidget.data.grid import spread
from pdwidget.data.rows import Rows
from pdwidget.data.sampling import generator, sample
from pdwidget.effects.scores import Scores
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query
from pdwidget.models.routes.base import IceCells

EFFECT_ROWS = 500
MARGIN = 4  # standard errors, which a bound adds to its estimate
ROUGH_POINTS = 4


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
    weights = _weights(rows)

    def sizes(predictor: Predictor) -> tuple[Floats, Floats]:
        def compute(new: list[int]) -> list[Floats]:
            grids, shares = zip(*(spread(features[at]) for at in new), strict=True)
            cubes = predictor.ice(rows, [grid.sweep for grid in grids], query)
            return [_deviations(cube, share) for cube, share in zip(cubes, shares, strict=True)]

        keys = [("effect", predictor, rows, query, feature) for feature in features]
        spreads = np.array(cached_together(keys, compute))
        means = spreads @ weights
        return means, _root_mean_square(spreads - means[:, None], weights**2)

    return Scores.mean_of(
        map(sizes, predictors), f"Standard deviation of ICE curves ({query.scale.menu_name.lower()})"
    )


def largest_effects(
    predictors: Sequence[Predictor],
    rows: Rows,
    features: Sequence[Feature],
    query: Query,
    seed: int,
    bounds: Floats,
    count: int,
) -> list[Feature]:
    """The first `count` by `effect_sizes`. A feature is measured only if its bound leaves it a chance."""
    sizes, left = np.zeros(len(features)), np.argsort(-bounds, kind="stable")
    while len(left := left[bounds[left] > np.sort(sizes)[-count]]):
        # The first to fill the places are measured together, and then two at a time, one for each core.
        places, left = np.split(left, [max(count - int(np.count_nonzero(sizes)), 2)])
        some = [features[at] for at in places]
        sizes[places] = effect_sizes(
            predictors=predictors, rows=rows, features=some, query=query, seed=seed
        ).values
    return [features[at] for at in np.argsort(-sizes, kind="stable")[:count]]


def effect_bounds(
    predictors: Sequence[Predictor], rows: Rows, features: Sequence[Feature], query: Query, seed: int
) -> Floats:
    bounds = [[effect_bound(own, rows, feature, query, seed) for own in predictors] for feature in features]
    return np.asarray(np.mean(bounds, axis=1))


def effect_bound(predictor: Predictor, rows: Rows, feature: Feature, query: Query, seed: int) -> float:
    """
    An upper confidence bound on the effect size, from two points of each row's curve.

    A mean of standard deviations is at most the root of the mean variance, and a variance is half the mean
    squared difference between two draws. Every row and every point takes part, so a rare one is not missed.
    """
    rows, (grid, shares) = sample(rows, EFFECT_ROWS, seed, "effect"), spread(feature)
    if len(grid) <= 3 or len(rows) < 10 * len(grid):
        return np.inf  # the effect itself costs little more
    rng, places, weights = generator(seed, "effect bound"), np.arange(len(rows)), _weights(rows)
    in_turn, drawn = rng.permutation(places) % len(grid), rng.choice(len(grid), len(rows), p=shares)
    cells = IceCells(np.repeat(places, 2), np.column_stack([in_turn, drawn]).ravel())
    (found,) = predictor.ice_cells(rows, [grid.sweep], query, cells)
    changes = found[::2] - found[1::2]
    unit = np.abs(changes).max() or 1.0
    variances = len(grid) * shares[in_turn] * ((changes / unit) ** 2).mean(axis=1) / 2
    mean = variances @ weights
    return float(unit * np.sqrt(mean + MARGIN * _root_mean_square(variances - mean, weights**2)))


def rough_effects(predictor: Predictor, rows: Rows, features: Sequence[Feature], query: Query) -> Floats:
    """The effect sizes on these rows alone, and on a few points of each feature."""
    sweeps, shares = [], []
    for grid, share in map(spread, features):
        parts = np.array_split(np.arange(len(grid)), min(ROUGH_POINTS, len(grid)))
        sweeps.append(grid.sweep[np.array([part[len(part) // 2] for part in parts])])
        shares.append(np.array([share[part].sum() for part in parts]))
    cubes = predictor.ice(rows, sweeps, query)
    return np.array([_deviations(*own) for own in zip(cubes, shares, strict=True)]) @ _weights(rows)


def _weights(rows: Rows) -> Floats:
    weights = np.full(len(rows), 1.0) if rows.weights is None else rows.weights
    return weights / weights.sum()


def _deviations(cube: Floats, shares: Floats) -> Floats:
    # Measured from the first point, a flat curve is exactly zero, so features with no effect tie.
    changes = (cube - cube[:, :1]).swapaxes(1, 2)
    return _root_mean_square(changes - (changes @ shares)[..., None], shares).mean(axis=1)


def _root_mean_square(values: Floats, weights: Floats) -> Floats:
    unit = np.abs(values).max() or 1.0  # squares of very large or small values would leave the floats
    return unit * np.sqrt((values / unit) ** 2 @ weights)
