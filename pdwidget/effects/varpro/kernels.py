"""
Growing one tree, and sending rows down it.

scikit-learn's trees cannot draw their candidates by weight, nor split on sets of levels. Here every
column is binned, and a split is the bit mask of the bins that go left.
"""

from typing import Any

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.kernel import kernel

BINS = 32
MISSING_BIN = BINS - 1  # the bin of missing values


@kernel
def _best_cut(
    sums: Floats, order: Ints, filled: int, total: Floats, leaf: int, gains: Floats
) -> tuple[float, int]:
    """The best cut of the first `filled` bins of `order`: its gain, and how many bins go left."""
    for k in range(1, len(total) - 1):
        weight, left = 0.0, 0.0
        for i in range(filled - 1):
            weight += sums[order[i], 0]
            left += sums[order[i], k]
            gain = (left * total[0] - total[k] * weight) ** 2 / (weight * (total[0] - weight))
            gains[i] = gain if k == 1 else gains[i] + gain
    best, cut, count = 0.0, 0, 0.0
    for i in range(filled - 1):
        count += sums[order[i], -1]
        if best < gains[i] < np.inf and leaf <= count <= total[-1] - leaf:
            best, cut = gains[i], i + 1
    return best, cut


@kernel
def _insert(keys: Floats, items: Ints, size: int, key: float, item: int) -> None:
    """Put an item into the ascending first `size` entries, over the one at `size`."""
    while size > 0 and keys[size - 1] > key:
        keys[size], items[size] = keys[size - 1], items[size - 1]
        size -= 1
    keys[size], items[size] = key, item


