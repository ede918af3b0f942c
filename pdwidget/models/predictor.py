"""The one question: what does the model predict for these rows, with these columns set to these values?"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.cache import briefly
from pdwidget.common.lazy import lazy
from pdwidget.common.parallel import on_threads, on_workers, remote_workers
from pdwidget.common.progress import checkpoint
from pdwidget.common.scales import SCALES, Quantity
from pdwidget.data.cells import series_of
from pdwidget.data.rows import Rows, SharedFrame, spans
from pdwidget.data.sweep import Sweep
from pdwidget.models.query import Query
from pdwidget.models.routes.base import BLOCK_CELLS, IceCells, Route, SweepRequest
from pdwidget.models.routes.batched import StackedRoute, WholeRoute
from pdwidget.models.spec import Spec

LEAST_CHUNK_ROWS, MOST_CHUNK_ROWS = 256, 32_768


@dataclass(frozen=True, eq=False)
class Predictor:
    route: Route
    spec: Spec
    n_jobs: int | None = 1
    require_unchanged: Callable[[], None] | None = None  # for a model that is not all a copy
    reference: Rows | None = None  # hazards are relative to the mean log hazard of these
    # If the self-check has compared the route on one quantity alone: that, and the predictor for any other.
    for_others: tuple[Quantity, Callable[[], "Predictor"]] | None = None

    @property
    def positions(self) -> list[int]:
        """Of the table's columns that the model takes."""
        return self.spec.inputs.positions

    def ice(self, rows: Rows, sweeps: Sequence[Sweep], query: Query) -> list[Floats]:
        """For each sweep, an array of rows by points by the query's width."""
        checked, query = self._checked_on(query), self._relative(query)
        return checked._in_batches(sweeps, lambda own, some: own._answer(rows, some, query, summed=False))

    def mean(self, rows: Rows, sweeps: Sequence[Sweep], query: Query) -> list[Floats]:
        """For each sweep, the weighted mean of `ice` over the rows, without holding it."""
        checked, query = self._checked_on(query), self._relative(query)
        totals = checked._in_batches(sweeps, lambda own, some: own._answer(rows, some, query, summed=True))
        return [total / rows.total_weight for total in totals]

    def ice_cells(self, rows: Rows, sweeps: Sequence[Sweep], query: Query, cells: IceCells) -> Floats:
        """Sweeps by cells by the query's width: some cells of `ice`, without the cost of the others."""
        checked, query = self._checked_on(query), self._relative(query)
        found = checked._in_batches(sweeps, lambda own, some: own._ice_cells(rows, some, query, cells))
        return np.array(found)

    def _checked_on(self, query: Query) -> "Predictor":
        if self.for_others is None or query.quantity == self.for_others[0]:
            return self
        return self.for_others[1]()

    def _relative(self, query: Query) -> Query:
        """Each library has a reference row of its own, such as one of zeros, that may be far from X."""
        is_relative = self.reference is not None and query.scale.name == "hazard" and query.scale.curved
        return query.relative_to(self._mean_log_hazard) if is_relative else query

    @lazy
    def _mean_log_hazard(self) -> float:
        assert self.reference is not None
        log_hazards = self.predict(self.reference, Query(SCALES["hazard"]).untransformed)[:, 0]
        return float(np.average(log_hazards, weights=self.reference.weights))

    def _in_batches(
        self, sweeps: Sequence[Sweep], answer: Callable[["Predictor", list[Sweep]], Iterable[Floats]]
    ) -> list[Floats]:
        """A route takes sweeps that share no column, and that change every row alike."""
        answers: dict[Sweep, Floats] = {}
        if per_row := [sweep for sweep in sweeps if sweep.per_row]:
            answers.update(zip(per_row, answer(self._row_by_row, per_row), strict=True))
        while left := [sweep for sweep in sweeps if sweep not in answers]:
            batch, taken = [], set[int]()
            for sweep in left:
                if taken.isdisjoint(sweep.values):
                    batch.append(sweep)
                    taken.update(sweep.values)
            answers.update(zip(batch, answer(self, batch), strict=True))
        if sweeps and self.require_unchanged:
            self.require_unchanged()
        return [answers[sweep] for sweep in sweeps]

    @lazy
    def _row_by_row(self) -> "Predictor":
        """It rebuilds the rows for each point, and has this route predict them."""
        route = self.route
        return replace(
            self, route=WholeRoute(_as_it_is, route.predict, route.columns, route.columns, route.thread_safe)
        )

    @lazy
    def stacked(self) -> "Predictor":
        """For a provisional answer on a few rows: here, and in as few calls of the model as can be."""
        route = self.route
        stacked = StackedRoute(_as_it_is, route.predict, route.columns, route.columns, False)
        return Predictor(stacked, self.spec, reference=self.reference, for_others=self.for_others)

    def _ice_cells(self, rows: Rows, sweeps: Sequence[Sweep], query: Query, cells: IceCells) -> Floats:
        workers = self._workers
        request = SweepRequest(sweeps, query, summed=False, n_jobs=1 if workers else self._threads)
        chunks = self._chunks(rows, 2 * workers)
        parts = [(span, *within) for span in chunks if len((within := cells.within(span))[1])]
        if workers:
            tasks = [(rows.offsets[span], request, own) for span, _, own in parts]
            found = on_workers(_cells_of_chunk, [self.route, rows.source], tasks, self.n_jobs)
        elif len(chunks) > 1:
            found = (
                _cells_of_chunk(self.route, rows.source, (rows.offsets[span], request, own))
                for span, _, own in parts
            )
        else:
            found = (self.route.ice_cells(rows, request, own) for _, _, own in parts)
        answers = np.empty((len(sweeps), len(cells), query.width))
        for (_, places, _), answer in zip(parts, found, strict=True):
            answers[:, places] = answer
        for answer, sweep in zip(answers, sweeps, strict=True):
            if not np.isfinite(answer).all():
                _require_finite(answer, sweep[cells.point], rows)
        return answers

    def predict(self, rows: Rows, query: Query) -> Floats:
        """Rows by the query's width, for the rows as they are."""
        route, query = self._checked_on(query).route, self._relative(query)

        def work(span: slice) -> Floats:
            return route.predict(rows[span].frame(), query)

        halves = 2 if len(rows) > LEAST_CHUNK_ROWS else 1
        answers = np.concatenate(list(on_threads(work, self._chunks(rows, halves), self._threads)))
        if not np.isfinite(answers).all():
            raise ValueError("The model's prediction is NaN or infinite for some rows of X.")
        if self.require_unchanged:
            self.require_unchanged()
        return answers

    @property
    def _threads(self) -> int | None:
        return self.n_jobs if self.route.thread_safe else 1

    @property
    def _workers(self) -> int:
        """A fast route is quicker here than on its way to a cluster."""
        return remote_workers(self.n_jobs) if self.route.name == "predict" else 0

    def _chunks(self, rows: Rows, least: int = 1) -> list[slice]:
        share = -(-len(rows) // max(least, 1))
        most = min(MOST_CHUNK_ROWS, max(LEAST_CHUNK_ROWS, 2 * BLOCK_CELLS // self.route.columns), share)
        return list(spans(len(rows), most))

    def _answer(self, rows: Rows, sweeps: Sequence[Sweep], query: Query, *, summed: bool) -> list[Floats]:
        checkpoint()
        workers = self._workers
        request = SweepRequest(sweeps, query, summed, n_jobs=1 if workers else self.n_jobs)
        parts = [rows[span] for span in self._chunks(rows, 2 * workers)]
        tasks = [(part.offsets, part.weights, request) for part in parts]
        if workers:
            answers = request.joined(on_workers(_answer_chunk, [self.route, rows.source], tasks, self.n_jobs))
        elif len(tasks) > 1:
            answers = request.joined(
                on_threads(partial(_answer_chunk, self.route, rows.source), tasks, self._threads)
            )
        else:
            # These rows keep their encoding for the next call.
            answers = self.route.answer(rows, request)
        for answer, sweep in zip(answers, request.sweeps, strict=True):
            _require_finite(answer if request.summed else answer.swapaxes(0, 1), sweep, rows)
        return answers


def _as_it_is(frame: Any) -> Any:
    return frame


def _answer_chunk(
    route: Route, source: SharedFrame, task: tuple[Ints, Floats | None, SweepRequest]
) -> list[Floats]:
    offsets, weights, request = task
    with briefly():
        return route.answer(Rows(source, offsets, offsets, weights), request)


def _cells_of_chunk(route: Route, source: SharedFrame, task: tuple[Ints, SweepRequest, IceCells]) -> Floats:
    offsets, request, cells = task
    with briefly():
        return route.ice_cells(Rows(source, offsets, offsets), request, cells)


def _require_finite(by_point: Floats, sweep: Sweep, rows: Rows) -> None:
    if np.isfinite(by_point).all():
        return
    spoilt = ~np.isfinite(by_point).reshape(len(by_point), -1).all(axis=1)
    point, names = int(spoilt.argmax()), rows.source.frame.columns.tolist()
    where = " and ".join(
        f"{names[at]!r} is {series_of(values)[point]}" for at, values in sweep.values.items()
    )
    remedy = (
        ", and at every other value tried. Leave out the rows that it cannot predict, such as those with NaN."
        if spoilt.all() and len(by_point) > 1
        else ". Give a grid that avoids this value, or leave the feature out."
    )
    raise ValueError(f"The model's prediction is NaN or infinite for some rows when {where}{remedy}")
