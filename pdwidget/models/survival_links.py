"""The links of survival models that have more than one baseline hazard, or a smooth one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial.legendre import leggauss

from pdwidget.common.arrays import Floats
from pdwidget.models.links import Hazards, Link, Readout
from pdwidget.models.query import Query

# Shares of the horizon. They crowd near 0, where a falling hazard makes survival drop steeply.
_PANELS = np.concatenate([[0], 8.0 ** np.arange(-6, -1), np.arange(1, 9) / 8])
_NODES, _WEIGHTS = leggauss(8)


@dataclass(frozen=True, eq=False, kw_only=True)
class Stratified(Link):
    """The margins are the log hazard and the number of the stratum. One that was not fitted gives NaN."""

    baselines: Mapping[int, Hazards]

    def readout(self, query: Query, count: int) -> Readout:
        if query.quantity in ("score", "log_hazard"):
            return Readout([0])
        return Readout([0, 1], partial(self._by_stratum, query=query), linear=False)

    def _by_stratum(self, margins: Floats, query: Query) -> Floats:
        strata = np.rint(margins[..., 1])
        found = np.full((*strata.shape, query.width), np.nan)
        for number, baseline in self.baselines.items():
            if (within := strata == number).any():
                found[within] = baseline.readout(query, 1)(margins[..., :1][within])
        return found


@dataclass(frozen=True, eq=False, kw_only=True)
class Parametric(Link):
    """`hazard` takes rows by margins and some times, and gives the cumulative hazard as rows by times."""

    hazard: Callable[[Floats, Floats], Floats]
    event_times: Floats
    kinks: Sequence[float] = ()  # the times at which the hazard jumps
    log_hazard: Callable[[Floats], Floats] = (
        np.asarray
    )  # relative, from the margins, if they are proportional

    def readout(self, query: Query, count: int) -> Readout:
        if query.quantity == "log_hazard":
            return Readout(list(range(count)), self.log_hazard, linear=False)
        return Readout(list(range(count)), partial(self._on_times, query=query), linear=False)

    def _on_times(self, margins: Floats, query: Query) -> Floats:
        hazard = partial(self.hazard, margins.reshape(-1, margins.shape[-1]))
        return self.read(hazard, query).reshape(*margins.shape[:-1], -1)

    def read(self, hazard: Callable[[Floats], Floats], query: Query) -> Floats:
        """Rows by the query's width, from some rows' cumulative hazard at any times."""
        if query.quantity == "rmst":
            return np.column_stack([_area(hazard, horizon, self.kinks) for horizon in query.times])
        if query.quantity == "mortality":
            parts = np.array_split(self.event_times, -(-len(self.event_times) // 32))
            return np.c_[sum(hazard(times).sum(axis=1) for times in parts)]
        times = np.array(query.times)
        cumulative = np.where(times > 0, hazard(np.where(times > 0, times, 1)), 0)
        return np.exp(-cumulative) if query.quantity == "surv" else cumulative


def _area(hazard: Callable[[Floats], Floats], horizon: float, kinks: Sequence[float]) -> Floats:
    """Gauss-Legendre quadrature, one panel at a time to bound memory."""
    edges = np.union1d(_PANELS * max(horizon, np.finfo(float).tiny ** 0.5), np.minimum(kinks, horizon))
    halves = np.diff(edges) / 2
    panels = zip(edges[:-1] + halves, halves, strict=True)
    return np.asarray(
        sum(np.exp(-hazard(middle + half * _NODES)) @ _WEIGHTS * half for middle, half in panels)
    )
