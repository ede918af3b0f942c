"""The outcome that was observed, along a feature: what a curve can be held against."""

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.data.grid import TRIM
from pdwidget.data.risk_sets import RiskSets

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


def survival_influence(
    quantity: str,
    causes: Ints,
    time: Floats,
    weights: Floats,
    horizon: float,
    cause: int = 1,
    entry: Floats | None = None,
) -> tuple[float, Floats]:
    """
    Kaplan-Meier, its area, Nelson-Aalen, or Aalen-Johansen for one `cause`; and its derivative by each row's
    weight. With equal weights, the squares of those add up to Greenwood's variance.
    It is NaN where follow-up ends before the horizon with rows alive.
    """
    event = causes > 0
    sets = RiskSets.of(event, time, weights, entry)
    if horizon > sets.times[-1] and not event[time == sets.times[-1]].all():
        return np.nan, np.zeros(len(time))
    at_risk, is_counted = sets.at_risk(weights), sets.times <= horizon

    def hazards_of(happened: Bools) -> Floats:
        return np.minimum(np.bincount(sets.places, weights * happened) / at_risk, 1) * is_counted

    def through(happened: Bools, slopes: Floats) -> Floats:
        """From the estimate's derivative by each step of one hazard."""
        slopes = slopes * is_counted / at_risk
        expected = np.append(0, np.cumsum(slopes * hazards_of(happened)))
        before_entry = 0 if sets.entries is None else expected[sets.entries]
        return happened * slopes[sets.places] - expected[sets.places + 1] + before_entry

    hazards = hazards_of(event)
    if quantity == "cumhaz":
        return float(hazards.sum()), through(event, np.ones(len(hazards)))
    survival = np.cumprod(1 - hazards)
    per_step = np.divide(-1, 1 - hazards, out=np.zeros(len(hazards)), where=hazards < 1)
    if quantity == "incidence":
        before = np.append(1, survival[:-1])
        incidence = np.cumsum(hazards_of(causes == cause) * before)
        later = through(event, (incidence[-1] - incidence) * per_step)
        return float(incidence[-1]), through(causes == cause, before) + later
    if quantity == "rmst":
        ends = sets.times.clip(max=horizon)
        areas = np.cumsum((survival * np.diff(ends, append=horizon))[::-1])[::-1]
        return float(ends[0] + areas[0]), through(event, areas * per_step)
    return float(survival[-1]), through(event, survival[-1] * per_step)
