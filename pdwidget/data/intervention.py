"""Features that are set to one value in every row, as `at` asks. A `Group` takes some of the rows instead."""

from dataclasses import dataclass
from functools import reduce
from itertools import product
from operator import or_

import numpy as np

from pdwidget.common.cache import cached
from pdwidget.common.methods import MISSING
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, point_texts
from pdwidget.data.rows import Rows, SharedFrame


@dataclass(frozen=True)
class SetValue:
    feature: Feature
    number: float | None  # as in a `Grid`, but None for the missing value, since NaN equals nothing
    text: str

    @property
    def grid(self) -> Grid:
        return Grid(self.feature, np.array([self.number], dtype=float))


@dataclass(frozen=True)
class Intervention:
    values: tuple[SetValue, ...] = ()

    @property
    def name(self) -> str | None:
        return ", ".join(f"{own.feature.title} = {own.text}" for own in self.values) or None

    def beside(self, feature: Feature) -> "Intervention":
        """Without the values that a sweep of this feature would overwrite."""
        changed = set(feature.changed)
        return Intervention(tuple(own for own in self.values if changed.isdisjoint(own.feature.positions)))

    def applied(self, rows: Rows) -> Rows:
        if not self.values:
            return rows
        source = cached((self, rows.source), lambda: self._source(rows.source))
        return cached((self, rows), lambda: Rows(source, rows.offsets, rows.positions, rows.weights))

    def _source(self, source: SharedFrame) -> SharedFrame:
        """It shares the columns that stay, and serves every refit's rows."""
        sweep = reduce(or_, (own.grid.sweep for own in self.values))
        rows, frame = Rows.of(source.frame), source.frame.copy(deep=False)
        changed = sweep[np.zeros(len(rows), dtype=np.intp)].applied(rows).set_axis(frame.index)
        for position in {position for own in self.values for position in own.feature.changed}:
            frame.isetitem(position, changed.iloc[:, position].copy())
        return SharedFrame(frame)


NONE = Intervention()


def interventions(grids: list[Grid]) -> list[Intervention]:
    """Every combination of their points."""

    def values(grid: Grid) -> list[SetValue]:
        present = zip(grid.present.tolist(), point_texts(grid), strict=True)
        return [SetValue(grid.feature, *own) for own in [*present, *[(None, MISSING)] * grid.has_missing]]

    return [Intervention(own) for own in product(*map(values, grids))]
