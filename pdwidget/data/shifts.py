"""For a slope, each row moves from its own value of a feature, and not to a value that all rows share."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.lazy import lazy
from pdwidget.data.cells import Cells, floats_of
from pdwidget.data.derived import DerivedColumn
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid
from pdwidget.data.groups import Group
from pdwidget.data.rows import Rows
from pdwidget.data.sweep import Sweep

_OFFSET = -1  # stands among a derived column's inputs for the offset, which is no column of X


@dataclass(frozen=True, eq=False, kw_only=True)
class StepEnds(Grid):
    """
    The two ends of a step around each row's own value; `numbers` count from its start. A step that would
    leave the observed range moves inwards, because a logarithm or a spline may be undefined out there.
    """

    step: float

    @classmethod
    def of(cls, feature: Feature, step: float) -> Self:
        return cls(feature, np.array([0.0, step]), step=step)

    def __getitem__(self, points: Bools | Ints) -> "StepEnds":
        return replace(self, numbers=self.numbers[points], part_of=self)

    @lazy
    def key(self) -> tuple[Feature, bytes]:
        return self.feature, b"step" + np.append(self.numbers, self.step).tobytes()

    @lazy
    def sweep(self) -> Sweep:
        feature, (position,) = self.feature, self.feature.positions
        back = self.step // 2 if feature.kind == "integer" and self.step >= 1 else self.step / 2
        moved = partial(_moved, back, feature.extent[0], feature.extent[1] - self.step)
        own = DerivedColumn(position, (position, _OFFSET), moved, feature.series.dtype)
        following = sorted(feature.following, key=lambda column: column.depth)
        return _Shift({position: self.numbers}, (own, *following))


def _moved(back: float, first: float, last: float, cells: Cells, offsets: Floats) -> Floats:
    return np.clip(floats_of(cells) - back, first, last) + offsets


class _Shift(Sweep):
    """`values` holds offsets, and the first of `per_row` is the feature itself."""

    def __getitem__(self, points: Ints | slice) -> Sweep:
        return _Shift(super().__getitem__(points).values, self.per_row)

    def applied(self, rows: Rows) -> pd.DataFrame:
        own, *following = self.per_row
        cells = own.cells({own.position: rows.cells(own.position), _OFFSET: self.values[own.position]})
        return Sweep({own.position: cells}, tuple(following)).applied(rows)


def with_value(group: Group | None, feature: Feature) -> Group | None:
    """Those of a group, or of all the rows, that have a number to move from."""
    if len(feature.ordered()) == len(feature.series):
        return group
    return replace(group or Group(feature, "", -np.inf, np.inf), known=feature)