@kernel
def _best_split(
    sums: Floats, unordered: bool, total: Floats, leaf: int, order: Ints, keys: Floats
) -> tuple[float, int]:
    """The gain and the mask of one column's best split, from its sums by bin. The rest is work space."""
    commonest = 1
    for k in range(2, len(total) - 1):
        if total[k] > total[commonest]:
            commonest = k
    best, mask = 0.0, 0
    for missing_first in range(2 if sums[MISSING_BIN, 0] > 0 and not unordered else 1):
        filled = 0
        for b in range(BINS):
            order[filled] = (b - missing_first) % BINS
            filled += sums[order[filled], 0] > 0
        for i in range(filled if unordered else 0):
            _insert(keys, order, i, sums[order[i], commonest] / sums[order[i], 0], order[i])
        gain, cut = _best_cut(sums, order, filled, total, leaf, keys)
        if gain > best:
            best, mask = gain, 0
            for i in range(cut):
                mask |= 1 << order[i]
            if not unordered and order[cut - 1] != MISSING_BIN:
                # Bins that hold none of the node's rows take the side that their place gives them.
                mask |= (2 << (order[cut - 1] + min(order[cut], MISSING_BIN) - 1) // 2) - 1
    return best, mask


@kernel
def _sum_by_bin(bins: Ints, rows: Ints, moments: Floats, sums: Floats) -> None:
    sums.fill(0.0)
    # Spelling out the first output, often the only one, spares the hottest loop an inner loop.
    # An unsigned index spares it the check for one that counts from the end.
    last = np.uintp(sums.shape[1] - 1)
    for i in range(len(rows)):
        b = bins[np.uintp(rows[i])]
        sums[b, 0] += moments[i, 0]
        sums[b, 1] += moments[i, 1]
        sums[b, last] += 1.0
    for k in range(2, moments.shape[1] - 1):
        for i in range(len(rows)):
            sums[bins[rows[i]], k] += moments[i, k]


@kernel
def grow(
    bins: Ints,
    unordered: Bools,
    moments: Floats,
    rows: Ints,
    odds: Floats,
    tries: int,
    least: int,
    leaf: int,
    rng: Any,
) -> tuple[Ints, Ints, Ints, Floats]:
    """
    Split every node of at least `least` rows on the best of `tries` columns, drawn by `odds`,
    into children of at least `leaf` rows.

    `bins` is (columns, n). `moments` is (n, outputs + 2): a row's weight, weight x each output, and 1.
    Returns, by node: the column (-1 at a leaf), the mask, the left child (the right is next) and the
    moments' sums. `rows` is reordered.
    """
    most, width = 2 * len(rows), moments.shape[1]
    column, masks, child = np.zeros(most, np.int64), np.zeros(most, np.int64), np.zeros(most, np.int64)
    first, last, totals = np.zeros(most, np.int64), np.zeros(most, np.int64), np.zeros((most, width))
    own, sums = np.zeros((len(rows), width)), np.zeros((BINS, width))
    order, keys = np.zeros(BINS, np.int64), np.zeros(BINS)
    drawn, waits = np.zeros(tries + 1, np.int64), np.zeros(tries + 1)
    last[0], nodes, node = len(rows), 1, 0
    while node < nodes:
        start, stop, total, pure = first[node], last[node], totals[node], True
        for i in range(start, stop):
            for k in range(width):
                own[i, k] = moments[rows[i], k]
                total[k] += own[i, k]
                pure &= k == width - 1 or own[i, k] * own[start, 0] == own[start, k] * own[i, 0]
        column[node], best = -1, 0.0
        if stop - start >= least and not pure:
            # The first arrivals of exponential clocks are a weighted draw without replacement.
            for j in range(len(odds)):
                _insert(waits, drawn, min(j, tries), -np.log(1.0 - rng.random()) / odds[j], j)
            for j in drawn[:tries]:
                _sum_by_bin(bins[j], rows[start:stop], own[start:stop], sums)
                gain, mask = _best_split(sums, unordered[j], total, leaf, order, keys)
                if gain > best:
                    best, column[node], masks[node] = gain, j, mask
        if column[node] >= 0:
            middle = start
            for i in range(start, stop):
                if masks[node] >> bins[column[node], rows[i]] & 1:
                    rows[i], rows[middle] = rows[middle], rows[i]
                    middle += 1
            child[node] = nodes
            first[nodes], last[nodes], first[nodes + 1], last[nodes + 1] = start, middle, middle, stop
            nodes += 2
        node += 1
    return column[:nodes], masks[:nodes], child[:nodes], totals[:nodes]


@kernel
def leaves_of(column: Ints, masks: Ints, child: Ints, bins: Ints, rows: Ints) -> Ints:
    leaves = np.zeros(len(rows), np.int64)
    for i in range(len(rows)):
        node = 0
        while column[node] >= 0:
            node = child[node] + 1 - (masks[node] >> bins[column[node], rows[i]] & 1)
        leaves[i] = node
    return leaves


@kernel
def sum_by_node(column: Ints, child: Ints, leaves: Ints, values: Floats) -> Floats:
    """The sums of `values` over the rows that pass through each node."""
    sums = np.zeros((len(column), values.shape[1]))
    for i in range(len(leaves)):
        for k in range(values.shape[1]):
            sums[leaves[i], k] += values[i, k]
    for node in range(len(column) - 1, -1, -1):
        if column[node] >= 0:
            for k in range(values.shape[1]):
                sums[node, k] = sums[child[node], k] + sums[child[node] + 1, k]
    return sums


@kernel
def release(column: Ints, masks: Ints, child: Ints, bins: Ints, rows: Ints, values: Floats) -> Floats:
    """
    Sums of `values` by (node, released column, value), filled at the leaves.

    Entry j is over the rows that fail only column j's condition; the last is over the rows in the leaf.
    """
    none = len(bins)
    sums = np.zeros((len(column), none + 1, values.shape[1]))
    nodes, released = np.zeros(len(column), np.int64), np.zeros(len(column), np.int64)
    for row in rows:
        nodes[0], released[0], waiting = 0, none, 1
        while waiting:
            waiting -= 1
            node, free = nodes[waiting], released[waiting]
            while column[node] >= 0:
                goes_left = masks[node] >> bins[column[node], row] & 1
                if free == none or free == column[node]:
                    nodes[waiting], released[waiting] = child[node] + goes_left, column[node]
                    waiting += 1
                node = child[node] + 1 - goes_left
            for k in range(values.shape[1]):
                sums[node, free, k] += values[row, k]
    return sums
