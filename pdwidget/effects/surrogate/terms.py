"""
How one feature, as numbers with NaN where it is missing, becomes columns of the surrogate's design.
A missing value in a column that had none counts as the average row.

A term's `design` gives rows by its columns, and `along` the term's own version of the black box's curve.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import lsq_linear

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.scales import Quantity

Spline = Callable[[Floats], Floats]
MOST_KNOTS = 16
LEAST_FOR_CUBIC = 10  # with fewer points a cubic overshoots between them
SMOOTHINGS = np.geomspace(1e-6, 1e3, 28)
LENIENCE = 1.5  # the smoothest spline is taken whose cross-validated error is within this factor of the best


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


def _spline_at(low: float, high: float, shape: BSpline, x: Floats) -> Floats:
    """`shape` is on [0, 1]. Beyond its ends it holds their values: the curve says nothing there."""
    return shape(np.clip((x - low) / ((high - low) or 1), 0, 1))


def trend(x: Floats, y: Floats) -> str:
    """The direction, "up" or "down", in which a monotonic curve fits the points best."""
    errors = {way: np.sum((fit_spline(x, y, way)(x) - y) ** 2) for way in ("up", "down")}
    return min(errors, key=errors.__getitem__)


def fit_spline(x: Floats, y: Floats, direction: str | None) -> Spline:
    """`x` ascends. Generalised cross-validation sets the smoothing; `direction` is "up", "down" or None."""
    if np.ptp(y) == 0:
        return partial(_spline_at, x[0], x[-1], BSpline([0, 1], y[:1], 0))
    u, z = (x - x[0]) / np.ptp(x), (y - y.mean()) / np.ptp(y)
    cubic = len(x) >= LEAST_FOR_CUBIC
    degree, breaks = (3, min(MOST_KNOTS, len(x) // 2)) if cubic else (1, len(x))
    knots = np.pad(u[np.linspace(0, len(u) - 1, breaks).round().astype(int)], degree, mode="edge")
    basis = BSpline.design_matrix(u, knots, degree).toarray()
    bends = _bends(knots, degree)
    smoothing = _smoothing(basis, bends, z) if cubic else 0.0
    # Coefficients that never fall make a B-spline that never falls, so the unknowns are their steps.
    steps = np.tri(basis.shape[1])
    lower, upper = np.full(len(steps), -np.inf), np.full(len(steps), np.inf)
    if direction:
        (lower if direction == "up" else upper)[1:] = 0
    system = np.vstack([basis, np.sqrt(smoothing) * bends]) @ steps
    solution = lsq_linear(system, np.pad(z, (0, len(bends))), (lower, upper), method="bvls").x
    coefficients = y.mean() + np.ptp(y) * np.cumsum(solution.clip(lower, upper))
    return partial(_spline_at, x[0], x[-1], BSpline(knots, coefficients, degree))


def _bends(knots: Floats, degree: int) -> Floats:
    """How far each coefficient is from the line through its neighbours. A straight line costs nothing."""
    widths = np.diff(np.convolve(knots[1:-1], np.ones(degree) / degree, mode="valid"))
    slopes = np.diff(np.eye(len(widths) + 1), axis=0) / widths[:, None]
    return np.diff(slopes, axis=0) * (widths[:-1] * widths[1:] / (widths[:-1] + widths[1:]))[:, None]


def _smoothing(basis: Floats, bends: Floats, z: Floats) -> float:
    """A forest's steps are not independent errors, so the very best score would trace each of them."""
    scores = np.array([_gcv(basis, bends, z, smoothing) for smoothing in SMOOTHINGS])
    return float(SMOOTHINGS[scores <= LENIENCE * scores.min()].max())


def _gcv(basis: Floats, bends: Floats, z: Floats, smoothing: float) -> float:
    hat = basis @ np.linalg.solve(basis.T @ basis + smoothing * bends.T @ bends, basis.T)
    return float(np.sum((z - hat @ z) ** 2) / (len(z) - np.trace(hat)) ** 2)
