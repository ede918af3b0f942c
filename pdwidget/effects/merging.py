"""Merging the levels of a feature whose predictions are alike."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Floats, Ints

# Predictions that agree to this share of their size are equal but for rounding.
_ROUNDING = 1e-12


def _added_squares(means: Floats, starts: Ints) -> Floats:
    """What joining each group of sorted levels to the next adds to one row's sum of squares."""
    sizes = np.diff(starts, append=len(means))
    centres = np.add.reduceat(means, starts) / sizes
    return sizes[:-1] * sizes[1:] / (sizes[:-1] + sizes[1:]) * np.diff(centres) ** 2


def _span(means: Floats, starts: Ints) -> Floats:
    """From each group's lowest level to the next group's highest. The deviance D rises with it."""
    return means[np.append(starts[2:], len(means)) - 1] - means[starts[:-1]]


# On a line, the cheapest pair under either cost is always a pair of neighbours. So a search of all
# pairs and a search of neighbours take the same path, and one search serves both names.
MERGE_METHODS: dict[str, Callable[[Floats, Ints], Floats]] = {
    "adaptive": _added_squares,
    "fast-adaptive": _added_squares,
    "fixed": _span,
    "fast-fixed": _span,
}


@dataclass(frozen=True, eq=False)
class MergePath:
    """The m partitions of m levels, from all apart (step 0) to all together."""

    method: str
    means: Floats  # (m,)
    rows: int
    variance: float  # of the ICE values about their level's mean
    order: Ints  # (m,) the levels by ascending mean
    joined_at: Ints  # (m - 1,) the step that joins order[i] to order[i + 1]
    loglik: Floats  # (m,) by step

    def gic(self, penalty: float) -> Floats:
        return -2 * self.loglik + penalty * np.arange(len(self.means), 0, -1)

    def step(self, penalty: float) -> int:
        """The step with the least GIC; of equals, the one with the fewest groups."""
        return len(self.means) - 1 - int(np.argmin(self.gic(penalty)[::-1]))

    def labels(self, step: int) -> Ints:
        """Each level's group, numbered by ascending mean."""
        labels = np.zeros(len(self.means), dtype=np.intp)
        labels[self.order[1:]] = np.cumsum(self.joined_at > step)
        return labels

    def stability(self, penalty: float, refit_means: Floats) -> Floats:
        """
        For each group, the share of refits that keep its levels together.

        `refit_means` is (refits, m), NaN where a refit lacks a level; such a refit does not count for
        that level's group. Each is merged with this path's variance, so only its means differ.
        """
        labels = self.labels(self.step(penalty))
        groups = labels.max() + 1
        together, counted = np.zeros(groups), np.zeros(groups)
        for means in refit_means:
            seen = np.isfinite(means)
            if not seen.any():
                continue
            path = _path(means[seen], self.rows, self.variance, self.method)
            pairs = np.unique(np.column_stack([labels[seen], path.labels(path.step(penalty))]), axis=0)
            whole = np.bincount(labels[~seen], minlength=groups) == 0
            counted += whole
            together += whole & (np.bincount(pairs[:, 0], minlength=groups) == 1)
        return np.divide(together, counted, out=np.full(groups, np.nan), where=counted > 0)


def merge_path(ice: Floats, weights: Floats | None, method: str) -> MergePath:
    """The path for an ICE table of (rows, levels). Weights are relative: their total does not matter."""
    means = np.average(ice, axis=0, weights=weights)
    variance = np.average((ice - means) ** 2, axis=0, weights=weights).mean()
    # A model of this feature alone leaves no variance, and the likelihood needs some.
    least = max((_ROUNDING * np.abs(means).max()) ** 2, np.finfo(float).tiny)
    rows = len(ice) if weights is None else int(np.count_nonzero(weights))
    return _path(means, rows, float(max(variance, least)), method)


def _path(means: Floats, rows: int, variance: float, method: str) -> MergePath:
    m = len(means)
    order = np.argsort(means, kind="stable")
    ascending = means[order] - means[order[0]]
    starts = np.arange(m)
    joined_at, added = np.zeros(m - 1, dtype=np.intp), np.zeros(m)
    for step in range(1, m):
        left = int(np.argmin(MERGE_METHODS[method](ascending, starts)))
        added[step] = _added_squares(ascending, starts)[left]
        joined_at[starts[left + 1] - 1] = step
        starts = np.delete(starts, left + 1)
    loglik = -rows * m / 2 * (np.log(2 * np.pi * (variance + np.cumsum(added) / m)) + 1)
    return MergePath(method, means, rows, variance, order, joined_at, loglik)
