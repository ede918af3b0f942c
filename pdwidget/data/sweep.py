"""The changes to X's columns that setting a feature to each of some values makes."""

from dataclasses import dataclass, field

from pdwidget.common.arrays import Ints
from pdwidget.data.cells import Cells
from pdwidget.data.rows import Memo


@dataclass(frozen=True, eq=False)
class Sweep:
    """Columns, by position, and the values that they take together: one row of `values` per point."""

    values: dict[int, Cells]
    memo: Memo = field(default_factory=Memo)

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def __getitem__(self, points: Ints | slice) -> "Sweep":
        return Sweep({position: values[points] for position, values in self.values.items()})

    def __or__(self, other: "Sweep") -> "Sweep":
        """Both at once, point by point."""
        return Sweep(self.values | other.values)
