"""What a panel varies. It turns a value into changes of one or more columns of X."""

from dataclasses import dataclass

import pandas as pd

from pdwidget.data.cells import Cells
from pdwidget.data.column import Column
from pdwidget.data.rows import Rows
from pdwidget.data.sweep import Sweep


@dataclass(frozen=True, eq=False, kw_only=True)
class Feature(Column):
    """This one is a column of X as it stands. A subclass may stand for several."""

    positions: tuple[int, ...]  # of its columns in X

    def decoded(self, columns: pd.DataFrame) -> pd.Series:
        """Its values, from its own columns of any table."""
        return columns.iloc[:, 0]

    def encoded(self, values: Cells) -> list[Cells]:
        """Its columns, from some of its values."""
        return [values]

    def sweep(self, values: Cells) -> Sweep:
        """Sets it to each of these values in turn."""
        return Sweep(dict(zip(self.positions, self.encoded(values), strict=True)))

    def sweep_over(self, rows: Rows) -> Sweep:
        """Sets it to the value of each of these rows in turn."""
        return self.sweep(self.cells[rows.positions])
