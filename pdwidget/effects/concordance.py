"""The compiled count behind Harrell's C, in n log n steps."""

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.kernel import kernel


@kernel
def concordant_weight(ranks: Ints, event: Bools, outlived_by: Ints, weights: Floats) -> float:
    """
    The weight of the pairs in which the event has the higher rank, and half that of the ties. An event is
    paired with the first `outlived_by` rows, which enter a Fenwick tree of weight by rank.
    """
    tree, at_rank = np.zeros(len(ranks) + 1), np.zeros(len(ranks))
    total, entered = 0.0, 0
    for row in range(len(ranks)):
        while entered < outlived_by[row]:
            at_rank[ranks[entered]] += weights[entered]
            node = ranks[entered] + 1
            while node < len(tree):
                tree[node] += weights[entered]
                node += node & -node
            entered += 1
        if event[row]:
            below, node = at_rank[ranks[row]] / 2, ranks[row]
            while node:
                below += tree[node]
                node &= node - 1
            total += weights[row] * below
    return total
