"""An interval is a summary of draws: t standard errors each way, on the scale of its pivot."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.inference.draws import Draws
from pdwidget.inference.pivots import Pivot, norms, pivot_of

SIMULATED_CURVES = 10_000
MOST_DF = 499  # beyond it, the noise in a standard error hardly matters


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


def effective_df(deviations: Floats) -> Floats:
    """Satterthwaite's, of a variance that is the sum of these squares over independent sources."""
    with np.errstate(divide="ignore", invalid="ignore"):
        squares = (deviations / norms(deviations)) ** 2
        return np.nan_to_num(2 / np.einsum("r...,r...->...", squares, squares), nan=np.inf, posinf=np.inf)


def interval(draws: Draws, level: float, *, simultaneous: bool = False) -> Interval:
    """A `simultaneous` one holds all the points of a series at once (sup-t)."""
    from scipy.special import stdtr, stdtrit

    estimate, (pivot, se, df, usable) = draws.estimate, _errors(draws, simultaneous)
    quantiles = np.full((len(se), 1), (1 + level) / 2)
    if simultaneous:
        widest = [stdtr(used, np.quantile(own, level)) for own, used in _largest_deviations(draws, se, df)]
        quantiles = np.maximum(quantiles, np.array(widest)[:, None])
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        lower, upper = (
            np.clip(np.where(se > 0, own, estimate + se), *draws.bounds)
            for own in pivot.limits(stdtrit(df, quantiles))
        )
        if draws.logged:
            estimate, lower, upper = np.exp(estimate), np.exp(lower), np.exp(upper)
    return Interval(estimate, se, lower, upper, _p_values(draws, pivot, se, df), usable)


def zero_p_values(draws: Draws) -> Floats:
    """
    For each series of contrasts, against no difference at any point. It is below 0.05 when the simultaneous
    95% interval leaves that out somewhere. NaN for a series with no interval.
    """
    from scipy.special import stdtrit

    pivot, se, df, _ = _errors(draws, simultaneous=True)
    found, pointwise = np.full(len(se), np.nan), _p_values(draws, pivot, se, df)
    for series, (largest, used) in enumerate(_largest_deviations(draws, se, df)):
        if len(own := pointwise[series][se[series] > 0]):
            beyond = np.count_nonzero(largest >= -stdtrit(used, max(own.min(), 1e-12) / 2))
            # Bonferroni's bound is the nearer one for a value too small to simulate.
            found[series] = np.clip((1 + beyond) / (1 + len(largest)), own.min(), len(own) * own.min())
    return found


def _p_values(draws: Draws, pivot: Pivot, se: Floats, df: Floats) -> Floats:
    from scipy.special import stdtr

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        t = np.where(se > 0, pivot.estimate / pivot.se, draws.estimate / se)
    return np.asarray(2 * stdtr(df, -np.abs(t)))


def _largest_deviations(draws: Draws, se: Floats, df: Floats) -> Iterator[tuple[Floats, int]]:
    """
    For each series: the largest |t| on each of many curves with its points' correlations, and that t's df.

    Each point's standard error is itself uncertain, and one that comes out small makes a large t. So normal
    curves come in sets, and each is divided by the root mean square of the others, as by its refits.
    """
    for series, errors in enumerate(se):
        own = np.nan_to_num(draws.replicates[:, series] - draws.estimate[series])[:, errors > 0]
        used = round(min(df[series, errors > 0].max(initial=1), MOST_DF))
        _, sizes, directions = np.linalg.svd(own / norms(own), full_matrices=False)
        factors, sets = (sizes[:, None] * directions)[sizes > 1e-4], SIMULATED_CURVES // (used + 1)
        normal = _normals(-(-len(factors) // 32) * 32)[: len(factors), : sets * (used + 1)]
        squares = (factors.T.astype(np.float32) @ normal).reshape(-1, sets, used + 1)
        squares *= squares
        squares /= squares.sum(axis=2, keepdims=True)
        share = np.minimum(squares.max(axis=0, initial=0).ravel(), 1 - 1e-7).astype(float)
        yield np.sqrt(used * share / (1 - share)), used


@lru_cache(maxsize=2)
def _normals(rows: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((rows, SIMULATED_CURVES), np.float32)


def _errors(draws: Draws, simultaneous: bool) -> tuple[Pivot, Floats, Floats, Ints]:
    """
    The pivot, then the standard errors, their degrees of freedom and the usable count.

    Deviations are from the estimate, and not from the replicates' mean. That mean smooths over the steps of
    a tree model's curve, whose places are part of its error.
    """
    from scipy.special import stdtrit

    given = ~np.isnan(draws.replicates) & ~np.isnan(draws.estimate)
    usable, df = given.sum(axis=0), np.maximum(draws.df, 1)
    count = 1 if draws.analytic else np.maximum(usable, 1)
    if not draws.analytic:
        # A variance from refits has their noise on top of that of the data (Satterthwaite 1946).
        df = 1 / (1 / df + 1 / count)

    def deviations_of(values: Floats) -> Floats:
        return np.where(given, values[1:] - values[0], 0) * (draws.stretch / np.sqrt(count))

    known = (draws.df >= 1) & (usable >= max(1, least_refits(len(given))))
    with np.errstate(divide="ignore", invalid="ignore"):
        pivot = pivot_of(draws, deviations_of, stdtrit(df, 0.975), simultaneous=simultaneous)
    return pivot, np.where(known, norms(deviations_of(draws.values)), np.nan), df, usable
