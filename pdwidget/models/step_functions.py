"""Right-continuous step functions of time, such as survival curves."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Floats


def step_values(times: Floats, values: Floats, at: Sequence[float], before: float) -> Floats:
    """`values` has the times on its last axis, and the function is `before` until the first of them."""
    steps = np.searchsorted(times, at, side="right") - 1
    return np.where(steps < 0, before, values[..., steps])


def step_widths(times: Floats, horizons: Sequence[float]) -> Floats:
    """How long each step lasts between 0 and each horizon. The first row is the stretch before `times`."""
    edges = np.concatenate([[0], times, [np.inf]])
    return np.diff(np.minimum(edges[:, None], horizons), axis=0)
