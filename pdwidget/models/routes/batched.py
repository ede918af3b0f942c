"""The predict route: batched calls of the model, with bounded memory."""

from abc import abstractmethod
from collections import defaultdict
from collections.abc import Callable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.parallel import on_threads
from pdwidget.common.progress import checkpoint
from pdwidget.data.rows import Rows, spans
from pdwidget.data.sweep import Sweep
from pdwidget.models.query import Query
from pdwidget.models.routes.base import BLOCK_CELLS, IceCells, Route, SweepRequest
from pdwidget.models.routes.encoding import Encoding

# Kernel and neighbour models build an array of batch rows by training rows.
MOST_BATCH_ROWS = 16_384

Call = Callable[[Any, Query], Floats]


class BatchedRoute(Route):
    """`cells_per_row` is the most numbers that the model takes or makes for one row."""

    name = "predict"

    def __init__(self, call: Call, columns: int, cells_per_row: int, thread_safe: bool) -> None:
        self.call, self.columns, self.thread_safe = call, columns, thread_safe
        self.batch_rows = max(1, min(MOST_BATCH_ROWS, BLOCK_CELLS // cells_per_row))

    @abstractmethod
    def _batches(self, rows: Rows, span: slice, sweep: Sweep, query: Query) -> Callable[[slice], Floats]:
        """A function from some points to the answers for each of them in turn, on the span's rows."""

    @abstractmethod
    def _ice_cells(self, rows: Rows, sweep: Sweep, cells: IceCells, query: Query) -> Floats:
        """One batch."""

    def _prepare(self, rows: Rows, request: SweepRequest) -> None:
        """Do once what each thread would otherwise do."""

    def ice_cells(self, rows: Rows, request: SweepRequest, cells: IceCells) -> Floats:
        self._prepare(rows, request)

        def work(task: tuple[Sweep, slice]) -> Floats:
            return self._ice_cells(rows, task[0], cells[task[1]], request.query)

        tasks = list(product(request.sweeps, spans(len(cells), self.batch_rows)))
        answers = np.concatenate(list(on_threads(work, tasks, request.n_jobs)))
        return answers.reshape(len(request.sweeps), len(cells), -1)

    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        self._prepare(rows, request)

        def work(task: tuple[slice, Sweep]) -> Floats:
            span, sweep = task
            count, at_points = span.stop - span.start, self._batches(rows, span, sweep, request.query)
            step, parts = max(1, self.batch_rows // count), []
            for start in range(0, len(sweep), step):
                checkpoint()
                answers = at_points(slice(start, min(start + step, len(sweep))))
                parts.append(
                    request.reduced(
                        answers.reshape(-1, count, request.query.width).swapaxes(0, 1), rows, span
                    )
                )
            return np.concatenate(parts, axis=-2)

        # Two spans keep a second core busy on a single sweep.
        blocks = list(spans(len(rows), min(self.batch_rows, max(1024, -(-len(rows) // 2)))))
        tasks = [(span, sweep) for span in blocks for sweep in request.sweeps]
        answers = list(on_threads(work, tasks, request.n_jobs if self.thread_safe else 1))
        count = len(request.sweeps)
        return request.joined(answers[start : start + count] for start in range(0, len(answers), count))


class WholeRoute(BatchedRoute):
    """Every batch goes through all of the model."""

    def __init__(
        self,
        inputs: Callable[[pd.DataFrame], Any],
        call: Call,
        columns: int,
        cells_per_row: int,
        thread_safe: bool,
    ) -> None:
        super().__init__(call, columns, cells_per_row, thread_safe)
        self.inputs = inputs

    def predict(self, frame: pd.DataFrame, query: Query) -> Floats:
        batches = spans(len(frame), self.batch_rows)
        return np.concatenate(
            [self.call(self.inputs(frame.iloc[span].reset_index(drop=True)), query) for span in batches]
        )

    def _batches(self, rows: Rows, span: slice, sweep: Sweep, query: Query) -> Callable[[slice], Floats]:
        def at_points(points: slice) -> Floats:
            point, row = np.mgrid[points, span].reshape(2, -1)
            return self._ice_cells(rows, sweep, IceCells(row, point), query)

        return at_points

    def _ice_cells(self, rows: Rows, sweep: Sweep, cells: IceCells, query: Query) -> Floats:
        return self.call(self.inputs(sweep[cells.point].applied(rows[cells.row])), query)


class EncodedRoute(BatchedRoute):
    """The column-wise steps run once, and only the rest of the model runs on each batch."""

    encoding: Encoding

    def __init__(self, encoding: Encoding, call: Call, cells_per_row: int, thread_safe: bool) -> None:
        super().__init__(call, len(encoding.sources), cells_per_row, thread_safe)
        self.encoding = encoding

    def predict(self, frame: pd.DataFrame, query: Query) -> Floats:
        return self.predict_encoded(self.encoding.frame(frame), query)

    def predict_encoded(self, matrix: Floats, query: Query) -> Floats:
        matrix = matrix.view()
        matrix.flags.writeable = False  # as a sweep's batches are
        return np.concatenate(
            [self.call(matrix[span], query) for span in spans(len(matrix), self.batch_rows)]
        )

    def _prepare(self, rows: Rows, request: SweepRequest) -> None:
        self.encoding.rows(rows)
        self.encoding.sweeps(rows, request.sweeps)

    def _ice_cells(self, rows: Rows, sweep: Sweep, cells: IceCells, query: Query) -> Floats:
        batch, (encoded,) = self.encoding.rows(rows)[cells.row], self.encoding.sweeps(rows, [sweep])
        batch[:, encoded.columns] = encoded.values[cells.point]
        return self.call(batch, query)

    def _batches(self, rows: Rows, span: slice, sweep: Sweep, query: Query) -> Callable[[slice], Floats]:
        block, (encoded,) = self.encoding.rows(rows)[span], self.encoding.sweeps(rows, [sweep])
        copies = min(len(sweep), max(1, self.batch_rows // len(block)))
        buffer = np.empty((copies, *block.shape), np.result_type(block, encoded.values))
        buffer[:] = block

        def at_points(points: slice) -> Floats:
            used = buffer[: points.stop - points.start]
            used[:, :, encoded.columns] = encoded.values[points, None]
            batch = used.reshape(-1, block.shape[1])
            batch.flags.writeable = False  # the next batch reuses it
            return np.array(self.call(batch, query))

        return at_points


class StackedRoute(WholeRoute):
    """
    Many small sweeps in one call, for a model whose every call is slow to start. It holds every row at every
    point at once, so it is for a few rows only.
    """

    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        # Joined, frames of different dtypes would reach the model as neither.
        alike: dict[tuple[object, ...], dict[int, pd.DataFrame]] = defaultdict(dict)
        for at, sweep in enumerate(request.sweeps):
            row, point = np.mgrid[: len(rows), : len(sweep)].reshape(2, -1)
            frame = sweep[point].applied(rows[row])
            alike[tuple(frame.dtypes)][at] = frame
        cubes = {}
        for frames in alike.values():
            checkpoint()
            found = self.predict(pd.concat(frames.values()), request.query)
            ends = np.cumsum([len(frame) for frame in frames.values()])
            for at, own in zip(frames, np.split(found, ends[:-1]), strict=True):
                cubes[at] = own.reshape(len(rows), -1, request.query.width)
        return [request.reduced(cubes[at], rows) for at in range(len(cubes))]
