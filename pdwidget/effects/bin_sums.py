"""The two compiled passes over every row that a comparison of observed and predicted means makes."""

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.kernel import kernel

BLOCK = 2048


@kernel
def cells_of(x: Floats, cuts: Floats, levels: Floats, missing: int, starts: Ints) -> Ints:
    """
    Each row's bin, plus its entry in `starts` if there are any: the first cell of its group.
    It is -1 for a level that is not among `levels`, or where `missing` or the start is.
    """
    cells = np.empty(len(x), np.int16)
    values, bins = np.empty(BLOCK), np.empty(BLOCK, np.int64)
    for first in range(0, len(x), BLOCK):
        size = min(BLOCK, len(x) - first)
        for row in range(size):
            values[row], bins[row] = x[first + row], 0
        # Counting needs no branch, so for a few cuts it is several times quicker than a search.
        for cut in cuts:
            for row in range(size):
                bins[row] += values[row] > cut
        for row in range(size):
            cell, start = bins[row], starts[first + row] if len(starts) else 0
            if np.isnan(values[row]):
                cell = missing
            elif len(levels) and levels[cell] != values[row]:
                cell = -1
            cells[first + row] = -1 if cell < 0 or start < 0 else start + cell
    return cells


@kernel
def sums_of(
    cells: Ints, count: int, y: Floats, predicted: Floats, weights: Floats, exposure: Floats, centre: float
) -> Floats:
    """
    Cells by the fields of `Sums`. An empty array stands for no predictions, or for ones.
    Squares are taken about `centre`, since a mean far from 0 would use up their digits.
    """
    sums = np.zeros((count, 9))
    for row in range(len(cells)):
        cell, weight = cells[row], weights[row] if len(weights) else 1.0
        if cell < 0 or weight == 0:
            continue
        prediction, square = predicted[row] if len(predicted) else 0.0, weight * weight
        shifted, residual = y[row] - centre, y[row] - prediction
        sums[cell, 0] += 1
        sums[cell, 1] += weight
        sums[cell, 2] += square
        sums[cell, 3] += square / exposure[row] if len(exposure) else square
        sums[cell, 4] += weight * y[row]
        sums[cell, 5] += weight * prediction
        sums[cell, 6] += square * shifted
        sums[cell, 7] += square * shifted * shifted
        sums[cell, 8] += square * residual * residual
    return sums
