"""The outcome that was observed, along a feature: what a curve can be held against."""

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.scales import Quantity
from pdwidget.data.grid import TRIM
from pdwidget.effects.risk_sets import RiskSets, step_at

MOST_BINS = 10
ROWS_PER_BIN = 25
HISTOGRAM_BINS = 30


def histogram(ordered: Floats, whole: bool) -> tuple[Floats, Ints]:
    """Edges and counts. Each bin of `whole` numbers spans equally many of them, so no comb appears."""
    if not len(ordered):
        return np.zeros(1), np.zeros(0, dtype=int)
    # Far outliers, which no grid reaches, would leave a few bins for all the other rows.
    inner, outer = np.quantile(ordered, [TRIM, 1 - TRIM], method="nearest")
    reach = (outer - inner) / 2 or np.inf
    low, high = ordered[(ordered >= inner - reach) & (ordered <= outer + reach)][[0, -1]]
    bins = min(HISTOGRAM_BINS, int(2 * np.sqrt(len(ordered))))
    if whole or low == high:
        width = np.ceil((high - low + 1) / bins)
        edges = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    else:
        edges = np.linspace(low, high, bins + 1)
    return edges, np.histogram(ordered, edges)[0]


def quantile_bins(x: Floats) -> Ints:
    """A bin number for each finite value. Equal values share a bin; a few distinct values get one each."""
    distinct, codes, counts = np.unique(x, return_inverse=True, return_counts=True)
    if len(distinct) <= MOST_BINS:
        return codes
    bins = np.clip(len(x) // ROWS_PER_BIN, 2, MOST_BINS)
    middles = (np.cumsum(counts) - counts / 2) / len(x)
    return np.unique((middles * bins).astype(int), return_inverse=True)[1][codes]


def observed_survival(
    quantity: Quantity, event: Bools, time: Floats, weights: Floats, horizon: float
) -> float:
    """Kaplan-Meier, its area or Nelson-Aalen. NaN where follow-up ends before the horizon with rows alive."""
    sets = RiskSets.of(event, time, weights)
    hazards = sets.hazards(weights)
    survival = np.cumprod(1 - hazards)
    if horizon > sets.times[-1] and not event[time == sets.times[-1]].all():
        return np.nan
    if quantity == "cumhaz":
        return step_at(sets.times, np.cumsum(hazards), horizon, before=0)
    if quantity == "rmst":
        return float(
            np.append(1, survival) @ np.diff(sets.times.clip(max=horizon), prepend=0, append=horizon)
        )
    return step_at(sets.times, survival, horizon, before=1)
