"""Turns what a final estimator is given into the numbers that it computes with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from pdwidget.common.arrays import Floats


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
