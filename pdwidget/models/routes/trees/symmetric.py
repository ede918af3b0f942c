"""
Symmetric trees, in which each level has one split. A split may read several columns together, as CatBoost's
statistics of combined levels do, so a sweep moves the rows from point to point and redoes only what changes.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.data.rows import spans
from pdwidget.models.query import Query
from pdwidget.models.routes.base import BLOCK_CELLS
from pdwidget.models.routes.encoding import EncodedSweep
from pdwidget.models.routes.trees.ensemble import Trees
from pdwidget.models.routes.trees.leaves import Margins, Terms

MOST_ROWS = 1024

# What a term takes from its column: the number itself, or whether it passes a test against `border`.
ITSELF, ABOVE, ABOVE_OR_MISSING, EQUAL = range(4)


class Splits(NamedTuple):
    """
    A combination is a run of terms, and decides a run of splits. If it has keys, its terms are hashed, and
    each split has a side for each key and then one for any other hash. If not, its one term is the side.
    Each `_start` array has one more entry than its owners.
    """

    term_start: Ints  # by combination, as are the next two
    key_start: Ints
    split_start: Ints
    column: Ints  # by term, as are the next two
    kind: Ints
    border: Floats
    keys: Any  # ascending within a combination
    side_start: Ints  # by split
    sides: Any
    level_start: Ints  # by tree, as is the next
    leaf_start: Ints
    split_of_level: Ints  # level k gives bit k of a leaf's number


@dataclass(eq=False)
class SymmetricTrees(Trees):
    splits: Splits
    leaves: Margins
    cast: Callable[[Any], Floats]

    def predict(self, matrix: Floats, query: Query) -> Floats:
        terms = self.leaves.terms(query)
        margins = [self._margins(matrix[span], [], terms)[0] for span in spans(len(matrix), MOST_ROWS)]
        return query.transformed(terms.readout.finish(np.concatenate(margins)))

    def ice(
        self, matrix: Floats, sweeps: Sequence[EncodedSweep], terms: Terms
    ) -> tuple[list[slice], Callable[..., list[Floats]]]:
        ends = np.cumsum([0, *(len(sweep.values) for sweep in sweeps)]).tolist()

        def margins(span: slice, finish: Callable[[Floats], Floats] = np.asarray) -> list[Floats]:
            found = finish(self._margins(matrix[span], sweeps, terms)[1])
            return [found[..., start:stop, :] for start, stop in pairwise(ends)]

        most = min(MOST_ROWS, max(64, BLOCK_CELLS // (ends[-1] * len(terms.offsets))))
        return list(spans(len(matrix), most)), margins

    def _margins(self, block: Floats, sweeps: Sequence[EncodedSweep], terms: Terms) -> tuple[Floats, Floats]:
        """Rows by margins as they are, then rows by all the sweeps' points by margins."""
        from pdwidget.models.routes.trees.symmetric_kernels import sweep_rows

        first_point = np.cumsum([0, *(len(sweep.values) for sweep in sweeps)])
        points = np.zeros((np.diff(first_point).max(initial=0), block.shape[1]))
        sweep_of_column = np.full(block.shape[1], len(sweeps))
        for number, sweep in enumerate(sweeps):
            points[: len(sweep.values), sweep.columns], sweep_of_column[sweep.columns] = sweep.values, number
        base = np.repeat(terms.offsets[:, None].astype(float), len(block), axis=1)
        swept = np.empty((len(base), first_point[-1], len(block)))
        columns, values = (np.array(own.T, dtype=float, order="C") for own in (block, terms.values))
        sweep_rows(tuple(self.splits), values, columns, points, sweep_of_column, first_point, base, swept)
        return base.T, swept.T
