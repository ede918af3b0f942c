"""A column's cells as a bare array of their own type. A `Series` costs more to make than most uses of it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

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
