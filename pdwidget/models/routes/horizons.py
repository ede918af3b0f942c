"""A classifier of states that takes the horizon as its first column. Its own route serves each horizon."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import Cache, caching
from pdwidget.common.scales import SCALES
from pdwidget.data.risk_sets import step_widths
from pdwidget.data.rows import Rows
from pdwidget.models.query import Query
from pdwidget.models.routes.base import IceCells, ParsedModel, ParsedRoute, Route, SweepRequest
from pdwidget.models.routes.encoding import Encoding


def states_of(query: Query) -> tuple[int, ...]:
    """State 0 is no event, and each cause follows."""
    return tuple(1 + cause for cause in query.outputs) if query.quantity == "incidence" else (0,)


@dataclass(eq=False)
class AtHorizons(ParsedModel):
    classifier: ParsedModel
    times: Floats  # the steps of its survival curves

    def __post_init__(self) -> None:
        self.cast, self.tolerance = self.classifier.cast, self.classifier.tolerance

    def combined(self, query: Query, at: Callable[[float, Query], Floats], total: float = 1.0) -> Floats:
        """`at` gives the states' probabilities on its last axis, or their sums over rows of this weight."""
        states = Query(SCALES["prob"], states_of(query))
        if query.quantity == "rmst":
            times = self.times[: max(1, self.times.searchsorted(max(query.times)))]
            first, *widths = step_widths(times, query.times)
            steps = (at(time, states) * width for time, width in zip(times, widths, strict=True))
            return np.asarray(sum(steps, total * first))
        found = np.stack([at(time, states) for time in query.times], axis=-1)
        return total * query.transformed(found.reshape(*found.shape[:-2], -1) / (total or 1))

    def with_time(self, time: float, X: Any) -> Floats:
        return np.insert(self.cast(X), 0, time, axis=1)

    def predict(self, matrix: Floats, query: Query) -> Floats:
        return self.combined(
            query, lambda time, own: self.classifier.predict(self.with_time(time, matrix), own)
        )

    def route(self, encoding: Encoding) -> Route:
        return HorizonsRoute(self, encoding)


class HorizonsRoute(ParsedRoute):
    name = "trees"
    parsed: AtHorizons

    def _at(self, time: float) -> Route:
        cast, sources = partial(self.parsed.with_time, time), np.append(-1, self.encoding.sources)
        return self.parsed.classifier.route(replace(self.encoding, cast=cast, sources=sources))

    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        def at(time: float, states: Query) -> Floats:
            with caching(Cache()):
                return np.concatenate(self._at(time).answer(rows, replace(request, query=states)), axis=-2)

        found = self.parsed.combined(request.query, at, rows.total_weight if request.summed else 1.0)
        return np.split(found, np.cumsum([len(sweep) for sweep in request.sweeps])[:-1], axis=-2)

    def ice_cells(self, rows: Rows, request: SweepRequest, cells: IceCells) -> Floats:
        def at(time: float, states: Query) -> Floats:
            with caching(Cache()):
                return self._at(time).ice_cells(rows, replace(request, query=states), cells)

        return self.parsed.combined(request.query, at)
