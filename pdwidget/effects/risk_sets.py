"""Weighted counts of events and of rows at risk, which scikit-survival's estimators cannot give."""

from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class RiskSets:
    times: Floats  # distinct, ascending
    places: Ints  # each row's place in `times`
    events: Floats  # the weight of the events at each time

    @classmethod
    def of(cls, event: Bools, time: Floats, weights: Floats) -> "RiskSets":
        times, places = np.unique(time, return_inverse=True)
        return cls(times, places, np.bincount(places, weights * event).astype(float))

    def at_risk(self, values: Floats) -> Floats:
        """The sum of one value per row over the rows still followed at each time."""
        return np.cumsum(np.bincount(self.places, values)[::-1], dtype=float)[::-1]

    def hazards(self, weights: Floats) -> Floats:
        return self.events / self.at_risk(weights)


def step_at(times: Floats, steps: Floats, time: float, before: float) -> float:
    """A right-continuous step function."""
    return float(np.append(before, steps)[np.searchsorted(times, time, side="right")])


def step_times(times: Floats, steps: int) -> Floats:
    """Time 0 and the last time in each of `steps` equal spans. No jump of a curve is over a span late."""
    spans = np.ceil(times / (times[-1] or 1) * steps)
    return np.union1d([0], times[np.append(np.diff(spans) > 0, True)])
