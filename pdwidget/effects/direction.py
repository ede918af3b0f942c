"""Which way a curve goes, and how many rows go the other way."""

import numpy as np

from pdwidget.common.arrays import Floats

ROUNDING = 1e-9  # of the predictions' size
MINOR = 0.15  # movement the other way that a shape allows, as a share of all movement


def is_flat(curve: Floats) -> bool:
    return bool(np.ptp(curve) <= ROUNDING * np.abs(curve).max())


def shape(curve: Floats) -> str:
    """In words, of a curve along an ordered axis that is not flat."""
    steps = np.diff(curve)
    steps = np.where(np.abs(steps) > ROUNDING * np.ptp(curve), steps, 0)

    def against(turn: int, first: int) -> float:
        """The share of the movement that contradicts going one way up to the turn, and then back."""
        expected = np.where(np.arange(len(steps)) < turn, first, -first)
        return np.abs(steps[steps * expected < 0]).sum() / np.abs(steps).sum()

    for sign, verb in ((1, "rises"), (-1, "falls")):
        if (share := against(len(steps), sign)) <= MINOR:
            return f"mostly {verb}" if share else verb
    turns = {
        "rises, then falls": against(int(curve.argmax()), 1),
        "falls, then rises": against(int(curve.argmin()), -1),
    }
    best = min(turns, key=turns.__getitem__)
    return best if turns[best] <= MINOR else "goes up and down"


def share_against(at_lowest: Floats, at_highest: Floats, weights: Floats | None) -> float:
    """Of rows whose own prediction falls between the points where the mean is lowest and highest."""
    change = at_highest - at_lowest
    return float(np.average(change < -ROUNDING * np.abs(change).max(), weights=weights))
