"""The outcome that was observed, along a feature: what a curve can be held against."""

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.scales import Quantity
from pdwidget.data.grid import TRIM, Grid
from pdwidget.effects.risk_sets import RiskSets, step_at
from pdwidget.models.links import clipped_logodds
from pdwidget.models.query import Query

MOST_BINS = 10
ROWS_PER_BIN = 25
HISTOGRAM_BINS = 30


def histogram(ordered: Floats, whole: bool, log: bool = False) -> tuple[Floats, Ints]:
    """
    Edges and counts, in bins that are equally wide on a linear or a `log` axis. Edges lie between `whole`
    numbers, and on a linear axis each bin spans equally many of them, so no comb appears.
    """
    ordered = ordered[ordered > 0] if log else ordered
    if not len(ordered):
        return np.zeros(1), np.zeros(0, dtype=int)
    # Far outliers, which no grid reaches, would leave a few bins for all the other rows.
    places = np.log(ordered) if log else ordered
    inner, outer = np.quantile(places, [TRIM, 1 - TRIM], method="nearest")
    reach = (outer - inner) / 2 or np.inf
    low, high = ordered[(places >= inner - reach) & (places <= outer + reach)][[0, -1]]
    bins = min(HISTOGRAM_BINS, int(2 * np.sqrt(len(ordered))))
    if log and whole:
        edges = np.unique(np.geomspace(low, high + 1, bins + 1).round()) - 0.5
    elif whole or low == high:
        width = np.ceil((high - low + 1) / bins)
        edges = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    else:
        edges = (np.geomspace if log else np.linspace)(low, high, bins + 1)
    return edges, np.histogram(ordered, edges)[0]


def binned_rows(grid: Grid, among: Bools) -> list[Ints]:
    """The positions in X of the rows at each level or in each quantile bin. Missing values are one more."""
    x = grid.feature.numbers()
    bins, counted = np.full(len(x), -1), among & ~np.isinf(x)
    if grid.feature.categorical:
        bins[counted] = grid.nearest(x[counted])
    else:
        known = counted & ~np.isnan(x)
        bins[known] = quantile_bins(x[known])
        bins[counted & ~known] = bins.max() + 1
    return [np.flatnonzero(bins == number) for number in np.unique(bins[bins >= 0])]


def observed_means(
    query: Query,
    y: Floats | tuple[Ints, Floats],
    weights: Floats,
    bins: list[Ints],
    quantile: float | None = None,
    entry: Floats | None = None,
) -> Floats:
    """
    On the query's scale. `y` is what one output predicts, or else the causes and times of `Outcome.events`.
    An output that predicts a `quantile` is held against that, and not against the mean.
    """
    if isinstance(y, tuple):
        (causes, time), horizon, cause = y, query.times[0], query.outputs[0] + 1
        means = np.array(
            [
                observed_survival(
                    query.quantity,
                    causes[at],
                    time[at],
                    weights[at],
                    horizon,
                    cause,
                    None if entry is None else entry[at],
                )
                for at in bins
            ]
        )
    elif quantile is not None:
        means = np.array(
            [np.quantile(y[at], quantile, weights=weights[at], method="inverted_cdf") for at in bins]
        )
    else:
        means = np.array([np.average(y[at], weights=weights[at]) for at in bins])
    if query.quantity == "logodds":
        means = np.where((means > 0) & (means < 1), clipped_logodds(means), np.nan)
    return query.transformed(means)


def quantile_bins(x: Floats) -> Ints:
    """A bin number for each finite value. Equal values share a bin; a few distinct values get one each."""
    distinct, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
    if len(distinct) <= MOST_BINS:
        return codes
    bins = np.clip(len(x) // ROWS_PER_BIN, 2, MOST_BINS)
    middles = (np.cumsum(counts) - counts / 2) / len(x)
    return np.unique((middles * bins).astype(int), return_inverse=True)[1][codes]


def observed_survival(
    quantity: Quantity,
    causes: Ints,
    time: Floats,
    weights: Floats,
    horizon: float,
    cause: int = 1,
    entry: Floats | None = None,
) -> float:
    """
    Kaplan-Meier, its area, Nelson-Aalen, or Aalen-Johansen for one `cause`. NaN where follow-up ends before
    the horizon with rows alive.
    """
    event = causes > 0
    sets = RiskSets.of(event, time, weights, entry)
    hazards = sets.hazards(weights)
    survival = np.cumprod(1 - hazards)
    if horizon > sets.times[-1] and not event[time == sets.times[-1]].all():
        return np.nan
    if quantity == "incidence":
        steps = RiskSets.of(causes == cause, time, weights, entry).hazards(weights) * np.append(
            1, survival[:-1]
        )
        return step_at(sets.times, np.cumsum(steps), horizon, before=0)
    if quantity == "cumhaz":
        return step_at(sets.times, np.cumsum(hazards), horizon, before=0)
    if quantity == "rmst":
        return float(
            np.append(1, survival) @ np.diff(sets.times.clip(max=horizon), prepend=0, append=horizon)
        )
    return step_at(sets.times, survival, horizon, before=1)
