"""The changes to X's columns that setting a feature to each of some values makes."""

from collections.abc import Iterable
from dataclasses import dataclass

import pandas as pd

from pdwidget.common.arrays import Ints
from pdwidget.data.cells import Cells
from pdwidget.data.derived import DerivedColumn
from pdwidget.data.rows import Rows


@dataclass(frozen=True, eq=False)
class Sweep:
    """Columns, by position, and the values that they take together: one row of `values` per point."""

    values: dict[int, Cells]
    per_row: tuple[DerivedColumn, ...] = ()  # those that follow, but also depend on columns that stay

    @classmethod
    def of(cls, values: dict[int, Cells], following: Iterable[DerivedColumn]) -> "Sweep":
        """With the derived columns that follow these."""
        values, per_row = dict(values), []
        for column in sorted(dict.fromkeys(following), key=lambda column: column.depth):
            if column.position in values:
                continue
            if values.keys() >= set(column.inputs):
                values[column.position] = column.cells(values)
            else:
                per_row.append(column)
        return cls(values, tuple(per_row))

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def __getitem__(self, points: Ints | slice) -> "Sweep":
        return Sweep({position: values[points] for position, values in self.values.items()}, self.per_row)

    def __or__(self, other: "Sweep") -> "Sweep":
        """Both at once, point by point."""
        return Sweep.of(self.values | other.values, [*self.per_row, *other.per_row])

    def applied(self, rows: Rows) -> pd.DataFrame:
        """As many rows as there are points, each at its own."""
        changed = dict(self.values)
        for column in self.per_row:
            inputs = {at: changed[at] if at in changed else rows.cells(at) for at in column.inputs}
            changed[column.position] = column.cells(inputs)
        return rows.frame(changed)
