"""The one question: what does the model predict for these rows, with these columns set to these values?"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.parallel import on_threads, on_workers, remote_workers
from pdwidget.common.progress import checkpoint
from pdwidget.data.cells import series_of
from pdwidget.data.grid import Sweep
from pdwidget.data.rows import Rows, SharedFrame, spans
from pdwidget.models.query import Outputs, Query
from pdwidget.models.routes.base import BLOCK_CELLS, IceCells, Route, SweepRequest

LEAST_CHUNK_ROWS, MOST_CHUNK_ROWS = 256, 32_768


@dataclass(frozen=True, eq=False)
class Predictor:
    route: Route
    outputs: Outputs
    positions: list[int]  # of the table's columns that the model takes
    n_jobs: int | None = 1

    def ice(self, rows: Rows, sweeps: Sequence[Sweep], query: Query) -> list[Floats]:
        """For each sweep, an array of rows by points by the query's width. Sweeps share no column."""
        return self._answer(rows, SweepRequest(sweeps, query, summed=False, n_jobs=self.n_jobs))

    def mean(self, rows: Rows, sweeps: Sequence[Sweep], query: Query) -> list[Floats]:
        """For each sweep, the weighted mean of `ice` over the rows, without holding it."""
        totals = self._answer(rows, SweepRequest(sweeps, query, summed=True, n_jobs=self.n_jobs))
        return [total / rows.total_weight for total in totals]

    def picked(self, rows: Rows, sweeps: Sequence[Sweep], query: Query, picks: IceCells) -> Floats:
        """Sweeps by picks by the query's width: some cells of `ice`, without the cost of the others."""
        workers = self._workers
        request = SweepRequest(sweeps, query, summed=False, n_jobs=1 if workers else self._threads)
        chunks = self._chunks(rows, 2 * workers)
        parts = [(span, *within) for span in chunks if len((within := picks.within(span))[1])]
        if workers:
            tasks = [(rows.offsets[span], request, own) for span, _, own in parts]
            found = on_workers(_pick_in_chunk, [self.route, rows.source], tasks, self.n_jobs)
        else:
            found = (
                self.route.picked(rows[span] if len(chunks) > 1 else rows, request, own)
                for span, _, own in parts
            )
        answers = np.empty((len(sweeps), len(picks), query.width))
        for (_, places, _), answer in zip(parts, found, strict=True):
            answers[:, places] = answer
        for answer, sweep in zip(answers, sweeps, strict=True):
            if not np.isfinite(answer).all():
                _require_finite(answer, sweep[picks.point], rows)
        return answers

    def predict(self, rows: Rows, query: Query) -> Floats:
        """Rows by the query's width, for the rows as they are."""

        def work(span: slice) -> Floats:
            return self.route.predict(rows[span].frame(), query)

        halves = 2 if len(rows) > LEAST_CHUNK_ROWS else 1
        answers = np.concatenate(list(on_threads(work, self._chunks(rows, halves), self._threads)))
        if not np.isfinite(answers).all():
            raise ValueError("The model's prediction is NaN or infinite for some rows of X.")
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

    def _answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        checkpoint()
        if not request.sweeps:
            return []
        if workers := self._workers:
            parts = [rows[span] for span in self._chunks(rows, 2 * workers)]
            tasks = [(part.offsets, part.weights, replace(request, n_jobs=1)) for part in parts]
            answers = request.joined(on_workers(_answer_chunk, [self.route, rows.source], tasks, self.n_jobs))
        elif len(chunks := self._chunks(rows)) > 1:
            answers = request.joined(
                on_threads(lambda span: self.route.answer(rows[span], request), chunks, self._threads)
            )
        else:
            # These rows keep their encoding for the next question.
            answers = self.route.answer(rows, request)
        for answer, sweep in zip(answers, request.sweeps, strict=True):
            _require_finite(answer if request.summed else answer.swapaxes(0, 1), sweep, rows)
        return answers


def _answer_chunk(
    route: Route, source: SharedFrame, task: tuple[Ints, Floats | None, SweepRequest]
) -> list[Floats]:
    offsets, weights, request = task
    return route.answer(Rows(source, offsets, offsets, weights), request)


def _pick_in_chunk(route: Route, source: SharedFrame, task: tuple[Ints, SweepRequest, IceCells]) -> Floats:
    offsets, request, picks = task
    return route.picked(Rows(source, offsets, offsets), request, picks)


def _require_finite(by_point: Floats, sweep: Sweep, rows: Rows) -> None:
    if np.isfinite(by_point).all():
        return
    spoilt = ~np.isfinite(by_point).reshape(len(by_point), -1).all(axis=1)
    point, names = int(spoilt.argmax()), rows.source.frame.columns.tolist()
    where = " and ".join(
        f"{names[at]!r} is {series_of(values)[point]}" for at, values in sweep.values.items()
    )
    remedy = (
        ", and at every other value tried. Leave out the rows that it cannot predict, such as any with gaps."
        if spoilt.all() and len(by_point) > 1
        else ". Give a grid that avoids this value, or leave the feature out."
    )
    raise ValueError(f"The model's prediction is NaN or infinite for some rows when {where}{remedy}")
