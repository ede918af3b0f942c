"""How one feature, as numbers with NaN for a gap, becomes columns of the surrogate's design."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.scales import Quantity
from pdwidget.effects.surrogate.spline import Spline, fit_spline, trend


class Term(Protocol):
    """A gap that the training rows never had counts as the average row."""

    def design(self, numbers: Floats) -> Floats:
        """Rows by the term's columns."""


@dataclass(frozen=True, eq=False)
class SplineTerm:
    spline: Spline
    direction: str | None
    at_missing: float

    @classmethod
    def through(cls, grid: Floats, curve: Floats, counts: Floats, direction: str | None) -> "SplineTerm":
        """`counts` are the rows nearest each point. `direction` is "up", "down", "auto" or None."""
        gap = np.isnan(grid)
        x, y = grid[~gap], curve[~gap]
        direction = trend(x, y) if direction == "auto" else direction
        spline = fit_spline(x, y, direction)
        at_missing = curve[-1] if gap.any() else np.average(spline(x), weights=counts)
        return cls(spline, direction, float(at_missing))

    def design(self, numbers: Floats) -> Floats:
        return np.where(np.isnan(numbers), self.at_missing, self.spline(np.nan_to_num(numbers)))[:, None]


@dataclass(frozen=True)
class LinearTerm:
    """The numbers, in `unit`s, with gaps at the mean; then an indicator of gaps, if training had any."""

    mean: float
    has_missing: bool
    unit: float = 1.0

    def design(self, numbers: Floats) -> Floats:
        gaps = ~np.isfinite(numbers)
        return np.column_stack([np.where(gaps, self.mean, numbers) / self.unit, *[gaps] * self.has_missing])


@dataclass(frozen=True, eq=False)
class GroupTerm:
    """An indicator for each group of levels but the first level's, which is the reference."""

    labels: Ints  # for each level's code, then for the gap if training had any
    counts: Floats  # of rows, likewise
    has_missing: bool

    @property
    def contrasts(self) -> Ints:
        return np.setdiff1d(self.labels, self.labels[0])

    def design(self, numbers: Floats) -> Floats:
        by_level = (self.labels[:, None] == self.contrasts).astype(float)
        at_missing = by_level[-1] if self.has_missing else np.average(by_level, axis=0, weights=self.counts)
        return np.vstack([by_level, at_missing])[np.nan_to_num(numbers, nan=-1).astype(int)]


def log_hazard(ice: Floats, quantity: Quantity, better: str | None) -> Floats:
    """A survival model's ICE values on the scale where, under proportional hazards, the features add up."""
    if quantity == "score":
        return -ice if better == "higher" else ice
    hazard = -np.log(np.maximum(ice, np.finfo(float).tiny)) if quantity == "surv" else ice
    positive = hazard[hazard > 0]
    return np.log(np.maximum(hazard, positive.min())) if len(positive) else np.zeros(ice.shape)
