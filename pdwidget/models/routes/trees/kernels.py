"""
The compiled loops. Sets of rows, and of grid points, are bit masks, so one instruction moves 64 or more.

Indexes into the hot arrays are unsigned: a signed index might be negative, and the test for that keeps a
loop from being vectorised.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.extending import intrinsic

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.kernel import kernel

U = np.uint64
ZERO, ONE = U(0), U(1)


@intrinsic
def count_bits(_: Any, word: Any) -> Any:
    return types.uint64(types.uint64), lambda context, builder, signature, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.uint64(types.uint64), generate


@intrinsic
def prefetch(_: Any, array: Any, place: Any) -> Any:
    """Starts to bring an element into the cache, and does not wait for it."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, args[0]).data
        address, number = builder.gep(data, [args[1]]), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        call = builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind)
        builder.call(call, [address, number(0), number(3), number(1)])

    return types.void(array, types.uint64), generate


@kernel
def index_values(
    columns: Floats, cut_start: Ints, cuts: Floats, set_of_cut: Ints, set_of_missing: Ints, sets: Any
) -> None:
    """
    For `columns` (features by items), fill the zeroed `sets` with the items at or below each cut, and with
    the items that are NaN. Cuts that no item lies between share a set. Set 0 stays empty.
    """
    items = U(columns.shape[1])
    words = (items + U(63)) >> U(6)
    place = np.empty(items, np.uint64)
    used = ONE
    for feature in range(columns.shape[0]):
        first, stop = U(cut_start[feature]), U(cut_start[feature + 1])
        if first == stop:
            continue
        # One step of every item's binary search at a time: no branch, and no step waits for another.
        for item in range(items):
            place[item] = first
        span = stop - first
        while span > ONE:
            half = span >> ONE
            for item in range(items):
                place[item] += half * U(cuts[place[item] + half - ONE] < columns[feature, item])
            span -= half
        for item in range(items):
            value = columns[feature, item]
            if value <= cuts[place[item]]:
                set_of_cut[place[item]] = 1
            else:
                place[item] = stop
                if value != value:
                    set_of_missing[feature] = used
                    sets[used * words + (item >> U(6))] |= ONE << (item & U(63))
        used += U(set_of_missing[feature] != 0)
        own, current = used, ZERO
        for cut in range(first, stop):
            occupied = set_of_cut[cut] != 0
            current = used if occupied else current
            used += U(occupied)
            set_of_cut[cut] = current
        for item in range(items):
            if place[item] < stop:
                sets[U(set_of_cut[place[item]]) * words + (item >> U(6))] |= ONE << (item & U(63))
        for later in range(own + ONE, used):
            for word in range(words):
                sets[later * words + word] |= sets[(later - ONE) * words + word]


@njit(inline="always")
def _occupied_words(sets: Any, start: Any, words: Any) -> Any:
    """A mask of those of the set at `start` that hold a row. Near a leaf, few do."""
    occupied = ZERO
    for word in range(words):
        occupied |= U(sets[start + word] != ZERO) << word
    return occupied


@njit(inline="always")
def _count_rows(sets: Any, start: Any, words: Any) -> float:
    total = ZERO
    for word in range(words):
        total += count_bits(sets[start + word])
    return float(np.int64(total))


