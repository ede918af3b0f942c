"""Finds the feature that another is most correlated with, since partial dependence assumes none is."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.data.feature import Feature

CORRELATION_ROWS = 1_000
STRONG_CORRELATION = 0.7
MOST_LEVELS = 30


class Correlations:
    """
    One formula gives Spearman's correlation of two numeric columns, the correlation ratio of ranks by level,
    and Cramér's V of two sets of levels. What independent columns would show by chance is taken off.
    """

    def __init__(self, columns: Sequence[Feature], positions: Ints) -> None:
        bases = [_basis(column, positions) for column in columns]
        sizes = np.array([len(basis) for basis in bases])
        self.columns, self.bases = list(columns), np.vstack(bases, dtype=np.float32)
        self.starts, self.stops = np.cumsum(sizes) - sizes, np.cumsum(sizes)
        self.freedom = np.maximum(sizes - [column.categorical for column in columns], 1)

    @property
    def nbytes(self) -> int:
        return int(self.bases.nbytes)

    def of(self, column: Feature) -> Feature | None:
        """The column that this one is most correlated with, if strongly."""
        if column not in self.columns:
            return None
        place, freedom = self.columns.index(column), self.freedom
        products = self.bases[self.starts[place] : self.stops[place]] @ self.bases.T
        shared = np.add.reduceat((products**2).sum(axis=0), self.starts)
        chance = freedom[place] * freedom / max(self.bases.shape[1] - 1, 1)
        squares = (shared - chance) / np.minimum(freedom[place], freedom)
        squares[place] = 0
        return self.columns[squares.argmax()] if squares.max() >= STRONG_CORRELATION**2 else None


def _basis(column: Feature, positions: Ints) -> Floats:
    """Centred vectors over the rows: the standardised ranks, or a scaled indicator per common level."""
    values = column.numbers(positions)
    if column.categorical:
        _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        common = np.argsort(-counts, kind="stable")[:MOST_LEVELS, None]
        return ((codes == common) - counts[common] / len(values)) / np.sqrt(counts[common])
    known = ~np.isnan(values)
    _, codes, counts = np.unique(values[known], return_inverse=True, return_counts=True)
    ranks = np.zeros(len(values))
    ranks[known] = (np.cumsum(counts) - counts / 2)[codes] - known.sum() / 2
    return ranks[None] / (np.linalg.norm(ranks) or 1)
