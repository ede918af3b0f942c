"""The groups of rows that `by` draws a curve for."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from pdwidget.common import limits
from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.methods import MISSING
from pdwidget.data.column import Column
from pdwidget.data.grid import Grid, default_grid

MOST_VALUES = 5
QUANTILE_GROUPS = 3


@dataclass(frozen=True, eq=False)
class Groups:
    column: Column
    names: list[str]
    upper_ends: Floats  # inclusive, of all the groups but the last and the gap

    def of(self, positions: Ints) -> Ints:
        values = self.column.numbers(positions)
        return np.where(np.isnan(values), len(self.names) - 1, np.searchsorted(self.upper_ends, values))


def why_no_groups(column: Column) -> str | None:
    if column.why_no_panel is None and column.categorical and len(column.levels.values) > limits.GROUPS:
        return f"it has {len(column.levels.values):,} levels, and the limit is {limits.GROUPS}"
    return column.why_no_panel


def groups_of(column: Column) -> Groups:
    """A group per level or value; for a numeric column of many values, its tertiles. Gaps are one more."""
    if reason := why_no_groups(column):
        raise ValueError(f"by: {column.name!r} cannot group the rows, because {reason}.")
    gap = [MISSING] if column.missing_count else []
    if column.categorical or len(np.unique(ordered := column.ordered())) <= MOST_VALUES:
        grid = default_grid(column, MOST_VALUES)
        return Groups(column, point_texts(grid) + gap, grid.present[:-1])
    ends = np.unique(np.quantile(ordered, np.arange(1, QUANTILE_GROUPS) / QUANTILE_GROUPS, method="lower"))
    ends = np.unique(np.minimum(ends, ordered[ordered < ordered[-1]][-1]))
    texts = point_texts(Grid(column, ends))
    between = [f"> {low}, ≤ {high}" for low, high in pairwise(texts)]
    return Groups(column, [f"≤ {texts[0]}", *between, f"> {texts[-1]}", *gap], ends)


def point_texts(grid: Grid) -> list[str]:
    """With as few digits as tell the numbers apart."""
    if grid.column.holds in ("levels", "dates"):
        return [str(text) for text in grid.texts[: len(grid.present)]]
    if grid.column.kind == "integer":
        return [f"{number:.0f}" for number in grid.present]
    written = ([f"{number:.{digits}g}" for number in grid.present] for digits in range(4, 18))
    return next(texts for texts in written if len(set(texts)) == len(texts))
