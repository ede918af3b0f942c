"""Virtual twins: rows with the feature set to a grid value, used only where they look like real rows."""

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.models.isolation import path_lengths

LEAST_ROWS = 5  # with a kept twin, for a grid point to be drawn
LEAST_SHARE = 0.2  # of a row's twins, for its quadratic to be trusted along the whole grid
TERMS = 3  # of a quadratic
_ROUNDING = 1e-9  # as a share of a path's length


def kept_twins(context: Floats, values: Floats, grid: Floats, cut: float, seed: int) -> Bools:
    """
    (rows, points): the twins that an isolation forest finds no stranger than all but `cut` of the real rows.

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
