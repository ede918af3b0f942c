"""Virtual twins: rows with the feature set to a grid value, used only where they look like real rows."""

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
from pdwidget.models.isolation import path_lengths
from pdwidget.models.links import PROBABILITY_CLIP, sigmoid
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query

LEAST_ROWS = 5  # with a kept twin, for a grid point to be drawn
LEAST_SHARE = 0.2  # of a row's twins, for its quadratic to be trusted along the whole grid
TERMS = 3  # of a quadratic
_ROUNDING = 1e-9  # as a share of a path's length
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


def kept_twins(context: Floats, values: Floats, grid: Floats, cut: float, seed: int) -> Bools:
    """
    (rows, points): the twins that are typical enough. An isolation forest scores them, and the
    lowest-scoring share `cut` of the real rows sets the threshold.

    `context` holds the other columns that matter, and `values` the feature's own; NaN is missing.
    """
    if cut == 0:
        return np.ones((len(values), len(grid)), dtype=bool)
    real, twins = path_lengths(np.column_stack([values, context]), grid, seed)
    return twins >= np.quantile(real, cut) * (1 - _ROUNDING)


def twin_rows(method: str, ice: Floats, kept: Bools, x: Floats, weights: Floats | None) -> Floats:
    """
    Each row's "nonparametric", "parametric" or "causal" curve; NaN for the rows and points that drop out.

    `ice` and `kept` are (rows, points). `x` is NaN at a level or the missing value, which get no polynomial.
    """
    weights = np.ones(len(ice)) if weights is None else weights
    curves = np.full(ice.shape, np.nan)
    points = _comparable_points(kept[weights > 0])
    if not points.any():
        return curves
    ice, kept, x = ice[:, points], kept[:, points], x[points]
    fitted = _fill_additively(ice, kept, weights)
    numeric = ~np.isnan(x)
    # A quadratic through three points smooths nothing, and would only drop the rows that lack one of them.
    if method != "nonparametric" and numeric.sum() > TERMS:
        enough = kept[:, numeric].sum(axis=1) >= max(TERMS, LEAST_SHARE * numeric.sum())
        fitted[~enough] = np.nan
        block = np.ix_(enough, numeric)
        fitted[block] = _quadratics(ice[block], kept[block], x[numeric])
    curves[:, points] = fitted - fitted[:, :1] if method == "causal" else fitted
    return curves


def _comparable_points(kept: Bools) -> Bools:
    """The largest set of well-supported points that rows link together: nothing compares two such sets."""
    from scipy.sparse.csgraph import connected_components

    supported = kept & (kept.sum(axis=0) >= min(LEAST_ROWS, len(kept)))
    twins = supported.astype(np.float32)
    _, sets = connected_components(twins.T @ twins > 0, directed=False)
    return supported.any(axis=0) & (sets == np.bincount(sets, supported.sum(axis=0)).argmax())


def _fill_additively(ice: Floats, kept: Bools, weights: Floats) -> Floats:
    """The kept twins as they are, and the least-squares fit a[row] + m[point] in place of the others."""
    counts = kept.sum(axis=1, keepdims=True)
    shares = kept / np.maximum(counts, 1)
    row_means = (shares * ice).sum(axis=1, keepdims=True)
    weighted = kept * weights[:, None]
    # With the row effects taken out, one small system is left. It fixes m only up to a constant.
    system = np.diag(weighted.sum(axis=0)) - weighted.T @ shares
    m = np.append(0, np.linalg.solve(system[1:, 1:], (weighted * (ice - row_means)).sum(axis=0)[1:]))
    filled = np.where(kept, ice, row_means - (shares @ m)[:, None] + m)
    return np.where(counts > 0, filled, np.nan)


def _quadratics(ice: Floats, kept: Bools, x: Floats) -> Floats:
    """Each row's least-squares quadratic through its kept twins, at every point."""
    x = (x - x.mean()) / np.ptp(x)
    fitted = np.zeros(ice.shape)
    # A basis that is orthonormal on each row's own twins stays accurate where a skewed grid bunches them.
    basis: list[Floats] = []
    for _ in range(TERMS):
        term = basis[-1] * x if basis else np.ones(ice.shape)
        for earlier in basis:
            term -= (kept * term * earlier).sum(axis=1, keepdims=True) * earlier
        basis.append(term / np.sqrt((kept * term**2).sum(axis=1, keepdims=True)))
        fitted += (kept * (ice - fitted) * basis[-1]).sum(axis=1, keepdims=True) * basis[-1]
    return fitted
