"""The splits of an ensemble, from any library, in the one form that the kernels walk."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Tree:
    """
    Node 0 is the root, and a leaf's `left` is negative. A value goes left if it is at most the threshold,
    or, at a node in `levels`, if its whole part is one of the codes listed.
    """

    left: Ints
    right: Ints
    feature: Ints
    threshold: Floats
    missing_left: Bools
    levels: Mapping[int, Ints] = field(default_factory=dict)


class Structure(NamedTuple):
    """
    All the trees, end to end. `cuts` holds each feature's distinct thresholds in order, from `cut_start`.
    A node's tests, from `test_start`, are places in `cuts`, and a value goes left if it is at most an odd
    number of them. So a numeric split has one test, and a set of levels has one at each end of each run.
    """

    roots: Ints
    left: Ints
    right: Ints
    feature: Ints
    missing_left: Bools
    test_start: Ints
    tests: Ints
    cut_start: Ints
    cuts: Floats
    depth: int


def just_below(values: Floats) -> Floats:
    """x < value is the same as x <= this."""
    return np.nextafter(np.asarray(values, dtype=float), -np.inf)


def assemble(trees: Sequence[Tree], features: int) -> Structure:
    from pdwidget.models.routes.trees.reading import link_trees, number_cuts

    def joined(name: str, dtype: type) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees], dtype=dtype, casting="unsafe")

    sizes = [len(tree.left) for tree in trees]
    roots = (np.cumsum(sizes) - sizes).astype(np.int32)
    left, right, feature = (joined(name, np.int32) for name in ("left", "right", "feature"))
    depth = link_trees(roots, left, right)

    coded, run_ends = _run_ends(trees, roots)
    counts = (left >= 0).astype(np.int32)
    counts[[root + node for root, tree in zip(roots, trees, strict=True) for node in tree.levels]] = 0
    numeric = np.flatnonzero(counts > 0)
    np.add.at(counts, coded, 1)
    test_start = np.zeros(len(left) + 1, np.int32)
    np.cumsum(counts, out=test_start[1:])
    node_of_test = np.sort(np.append(numeric, coded)) if len(coded) else numeric
    thresholds = joined("threshold", np.float64)[node_of_test]
    thresholds[test_start[coded] + np.arange(len(coded)) - np.searchsorted(coded, coded)] = run_ends

    tests, cut_start = np.empty(len(thresholds), np.int32), np.zeros(features + 1, np.int32)
    cuts = np.empty(len(thresholds))
    number_cuts(feature[node_of_test], thresholds, np.argsort(thresholds), tests, cut_start, cuts)
    missing_left, cuts = joined("missing_left", np.bool_), cuts[: cut_start[-1]].copy()
    return Structure(roots, left, right, feature, missing_left, test_start, tests, cut_start, cuts, depth)


def _run_ends(trees: Sequence[Tree], roots: Ints) -> tuple[Ints, Floats]:
    """For each end of each run of codes, in order: its node, and the threshold there."""
    keys = [
        (int(root) + node << 32) + np.asarray(codes, np.int64)
        for root, tree in zip(roots, trees, strict=True)
        for node, codes in tree.levels.items()
    ]
    listed = np.concatenate([np.empty(0, np.int64), *keys])
    nodes, ends = np.divmod(np.setxor1d(listed, listed + 1), 1 << 32)
    return nodes, just_below(ends)
