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
    sizes = [len(tree.left) for tree in trees]
    roots = (np.cumsum(sizes) - sizes).astype(np.int32)

    def joined(name: str, dtype: type) -> np.ndarray:
        return np.concatenate([getattr(tree, name) for tree in trees], dtype=dtype, casting="unsafe")

    left, right, feature = (joined(name, np.int32) for name in ("left", "right", "feature"))
    is_split, shift = left >= 0, np.repeat(roots, sizes)
    left, right = np.where(is_split, left + shift, -1), right + shift

    run_ends = {
        int(root) + node: just_below(np.setxor1d(codes, codes + 1))
        for root, tree in zip(roots, trees, strict=True)
        for node, codes in tree.levels.items()
    }
    counts = is_split.astype(np.int32)
    counts[list(run_ends)] = [len(ends) for ends in run_ends.values()]
    test_start = np.append(0, np.cumsum(counts)).astype(np.int32)
    thresholds = np.repeat(joined("threshold", np.float64), counts)
    for node, ends in run_ends.items():
        thresholds[test_start[node] : test_start[node + 1]] = ends
    tests, cut_start, cuts = _distinct_cuts(np.repeat(feature, counts), thresholds, features)
    missing_left = joined("missing_left", np.bool_)
    return Structure(
        roots,
        left,
        right,
        feature,
        missing_left,
        test_start,
        tests,
        cut_start,
        cuts,
        _depth(roots, left, right),
    )


def _distinct_cuts(feature: Ints, thresholds: Floats, features: int) -> tuple[Ints, Ints, Floats]:
    tests = np.empty(len(thresholds), np.int32)
    cut_start = np.zeros(features + 1, np.int32)
    cuts = []
    by_feature = np.argsort(feature.astype(np.min_scalar_type(features)), kind="stable")
    for column, own in enumerate(
        np.split(by_feature, np.cumsum(np.bincount(feature, minlength=features))[:-1])
    ):
        distinct, places = np.unique(thresholds[own], return_inverse=True)
        tests[own] = cut_start[column] + places
        cut_start[column + 1] = cut_start[column] + len(distinct)
        cuts.append(distinct)
    return tests, cut_start, np.concatenate(cuts)


def _depth(roots: Ints, left: Ints, right: Ints) -> int:
    depth, level = 0, roots
    while len(splits := level[left[level] >= 0]):
        depth, level = depth + 1, np.concatenate([left[splits], right[splits]])
    return depth
