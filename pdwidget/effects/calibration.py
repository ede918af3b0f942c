"""
The observed outcome in cells of rows, with its interval, beside the mean prediction for the same rows.

Every estimate is written as a weighted mean: a survival estimate as that of its pseudo-values. So one
sandwich variance serves every family, weights, and rows that belong together.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

import numpy as np
from scipy import special

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.progress import checkpoint
from pdwidget.data.bins import Bins
from pdwidget.data.risk_sets import survival_influence
from pdwidget.effects.bin_sums import cells_of, sums_of
from pdwidget.models.query import Query

Estimate = Literal["mean", "positive", "share", "rate", "quantile", "surv", "incidence", "rmst", "cumhaz"]
SHARES = ("share", "surv", "incidence")
ROUNDING = 1e-12
PRECISION = 1e-6  # of a model that predicts in single precision


@dataclass(frozen=True, eq=False)
class Observations:
    """One value for each row. An empty array means that there are none."""

    kind: Estimate
    y: Floats  # for survival, the time
    weights: Floats
    exposure: Floats
    units: Ints | None  # the labels of rows that belong together
    predicted: Floats = field(default_factory=lambda: np.empty(0))  # for "cumhaz", the survival
    quantile: float = 0.5
    causes: Ints | None = None
    entry: Floats | None = None
    horizon: float = np.inf
    cause: int = 1


@dataclass(frozen=True, eq=False)
class BinMeans:
    """One value for each cell, which is NaN where it has no rows or its follow-up is too short."""

    rows: Floats
    weight: Floats
    observed: Floats
    lower: Floats
    upper: Floats
    predicted: Floats
    chi_square: Floats  # of the difference


class Sums(NamedTuple):
    rows: Floats
    weight: Floats
    squares: Floats  # of the weights
    spread: Floats  # the same, per unit of exposure
    y: Floats
    predicted: Floats
    shifted: Floats  # this and the rest are weighted by the squares
    shifted_squares: Floats
    residual_squares: Floats


def cells(bins: Bins, numbers: Floats, groups: Ints | None) -> Ints:
    """Each row's cell, with the bin changing fastest, or -1."""
    grid = bins.grid
    levels = grid.numbers if grid.feature.categorical else np.empty(0)
    starts = np.empty(0, np.int16) if groups is None else (groups * len(grid)).astype(np.int16)
    return np.asarray(cells_of(numbers, bins.cuts, levels, len(grid) - 1 if grid.has_missing else -1, starts))


def compared(observations: Observations, cells: Ints, count: int, level: float) -> BinMeans:
    with np.errstate(all="ignore"):
        if observations.kind == "quantile":
            return _quantiles(observations, cells, count, level)
        if observations.causes is None:
            return _means(observations, cells, count, level)
        return _survival(observations, observations.causes, cells, count, level)


def on_scale(found: BinMeans, query: Query) -> BinMeans:
    """From the scale on which rows average to the query's."""
    if query.quantity == "response":  # y and the predictions have each had `inverse` already
        return found
    values = np.array([found.observed, found.lower, found.upper, found.predicted])
    if query.quantity == "logodds":
        with np.errstate(all="ignore"):
            values = np.where((values > 0) & (values < 1), special.logit(values), np.nan)
    observed, *ends, predicted = query.transformed(values)
    lower, upper = np.sort(ends, axis=0)
    lower, upper = (np.where(np.isnan(upper), np.nan, own) for own in (lower, upper))
    return replace(found, observed=observed, lower=lower, upper=upper, predicted=predicted)


def misfit(chi_squares: Floats) -> tuple[float, int, float]:
    """The sum over the cells, its degrees of freedom and its p-value."""
    known = chi_squares[~np.isnan(chi_squares)]
    return float(known.sum()), len(known), float(special.chdtrc(len(known), known.sum()))


def surprise(chi_square: float, df: int) -> float:
    """Wilson and Hilferty's normal score. It orders as the p-value does, also where that is 0."""
    return float((np.cbrt(chi_square / df) - 1 + 2 / (9 * df)) / np.sqrt(2 / (9 * df))) if df else -np.inf


