"""An interval is a summary of draws: the estimate, plus and minus t standard errors."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.inference.draws import Draws

SIMULATED_CURVES = 10_000


@dataclass(frozen=True, eq=False)
class Interval:
    """Each array is series by point, with NaN where there is no interval."""

    estimate: Floats
    se: Floats  # of a ratio, on the log scale
    lower: Floats
    upper: Floats
    p_value: Floats  # two-sided, against a difference of 0 or a ratio of 1
    usable: Ints  # replicates that give a value


def least_refits(refits: int) -> int:
    """How many must give a point for it to have an interval."""
    return min(refits, max(3, refits // 5))


def interval(draws: Draws, level: float, *, simultaneous: bool = False) -> Interval:
    """A `simultaneous` one holds all the points of a series at once (sup-t)."""
    from scipy.special import ndtr, stdtr, stdtrit

    estimate, (deviations, se, df, usable) = draws.estimate, _errors(draws)
    quantiles = np.full((len(se), 1), (1 + level) / 2)
    if simultaneous:
        widest = [ndtr(np.quantile(own, level)) for own in _largest_deviations(deviations, se)]
        quantiles = np.maximum(quantiles, np.array(widest)[:, None])
    half_width = stdtrit(df, quantiles) * se
    lower, upper = (np.clip(estimate + side * half_width, *draws.bounds) for side in (-1, 1))
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        p_value = 2 * stdtr(df, -np.abs(estimate / se))
        if draws.logged:
            estimate, lower, upper = np.exp(estimate), np.exp(lower), np.exp(upper)
    return Interval(estimate, se, lower, upper, p_value, usable)


def zero_p_values(draws: Draws) -> Floats:
    """
    For each series of contrasts, against no difference at any point. It is below 0.05 when the simultaneous
    95% interval leaves that out somewhere. NaN for a series with no interval.
    """
    from scipy.special import ndtr

    deviations, se, _, _ = _errors(draws)
    found = np.full(len(se), np.nan)
    pointwise = interval(draws, 0.95).p_value
    for series, largest in enumerate(_largest_deviations(deviations, se)):
        if len(own := pointwise[series][se[series] > 0]):
            simulated = (1 + np.count_nonzero(2 * ndtr(-largest) <= own.min())) / (1 + len(largest))
            # Bonferroni's bound is the nearer one for a value too small to simulate.
            found[series] = np.clip(simulated, own.min(), len(own) * own.min())
    return found


def _largest_deviations(deviations: Floats, se: Floats) -> Iterator[Floats]:
    """For each series: the largest |z| on each of many normal curves with its points' correlations."""
    for series, errors in enumerate(se):
        own = deviations[:, series, errors > 0]
        _, sizes, directions = np.linalg.svd(own / _norms(own), full_matrices=False)
        factors = (sizes[:, None] * directions)[sizes > 1e-4]
        normal = np.random.default_rng(0).standard_normal((len(factors), SIMULATED_CURVES))
        yield np.abs(factors.T @ normal).max(axis=0, initial=0)


def _errors(draws: Draws) -> tuple[Floats, Floats, Floats, Ints]:
    """
    The replicates' deviations, then the standard errors, their degrees of freedom and the usable count.

    Deviations are from the estimate, and not from the replicates' mean. That mean smooths over the steps of
    a tree model's curve, whose places are part of its error.
    """
    replicates = draws.replicates
    given = ~np.isnan(replicates) & ~np.isnan(draws.estimate)
    deviations, usable = np.where(given, replicates - draws.estimate, 0), given.sum(axis=0)
    se, df = draws.stretch * _norms(deviations), draws.df
    if not draws.analytic:
        se, df = se / np.sqrt(np.maximum(usable, 1)), np.minimum(df, usable)
    known = (df >= 1) & (usable >= least_refits(len(replicates))) & ~np.isnan(draws.estimate)
    return deviations, np.where(known, se, np.nan), np.maximum(df, 1), usable


def _norms(deviations: Floats) -> Floats:
    """Scaled first, because the squares of very small or very large units would not fit in a float."""
    largest = np.abs(deviations).max(axis=0, initial=np.finfo(float).tiny)
    scaled = deviations / largest
    return np.asarray(largest * np.sqrt(np.einsum("r...,r...->...", scaled, scaled)))
