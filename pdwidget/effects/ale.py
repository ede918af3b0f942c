"""Accumulated local effects (Apley and Zhu 2020)."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.cache import cached
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, default_grid
from pdwidget.data.groups import Group
from pdwidget.data.rows import Rows
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query
from pdwidget.models.routes.base import IceCells

SIMILARITY_BINS = 10


def accumulated_local_effects(
    predictor: Predictor,
    rows: Rows,
    grids: Sequence[Grid],
    query: Query,
    *,
    sample: Rows,
    group: Group | None,
    features: Sequence[Feature],
    **_: object,
) -> list[Floats]:
    """A group's curve stops where its rows stop: beyond them, it has no local effects."""

    def curve(grid: Grid) -> Floats:
        feature, level_order, points = grid.feature, None, np.ones(len(grid), dtype=bool)
        if feature.categorical:
            others = [other for other in features if other is not feature]
            level_order = cached(
                ("level order", sample, feature), lambda: order_levels(feature, others, sample.positions)
            )
        elif group is not None:
            points = _within(grid, group.among(sample))
        values = np.full((len(grid), query.width), np.nan)
        if points.any():
            values[points] = ale(predictor, rows, grid if points.all() else grid[points], query, level_order)
        return values

    return [curve(grid) for grid in grids]


def _within(grid: Grid, rows: Rows) -> Bools:
    """The points from the least of the rows' values to the greatest, and the missing value."""
    values = grid.feature.numbers(
        rows.positions if rows.weights is None else rows.positions[rows.weights > 0]
    )
    return ~((grid.numbers < np.fmin.reduce(values)) | (grid.numbers > np.fmax.reduce(values)))


def ale(predictor: Predictor, rows: Rows, grid: Grid, query: Query, level_order: Floats | None) -> Floats:
    """
    Points by width. `level_order` gives each level's place in the order in which levels are neighbours.

    The curve is shifted so that, read at each row's nearest point, its mean is the mean prediction there.
    It therefore lies on the partial dependence of an additive model.
    """
    values = grid.feature.numbers(rows.positions)
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    nearest = np.where(weights > 0, grid.nearest(values), -1)
    path = np.arange(len(grid.present))
    if level_order is None:
        row, step = _rows_between(grid.present, np.where(weights > 0, values, np.nan))
    else:
        path = path[np.isin(path, nearest)]
        path = path[np.argsort(level_order[grid.present[path].astype(np.intp)], kind="stable")]
        row, step = _rows_at_either_end(path, nearest)
    curve = np.full((len(grid), query.width), np.nan)
    placed, missing = np.flatnonzero(np.isin(nearest, path)), np.flatnonzero(nearest == len(grid.present))
    if not len(placed):
        return curve

    # The missing value has no neighbour, so it is reached from the middle of the path.
    middle = path[len(path) // 2]
    asked = [(row, path[step]), (row, path[step + 1]), (placed, nearest[placed])]
    asked += [(missing, nearest[missing]), (missing, np.full(len(missing), middle))]
    which, points = (np.concatenate(part) for part in zip(*asked, strict=True))
    (answers,) = predictor.ice_cells(rows, [grid.sweep], query, IceCells(which, points))
    lower, upper, own, at_missing, at_middle = np.split(
        answers, np.cumsum([len(part) for part, _ in asked[:-1]])
    )

    rises = np.zeros((len(path), query.width))
    shares = weights[row] / np.bincount(step, weights[row], len(path))[step]
    np.add.at(rises, step + 1, shares[:, None] * (upper - lower))
    curve[path] = np.cumsum(rises, axis=0)
    if len(missing):
        curve[-1] = curve[middle] + np.average(at_missing - at_middle, axis=0, weights=weights[missing])
    used = np.append(placed, missing)
    return curve + np.average(
        np.vstack([own, at_missing]) - curve[nearest[used]], axis=0, weights=weights[used]
    )


def _rows_between(points: Floats, values: Floats) -> tuple[Ints, Ints]:
    """The rows in each interval. One that has none borrows the row nearest to it."""
    if len(points) < 2 or np.isnan(values).all():
        return np.empty(0, np.intp), np.empty(0, np.intp)
    row = np.flatnonzero((values >= points[0]) & (values <= points[-1]))
    step = np.maximum(np.searchsorted(points, values[row]) - 1, 0)
    empty = np.setdiff1d(np.arange(len(points) - 1), step)
    borrowed = [np.nanargmin(np.abs(values - points[at] / 2 - points[at + 1] / 2)) for at in empty]
    return np.append(row, borrowed).astype(np.intp), np.append(step, empty)


def _rows_at_either_end(path: Ints, nearest: Ints) -> tuple[Ints, Ints]:
    step, row = np.nonzero((nearest == path[:-1, None]) | (nearest == path[1:, None]))
    return row, step


def order_levels(feature: Feature, others: Sequence[Feature], positions: Ints) -> Floats:
    """
    Each level's place on a line: the declared order of ordered levels. Otherwise, levels whose rows are
    alike lie near each other, by classical scaling of the distances between their other columns.
    """
    from scipy.spatial.distance import pdist, squareform

    count = len(feature.levels.values)
    places = np.arange(count, dtype=float)
    if count < 3 or getattr(feature.series.dtype, "ordered", False) or feature.as_levels:
        return places
    codes = feature.levels.codes[positions]
    shown = np.sort(np.argsort(-np.bincount(codes + 1, minlength=count + 1)[1:], kind="stable")[:1000])
    distances = np.zeros(len(shown) * (len(shown) - 1) // 2)
    for other in others:
        bins = default_grid(other, SIMILARITY_BINS, ordered=None if other.categorical else other.sketch)
        table = np.zeros((count + 1, len(bins) + 1))
        np.add.at(table, (codes, bins.nearest(other.numbers(positions))), 1)
        shares = table[shown] / np.maximum(table[shown].sum(axis=1, keepdims=True), 1)
        distances += (
            pdist(shares, "cityblock") / 2 if other.categorical else pdist(shares.cumsum(1), "chebyshev")
        )
    squares = squareform(distances) ** 2
    centred = squares - squares.mean(axis=0) - squares.mean(axis=1, keepdims=True) + squares.mean()
    if distances.any():
        places[shown] = np.linalg.eigh(-centred)[1][:, -1]
    return places
