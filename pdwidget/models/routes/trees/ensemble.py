"""The trees route: prepares blocks of rows and grid points, and runs the kernels on threads."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.parallel import on_threads
from pdwidget.data.rows import Rows, spans
from pdwidget.models.query import Query
from pdwidget.models.routes.base import (
    BLOCK_CELLS,
    EXACT,
    POINTS_PER_WALK,
    IceCells,
    ParsedModel,
    ParsedRoute,
    Route,
    SweepRequest,
)
from pdwidget.models.routes.encoding import EncodedSweep, Encoding
from pdwidget.models.routes.trees.leaves import Leaves, Terms
from pdwidget.models.routes.trees.structure import Structure

# Counting rows is quickest on long sets. Listing them is quickest when the ICE values stay in the cache.
MOST_COUNTED_ROWS = 4096  # 64 words, the most that the kernel's mask of occupied words can hold
MOST_LISTED_ROWS = 2048
LEAST_HALVED_ROWS = 512  # each block visits every node, which costs more than a second core saves
TREE_GROUP_NODES = 30_000

Index = tuple[Ints, Ints, Any]


@dataclass(frozen=True, eq=False)
class Points:
    """As many points of each sweep as one walk can carry."""

    index: Index
    sweep_of_feature: Ints
    first_point: Ints  # of each sweep, where the sweeps lie end to end with a spare point after each


class Trees(ParsedModel):
    """What the route asks of any kind of trees."""

    leaves: Leaves
    tolerance = EXACT

    def route(self, encoding: Encoding) -> Route:
        return TreeRoute(self, encoding)

    @abstractmethod
    def ice(
        self, matrix: Floats, sweeps: Sequence[EncodedSweep], terms: Terms
    ) -> tuple[list[slice], Callable[..., list[Floats]]]:
        """
        Spans of the rows, and a function from one to its margins per sweep: (rows, points, margins).
        Its `finish` gets all the sweeps' points at once, as threads would queue for many short NumPy calls.
        """

    def sums(
        self, matrix: Floats, sweeps: Sequence[EncodedSweep], terms: Terms, request: SweepRequest
    ) -> list[Floats]:
        """The margins per sweep, summed over the rows: (points, margins)."""
        blocks, margins = self.ice(matrix, sweeps, terms)
        summed = partial(margins, finish=partial(np.sum, axis=0))
        return request.joined(on_threads(summed, blocks, request.n_jobs))


@dataclass(eq=False)
class Ensemble(Trees):
    structure: Structure
    leaves: Leaves
    cast: Callable[[Any], Floats]
    tolerance: float = EXACT

    def predict(self, matrix: Floats, query: Query) -> Floats:
        terms, (points,) = self.leaves.terms(query), self._walks([])
        blocks = (matrix[span] for span in spans(len(matrix), self._block_rows(MOST_COUNTED_ROWS)))
        margins = [
            self._walk(terms, self._index(block), len(block), points, per_row=True)[0] for block in blocks
        ]
        return query.transformed(terms.readout.finish(np.concatenate(margins)))

    def ice(
        self, matrix: Floats, sweeps: Sequence[EncodedSweep], terms: Terms
    ) -> tuple[list[slice], Callable[..., list[Floats]]]:
        walks = self._walks(sweeps)

        def margins(span: slice, finish: Callable[[Floats], Floats] = np.asarray) -> list[Floats]:
            index, count = self._index(matrix[span]), span.stop - span.start
            parts = [finish(self._walk(terms, index, count, points, per_row=True)[1]) for points in walks]
            return _per_sweep(parts, walks)

        cells = sum(int(points.first_point[-1]) for points in walks) * len(terms.offsets)
        half = max(LEAST_HALVED_ROWS, -(-len(matrix) // 2))
        most = min(MOST_LISTED_ROWS, max(64, BLOCK_CELLS // cells), half)
        return list(spans(len(matrix), self._block_rows(most))), margins

    def sums(
        self, matrix: Floats, sweeps: Sequence[EncodedSweep], terms: Terms, request: SweepRequest
    ) -> list[Floats]:
        """Counting the rows at each leaf is quicker than listing them."""
        walks = self._walks(sweeps)
        groups = list(
            spans(len(terms.trees), TREE_GROUP_NODES * len(self.structure.roots) // len(terms.values))
        )

        def block_sums(span: slice) -> list[Floats]:
            index, count = self._index(matrix[span]), span.stop - span.start

            def group_sums(trees: slice) -> list[Floats]:
                return [
                    self._walk(terms, index, count, points, per_row=False, trees=trees)[1] for points in walks
                ]

            return request.joined(on_threads(group_sums, groups, request.n_jobs))

        blocks = list(spans(len(matrix), self._block_rows(MOST_COUNTED_ROWS)))
        totals = request.joined(on_threads(block_sums, blocks, request.n_jobs))
        return [total[0] + len(matrix) * terms.offsets for total in _per_sweep(totals, walks)]

    def _sets(self, items: int) -> int:
        cuts = np.diff(self.structure.cut_start)
        return int(np.minimum(cuts, items).sum() + np.count_nonzero(cuts) + 1)

    def _block_rows(self, most: int) -> int:
        """A block's index grows with the square of its rows, until each cut has a set of its own."""
        while most > 64 and self._sets(most) * most // 64 > BLOCK_CELLS:
            most //= 2
        return most

    def _index(self, block: Floats) -> Index:
        from pdwidget.models.routes.trees.kernels import index_values

        cut_start, cuts = self.structure.cut_start, self.structure.cuts
        sets = np.zeros(self._sets(len(block)) * -(-len(block) // 64), np.uint64)
        index = np.zeros(len(cuts), np.int32), np.zeros(block.shape[1], np.int32), sets
        index_values(np.array(block.T, dtype=float, order="C"), cut_start, cuts, *index)
        return index

    def _walks(self, sweeps: Sequence[EncodedSweep]) -> list[Points]:
        walks, features = [], len(self.structure.cut_start) - 1
        for start in range(0, max((len(sweep.values) for sweep in sweeps), default=1), POINTS_PER_WALK):
            values, sweep_of_feature = np.zeros((POINTS_PER_WALK, features)), np.full(features, -1)
            first_point = [0]
            for number, sweep in enumerate(sweeps):
                own = sweep.values[start : start + POINTS_PER_WALK]
                values[: len(own), sweep.columns] = own
                sweep_of_feature[sweep.columns] = number if len(own) else -1
                first_point.append(first_point[-1] + len(own) + 1)
            walks.append(Points(self._index(values), sweep_of_feature, np.array(first_point, np.uint64)))
        return walks

    def _walk(
        self,
        terms: Terms,
        index: Index,
        rows: int,
        points: Points,
        *,
        per_row: bool,
        trees: slice = slice(None),
    ) -> tuple[Floats, Floats]:
        from pdwidget.models.routes.trees.kernels import walk

        base = (
            np.tile(terms.offsets.astype(float), (rows, 1)) if per_row else np.zeros((1, len(terms.offsets)))
        )
        swept = np.zeros((base.shape[1], points.first_point[-1], len(base)))
        roots = self.structure.roots[terms.trees[trees]]
        chosen = (tuple(self.structure), roots, terms.first_margin[trees], terms.values)
        walk(
            *chosen,
            index,
            rows,
            points.index,
            points.sweep_of_feature,
            points.first_point,
            per_row,
            base,
            swept,
        )
        return base, swept.T


def _per_sweep(parts: list[Floats], walks: list[Points]) -> list[Floats]:
    pieces = [
        [part[..., start : stop - 1, :] for start, stop in pairwise(points.first_point.tolist())]
        for part, points in zip(parts, walks, strict=True)
    ]
    return (
        pieces[0] if len(pieces) == 1 else [np.concatenate(own, axis=-2) for own in zip(*pieces, strict=True)]
    )


def _finished(terms: Terms, query: Query, margins: Floats) -> Floats:
    # Running sums can leave a probability a rounding error outside its bounds.
    values, (low, high) = query.transformed(terms.readout.finish(margins)), query.scale.bounds
    return np.clip(values, low, high) if terms.readout.linear and low > -np.inf else values


class TreeRoute(ParsedRoute):
    name = "trees"
    parsed: Trees

    def ice_cells(self, rows: Rows, request: SweepRequest, cells: IceCells) -> Floats:
        """Where there are many points, a few rows at a time walk with only the points that they ask for."""
        matrix, sweeps = self.encoding.rows(rows), self.encoding.sweeps(rows, request.sweeps)
        terms = self.parsed.leaves.terms(request.query)
        most = MOST_LISTED_ROWS if len(request.sweeps[0]) <= POINTS_PER_WALK else POINTS_PER_WALK
        answers = np.empty((len(sweeps), len(cells), request.query.width))

        def work(span: slice) -> None:
            places, own = cells.within(span)
            if len(own):
                points, point = np.unique(own.point, return_inverse=True)
                asked = [EncodedSweep(sweep.columns, sweep.values[points]) for sweep in sweeps]
                cubes = self.parsed.ice(matrix, asked, terms)[1](span)
                margins = np.array([cube[own.row, point] for cube in cubes])
                answers[:, places] = _finished(terms, request.query, margins)

        list(on_threads(work, list(spans(len(rows), most)), request.n_jobs))
        return answers

    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        matrix, sweeps = self.encoding.rows(rows), self.encoding.sweeps(rows, request.sweeps)
        query, terms = request.query, self.parsed.leaves.terms(request.query)
        finished = partial(_finished, terms, query)
        if request.summed and rows.weights is None and terms.readout.linear and not query.scale.curved:
            return [
                finished(total / len(rows)) * len(rows)
                for total in self.parsed.sums(matrix, sweeps, terms, request)
            ]

        blocks, margins = self.parsed.ice(matrix, sweeps, terms)

        def work(span: slice) -> list[Floats]:
            return margins(span, lambda cube: request.reduced(finished(cube), rows, span))

        return request.joined(on_threads(work, blocks, request.n_jobs))
