"""What the leaves of an ensemble add up, for a given query."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.models.links import Link, Readout
from pdwidget.models.query import Query


@dataclass(frozen=True, eq=False)
class Terms:
    """`readout.finish` of `offsets` plus the sum of the chosen trees answers a query."""

    trees: Ints
    first_margin: Ints  # per chosen tree, where its values are added
    values: Floats  # nodes by consecutive margins
    offsets: Floats
    readout: Readout


@dataclass(frozen=True, eq=False)
class Margins:
    """Each tree adds one value to the margin in `margin_of_tree`, or a value to every margin."""

    values: Floats  # nodes by one, or by margins
    margin_of_tree: Ints
    offsets: Floats
    link: Link

    def terms(self, query: Query) -> Terms:
        readout = self.link.readout(query, len(self.offsets))
        wanted, values = readout.margins, self.values
        place = np.full(len(self.offsets), -1)
        if values.shape[1] > 1:
            place[0], values = 0, values[:, wanted]
        else:
            place[wanted] = np.arange(len(wanted))
        trees = np.flatnonzero(place[self.margin_of_tree] >= 0)
        values = np.ascontiguousarray(values, dtype=float)
        return Terms(trees, place[self.margin_of_tree[trees]], values, self.offsets[wanted], readout)


@dataclass(frozen=True, eq=False)
class LeafCurves:
    """
    A survival forest's leaves, as the jumps of their curves. A leaf of a few rows has a few jumps, so this
    is a small fraction of the forest, whose every node stores both curves at every time.
    """

    trees: int
    times: Floats
    is_event_time: Bools
    jumps: list[sparse.csr_array]  # of the hazard and of survival: nodes by times, over the number of trees

    @classmethod
    def read(cls, trees: Sequence[tuple[Floats, Ints]], times: Floats, is_event_time: Bools) -> "LeafCurves":
        """From each tree's curves (nodes, times, 2) and its nodes' left children."""
        from pdwidget.models.routes.trees.reading import find_jumps

        work = np.empty((2, max(len(curves) for curves, _ in trees) * len(times) + 1), np.int64)
        by_tree = [np.zeros(len(curves), np.int32) for curves, _ in trees]
        parts = [find_jumps(*tree, own, *work) for tree, own in zip(trees, by_tree, strict=True)]
        counts, time, jumps = map(np.concatenate, [by_tree, *zip(*parts, strict=True)])
        starts, shape = np.append(0, np.cumsum(counts)), (len(counts), len(times))
        matrices = [sparse.csr_array((own / len(trees), time, starts), shape) for own in jumps.T]
        return cls(len(trees), times, is_event_time, matrices)

    def terms(self, query: Query) -> Terms:
        """Each quantity is a start plus a sum of jumps, with weights that depend on the time alone."""
        horizons = np.array(query.times)[:, None]
        if query.quantity == "surv":
            curve, weights, offsets = 1, self.times <= horizons, np.ones(len(horizons))
        elif query.quantity == "rmst":
            curve, weights, offsets = 1, np.maximum(horizons - self.times, 0), horizons[:, 0]
        elif query.quantity == "cumhaz":
            curve, weights, offsets = 0, self.times <= horizons, np.zeros(len(horizons))
        else:
            curve, weights, offsets = 0, np.cumsum(self.is_event_time[::-1])[None, ::-1], np.zeros(1)
        trees, values = np.arange(self.trees), self.jumps[curve] @ weights.T.astype(float)
        return Terms(trees, trees * 0, values, offsets, Readout(list(range(len(weights)))))


Leaves = Margins | LeafCurves
