"""Finds a feature's strongest tie to another, since partial dependence assumes that there is none."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.data.column import Column

TIE_ROWS = 1_000
STRONG_TIE = 0.7
MOST_LEVELS = 30


def strong_ties(columns: Sequence[Column], positions: Ints) -> list[int | None]:
    """
    For each column, the place of the one that it is most tied to, if strongly. One formula gives Spearman's
    correlation of two numeric columns, the correlation ratio of ranks by level, and Cramér's V of two sets
    of levels. What independent columns would show by chance is taken off.
    """
    bases = [_basis(column, positions) for column in columns]
    sizes = np.array([len(basis) for basis in bases])
    starts, stacked = np.cumsum(sizes) - sizes, np.vstack(bases).astype(np.float32)
    freedom = np.maximum(sizes - [column.categorical for column in columns], 1)
    shared = np.add.reduceat(np.add.reduceat((stacked @ stacked.T) ** 2, starts, axis=0), starts, axis=1)
    chance = np.outer(freedom, freedom) / max(len(positions) - 1, 1)
    squares = (shared - chance) / np.minimum.outer(freedom, freedom)
    np.fill_diagonal(squares, 0)
    return [int(own.argmax()) if own.max() >= STRONG_TIE**2 else None for own in squares]


def _basis(column: Column, positions: Ints) -> Floats:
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
