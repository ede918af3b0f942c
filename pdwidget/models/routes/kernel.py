"""
The kernel route. A kernel is a sum of products of one factor from the swept columns and one from the rest,
so the ICE values of a sweep are a product of matrices, and no kernel is evaluated for a row at a point.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import comb

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.parallel import on_threads
from pdwidget.data.rows import Rows, spans
from pdwidget.models.links import Link
from pdwidget.models.query import Query
from pdwidget.models.routes.base import (
    BLOCK_CELLS,
    EXACT,
    IceCells,
    ParsedModel,
    ParsedRoute,
    Route,
    SweepRequest,
)
from pdwidget.models.routes.encoding import Cast, EncodedSweep, Encoding

CACHED_CELLS = BLOCK_CELLS // 32
# Up to this squared length, expanding a squared distance rounds the kernel by less than 1e-11.
MOST_EXPANDED = 1e4


@dataclass(frozen=True, eq=False)
class Gaussian:
    """exp(-sum of gamma times the squared difference), with a gamma for each column."""

    gammas: Floats

    def factors(self, values: Floats, vectors: Floats, columns: Bools, swept: bool) -> Iterator[Floats]:
        """Rows of `values` by vectors, from the columns that a mask marks."""
        from scipy.spatial.distance import cdist

        roots, centre = np.sqrt(self.gammas[columns]), vectors[0, columns]
        own, theirs = ((points[:, columns] - centre) * roots for points in (values, vectors))
        lengths, their_lengths = (np.einsum("rc,rc->r", points, points) for points in (own, theirs))
        if their_lengths.max() > MOST_EXPANDED:
            exponents = -cdist(own, theirs, "sqeuclidean")
        else:
            left = np.column_stack([own, lengths, np.ones(len(own))])
            exponents = left @ np.vstack([2 * theirs.T, -np.ones(len(theirs)), -their_lengths])
        yield np.exp(exponents, out=exponents)


@dataclass(frozen=True, eq=False)
class Polynomial:
    """(gamma times the inner product, plus a constant) to a whole power, by the binomial theorem."""

    gamma: float
    constant: float
    degree: int

    def factors(self, values: Floats, vectors: Floats, columns: Bools, swept: bool) -> Iterator[Floats]:
        inner = values[:, columns] * self.gamma @ vectors[:, columns].T
        if swept:
            yield from (comb(self.degree, k) * inner ** (self.degree - k) for k in range(self.degree + 1))
            return
        inner += self.constant
        yield (power := np.ones_like(inner))
        for _ in range(self.degree):
            yield (power := power * inner)


@dataclass(eq=False)
class KernelMachine(ParsedModel):
    kernel: Gaussian | Polynomial
    vectors: Floats
    coefficients: Floats  # vectors by margins
    intercepts: Floats
    link: Link

    def __post_init__(self) -> None:
        self.cast, self.tolerance = Cast(takes_nan=False), EXACT

    def blocks(self, rows: int) -> list[slice]:
        return list(spans(rows, max(256, CACHED_CELLS // len(self.vectors))))

    def swept(self, sweep: EncodedSweep) -> Callable[[Floats, Callable[[Floats], Floats]], Floats]:
        """From rows, and a linear function over them such as their mean, to rows by points by margins."""
        points = np.zeros((len(sweep.values), self.vectors.shape[1]))
        is_swept = np.zeros(points.shape[1], bool)
        points[:, sweep.columns], is_swept[sweep.columns] = sweep.values, True
        of_points = [
            (own.T[:, :, None] * self.coefficients[:, None]).reshape(len(self.vectors), -1)
            for own in self.kernel.factors(points, self.vectors, is_swept, swept=True)
        ]

        def margins(block: Floats, over_rows: Callable[[Floats], Floats]) -> Floats:
            of_rows = self.kernel.factors(block, self.vectors, ~is_swept, swept=False)
            sums = sum(over_rows(own) @ other for own, other in zip(of_rows, of_points, strict=True))
            return np.reshape(sums, (-1, len(points), len(self.intercepts))) + self.intercepts

        return margins

    def finished(self, margins: Floats, query: Query) -> Floats:
        return query.transformed(self.link.readout(query, len(self.intercepts))(margins))

    def predict(self, matrix: Floats, query: Query) -> Floats:
        margins = self.swept(EncodedSweep(np.empty(0, np.intp), np.empty((1, 0))))
        found = [margins(matrix[span], np.asarray)[:, 0] for span in self.blocks(len(matrix))]
        return self.finished(np.concatenate(found), query)

    def route(self, encoding: Encoding) -> Route:
        return KernelRoute(self, encoding)


class KernelRoute(ParsedRoute):
    name = "kernel"
    parsed: KernelMachine

    def _parts(self, sweep: EncodedSweep) -> list[EncodedSweep]:
        """A surface has too many points to hold the factors of all at once."""
        most = BLOCK_CELLS // self.parsed.coefficients.size
        return [EncodedSweep(sweep.columns, sweep.values[span]) for span in spans(len(sweep.values), most)]

    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        machine, matrix, query = self.parsed, self.encoding.rows(rows), request.query
        is_linear = machine.link.readout(query, len(machine.intercepts)).linear and not query.scale.curved
        weights = np.ones(len(rows)) if rows.weights is None else rows.weights

        def answered(sweep: EncodedSweep) -> Floats:
            margins = machine.swept(sweep)

            def work(span: slice) -> list[Floats]:
                if request.summed and is_linear and (total := weights[span].sum()) > 0:
                    mean = margins(matrix[span], (weights[span] / total).dot)
                    return [machine.finished(mean, query)[0] * total]
                return [
                    request.reduced(machine.finished(margins(matrix[span], np.asarray), query), rows, span)
                ]

            return request.joined(on_threads(work, machine.blocks(len(rows)), request.n_jobs))[0]

        def in_parts(sweep: EncodedSweep) -> Floats:
            return np.concatenate([answered(part) for part in self._parts(sweep)], axis=-2)

        return list(on_threads(in_parts, self.encoding.sweeps(rows, request.sweeps), request.n_jobs))

    def ice_cells(self, rows: Rows, request: SweepRequest, cells: IceCells) -> Floats:
        matrix = self.encoding.rows(rows)

        def work(sweep: EncodedSweep) -> Floats:
            found = []
            for span in spans(len(cells), BLOCK_CELLS // matrix.shape[1]):
                batch = matrix[cells.row[span]]
                batch[:, sweep.columns] = sweep.values[cells.point[span]]
                found.append(self.parsed.predict(batch, request.query))
            return np.concatenate(found)

        return np.array(list(on_threads(work, self.encoding.sweeps(rows, request.sweeps), request.n_jobs)))
