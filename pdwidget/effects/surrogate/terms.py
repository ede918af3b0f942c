"""
How one feature, as numbers with NaN where it is missing, becomes columns of the surrogate's design.
A missing value in a column that had none counts as the average row.

A term's `design` gives rows by its columns, and `along` the term's own version of the black box's curve.
"""

from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.scales import Quantity
from pdwidget.effects.surrogate.spline import Spline, fit_spline, trend


@dataclass(frozen=True, eq=False)
class SplineTerm:
    spline: Spline
    direction: str | None
    at_missing: float

    @classmethod
    def through(cls, grid: Floats, curve: Floats, counts: Floats, direction: str | None) -> "SplineTerm":
        """`counts` are the rows nearest each point. `direction` is "up", "down", "auto" or None."""
        missing = np.isnan(grid)
        x, y = grid[~missing], curve[~missing]
        direction = trend(x, y) if direction == "auto" else direction
        spline = fit_spline(x, y, direction)
        at_missing = curve[-1] if missing.any() else np.average(spline(x), weights=counts)
        return cls(spline, direction, float(at_missing))

    def design(self, numbers: Floats) -> Floats:
        return np.where(np.isnan(numbers), self.at_missing, self.spline(np.nan_to_num(numbers)))[:, None]

    def along(self, grid: Floats, curve: Floats) -> Floats:
        return self.design(grid)[:, 0]


@dataclass(frozen=True)
class LinearTerm:
    """The numbers in `unit`s, or their mean where missing; then an indicator, if training had any."""

    mean: float
    has_missing: bool
    unit: float = 1.0

    def design(self, numbers: Floats) -> Floats:
        missing = ~np.isfinite(numbers)
        filled = np.where(missing, self.mean, numbers) / self.unit
        return np.column_stack([filled, *[missing] * self.has_missing])

    def along(self, grid: Floats, curve: Floats) -> Floats:
        line, present = curve.copy(), ~np.isnan(grid)
        if present.sum() > 1:
            line[present] = np.polynomial.Polynomial.fit(grid[present], curve[present], 1)(grid[present])
        return line


@dataclass(frozen=True, eq=False)
class GroupTerm:
    """An indicator for each group of levels but the first level's, which is the reference."""

    labels: Ints  # for each level's code, then for the missing value if training had any
    counts: Floats  # of rows, likewise
    has_missing: bool

    @property
    def contrasts(self) -> Ints:
        return np.setdiff1d(self.labels, self.labels[0])

    def design(self, numbers: Floats) -> Floats:
        by_level = (self.labels[:, None] == self.contrasts).astype(float)
        at_missing = by_level[-1] if self.has_missing else np.average(by_level, axis=0, weights=self.counts)
        return np.vstack([by_level, at_missing])[np.nan_to_num(numbers, nan=-1).astype(int)]

    def along(self, grid: Floats, curve: Floats) -> Floats:
        return (np.bincount(self.labels, curve) / np.bincount(self.labels))[self.labels]


Term = SplineTerm | LinearTerm | GroupTerm


def log_hazard(ice: Floats, quantity: Quantity, better: str | None) -> Floats:
    """A survival model's ICE values on the scale where, under proportional hazards, the features add up."""
    if quantity == "score":
        return -ice if better == "higher" else ice
    hazard = -np.log(np.maximum(ice, np.finfo(float).tiny)) if quantity == "surv" else ice
    positive = hazard[hazard > 0]
    return np.log(np.maximum(hazard, positive.min())) if len(positive) else np.zeros(ice.shape)
