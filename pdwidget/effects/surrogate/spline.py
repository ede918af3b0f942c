"""A penalised spline through a curve, free or monotonic."""

from dataclasses import dataclass

import numpy as np
from scipy.interpolate import BSpline
from scipy.optimize import lsq_linear

from pdwidget.common.arrays import Floats

MOST_KNOTS = 16
LEAST_FOR_CUBIC = 10  # with fewer points a cubic overshoots between them
SMOOTHINGS = np.geomspace(1e-6, 1e3, 28)
LENIENCE = 1.5  # the smoothest spline is taken whose cross-validated error is within this factor of the best


@dataclass(frozen=True, eq=False)
class Spline:
    """Beyond its ends it holds their values: the curve says nothing of what happens there."""

    low: float
    high: float
    shape: BSpline  # on [0, 1]

    def __call__(self, x: Floats) -> Floats:
        return self.shape(np.clip((x - self.low) / ((self.high - self.low) or 1), 0, 1))


def trend(x: Floats, y: Floats) -> str:
    """The direction, "up" or "down", in which a monotonic curve fits the points best."""
    errors = {way: np.sum((fit_spline(x, y, way)(x) - y) ** 2) for way in ("up", "down")}
    return min(errors, key=errors.__getitem__)


def fit_spline(x: Floats, y: Floats, direction: str | None) -> Spline:
    """`x` ascends. Generalised cross-validation sets the smoothing; `direction` is "up", "down" or None."""
    if np.ptp(y) == 0:
        return Spline(x[0], x[-1], BSpline([0, 1], y[:1], 0))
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
    return Spline(x[0], x[-1], BSpline(knots, coefficients, degree))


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
