"""Behind column-wise preprocessing, rows are encoded once, and a sweep replaces only its own columns."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.cache import cached, cached_together
from pdwidget.common.lazy import lazy
from pdwidget.data.rows import Rows
from pdwidget.data.sweep import Sweep
from pdwidget.models.inputs import ModelInput

FEW_COLUMNS = 4  # are quicker to replace in a frame than to build a new one around


@dataclass(frozen=True, eq=False)
class EncodedSweep:
    columns: Ints  # of the matrix
    values: Floats  # points by those columns

    @property
    def nbytes(self) -> int:
        return int(self.values.nbytes)


@dataclass(frozen=True, eq=False)
class Encoding:
    inputs: ModelInput
    cast: Callable[[Any], Floats]
    sources: Ints  # for each column of the matrix, its position in the table

    @lazy
    def _columns(self) -> dict[int, list[int]]:
        """By position in the table."""
        columns = defaultdict(list)
        for column, source in enumerate(self.sources.tolist()):
            columns[source].append(column)
        return columns

    def frame(self, frame: pd.DataFrame) -> Floats:
        return self.matrix(self.inputs(frame))

    def matrix(self, X: Any) -> Floats:
        matrix = self.cast(X)
        if matrix.shape[1] != len(self.sources):
            raise ValueError(f"The preprocessing gave {matrix.shape[1]} columns, not {len(self.sources)}.")
        return matrix

    def rows(self, rows: Rows) -> Floats:
        return cached((self, rows), lambda: self.frame(rows.frame()))

    def sweeps(self, rows: Rows, sweeps: Sequence[Sweep]) -> list[EncodedSweep]:
        return cached_together(
            [(self, sweep) for sweep in sweeps], lambda new: self._encoded(rows, [sweeps[at] for at in new])
        )

    def _encoded(self, rows: Rows, sweeps: Sequence[Sweep]) -> Iterator[EncodedSweep]:
        """Sweeps share no column, so one small table encodes them all. Any row fills its other columns."""
        points = np.arange(max(map(len, sweeps)))
        replaced = {
            at: values[points % len(values)] for sweep in sweeps for at, values in sweep.values.items()
        }
        copies = rows[points * 0]
        matrix = self.frame((copies.rebuilt if len(replaced) > FEW_COLUMNS else copies.frame)(replaced))
        for sweep in sweeps:
            columns = np.array([column for at in sweep.values for column in self._columns[at]], np.intp)
            yield EncodedSweep(columns, matrix[: len(sweep), columns])