def _means(
    observations: Observations, cells: Ints, count: int, level: float, known: Floats | None = None
) -> BinMeans:
    """`known` is how many rows a share of exactly 0 or 1 rests on, if not on all."""
    centre = float(observations.y[0]) if observations.kind in ("mean", "positive") else 0.0
    sums = Sums(
        *sums_of(
            cells,
            count,
            observations.y,
            observations.predicted,
            observations.weights,
            observations.exposure,
            centre,
        ).T
    )
    apart = (
        sums
        if observations.units is None
        else _sums_of_units(observations, observations.units, cells, count, centre)
    )
    observed, predicted, squared = sums.y / sums.weight, sums.predicted / sums.weight, sums.weight**2
    shift, size = observed - centre, squared / apart.squares
    variance = (apart.shifted_squares - 2 * shift * apart.shifted + shift**2 * apart.squares).clip(
        0
    ) / squared

    if observations.kind in SHARES:
        observed = observed.clip(0, 1)
        size = size if known is None else np.fmin(size, known)
        lower, upper = _share_interval(observations.kind, observed, variance, size, level)
    elif observations.kind == "rate":
        lower, upper = _rate_interval(observed, variance, sums.spread / squared, level)
    else:
        lower, upper = _mean_interval(observations, observed, variance, size, level)

    # A small cell with no event has no spread, so it gets at least what its prediction implies.
    own = apart.residual_squares / squared
    shape = predicted * (1 - predicted) if observations.kind in SHARES else predicted
    implied = (1 if observations.kind in ("mean", "rmst") else shape.clip(0)) * sums.spread / squared
    usable = np.isfinite(own + implied)
    dispersion = (own * squared)[usable].sum() / (implied * squared)[usable].sum()
    least = np.fmax(dispersion * implied, (PRECISION * observed) ** 2 + np.finfo(float).tiny)
    chi_square = (observed - predicted) ** 2 / np.fmax(own, least)
    return BinMeans(sums.rows, sums.weight, observed, lower, upper, predicted, chi_square)


def _sums_of_units(observations: Observations, units: Ints, cells: Ints, count: int, centre: float) -> Sums:
    """The rows of a cell that belong together count as one."""
    weights = _weights(observations)
    kept = np.flatnonzero((cells >= 0) & (weights > 0))
    keys, places = np.unique(units[kept] * count + cells[kept], return_inverse=True)
    totals = np.bincount(places, weights[kept]).astype(float)
    y, predicted = (
        np.bincount(places, (weights * own)[kept]) / totals if len(own) else own
        for own in (observations.y, observations.predicted)
    )
    return Sums(*sums_of((keys % count).astype(np.int16), count, y, predicted, totals, np.empty(0), centre).T)


def _share_interval(kind: Estimate, share: Floats, variance: Floats, size: Floats, level: float) -> Floats:
    """Wilson's, on the effective number of rows. For survival it is log-log, wherever that exists."""
    z, is_inner = special.ndtri(0.5 + level / 2), (share > ROUNDING) & (share < 1 - ROUNDING)
    signs = np.array([[-1], [1]])
    size = np.where(is_inner, np.fmin(size, share * (1 - share) / variance), size)
    reach = z * np.sqrt(share * (1 - share) / size + (z / size / 2) ** 2)
    wilson = ((share + z**2 / size / 2 + signs * reach) / (1 + z**2 / size)).clip(0, 1)
    log_log = share ** np.exp(signs * z * np.sqrt(variance) / (share * np.log(share)))
    return np.where(is_inner & (variance > ROUNDING**2) & (kind != "share"), log_log, wilson)


def _rate_interval(rate: Floats, variance: Floats, poisson: Floats, level: float) -> Floats:
    """The exact Poisson interval, on fewer effective events where the counts are overdispersed."""
    per_event = np.fmax(variance / rate, poisson)
    events, tail = rate / per_event, 0.5 - level / 2
    lower = np.where(events == 0, 0, special.gammaincinv(events, tail))
    return np.array([lower, special.gammaincinv(events + 1, 1 - tail)]) * per_event


