"""The predict route: batched calls of the model, with bounded memory."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.parallel import on_threads
from pdwidget.common.progress import checkpoint
from pdwidget.data.grid import Sweep
from pdwidget.data.rows import Rows, spans
from pdwidget.models.encoding import Encoding
from pdwidget.models.feed import Feed
from pdwidget.models.query import Query
from pdwidget.models.route import BLOCK_CELLS, Job, Route

# Kernel and neighbour models build an array of batch rows by training rows.
MOST_BATCH_ROWS = 16_384

Ask = Callable[[Any, Query], Floats]


class BatchedRoute(Route):
    """`cells_per_row` is the most numbers that the model takes or makes for one row."""

    name = "predict"

    def __init__(self, ask: Ask, columns: int, cells_per_row: int, thread_safe: bool) -> None:
        self.ask, self.columns, self.thread_safe = ask, columns, thread_safe
        self.batch_rows = max(1, min(MOST_BATCH_ROWS, BLOCK_CELLS // cells_per_row))

    @abstractmethod
    def _batches(self, rows: Rows, span: slice, sweep: Sweep, query: Query) -> Callable[[slice], Floats]:
        """A function from some points to the answers for each of them in turn, on the span's rows."""

    def answer(self, rows: Rows, job: Job) -> list[Floats]:
        def work(task: tuple[slice, Sweep]) -> Floats:
            span, sweep = task
            count, ask = span.stop - span.start, self._batches(rows, span, sweep, job.query)
            step, parts = max(1, self.batch_rows // count), []
            for start in range(0, len(sweep), step):
                checkpoint()
                answers = ask(slice(start, min(start + step, len(sweep))))
                parts.append(
                    job.reduced(answers.reshape(-1, count, job.query.width).swapaxes(0, 1), rows, span)
                )
            return np.concatenate(parts, axis=-2)

        # Two spans keep a second core busy on a single sweep.
        blocks = list(spans(len(rows), min(self.batch_rows, max(1024, -(-len(rows) // 2)))))
        tasks = [(span, sweep) for span in blocks for sweep in job.sweeps]
        answers = list(on_threads(work, tasks, job.n_jobs if self.thread_safe else 1))
        count = len(job.sweeps)
        return job.joined(answers[start : start + count] for start in range(0, len(answers), count))


class WholeRoute(BatchedRoute):
    """Every batch goes through all of the model."""

    def __init__(self, feed: Feed, ask: Ask, columns: int, cells_per_row: int, thread_safe: bool) -> None:
        super().__init__(ask, columns, cells_per_row, thread_safe)
        self.feed = feed

    def predict(self, frame: pd.DataFrame, query: Query) -> Floats:
        batches = spans(len(frame), self.batch_rows)
        return np.concatenate(
            [self.ask(self.feed(frame.iloc[span].reset_index(drop=True)), query) for span in batches]
        )

    def _batches(self, rows: Rows, span: slice, sweep: Sweep, query: Query) -> Callable[[slice], Floats]:
        block = np.arange(len(rows))[span]

        def ask(points: slice) -> Floats:
            values = sweep[np.repeat(np.arange(len(sweep))[points], len(block))].values
            return self.ask(self.feed(rows[np.tile(block, points.stop - points.start)].frame(values)), query)

        return ask


class EncodedRoute(BatchedRoute):
    """The column-wise steps run once, and only the rest of the model runs on each batch."""

    def __init__(self, encoding: Encoding, ask: Ask, cells_per_row: int, thread_safe: bool) -> None:
        super().__init__(ask, len(encoding.sources), cells_per_row, thread_safe)
        self.encoding = encoding

    def predict(self, frame: pd.DataFrame, query: Query) -> Floats:
        matrix = self.encoding.frame(frame)
        return np.concatenate([self.ask(matrix[span], query) for span in spans(len(matrix), self.batch_rows)])

    def answer(self, rows: Rows, job: Job) -> list[Floats]:
        # Encode here, once, or each thread would.
        self.encoding.rows(rows)
        self.encoding.sweeps(rows, job.sweeps)
        return super().answer(rows, job)

    def _batches(self, rows: Rows, span: slice, sweep: Sweep, query: Query) -> Callable[[slice], Floats]:
        block, (encoded,) = self.encoding.rows(rows)[span], self.encoding.sweeps(rows, [sweep])
        copies = min(len(sweep), max(1, self.batch_rows // len(block)))
        buffer = np.empty((copies, *block.shape), np.result_type(block, encoded.values))
        buffer[:] = block

        def ask(points: slice) -> Floats:
            used = buffer[: points.stop - points.start]
            used[:, :, encoded.columns] = encoded.values[points, None]
            batch = used.reshape(-1, block.shape[1])
            batch.flags.writeable = False  # the next batch reuses it
            return np.array(self.ask(batch, query))

        return ask
