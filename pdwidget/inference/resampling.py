"""Confidence bands from refits: which rows each refit gets, and the interval from their curves."""

import numpy as np

from pdwidget.common.arrays import Floats, Ints

LEAST_PER_STRATUM = 2


def subsample_size(rows: int) -> int:
    """Ishwaran and Lu's (2019) rate."""
    return max(2, int(rows * min(1, np.sqrt(1000 / rows)) / np.e))


def draw(kind: str, strata: Ints, rng: np.random.Generator) -> Ints:
    """
    The rows for one refit. `strata` holds each row's class or event, and every one of them is kept in.

    The size of a stratum is otherwise left to chance, as in a fresh sample. Fixing it would hold the mean
    probability still from refit to refit, and the bands would be too narrow.
    """
    rows, with_repeats = len(strata), kind == "bootstrap"
    drawn = rng.choice(rows, rows if with_repeats else min(rows, subsample_size(rows)), replace=with_repeats)
    sizes = np.bincount(strata)
    lacking = np.minimum(sizes, LEAST_PER_STRATUM) - np.bincount(strata[drawn], minlength=len(sizes))
    for stratum in np.flatnonzero(lacking > 0):
        added = rng.choice(
            np.setdiff1d(np.flatnonzero(strata == stratum), drawn), lacking[stratum], replace=False
        )
        counts = np.bincount(strata[drawn])
        spare = min(len(added), max(0, counts.max() - LEAST_PER_STRATUM))
        drawn = np.append(np.delete(drawn, np.flatnonzero(strata[drawn] == counts.argmax())[:spare]), added)
    return np.repeat(np.arange(rows), np.bincount(drawn, minlength=rows))


def least_refits(refits: int) -> int:
    """How many must give a point for it to have a band."""
    return min(refits, max(3, refits // 5))


def half_widths(kind: str, curves: Floats, rows: int, level: float) -> tuple[Floats, Ints]:
    """From the refits' curves, stacked, with NaN where one gives no value. Also returns how many do."""
    from scipy.special import stdtrit

    given = ~np.isnan(curves)
    usable = given.sum(axis=0)
    with np.errstate(invalid="ignore", divide="ignore"):
        deviations = np.where(given, curves - np.nansum(curves, axis=0) / usable, 0)
        error = np.hypot.reduce(deviations, axis=0) / np.sqrt(usable - 1)
    if kind == "subsample":
        size = subsample_size(rows)
        error = error * np.sqrt(size / max(1, rows - size))
    widths = stdtrit(np.maximum(usable - 1, 1), (1 + level) / 2) * error
    return np.where(usable >= least_refits(len(curves)), widths, np.nan), usable