@kernel
def walk(
    structure: Any,
    roots: Ints,
    first_margin: Ints,
    leaf_values: Floats,
    row_index: Any,
    rows: int,
    point_index: Any,
    sweep_of_feature: Ints,
    first_point: Any,
    per_row: bool,
    base: Floats,
    changes: Floats,
) -> None:
    """
    Send the rows down each tree. A node's frame holds, in slot 0, the rows that reach it. For each sweep
    that its path splits on, a further slot holds the rows that would reach it if that sweep were free, with
    the mask of the points that lead there.

    A leaf adds its value to `base` (rows, margins) for the rows in slot 0. `changes` (margins, points, rows)
    holds differences along the points. There, for each further slot, the leaf takes the value back from its
    own rows, and adds it for the slot's rows at the slot's points. Unless `per_row`, both have one row: the
    sum. A sweep's points start at its `first_point`, and one spare point ends them, which repeats the last.
    """
    _, left, right, feature, missing_left, test_start, tests, _, _, depth = structure
    row_set, row_missing, row_sets = row_index
    point_set, point_missing, point_sets = point_index
    all_points = np.empty(len(first_point) - 1, np.uint64)
    for sweep in range(len(all_points)):
        all_points[sweep] = (ONE << (first_point[sweep + 1] - first_point[sweep] - ONE)) - ONE
    words = (U(rows) + U(63)) >> U(6)
    width = U(leaf_values.shape[1])
    frames, slots = depth + 3, U(min(depth, len(all_points)) + 2)
    sets = np.empty(U(frames) * slots * words, np.uint64)
    sweeps = np.empty(U(frames) * slots, np.int64)
    masks = np.empty(U(frames) * slots, np.uint64)
    filled, reached = np.empty(frames, np.uint64), np.empty(frames, np.bool_)
    # A stack of nodes, each with its frame. The frames past the top are the free ones.
    nodes, frame_at = np.empty(frames, np.int64), np.empty(frames, np.uint64)
    for place in range(frames):
        frame_at[place] = place
    goes_left = np.empty(words, np.uint64)
    # A lone sweep has no work to share, so its rows start in its own slot and `base` is left as it is.
    alone = len(all_points) == 1

    for tree in range(len(roots)):
        margin = U(first_margin[tree])
        top, frame = 1, frame_at[0]
        nodes[0], filled[frame], reached[frame] = roots[tree], ONE + U(alone), not alone
        first = frame * slots + U(alone)
        if alone:
            sweeps[first], masks[first] = 0, all_points[0]
        for word in range(words):
            sets[first * words + word] = ~ZERO
        sets[first * words + words - ONE] >>= U(64) * words - U(rows)

        while top:
            top -= 1
            node, frame = U(nodes[top]), frame_at[top]
            here, count, has_rows = frame * slots, filled[frame], reached[frame]
            own = here * words

            if left[node] < 0:
                for k in range(margin, margin + width):
                    value = leaf_values[node, k - margin]
                    if value == 0:  # as most are for a class, in a deep forest
                        continue
                    if has_rows and per_row:
                        occupied = _occupied_words(sets, own, words)
                        while occupied:
                            word = lowest_bit(occupied)
                            occupied, bits = occupied & (occupied - ONE), sets[own + word]
                            while bits:
                                row, bits = (word << U(6)) + lowest_bit(bits), bits & (bits - ONE)
                                base[row, k] += value
                                for slot in range(here + ONE, here + count):
                                    changes[k, first_point[U(sweeps[slot])], row] -= value
                    total = value * _count_rows(sets, own, words) if has_rows and not per_row else 0.0
                    base[0, k] += total
                    for slot in range(here + ONE, here + count):
                        start, offset = slot * words, first_point[U(sweeps[slot])]
                        edges = masks[slot] ^ (masks[slot] << ONE)
                        changes[k, offset, 0] -= total
                        while edges:
                            run_start, edges = offset + lowest_bit(edges), edges & (edges - ONE)
                            run_stop, edges = offset + lowest_bit(edges), edges & (edges - ONE)
                            if not per_row:
                                arriving = value * _count_rows(sets, start, words)
                                changes[k, run_start, 0] += arriving
                                changes[k, run_stop, 0] -= arriving
                                continue
                            occupied = _occupied_words(sets, start, words)
                            while occupied:
                                word = lowest_bit(occupied)
                                occupied, bits = occupied & (occupied - ONE), sets[start + word]
                                while bits:
                                    row, bits = (word << U(6)) + lowest_bit(bits), bits & (bits - ONE)
                                    changes[k, run_start, row] += value
                                    changes[k, run_stop, row] -= value
                continue

            column = U(feature[node])
            split_sweep = sweep_of_feature[column]
            # Most libraries store nodes in the order of this walk, and a forest's sets outgrow the cache.
            later = U(test_start[node]) + U(8)
            if later < U(len(tests)):
                prefetch(row_set, U(tests[later]))
                prefetch(point_set, U(tests[later]))
                coming = U(row_set[U(tests[later - U(5)])]) * words
                for word in range(ZERO, words, U(8)):
                    prefetch(row_sets, coming + U(word))
            gaps = U(row_missing[column]) * U(missing_left[node]) * words
            for word in range(words):
                goes_left[word] = row_sets[gaps + word]
            points_left = point_sets[U(point_missing[column]) * U(missing_left[node])]
            for test in range(U(test_start[node]), U(test_start[node + ONE])):
                cut = U(tests[test])
                start = U(row_set[cut]) * words
                for word in range(words):
                    goes_left[word] ^= row_sets[start + word]
                if split_sweep >= 0:
                    points_left ^= point_sets[U(point_set[cut])]

            left_frame, right_frame = frame_at[top + 1], frame_at[top + 2]
            to_left, to_right = left_frame * slots, right_frame * slots
            own_left = own_right = False
            is_new = has_rows and split_sweep >= 0
            # One more turn of the loop opens a slot, from slot 0, for a sweep that the path meets first here.
            for slot in range(here, here + count + ONE):
                start, sweep, mask = slot * words, sweeps[slot], masks[slot]
                if slot == here:
                    sweep, mask = -2, U(has_rows)
                elif slot == here + count:
                    if not is_new:
                        break
                    start, sweep, mask = own, split_sweep, all_points[split_sweep]
                mask_left = mask_right = mask
                if sweep == split_sweep:
                    is_new = False
                    mask_left, mask_right = mask & points_left, mask & ~points_left
                    if mask_left:
                        for word in range(words):
                            sets[to_left * words + word] = sets[start + word]
                    if mask_right:
                        for word in range(words):
                            sets[to_right * words + word] = sets[start + word]
                elif mask:
                    any_left = any_right = ZERO
                    for word in range(words):
                        bits = sets[start + word]
                        bits_left = bits & goes_left[word]
                        bits_right = bits ^ bits_left
                        sets[to_left * words + word] = bits_left
                        sets[to_right * words + word] = bits_right
                        any_left |= bits_left
                        any_right |= bits_right
                    mask_left = mask if any_left else ZERO
                    mask_right = mask if any_right else ZERO
                if slot == here:
                    own_left, own_right = mask_left != ZERO, mask_right != ZERO
                # A slot with no points stays while the node has rows of its own, which all leave with it.
                sweeps[to_left], masks[to_left] = sweep, mask_left
                sweeps[to_right], masks[to_right] = sweep, mask_right
                to_left += U((slot == here) | own_left | (mask_left != ZERO))
                to_right += U((slot == here) | own_right | (mask_right != ZERO))

            filled[left_frame], reached[left_frame] = to_left - left_frame * slots, own_left
            filled[right_frame], reached[right_frame] = to_right - right_frame * slots, own_right
            if own_right or filled[right_frame] > ONE:
                nodes[top], frame_at[top], frame_at[top + 2] = right[node], right_frame, frame
                top += 1
                if own_left or filled[left_frame] > ONE:
                    nodes[top] = left[node]
                    top += 1
            elif own_left or filled[left_frame] > ONE:
                nodes[top], frame_at[top], frame_at[top + 1] = left[node], left_frame, frame
                top += 1

    for k in range(changes.shape[0]):
        for sweep in range(len(all_points)):
            for row in range(changes.shape[2]):
                changes[k, first_point[sweep + 1] - ONE, row] = 0
                changes[k, first_point[sweep], row] += base[row, k]
            for point in range(first_point[sweep] + ONE, first_point[sweep + 1]):
                for row in range(changes.shape[2]):
                    changes[k, point, U(row)] += changes[k, point - ONE, U(row)]
