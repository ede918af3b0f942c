"""Behind column-wise preprocessing, rows are encoded once, and a sweep replaces only its own columns."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.lazy import lazy
from pdwidget.data.grid import Sweep
from pdwidget.data.rows import Rows
from pdwidget.models.inputs import ModelInput


@dataclass(frozen=True, eq=False)
class EncodedSweep:
    columns: Ints  # of the matrix
    values: Floats  # points by those columns


@dataclass(frozen=True, eq=False)
class Encoding:
    feed: ModelInput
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
        return self.matrix(self.feed(frame))

    def matrix(self, fed: Any) -> Floats:
        matrix = self.cast(fed)
        if matrix.shape[1] != len(self.sources):
            raise ValueError(f"The preprocessing gave {matrix.shape[1]} columns, not {len(self.sources)}.")
        return matrix

    def rows(self, rows: Rows) -> Floats:
        if self not in rows.memo:
            rows.memo[self] = self.frame(rows.frame())
        return np.asarray(rows.memo[self])

    def sweeps(self, rows: Rows, sweeps: Sequence[Sweep]) -> list[EncodedSweep]:
        """Sweeps share no column, so one small table encodes them all. Any row fills its other columns."""
        if new := [sweep for sweep in sweeps if self not in sweep.memo]:
            points = np.arange(max(map(len, new)))
            replaced = {
                position: values[points % len(values)]
                for sweep in new
                for position, values in sweep.values.items()
            }
            matrix = self.frame(rows[points * 0].rebuilt(replaced))
            for sweep in new:
                columns = np.array([column for at in sweep.values for column in self._columns[at]], np.intp)
                sweep.memo[self] = EncodedSweep(columns, matrix[: len(sweep), columns])
        return [sweep.memo[self] for sweep in sweeps]
