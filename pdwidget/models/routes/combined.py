"""A model that is a function of its members' answers for each row takes its members' routes."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, TypeVar

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import briefly
from pdwidget.common.parallel import on_threads
from pdwidget.data.rows import Rows, spans
from pdwidget.models.query import Query
from pdwidget.models.routes.base import BLOCK_CELLS, IceCells, Route, SweepRequest, slowest

LEAST_HALF_ROWS = 256

Asked = TypeVar("Asked", Query, str)  # an adapter names methods, which become the queries of a route


@dataclass(frozen=True)
class Combination(Generic[Asked]):
    """
    What each member is asked, and the function of their answers, which are rows by outputs.
    If it is `linear`, it serves their means too.
    """

    asked: Sequence[Asked]
    function: Callable[[list[Floats]], Floats]
    linear: bool = False


def weighted_mean(answers: list[Floats], weights: Sequence[float] | None = None) -> Floats:
    shares = np.ones(len(answers)) if weights is None else np.asarray(weights, float)
    return np.asarray(sum(map(np.multiply, answers, shares / shares.sum())))


class CombinedRoute(Route):
    def __init__(
        self, members: Sequence[Route], combination: Callable[[Query], Combination[Query]], thread_safe: bool
    ) -> None:
        self.members, self.combination, self.thread_safe = members, combination, thread_safe
        self.name = slowest(member.name for member in members)
        self.columns = max(member.columns for member in members)
        self.tolerance = max(member.tolerance for member in members)

    def _combined(self, combination: Combination[Query], query: Query, answers: Sequence[Floats]) -> Floats:
        """On the last axis. The longest of the others is kept innermost, where the routes leave it."""
        flat = [own.reshape(-1, own.shape[-1], order="F") for own in answers]
        return query.transformed(combination.function(flat)).reshape(*answers[0].shape[:-1], -1, order="F")

    def _asked(
        self, combination: Combination[Query], request: SweepRequest
    ) -> list[tuple[Route, SweepRequest]]:
        return [
            (member, replace(request, query=query))
            for member, query in zip(self.members, combination.asked, strict=True)
        ]

    def predict(self, frame: pd.DataFrame, query: Query) -> Floats:
        combination = self.combination(query)
        answers = [
            member.predict(frame, own) for member, own in zip(self.members, combination.asked, strict=True)
        ]
        return self._combined(combination, query, answers)

    def ice_cells(self, rows: Rows, request: SweepRequest, cells: IceCells) -> Floats:
        combination = self.combination(request.query)
        answers = [member.ice_cells(rows, own, cells) for member, own in self._asked(combination, request)]
        return self._combined(combination, request.query, answers)

    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        combination, weight = self.combination(request.query), rows.total_weight
        combined = partial(self._combined, combination, request.query)

        def by_sweep(some: Rows, summed: bool) -> list[tuple[Floats, ...]]:
            asked = self._asked(combination, replace(request, summed=summed))
            return list(zip(*(member.answer(some, own) for member, own in asked), strict=True))

        if request.summed and combination.linear and not request.query.scale.curved and weight > 0:
            return [combined([total / weight for total in own]) * weight for own in by_sweep(rows, True)]

        width = max(sum(query.width for query in combination.asked), 4 * request.query.width)
        cells = sum(map(len, request.sweeps)) * width
        blocks = list(spans(len(rows), 4 * BLOCK_CELLS // cells))

        def work(span: slice) -> list[Floats]:
            # Rows that are not cut up keep their encoding for the next call.
            some = rows[span] if len(blocks) > 1 else rows
            with briefly() if len(blocks) > 1 else nullcontext():
                cubes = by_sweep(some, False)

            def finished(part: slice, own: tuple[Floats, ...]) -> Floats:
                return request.reduced(combined([cube[part] for cube in own]), some, part)

            n_jobs = request.n_jobs if self.thread_safe else 1
            if len(cubes) > 1:
                return list(on_threads(partial(finished, slice(None)), cubes, n_jobs))
            # Two halves keep a second core busy on a single sweep.
            halves = list(spans(len(some), max(LEAST_HALF_ROWS, -(-len(some) // 2))))
            return request.joined(on_threads(lambda half: [finished(half, cubes[0])], halves, n_jobs))

        return request.joined(map(work, blocks))
