"""The binned table, and the forests that variable priority grows on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.progress import checkpoint
from pdwidget.effects.varpro import kernels

IN_BAG = 0.632
SURVIVAL_LEAF = 15


@dataclass(frozen=True, eq=False)
class BinnedColumns:
    values: Floats  # (p, n)
    bins: Ints  # (p, n)
    categorical: Bools  # (p,)

    @classmethod
    def of(cls, X: Floats, categorical: Bools) -> "BinnedColumns":
        values = np.ascontiguousarray(X.T, dtype=float)
        bins = np.full(values.shape, kernels.MISSING_BIN, dtype=np.uint8)
        for j, column in enumerate(values):
            if (seen := np.isfinite(column)).any():
                bins[j, seen] = (_bin_levels if categorical[j] else _bin_numbers)(column[seen])
        return cls(values, bins, np.asarray(categorical, dtype=bool))

    def __len__(self) -> int:
        return len(self.bins)

    def take(self, columns: Ints) -> "BinnedColumns":
        return BinnedColumns(self.values[columns], self.bins[columns], self.categorical[columns])

    def with_shuffled_copies(self, rng: np.random.Generator) -> "BinnedColumns":
        """One shuffle serves all the copies, so that they are as correlated as the columns are."""
        shuffle = rng.permutation(self.bins.shape[1])
        return replace(
            self,
            values=np.vstack([self.values, self.values[:, shuffle]]),
            bins=np.vstack([self.bins, self.bins[:, shuffle]]),
            categorical=np.tile(self.categorical, 2),
        )


def _bin_numbers(column: Floats) -> Ints:
    edges = np.unique(column)
    if len(edges) > kernels.MISSING_BIN:
        shares = np.arange(1, kernels.MISSING_BIN + 1) / kernels.MISSING_BIN
        edges = np.unique(np.quantile(column, shares, method="inverted_cdf"))
    return np.searchsorted(edges, column)


def _bin_levels(column: Floats) -> Ints:
    """The commonest levels get a bin each, and the rest share the last."""
    _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
    places = np.argsort(np.argsort(-counts, kind="stable"))
    return np.minimum(places, kernels.MISSING_BIN - 1)[codes]


@dataclass(frozen=True, eq=False)
class Response:
    outputs: Floats  # (n, 1), standardised; or (n, classes), indicators
    weights: Floats  # (n,), positive

    @classmethod
    def of_numbers(cls, y: Floats, weights: Floats) -> "Response":
        centred = y - np.average(y, weights=weights)
        spread = np.sqrt(np.average(centred**2, weights=weights))
        return cls((centred / spread if np.ptp(y) > 0 else np.zeros(len(y)))[:, None], weights)

    @classmethod
    def of_classes(cls, y: Floats, weights: Floats) -> "Response":
        return cls((y[:, None] == np.unique(y)).astype(float), weights)

    @property
    def is_classes(self) -> bool:
        return self.outputs.shape[1] > 1

    @property
    def moments(self) -> Floats:
        return np.column_stack(
            [self.weights, self.weights[:, None] * self.outputs, np.ones(len(self.weights))]
        )

    def tries(self, columns: int) -> int:
        return int(np.ceil(np.sqrt(columns) if self.is_classes else columns / 3))


class RuleTree(NamedTuple):
    column: Ints
    masks: Ints
    child: Ints
    totals: Floats
    in_bag: Ints
    out_of_bag: Ints

    def leaves(self, columns: BinnedColumns, rows: Ints) -> Ints:
        return kernels.leaves_of(self.column, self.masks, self.child, columns.bins, rows)


def smallest_split(rows: int) -> int:
    return 2 * (5 if rows <= 300 else 10 if rows <= 2000 else rows // 200)


def grow_trees(
    columns: BinnedColumns,
    response: Response,
    odds: Floats,
    tries: int,
    trees: int,
    rng: np.random.Generator,
    leaf: int = 1,
) -> Iterator[RuleTree]:
    moments = response.moments
    n = len(moments)
    for _ in range(trees):
        checkpoint()
        in_bag, out_of_bag = np.split(rng.permutation(n), [round(IN_BAG * n)])
        grown = kernels.grow(
            columns.bins,
            columns.categorical,
            moments,
            in_bag,
            odds,
            tries,
            max(smallest_split(n), 2 * leaf),
            leaf,
            rng,
        )
        yield RuleTree._make((*grown, in_bag, out_of_bag))


def mortality(
    columns: BinnedColumns, time: Floats, event: Bools, weights: Floats, trees: int, rng: np.random.Generator
) -> Floats:
    """
    Each row's out-of-bag ensemble mortality: its leaves' cumulative hazard, summed over the event times.

    Least squares on (observed - expected) / expected events, weighted by the expected, splits as the log-rank
    statistic sum((O - E)^2 / E) does. That makes the forest as quick as one for regression.
    """
    n = len(time)
    if not event.any():
        return np.zeros(n)
    jumps = _hazard_jumps(np.zeros(n, dtype=int), time, event, weights)
    order = np.argsort(time, kind="stable")
    hazard = np.cumsum(jumps[order])[np.searchsorted(time[order], time, side="right") - 1]
    expected = np.maximum(hazard, 1 / n)
    ratios = Response(((event - hazard) / expected)[:, None], weights * expected)
    event_times = np.unique(time[event])
    times_ahead = len(event_times) - np.searchsorted(event_times, time)
    total, count = np.zeros(n), np.zeros(n)
    p, leaf = len(columns), min(SURVIVAL_LEAF, n // 10 + 1)
    for tree in grow_trees(columns, ratios, np.ones(p), int(np.ceil(np.sqrt(p))), trees, rng, leaf):
        rows = tree.in_bag
        leaves = tree.leaves(columns, rows)
        jumps = _hazard_jumps(leaves, time[rows], event[rows], weights[rows])
        by_leaf = np.bincount(leaves, jumps * times_ahead[rows], minlength=len(tree.column))
        total[tree.out_of_bag] += by_leaf[tree.leaves(columns, tree.out_of_bag)]
        count[tree.out_of_bag] += 1
    return total / np.maximum(count, 1)


def _hazard_jumps(group: Ints, time: Floats, event: Bools, weights: Floats) -> Floats:
    """What each row adds to its group's Nelson-Aalen estimate."""
    place = group * len(time) + np.unique(time, return_inverse=True)[1]
    order = np.argsort(place)
    before = np.append(0, np.cumsum(weights[order]))
    ends = np.searchsorted(place[order], [place, (group + 1) * len(time)])
    return event * weights / np.maximum(before[ends[1]] - before[ends[0]], weights)
