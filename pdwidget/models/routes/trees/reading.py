"""The compiled loops that read a fitted ensemble. They fill arrays that they are given."""

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.kernel import kernel

STRETCH = 32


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
def find_jumps(curves: Floats, left: Ints, counts: Ints, time: Ints, jumps: Floats) -> int:
    """List the jumps of the leaves' curves (nodes, times, [hazard, survival]). `counts` is by node."""
    found, times = 0, curves.shape[1]
    for leaf in range(len(left)):
        if left[leaf] >= 0:
            continue
        hazard, survival = 0.0, 1.0
        for start in range(0, times, STRETCH):
            if curves[leaf, times - 1, 0] == hazard and curves[leaf, times - 1, 1] == survival:
                break
            stop = min(start + STRETCH, times)
            # The curves are monotonic, so a stretch that ends where it began is flat and need not be read.
            if curves[leaf, stop - 1, 0] == hazard and curves[leaf, stop - 1, 1] == survival:
                continue
            for step in range(start, stop):
                rise, change = curves[leaf, step, 0] - hazard, curves[leaf, step, 1] - survival
                if rise or change:
                    time[found], jumps[found, 0], jumps[found, 1] = step, rise, change
                    hazard, survival = curves[leaf, step, 0], curves[leaf, step, 1]
                    counts[leaf] += 1
                    found += 1
    return found
