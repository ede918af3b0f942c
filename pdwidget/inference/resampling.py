"""Which rows each refit gets."""

from dataclasses import replace

import numpy as np

from pdwidget.common.arrays import Ints
from pdwidget.data.dataset import Dataset
from pdwidget.data.rows import Rows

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


def draw_groups(kind: str, strata: Ints, groups: Ints, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """As `draw`, for whole groups. Also each drawn row's group. One that is drawn twice counts as two."""
    highest = np.zeros(groups.max() + 1, np.intp)
    np.maximum.at(highest, groups, strata)
    counts = np.bincount(draw(kind, highest, rng), minlength=len(highest))
    copies, rows = np.nonzero(np.arange(counts.max())[:, None] < counts[groups])
    return rows, (np.cumsum(counts) - counts)[groups[rows]] + copies


def stretch(kind: str, data: Dataset) -> float:
    """From the spread of refits to the standard error of a fit on all the rows."""
    units = data.units
    if kind == "subsample":
        return float(np.sqrt(subsample_size(units) / max(1, units - subsample_size(units))))
    return 1.0 if data.groups is None else float(np.sqrt(units / (units - 1)))


def reweighted(sample: Rows, variance: float, rng: np.random.Generator) -> Rows:
    """For rows that no refit draws. With a `variance` of 1, their mean varies as under the bootstrap."""
    factors = rng.gamma(1 / variance, variance, len(sample))
    return replace(sample, weights=factors if sample.weights is None else factors * sample.weights)
