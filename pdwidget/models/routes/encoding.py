"""
Rows as the numbers that a final estimator computes with. Behind column-wise preprocessing they are encoded
once, and a sweep replaces only its own columns.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.cache import cached, cached_together
from pdwidget.common.lazy import lazy
from pdwidget.data.rows import Rows
from pdwidget.data.sweep import Sweep
from pdwidget.models.inputs import ModelInput

FEW_COLUMNS = 4  # are quicker to replace in a frame than to build a new one around


@dataclass(frozen=True, eq=False)
class Cast:
    """`levels` holds, for the position of each coded column, its levels in the order of their codes."""

    dtype: type = np.float64
    takes_nan: bool = True
    takes_infinity: bool = False
    absent_is_missing: bool = False
    missing: float = np.nan  # a number that stands for a missing value
    levels: Mapping[int, pd.Index] = field(default_factory=dict)

    def __call__(self, table: Any) -> Floats:
        with np.errstate(over="ignore"):
            matrix = self._numbers(table)
        if not (self.takes_nan and self.takes_infinity) and not np.isfinite(matrix).all():
            if not self.takes_infinity and np.isinf(matrix).any():
                raise ValueError(
                    f"The model takes no infinity, nor a value too large for {self.dtype.__name__}."
                )
            if not self.takes_nan:
                raise ValueError("The model takes no missing values (NaN), but its input has some.")
        return (
            matrix if np.isnan(self.missing) else np.where(matrix == self.dtype(self.missing), np.nan, matrix)
        )

    def _numbers(self, table: Any) -> Floats:
        if sparse.issparse(table):
            entries = table.tocoo()
            matrix: Floats = np.full(table.shape, np.nan if self.absent_is_missing else 0, dtype=self.dtype)
            matrix[entries.row, entries.col] = entries.data
            return matrix
        if not isinstance(table, pd.DataFrame):
            return np.asarray(table).astype(self.dtype, copy=False)
        is_plain = [isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in table.dtypes]
        apart = [at for at, plain in enumerate(is_plain) if not plain or at in self.levels]
        if not apart:
            return np.asarray(table.to_numpy(self.dtype))
        matrix, plain = np.empty(table.shape, self.dtype, order="F"), np.delete(range(table.shape[1]), apart)
        matrix[:, plain] = table.take(plain, axis=1).to_numpy(self.dtype)
        for at, (_, cells) in zip(apart, table.take(apart, axis=1).items(), strict=True):
            matrix[:, at] = (
                _codes(cells, self.levels[at])
                if at in self.levels
                else cells.to_numpy(float, na_value=np.nan)
            )
        return matrix


def _codes(cells: pd.Series, levels: pd.Index) -> Floats:
    """NaN for a missing value, and for a value that is none of the levels."""
    own = cells.array if isinstance(cells.array, pd.Categorical) else pd.Categorical(cells)
    is_same = levels.dtype == own.categories.dtype and levels.equals(own.categories)
    codes = np.append(np.arange(len(levels)) if is_same else levels.get_indexer(own.categories), -1)
    return np.where(codes < 0, np.nan, codes)[own.codes]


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
