"""The compiled loops that read a fitted ensemble."""

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.kernel import kernel
from pdwidget.models.routes.trees.kernels import U, prefetch


@kernel
def link_trees(roots: Ints, left: Ints, right: Ints) -> int:
    """Count each child from the start of all the trees, not from its root. Returns the greatest depth."""
    queue, depth = np.empty(len(left), np.int32), 0
    for root in roots:
        queue[0], start, stop, level = root, 0, 1, 0
        while start < stop:
            depth, end = max(depth, level), stop
            for place in range(start, end):
                node = queue[place]
                if left[node] >= 0:
                    if stop + 2 > len(queue) or not 0 < right[node] < len(left) - root > left[node]:
                        raise ValueError("The nodes are not a tree.")
                    left[node] += root
                    right[node] += root
                    queue[stop], queue[stop + 1] = left[node], right[node]
                    stop += 2
            start, level = end, level + 1
    return depth


@kernel
def number_cuts(
    feature: Ints, thresholds: Floats, order: Ints, tests: Ints, cut_start: Ints, cuts: Floats
) -> None:
    """List each feature's distinct thresholds, and give each test its place. `order` sorts the thresholds."""
    last = np.full(len(cut_start), np.nan)
    for test in order:
        own = feature[test]
        if not 0 <= own < len(cut_start) - 1:
            raise ValueError("A split is on no column of the model.")
        cut_start[own + 1] += thresholds[test] != last[own]
        last[own], tests[test] = thresholds[test], cut_start[own + 1] - 1
    for own in range(1, len(cut_start)):
        cut_start[own] += cut_start[own - 1]
    for test in range(len(tests)):
        tests[test] += cut_start[feature[test]]
        cuts[tests[test]] = thresholds[test]


@kernel
def find_jumps(curves: Floats, left: Ints, counts: Ints, found: Ints, spare: Ints) -> tuple[Ints, Floats]:
    """
    The times at which the leaves' curves (nodes, times, [hazard, survival]) jump, and by how much. `counts`
    is by node. `found` and `spare` are working space, with one more entry than nodes by times.

    The hazard never falls, so a stretch that ends where it began is flat. The others are halved, all at once,
    so that no read of memory waits for another.
    """
    times, cells, count = curves.shape[1], curves.reshape(-1), 0
    levels = int(np.ceil(np.log2(times + 1)))
    for node in range(len(left)):
        found[count] = node << levels  # a stretch is its node and its first time
        count += left[node] < 0
    for level in range(levels - 1, -1, -1):
        half, kept = 1 << level, 0
        for stretch in found[:count]:
            first, start = (stretch >> levels) * times, stretch & ((1 << levels) - 1)
            prefetch(cells, U(2 * (first + min(start + half, times) - 1)))
        for stretch in found[:count]:
            first, start = (stretch >> levels) * times, stretch & ((1 << levels) - 1)
            before = cells[U(2 * (first + start - 1))] if start else 0.0
            middle = cells[U(2 * (first + min(start + half, times) - 1))]
            end = cells[U(2 * (first + min(start + 2 * half, times) - 1))]
            spare[kept] = stretch
            kept += middle != before
            spare[kept] = stretch + half
            kept += end != middle
        found, spare, count = spare, found, kept
    steps, jumps = np.empty(count, np.int32), np.empty((count, 2))
    for place in range(count):
        leaf, step = found[place] >> levels, found[place] & ((1 << levels) - 1)
        counts[leaf] += 1
        steps[place] = step
        jumps[place, 0] = curves[leaf, step, 0] - (curves[leaf, step - 1, 0] if step else 0.0)
        jumps[place, 1] = curves[leaf, step, 1] - (curves[leaf, step - 1, 1] if step else 1.0)
    return steps, jumps
