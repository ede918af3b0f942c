"""The linear route: a sweep shifts each row's linear predictor."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.parallel import on_threads
from pdwidget.data.rows import Rows, spans
from pdwidget.data.sweep import Sweep
from pdwidget.models.design import Design, multiplied
from pdwidget.models.links import IDENTITY, Link, Readout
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
from pdwidget.models.routes.encoding import Cast, EncodedSweep, Encoding

# Subtracting a term this many times the grid's own would round away the rest of its row's margin.
LARGEST_SUBTRACTED = 1e4


@dataclass(frozen=True, eq=False, kw_only=True)
class LaterLayers(Link):
    """
    A neural network's first layer is linear, so a sweep shifts it, and only the later layers run per point.
    `forward` takes rows by first-layer sums, which it may overwrite, and gives rows by outputs.
    """

    forward: Callable[[Floats], Floats]

    def readout(self, query: Query, count: int) -> Readout:
        def finish(sums: Floats) -> Floats:
            outputs = self.forward(sums.reshape(-1, count)).reshape(*sums.shape[:-1], -1)
            return IDENTITY.readout(query, outputs.shape[-1])(outputs)

        return Readout(list(range(count)), finish, linear=False)


@dataclass(eq=False)
class Linear(ParsedModel):
    """With a `design`, the encoded matrix holds its factors, and `coefficients` are for their products."""

    coefficients: Floats  # columns by margins
    intercepts: Floats
    link: Link
    design: Design | None = None
    reference: Floats | None = None  # the row of the design that hazards are relative to, if it is not 0

    def __post_init__(self) -> None:
        self.cast = self.design.factor_matrix if self.design else Cast(takes_nan=False)
        self.inputs = self.design.inputs if self.design else None
        self.tolerance = SINGLE_PRECISION if self.coefficients.dtype == np.float32 else EXACT

    def columns(self, matrix: Floats) -> Floats:
        return multiplied(matrix, self.design.products) if self.design else matrix

    def margins(self, matrix: Floats) -> Floats:
        return self.columns(matrix) @ self.coefficients + self.intercepts

    def readout(self, query: Query) -> Readout:
        return self.link.readout(query, self.coefficients.shape[1])

    def predict(self, matrix: Floats, query: Query) -> Floats:
        return query.transformed(self.readout(query)(self.margins(matrix)))

    def route(self, encoding: Encoding) -> Route:
        route = LinearRoute(self, encoding)
        if isinstance(self.link, LaterLayers):
            route.name = "predict"  # every row still goes through the network at every point
        return route


@dataclass(frozen=True, eq=False)
class _Swept:
    """The margins of row i at point g are `without[i] + shifts[g] + partners[i] @ slopes[g]`."""

    without: Floats
    shifts: Floats
    partners: Floats | None = None  # rows by interactions: the product of the factors that are not swept
    slopes: Floats | None = None  # points by interactions by margins

    def cube(self, span: slice) -> Floats:
        """Points by rows by margins."""
        margins = self.shifts[:, None] + self.without[span]
        if self.partners is not None and self.slopes is not None:
            margins += self.partners[span] @ self.slopes
        return margins

    def cells(self, cells: IceCells) -> Floats:
        margins = self.without[cells.row] + self.shifts[cells.point]
        if self.partners is not None and self.slopes is not None:
            margins += np.einsum("ck,ckm->cm", self.partners[cells.row], self.slopes[cells.point])
        return margins

    def mean(self, weights: Floats | None) -> "_Swept":
        def averaged(values: Floats) -> Floats:
            return np.average(values, axis=0, weights=weights, keepdims=True)

        partners = None if self.partners is None else averaged(self.partners)
        return _Swept(averaged(self.without), self.shifts, partners, self.slopes)


class LinearRoute(ParsedRoute):
    name = "linear"
    parsed: Linear

    def design(self, rows: Rows) -> Floats:
        """Rows by the rows of `coefficients`."""
        return self.parsed.columns(self.encoding.rows(rows))

    def factored(self, rows: Rows, sweep: Sweep) -> tuple[Floats, Floats]:
        """A and B, such that the `design` of row i at point g is `A[i] * B[g]`."""
        return self._factored(self.encoding.rows(rows), self.encoding.sweeps(rows, [sweep])[0])

    def _factored(self, matrix: Floats, sweep: EncodedSweep) -> tuple[Floats, Floats]:
        of_rows, of_points = matrix.copy(order="K"), np.ones((len(sweep.values), matrix.shape[1]))
        of_rows[:, sweep.columns], of_points[:, sweep.columns] = 1, sweep.values
        return self.parsed.columns(of_rows), self.parsed.columns(of_points)

    def _sweeper(self, matrix: Floats) -> Callable[[EncodedSweep], _Swept]:
        if self.parsed.design:
            return partial(self._through_products, matrix, self.parsed.design.products)
        return partial(self._shifted, matrix, self.parsed.margins(matrix))

    def _shifted(self, matrix: Floats, margins: Floats, sweep: EncodedSweep) -> _Swept:
        own = self.parsed.coefficients[sweep.columns]
        terms, shifts = np.dot(matrix[:, sweep.columns], own), sweep.values @ own
        without, limit = margins - terms, LARGEST_SUBTRACTED * np.abs(shifts).max()
        if max(terms.max(), -terms.min()) > limit:
            wild = np.flatnonzero((np.abs(terms) > limit).any(axis=1))
            others = matrix[wild]
            others[:, sweep.columns] = 0
            without[wild] = self.parsed.margins(others)
        return _Swept(without, shifts)

    def _through_products(
        self, matrix: Floats, products: list[tuple[int, ...]], sweep: EncodedSweep
    ) -> _Swept:
        (of_rows, of_points), own = self._factored(matrix, sweep), self.parsed.coefficients
        swept = set(sweep.columns.tolist())
        fixed = np.array([swept.isdisjoint(columns) for columns in products])
        alone = ~fixed & [swept.issuperset(columns) for columns in products]
        without, shifts = (
            of_rows @ (own * fixed[:, None]) + self.parsed.intercepts,
            of_points[:, alone] @ own[alone],
        )
        if not (mixed := ~(fixed | alone)).any():
            return _Swept(without, shifts)
        return _Swept(without, shifts, of_rows[:, mixed], of_points[:, mixed, None] * own[mixed])

    def ice_cells(self, rows: Rows, request: SweepRequest, cells: IceCells) -> Floats:
        sweeper, readout = self._sweeper(self.encoding.rows(rows)), self.parsed.readout(request.query)

        def work(sweep: EncodedSweep) -> Floats:
            return request.query.transformed(readout(sweeper(sweep).cells(cells)))

        return np.array(list(on_threads(work, self.encoding.sweeps(rows, request.sweeps), request.n_jobs)))

    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        matrix, sweeps = self.encoding.rows(rows), self.encoding.sweeps(rows, request.sweeps)
        query, readout = request.query, self.parsed.readout(request.query)

        def ice(swept: _Swept, span: slice = slice(None)) -> Floats:
            return query.transformed(readout(swept.cube(span))).swapaxes(0, 1)

        if request.summed and readout.linear and not query.scale.curved and rows.total_weight > 0:
            if self.parsed.design:  # the mean of a product is not the product of the means
                means = [own.mean(rows.weights) for own in map(self._sweeper(matrix), sweeps)]
            else:
                means = list(
                    map(self._sweeper(np.average(matrix, axis=0, weights=rows.weights)[None]), sweeps)
                )
            return [ice(own)[0] * rows.total_weight for own in means]

        sweeper = self._sweeper(matrix)

        def answered(sweep: EncodedSweep) -> Floats:
            swept = sweeper(sweep)

            def work(span: slice) -> list[Floats]:
                return [request.reduced(ice(swept, span), rows, span)]

            cells = len(swept.shifts) * max(query.width, swept.shifts.shape[1])
            blocks = list(spans(len(rows), BLOCK_CELLS // 8 // cells))
            return request.joined(on_threads(work, blocks, request.n_jobs))[0]

        return list(on_threads(answered, sweeps, request.n_jobs))
