"""The compiled product limit that turns the hazards of competing causes into probabilities."""

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.kernel import kernel

BLOCK_ROWS = 256  # go through the times side by side, which lets the compiler use vector instructions


@kernel
def product_limit(times: Floats, risks: Floats, hazards: Floats, is_smooth: Bools, stops: Ints) -> Floats:
    """
    A cause's cumulative hazard is `risks` (causes by rows) times `hazards` (causes by rows by times, or with
    one row for all). It jumps at `times`, or rises evenly between them if `is_smooth`.

    The answer is (each cause's incidence, event-free survival, the area under that) by rows by `stops`,
    which are ascending places among the times.
    """
    causes, rows = risks.shape
    found = np.empty((causes + 2, rows, len(stops)))
    for start in range(0, rows, BLOCK_ROWS):
        count, stop = min(BLOCK_ROWS, rows - start), 0
        state, steps, totals = np.zeros((causes + 2, count)), np.empty((causes, count)), np.empty((2, count))
        survival, area, jump, rise = state[causes], state[causes + 1], totals[0], totals[1]
        survival[:] = 1
        for at in range(stops[-1] + 1):
            totals[:] = 0
            for cause in range(causes):
                _step(risks[cause, start:], hazards[cause], start, at, steps[cause])
                total = rise if is_smooth[cause] else jump
                for row in range(count):
                    total[row] += steps[cause, row]
            # From here on, `rise` and `jump` hold the share of the rows that each is applied to.
            width = times[at] - (times[at - 1] if at else 0.0)
            if is_smooth.any():
                for row in range(count):
                    mean = survival[row] * (-np.expm1(-rise[row]) / rise[row] if rise[row] else 1.0)
                    survival[row], rise[row] = max(0.0, survival[row] - mean * rise[row]), mean
                    area[row] += mean * width
            else:
                for row in range(count):
                    area[row] += survival[row] * width
            for row in range(count):
                # At a high risk, Breslow's jumps can add up to more than 1. They then share what is left.
                share = survival[row] / max(1.0, jump[row])
                survival[row] *= max(0.0, 1 - jump[row])
                jump[row] = share
            for cause in range(causes):
                exposed = rise if is_smooth[cause] else jump
                for row in range(count):
                    state[cause, row] += steps[cause, row] * exposed[row]
            if at == stops[stop]:
                for output in range(causes + 2):
                    for row in range(count):
                        found[output, start + row, stop] = state[output, row]
                stop += 1
    return found


@kernel
def _step(risks: Floats, hazards: Floats, start: int, at: int, steps: Floats) -> None:
    if len(hazards) == 1:
        step = hazards[0, at] - (hazards[0, at - 1] if at else 0.0)
        for row in range(len(steps)):
            steps[row] = risks[row] * step
    else:
        for row in range(len(steps)):
            steps[row] = risks[row] * (
                hazards[start + row, at] - (hazards[start + row, at - 1] if at else 0.0)
            )