def _mean_interval(
    observations: Observations, mean: Floats, variance: Floats, size: Floats, level: float
) -> Floats:
    """Student's. An outcome that is never negative is usually skewed, so it takes the log scale."""
    if observations.kind in ("rmst", "cumhaz"):
        reach = special.ndtri(0.5 + level / 2) * np.sqrt(variance)
    else:
        df = np.where(size > 1 + ROUNDING, np.fmax(size - 1, 1), np.nan)
        reach = special.stdtrit(df, 0.5 + level / 2) * np.sqrt(variance * (df + 1) / df)
    reach = np.array([[-1], [1]]) * np.where(reach > 0, reach, np.nan)
    if observations.kind == "rmst":
        return np.where(
            mean < observations.horizon * (1 - ROUNDING), (mean + reach).clip(0, observations.horizon), np.nan
        )
    ends = mean + reach if observations.kind == "mean" else mean * np.exp(reach / mean)
    return np.where(np.isfinite(ends).all(axis=0), ends, np.nan)


def _survival(observations: Observations, causes: Ints, cells: Ints, count: int, level: float) -> BinMeans:
    weights, pseudo, predicted = _weights(observations), np.zeros(len(cells)), observations.predicted.copy()
    known = np.full(count, np.nan)
    for cell, at in _members(cells, count, weights):
        own, time, entry = (
            weights[at],
            observations.y[at],
            None if observations.entry is None else observations.entry[at],
        )
        estimate, influence = survival_influence(
            observations.kind, causes[at], time, own, observations.horizon, observations.cause, entry
        )
        pseudo[at] = estimate + influence * own.sum()
        followed = own[(causes[at] > 0) | (time >= observations.horizon)]
        known[cell] = followed.sum() ** 2 / (followed**2).sum()
        if observations.kind == "cumhaz" and len(predicted):
            # The frail fail first, so a mixed group's hazard is less than the mean of its rows' hazards.
            survival = np.average(predicted[at], weights=own)
            predicted[at] = 1 - np.log(survival) - predicted[at] / survival
    return _means(replace(observations, y=pseudo, predicted=predicted), cells, count, level, known)


def _quantiles(observations: Observations, cells: Ints, count: int, level: float) -> BinMeans:
    """
    A cell's quantile is no mean of its rows' quantiles. So the residuals' quantile is added to the mean
    prediction, which it leaves as it is if the right share of rows lies below their predictions.
    """
    weights, share = _weights(observations), observations.quantile
    predicted = observations.predicted if len(observations.predicted) else np.zeros(len(cells))
    residuals = observations.y - predicted
    below = np.where(residuals == 0, share, residuals < 0)
    shares = replace(observations, kind="share", y=below, predicted=np.full(len(cells), share))
    means, quantiles = np.full(count, np.nan), np.full((3, count), np.nan)
    for cell, at in _members(cells, count, weights):
        own = weights[at]
        apart = own if observations.units is None else np.bincount(observations.units[at], own)
        reach = special.ndtri(0.5 + level / 2) * np.sqrt(share * (1 - share) * (apart**2).sum()) / own.sum()
        wanted = [share, share - reach, share + reach] if reach < min(share, 1 - share) else [share]
        means[cell] = np.average(predicted[at], weights=own)
        quantiles[: len(wanted), cell] = np.quantile(
            residuals[at], wanted, weights=own, method="inverted_cdf"
        )
    observed, lower, upper = means + quantiles
    found = _means(shares, cells, count, level)
    return replace(found, observed=observed, lower=lower, upper=upper, predicted=means)


def _weights(observations: Observations) -> Floats:
    return observations.weights if len(observations.weights) else np.ones(len(observations.y))


def _members(cells: Ints, count: int, weights: Floats) -> Iterator[tuple[int, Ints]]:
    order = np.argsort(cells, kind="stable")
    order = order[weights[order] > 0]
    ends = np.searchsorted(cells[order], np.arange(count + 1))
    for cell in np.flatnonzero(np.diff(ends)):
        checkpoint()
        yield int(cell), order[ends[cell] : ends[cell + 1]]
