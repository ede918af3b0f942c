"""What every route answers, and what a fast route needs from the final estimator."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.data.grid import Sweep
from pdwidget.data.rows import Rows
from pdwidget.models.query import Query
from pdwidget.models.routes.encoding import Encoding

EXACT = 1e-9
SINGLE_PRECISION = 1e-5

# The most numbers that a route holds in one working array.
BLOCK_CELLS = 1 << 21

# A walk of the trees carries one bit of a word per point, and one more that ends the last run of points.
POINTS_PER_WALK = 63


def slowest(names: Iterable[str]) -> str:
    return max(names, key=["linear", "trees", "kernel", "predict"].index)


@dataclass(frozen=True)
class SweepRequest:
    """Sweeps that share no column. The answer to each is (rows, points, width), or its weighted sum."""

    sweeps: Sequence[Sweep]
    query: Query
    summed: bool
    n_jobs: int | None = 1

    def reduced(self, cube: Floats, rows: Rows, span: slice = slice(None)) -> Floats:
        """The answer for a span of the rows, from their ICE values."""
        if not self.summed:
            return cube
        return cube.sum(axis=0) if rows.weights is None else np.einsum("r,rpw->pw", rows.weights[span], cube)

    def joined(self, parts: Iterable[list[Floats]]) -> list[Floats]:
        """The answers for all the rows, from those for consecutive spans."""
        if not self.summed:
            return [np.concatenate(cubes) for cubes in zip(*parts, strict=True)]
        remaining = iter(parts)
        totals = next(remaining)
        for part in remaining:
            totals = [total + more for total, more in zip(totals, part, strict=True)]
        return totals


@dataclass(frozen=True, eq=False)
class IceCells:
    """Some cells of an ICE table: cell i is row `row[i]` at point `point[i]`."""

    row: Ints
    point: Ints

    def __len__(self) -> int:
        return len(self.row)

    def __getitem__(self, which: Ints | slice) -> "IceCells":
        return IceCells(self.row[which], self.point[which])

    def within(self, span: slice) -> tuple[Ints, "IceCells"]:
        """The places of the cells in a span of the rows, and those cells, counted from its start."""
        places = np.flatnonzero((self.row >= span.start) & (self.row < span.stop))
        return places, IceCells(self.row[places] - span.start, self.point[places])


class Route(ABC):
    name: str
    columns: int  # of one encoded row
    thread_safe = True
    tolerance = EXACT  # of the self-check
    encoding: Encoding | None = None  # if it encodes the rows once, and sweeps their encoding

    @abstractmethod
    def answer(self, rows: Rows, request: SweepRequest) -> list[Floats]:
        """One array per sweep."""

    @abstractmethod
    def predict(self, frame: pd.DataFrame, query: Query) -> Floats:
        """Rows by width."""

    def predict_encoded(self, matrix: Floats, query: Query) -> Floats:
        """As `predict`, for a route with an encoding."""
        raise NotImplementedError

    @abstractmethod
    def ice_cells(self, rows: Rows, request: SweepRequest, cells: IceCells) -> Floats:
        """Sweeps by cells by width."""


class ParsedModel(ABC):
    """A final estimator, read into arrays. It holds no reference to the estimator."""

    cast: Callable[[Any], Floats]
    tolerance: float
    inputs: Ints | None = None  # if `cast` makes columns: the estimator's input column behind each

    @abstractmethod
    def predict(self, matrix: Floats, query: Query) -> Floats:
        """Rows by width, on the query's scale."""

    @abstractmethod
    def route(self, encoding: Encoding) -> Route: ...


class ParsedRoute(Route):
    encoding: Encoding

    def __init__(self, parsed: ParsedModel, encoding: Encoding) -> None:
        self.parsed, self.encoding = parsed, encoding
        self.columns = len(encoding.sources)

    def predict(self, frame: pd.DataFrame, query: Query) -> Floats:
        return self.predict_encoded(self.encoding.frame(frame), query)

    def predict_encoded(self, matrix: Floats, query: Query) -> Floats:
        return self.parsed.predict(matrix, query)
