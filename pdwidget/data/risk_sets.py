"""Weighted risk sets, the survival estimates from them, and the right-continuous steps that those are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints

# With fewer events so far, or fewer rows still at risk, an estimate's error is far from normal.
LEAST_ROWS = 20


@dataclass(frozen=True, eq=False)
class RiskSets:
    times: Floats  # distinct, ascending
    places: Ints  # each row's place in `times`
    events: Floats  # the weight of the events at each time
    entries: Ints | None = (
        None  # with delayed entry, the place of the first time at which each row is at risk
    )

    @classmethod
    def of(cls, event: Bools, time: Floats, weights: Floats, entry: Floats | None = None) -> "RiskSets":
        times, places = np.unique(time, return_inverse=True)
        entries = None if entry is None else np.minimum(np.searchsorted(times, entry, side="right"), places)
        return cls(times, places, np.bincount(places, weights * event).astype(float), entries)

    def at_risk(self, values: Floats) -> Floats:
        """The sum of one value per row over the rows still followed at each time."""
        changes = np.bincount(self.places, values)
        if self.entries is not None:
            changes = changes - np.bincount(self.entries, values, len(changes) + 1)[1:]
        return np.cumsum(changes[::-1], dtype=float)[::-1]

    def hazards(self, weights: Floats) -> Floats:
        return self.events / self.at_risk(weights)


def step_values(times: Floats, values: Floats, at: Sequence[float], before: float) -> Floats:
    """`values` has the times on its last axis, and the function is `before` until the first of them."""
    steps = np.searchsorted(times, at, side="right") - 1
    if not len(times):  # as in a stratum with no event
        return np.full((*values.shape[:-1], len(steps)), float(before))
    return np.where(steps < 0, before, values[..., steps])


def step_widths(times: Floats, horizons: Sequence[float]) -> Floats:
    """How long each step lasts between 0 and each horizon. The first row is the stretch before `times`."""
    edges = np.concatenate([[0], times, [np.inf]])
    return np.diff(np.minimum(edges[:, None], horizons), axis=0)


def step_times(times: Floats, steps: int) -> Floats:
    """Time 0 and the last time in each of `steps` equal spans. No jump of a curve is over a span late."""
    spans = np.ceil(times / (times[-1] or 1) * steps)
    return np.union1d([0], times[np.append(np.diff(spans) > 0, True)])


def numbers_at_risk(time: Floats, entry: Floats | None, times: Floats) -> Ints:
    """The rows that are still followed at each of `times`. One that enters at 0 is at risk at 0."""
    late = np.empty(0) if entry is None else np.sort(entry[entry > 0])
    followed = len(time) - np.searchsorted(np.sort(time), times)
    return np.asarray(followed - (len(late) - np.searchsorted(late, times)))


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


def well_observed(time: Floats, events: Sequence[Bools], last: float) -> tuple[float, float]:
    """From when each kind of event has happened often enough, until few rows are left at risk."""
    end = np.sort(time)[-min(LEAST_ROWS, len(time) // 4 + 1)]
    happened = [np.sort(time[own & (time <= min(end, last))]) for own in events]
    return max((own[min(LEAST_ROWS, len(own) // 2 + 1) - 1] for own in happened if len(own)), default=0), end
