"""The compiled loops for symmetric trees. Each innermost loop runs over the rows, so it can be vectorised."""

from typing import Any

import numpy as np
from numba import njit

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.kernel import kernel
from pdwidget.models.routes.trees.symmetric import ABOVE_OR_MISSING, EQUAL, ITSELF

U = np.uint64
MULTIPLIER = U(0x4906BA494954CB65)  # of CatBoost's hash of a combination


@njit(inline="always")
def _passes(kind: int, border: float, value: float) -> bool:
    if kind == EQUAL:
        return value == border
    return (value > border) | ((kind == ABOVE_OR_MISSING) & (value != value))


@njit(inline="always")
def _code(kind: int, border: float, value: float) -> Any:
    return U(np.int64(value)) if kind == ITSELF else U(_passes(kind, border, value))


@njit(inline="always")
def _copy(source: Any, target: Any) -> None:
    """numba's assignment of arrays is slow to compile and to run."""
    for place in range(len(source)):
        target[place] = source[place]


@kernel
def _find_sides(splits: Any, combination: int, columns: Floats, work: Any, sides: Any) -> None:
    term_start, key_start, split_start, column, kind, border, keys, side_start, side_of_key = splits[:9]
    rows, first, stop = columns.shape[1], U(key_start[combination]), U(key_start[combination + 1])
    if first == stop:
        term = term_start[combination]
        test, limit, values, found = (
            kind[term],
            border[term],
            columns[column[term]],
            sides[split_start[combination]],
        )
        for row in range(rows):
            found[row] = _passes(test, limit, values[row])
        return
    hashes, places = work[0], work[1]
    hashes[:] = 0
    for term in range(term_start[combination], term_start[combination + 1]):
        test, limit, values = kind[term], border[term], columns[column[term]]
        for row in range(rows):
            hashes[row] = MULTIPLIER * (hashes[row] + MULTIPLIER * _code(test, limit, values[row]))
    # One step of every row's binary search at a time: no branch, and no step waits for another.
    places[:] = first
    span = stop - first
    while span > U(1):
        half = span >> U(1)
        for row in range(rows):
            places[row] += half * U(keys[places[row] + half] <= hashes[row])
        span -= half
    for row in range(rows):
        places[row] = (places[row] if keys[places[row]] == hashes[row] else stop) - first
    for split in range(split_start[combination], split_start[combination + 1]):
        table, found = side_of_key[side_start[split] :], sides[split]
        for row in range(rows):
            found[row] = table[places[row]]


@kernel
def _move_rows(
    levels: Ints, sides: Any, values: Floats, first: int, leaves: Any, moved: Any, totals: Floats
) -> None:
    """In one tree, from their `leaves` to those that their sides now lead to."""
    rows = len(leaves)
    moved[:] = 0
    for level in range(len(levels)):
        own, bit = sides[levels[level]], np.uint16(1 << level)
        for row in range(rows):
            moved[row] |= np.uint16(own[row]) * bit
    for margin in range(len(totals)):
        of_leaf, total = values[margin, first:], totals[margin]
        for row in range(rows):
            total[row] += of_leaf[moved[row]] - of_leaf[leaves[row]]
    _copy(moved, leaves)


@njit(inline="always")
def _any_marked(marks: Bools, places: Ints, start: int, stop: int) -> bool:
    found = False
    for place in range(start, stop):
        found |= marks[places[place]]
    return found


@kernel
def sweep_rows(
    splits: Any,
    values: Floats,
    given: Floats,
    points: Floats,
    sweep_of_column: Ints,
    first_point: Ints,
    base: Floats,
    swept: Floats,
) -> None:
    """
    Add the trees' `values` (margins, leaves) to `base` (margins, rows) for the rows `given` (columns, rows).
    Fill `swept` (margins, points, rows) for each sweep's `points` (points, columns), from its `first_point`.
    """
    term_start, _, split_start, column, kind, border, _, _, _, level_start, leaf_start, split_of_level = (
        splits
    )
    rows, combinations, trees = given.shape[1], len(term_start) - 1, len(level_start) - 1
    sides, leaves = np.empty((split_start[-1], rows), np.uint8), np.zeros((trees, rows), np.uint16)
    work, moved = np.empty((2, rows), np.uint64), np.empty(rows, np.uint16)
    for combination in range(combinations):
        _find_sides(splits, combination, given, work, sides)
    for tree in range(trees):
        for margin in range(len(base)):
            first = values[margin, leaf_start[tree]]
            for row in range(rows):
                base[margin, row] += first
        levels = split_of_level[level_start[tree] : level_start[tree + 1]]
        _move_rows(levels, sides, values, leaf_start[tree], leaves[tree], moved, base)

    columns, given_sides, given_leaves = given.copy(), sides.copy(), leaves.copy()
    changed = np.zeros(len(sides), np.bool_)
    for sweep in range(len(first_point) - 1):
        is_swept, count = sweep_of_column == sweep, first_point[sweep + 1] - first_point[sweep]
        reading = [
            own
            for own in range(combinations)
            if _any_marked(is_swept, column, term_start[own], term_start[own + 1])
        ]
        changed[:] = False
        for combination in reading:
            changed[split_start[combination] : split_start[combination + 1]] = True
        splitting = [
            own
            for own in range(trees)
            if _any_marked(changed, split_of_level, level_start[own], level_start[own + 1])
        ]
        totals = base.copy()
        for point in range(count):
            for own in range(len(columns)):
                if is_swept[own]:
                    columns[own] = points[point, own]
            for combination in reading:
                differs = point == 0
                for term in range(term_start[combination], term_start[combination + 1]):
                    if not differs and is_swept[column[term]]:
                        before = _code(kind[term], border[term], points[point - 1, column[term]])
                        differs = before != _code(kind[term], border[term], points[point, column[term]])
                for split in range(split_start[combination], split_start[combination + 1]):
                    changed[split] = differs
                if differs:
                    _find_sides(splits, combination, columns, work, sides)
            for tree in splitting:
                if _any_marked(changed, split_of_level, level_start[tree], level_start[tree + 1]):
                    levels = split_of_level[level_start[tree] : level_start[tree + 1]]
                    _move_rows(levels, sides, values, leaf_start[tree], leaves[tree], moved, totals)
            for margin in range(len(totals)):
                _copy(totals[margin], swept[margin, first_point[sweep] + point])
        for own in range(len(columns)):
            if is_swept[own]:
                _copy(given[own], columns[own])
        for combination in reading:
            for split in range(split_start[combination], split_start[combination + 1]):
                _copy(given_sides[split], sides[split])
        for tree in splitting:
            _copy(given_leaves[tree], leaves[tree])
