"""A model that is a function of its members' answers for each row takes its members' routes."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import briefly
from pdwidget.common.parallel import on_threads
from pdwidget.data.rows import Rows, spans
from pdwidget.models.query import Query
from pdwidget.models.routes.base import BLOCK_CELLS, IceCells, Route, SweepRequest, slowest


@dataclass(frozen=True)
class Plan:
    """
    What to ask each member, and the function from their answers (rows by width) to the query's quantity.
    If it is `linear`, it serves their means too.
    """

    queries: Sequence[Query]
    function: Callable[[list[Floats]], Floats]
    linear: bool


def weighted_mean(answers: list[Floats], weights: Sequence[float] | None = None) -> Floats:
    shares = np.ones(len(answers)) if weights is None else np.asarray(weights, float)
    return np.asarray(sum(map(np.multiply, answers, shares / shares.sum())))


class CombinedRoute(Route):
    def __init__(self, members: Sequence[Route], plan: Callable[[Query], Plan], thread_safe: bool) -> None:
        self.members, self.plan, self.thread_safe = members, plan, thread_safe
        self.name = slowest(member.name for member in members)
        self.columns = max(member.columns for member in members)
        self.tolerance = max(member.tolerance for member in members)

    def _combined(self, plan: Plan, query: Query, answers: Sequence[Floats]) -> Floats:
        """On the last axis. The longest of the others is kept innermost, where the routes leave it."""
        flat = [own.reshape(-1, own.shape[-1], order="F") for own in answers]
        return query.transformed(plan.function(flat)).reshape(*answers[0].shape[:-1], -1, order="F")

    def _asked(self, plan: Plan, request: SweepRequest) -> list[tuple[Route, SweepRequest]]:
        return [
            (member, replace(request, query=query))
            for member, query in zip(self.members, plan.queries, strict=True)
        ]

    def predict(self, frame: pd.DataFrame, query: Query) -> Floats:
        plan = self.plan(query)
        answers = [member.predict(frame, own) for member, own in zip(self.members, plan.queries, strict=True)]
        return self._combined(plan, query, answers)

    def ice_cells(self, rows: Rows, request: SweepRequest, cells: IceCells) -> Floats:
        plan = self.plan(request.query)
        answers = [member.ice_cells(rows, own, cells) for member, own in self._asked(plan, request)]
        return self._combined(plan, request.query, answers)

    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        plan, weight = self.plan(request.query), rows.total_weight
        combined = partial(self._combined, plan, request.query)

        def by_sweep(some: Rows, summed: bool) -> list[tuple[Floats, ...]]:
            asked = self._asked(plan, replace(request, summed=summed))
            return list(zip(*(member.answer(some, own) for member, own in asked), strict=True))

        if request.summed and plan.linear and not request.query.scale.curved and weight > 0:
            return [combined([total / weight for total in own]) * weight for own in by_sweep(rows, True)]

        cells = sum(map(len, request.sweeps)) * sum(query.width for query in plan.queries)
        blocks = list(spans(len(rows), 4 * BLOCK_CELLS // cells))

        def work(span: slice) -> list[Floats]:
            # Rows that are not cut up keep their encoding for the next call.
            with briefly() if len(blocks) > 1 else nullcontext():
                cubes = by_sweep(rows[span] if len(blocks) > 1 else rows, False)
            n_jobs = request.n_jobs if self.thread_safe else 1
            return list(on_threads(lambda own: request.reduced(combined(own), rows, span), cubes, n_jobs))

        return request.joined(map(work, blocks))
