"""The rows that a mean runs over."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.lazy import lazy
from pdwidget.data.cells import Cells, cells_of, for_a_frame, frame_of


@dataclass(frozen=True, eq=False)
class SharedFrame:
    """The frame that several sets of rows point into. A cluster gets it once."""

    frame: pd.DataFrame

    def __reduce__(self) -> tuple[Any, ...]:
        return SharedFrame, (self.frame,)

    @lazy
    def columns(self) -> list[Cells]:
        return [cells_of(series) for _, series in self.frame.items()]


@dataclass(frozen=True, eq=False)
class Rows:
    source: SharedFrame
    offsets: Ints  # in the source; may repeat
    positions: Ints  # in X
    weights: Floats | None = None

    @classmethod
    def of(cls, frame: pd.DataFrame, weights: Floats | None = None) -> "Rows":
        return cls(SharedFrame(frame), np.arange(len(frame)), np.arange(len(frame)), weights)

    def __len__(self) -> int:
        return len(self.offsets)

    def __getitem__(self, which: Ints | Bools | slice) -> "Rows":
        weights = None if self.weights is None else self.weights[which]
        return Rows(self.source, self.offsets[which], self.positions[which], weights)

    @property
    def nbytes(self) -> int:
        return sum(own.nbytes for own in (self.offsets, self.positions, self.weights) if own is not None)

    @property
    def total_weight(self) -> float:
        return len(self) if self.weights is None else float(self.weights.sum())

    def frame(self, replaced: Mapping[int, Cells] | None = None) -> pd.DataFrame:
        """A frame of its own, with the columns at some positions replaced."""
        source, offsets = self.source.frame, self.offsets
        is_run = len(offsets) > 1 and (np.diff(offsets) == 1).all()  # which is quicker to copy than to take
        frame = source.iloc[offsets[0] : offsets[-1] + 1].copy() if is_run else source.take(offsets)
        frame.index = pd.RangeIndex(len(frame))
        for position, values in (replaced or {}).items():
            frame.isetitem(position, for_a_frame(values))
        return frame

    def rebuilt(self, replaced: Mapping[int, Cells]) -> pd.DataFrame:
        """As `frame`, column by column, which is quicker where many are replaced."""
        names = self.source.frame.columns
        return frame_of(
            [replaced[at] if at in replaced else self.cells(at) for at in range(len(names))], names
        )

    def cells(self, position: int) -> Cells:
        return self.source.columns[position][self.offsets]

    def detached(self) -> "Rows":
        """With a frame of their own, so that a cluster is not sent the rows that were left out."""
        return Rows(SharedFrame(self.frame()), np.arange(len(self)), self.positions, self.weights)


def spans(count: int, most: int) -> Iterator[slice]:
    """Equal slices of at most `most`. Their number is a power of two, which keeps cores equally busy."""
    parts = min(count, 1 << (-(-count // max(most, 1)) - 1).bit_length())
    return (slice(start, stop) for start, stop in pairwise(count * i // parts for i in range(parts + 1)))


def read_weights(sample_weight: Any, rows: int) -> Floats | None:
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError("sample_weight must be one number for each row of X.") from error
    if weights.shape != (rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {rows:,} rows.")
    if not np.isfinite(weights).all() or (weights < 0).any() or not weights.any():
        raise ValueError("sample_weight must be finite and not negative, and not all zero.")
    return weights
