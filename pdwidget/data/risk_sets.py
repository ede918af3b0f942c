"""Weighted counts of events and of rows at risk, which scikit-survival's estimators cannot give."""

from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints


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


def step_at(times: Floats, steps: Floats, time: float, before: float) -> float:
    """A right-continuous step function."""
    return float(np.append(before, steps)[np.searchsorted(times, time, side="right")])


def step_times(times: Floats, steps: int) -> Floats:
    """Time 0 and the last time in each of `steps` equal spans. No jump of a curve is over a span late."""
    spans = np.ceil(times / (times[-1] or 1) * steps)
    return np.union1d([0], times[np.append(np.diff(spans) > 0, True)])


def numbers_at_risk(time: Floats, entry: Floats | None, times: Floats) -> Ints:
    """The rows that are still followed at each of `times`. One that enters at 0 is at risk at 0."""
    late = np.empty(0) if entry is None else np.sort(entry[entry > 0])
    followed = len(time) - np.searchsorted(np.sort(time), times)
    return np.asarray(followed - (len(late) - np.searchsorted(late, times)))
