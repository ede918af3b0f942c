"""The linear route: a sweep shifts each row's linear predictor."""

from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.parallel import on_threads
from pdwidget.data.rows import Rows, spans
from pdwidget.models.links import Link, Readout
from pdwidget.models.query import Query
from pdwidget.models.routes.base import (
    BLOCK_CELLS,
    EXACT,
    SINGLE_PRECISION,
    IceCells,
    ParsedModel,
    ParsedRoute,
    Route,
    SweepRequest,
)
from pdwidget.models.routes.encoding import EncodedSweep, Encoding
from pdwidget.models.routes.matrices import Cast

# Subtracting a term this many times the grid's own would round away the rest of its row's margin.
LARGEST_SUBTRACTED = 1e4


@dataclass(eq=False)
class Linear(ParsedModel):
    coefficients: Floats  # columns by margins
    intercepts: Floats
    link: Link

    def __post_init__(self) -> None:
        self.cast = Cast(takes_nan=False)
        self.tolerance = SINGLE_PRECISION if self.coefficients.dtype == np.float32 else EXACT

    def margins(self, matrix: Floats) -> Floats:
        return matrix @ self.coefficients + self.intercepts

    def readout(self, query: Query) -> Readout:
        return self.link.readout(query, self.coefficients.shape[1])

    def predict(self, matrix: Floats, query: Query) -> Floats:
        return query.transformed(self.readout(query)(self.margins(matrix)))

    def route(self, encoding: Encoding) -> Route:
        return LinearRoute(self, encoding)


class LinearRoute(ParsedRoute):
    name = "linear"
    parsed: Linear

    def _without(self, sweep: EncodedSweep, matrix: Floats, margins: Floats) -> tuple[Floats, Floats]:
        """The rows' margins without the sweep's columns, and what each of its points adds to them."""
        own = self.parsed.coefficients[sweep.columns]
        terms, shifts = np.dot(matrix[:, sweep.columns], own), sweep.values @ own
        without, limit = margins - terms, LARGEST_SUBTRACTED * np.abs(shifts).max()
        if max(terms.max(), -terms.min()) > limit:
            wild = np.flatnonzero((np.abs(terms) > limit).any(axis=1))
            others = matrix[wild]
            others[:, sweep.columns] = 0
            without[wild] = self.parsed.margins(others)
        return without, shifts

    def ice_cells(self, rows: Rows, request: SweepRequest, cells: IceCells) -> Floats:
        matrix = self.encoding.rows(rows)
        margins, readout = self.parsed.margins(matrix), self.parsed.readout(request.query)

        def work(sweep: EncodedSweep) -> Floats:
            without, shifts = self._without(sweep, matrix, margins)
            return request.query.transformed(readout(without[cells.row] + shifts[cells.point]))

        return np.array(list(on_threads(work, self.encoding.sweeps(rows, request.sweeps), request.n_jobs)))

    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        matrix, sweeps = self.encoding.rows(rows), self.encoding.sweeps(rows, request.sweeps)
        query, readout = request.query, self.parsed.readout(request.query)

        def ice(without: Floats, shifts: Floats) -> Floats:
            return query.transformed(readout(shifts[:, None] + without)).swapaxes(0, 1)

        if request.summed and readout.linear and not query.scale.curved and rows.total_weight > 0:
            mean_row = np.average(matrix, axis=0, weights=rows.weights)[None]
            margins = self.parsed.margins(mean_row)
            return [ice(*self._without(own, mean_row, margins))[0] * rows.total_weight for own in sweeps]

        margins = self.parsed.margins(matrix)

        def swept(sweep: EncodedSweep) -> Floats:
            without, shifts = self._without(sweep, matrix, margins)

            def work(span: slice) -> list[Floats]:
                return [request.reduced(ice(without[span], shifts), rows, span)]

            cells = len(shifts) * max(query.width, shifts.shape[1])
            blocks = list(spans(len(rows), BLOCK_CELLS // 8 // cells))
            return request.joined(on_threads(work, blocks, request.n_jobs))[0]

        return list(on_threads(swept, sweeps, request.n_jobs))
