"""A column's cells as a bare array of their own type. A `Series` costs more to make than most uses of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats

Cells = Any  # a NumPy array, or one of pandas' extension arrays


def cells_of(series: pd.Series) -> Cells:
    return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array


def series_of(cells: Cells) -> pd.Series:
    return pd.Series(cells, dtype=cells.dtype, copy=False)


def for_a_frame(cells: Cells) -> Any:
    """pandas would look for dates or text in a bare array of objects, and change its type."""
    return series_of(cells) if cells.dtype == object else cells


def frame_of(columns: Sequence[Cells], names: pd.Index) -> pd.DataFrame:
    frame = pd.DataFrame(dict(enumerate(map(for_a_frame, columns))))
    frame.columns = names
    return frame


def floats_of(cells: Cells) -> Floats:
    """Of numbers or booleans, with NaN for a missing value."""
    if isinstance(cells, np.ndarray):
        return cells.astype(float, copy=False)
    return np.asarray(cells.to_numpy(float, na_value=np.nan))


def stored_type(dtype: Any) -> Any:
    """The NumPy type inside a nullable, Arrow or sparse one."""
    return dtype.subtype if isinstance(dtype, pd.SparseDtype) else getattr(dtype, "numpy_dtype", dtype)


def cast_like(values: Any, dtype: Any) -> Cells:
    """In a column's type. Numbers that it cannot hold, such as 2.5 among integers, stay floats."""
    stored = stored_type(dtype)
    if stored.kind in "biu" and values.dtype.kind != "b":
        numbers = floats_of(values)
        low, high = (0, 1) if stored.kind == "b" else (np.iinfo(stored).min, np.iinfo(stored).max)
        fits = (numbers == np.rint(numbers)) & (numbers >= low) & (numbers <= high)
        if not (fits | (np.isnan(numbers) & (stored is not dtype))).all():
            return numbers
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
        return floats_of(values).astype(dtype)
    return cells_of(series_of(values).astype(dtype))
