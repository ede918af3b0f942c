"""The linear route: a sweep shifts each row's linear predictor."""

from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.parallel import on_threads
from pdwidget.data.rows import Rows, spans
from pdwidget.models.encoding import EncodedSweep, Encoding
from pdwidget.models.links import Link
from pdwidget.models.matrices import Cast
from pdwidget.models.query import Query
from pdwidget.models.route import BLOCK_CELLS, EXACT, SINGLE_PRECISION, Head, HeadRoute, Job, Picks, Route


@dataclass(eq=False)
class Linear(Head):
    coefficients: Floats  # columns by margins
    intercepts: Floats
    link: Link

    def __post_init__(self) -> None:
        self.cast = Cast(takes_nan=False)
        self.tolerance = SINGLE_PRECISION if self.coefficients.dtype == np.float32 else EXACT

    def margins(self, matrix: Floats) -> Floats:
        return matrix @ self.coefficients + self.intercepts

    def predict(self, matrix: Floats, query: Query) -> Floats:
        return query.transformed(self.link.readout(query, self.coefficients.shape[1])(self.margins(matrix)))

    def route(self, encoding: Encoding) -> Route:
        return LinearRoute(self, encoding)


class LinearRoute(HeadRoute):
    name = "linear"
    head: Linear

    def picked(self, rows: Rows, job: Job, picks: Picks) -> Floats:
        matrix, coefficients = self.encoding.rows(rows), self.head.coefficients
        margins, readout = self.head.margins(matrix), self.head.link.readout(job.query, coefficients.shape[1])

        def work(sweep: EncodedSweep) -> Floats:
            own = coefficients[sweep.columns]
            without, shifts = margins - matrix[:, sweep.columns] @ own, sweep.values @ own
            return job.query.transformed(readout(without[picks.row] + shifts[picks.point]))

        return np.array(list(on_threads(work, self.encoding.sweeps(rows, job.sweeps), job.n_jobs)))

    def answer(self, rows: Rows, job: Job) -> list[Floats]:
        matrix, query, coefficients = self.encoding.rows(rows), job.query, self.head.coefficients
        sweeps = self.encoding.sweeps(rows, job.sweeps)
        readout = self.head.link.readout(query, coefficients.shape[1])

        shifts = {sweep: sweep.values @ coefficients[sweep.columns] for sweep in sweeps}

        def ice(block: Floats, margins: Floats, sweep: EncodedSweep) -> Floats:
            without = margins - block[:, sweep.columns] @ coefficients[sweep.columns]
            return query.transformed(readout(shifts[sweep][:, None] + without)).swapaxes(0, 1)

        if job.summed and readout.linear and not query.scale.curved and rows.total_weight > 0:
            mean_row = np.average(matrix, axis=0, weights=rows.weights)[None]
            margins = self.head.margins(mean_row)
            return [ice(mean_row, margins, sweep)[0] * rows.total_weight for sweep in sweeps]

        margins = self.head.margins(matrix)

        def swept(sweep: EncodedSweep) -> Floats:
            def work(span: slice) -> list[Floats]:
                return [job.reduced(ice(matrix[span], margins[span], sweep), rows, span)]

            cells = len(sweep.values) * max(query.width, coefficients.shape[1])
            blocks = list(spans(len(rows), BLOCK_CELLS // 8 // cells))
            return job.joined(on_threads(work, blocks, job.n_jobs))[0]

        return list(on_threads(swept, sweeps, job.n_jobs))
