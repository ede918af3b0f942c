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
from pdwidget.models.encoding import Encoding
from pdwidget.models.query import Query

EXACT = 1e-9
SINGLE_PRECISION = 1e-5

# The most numbers that a route holds in one working array.
BLOCK_CELLS = 1 << 21


@dataclass(frozen=True)
class Job:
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


class Route(ABC):
    name: str
    columns: int  # of one encoded row
    thread_safe = True

    @abstractmethod
    def answer(self, rows: Rows, job: Job) -> list[Floats]:
        """One array per sweep."""

    @abstractmethod
    def predict(self, frame: pd.DataFrame, query: Query) -> Floats:
        """Rows by width."""

    def shuffled(self, rows: Rows, position: int, donors: Ints, query: Query) -> Floats:
        """Shuffles by rows by width. `donors` names, per shuffle and row, the row whose cell it takes."""
        cells = rows.cells(position)
        return np.array([self.predict(rows.frame({position: cells.iloc[own]}), query) for own in donors])


class Head(ABC):
    """A final estimator, read into arrays. It holds no reference to the estimator."""

    cast: Callable[[Any], Floats]
    tolerance: float

    @abstractmethod
    def predict(self, matrix: Floats, query: Query) -> Floats:
        """Rows by width, on the query's scale."""

    @abstractmethod
    def route(self, encoding: Encoding) -> Route: ...


class HeadRoute(Route):
    def __init__(self, head: Head, encoding: Encoding) -> None:
        self.head, self.encoding = head, encoding
        self.columns = len(encoding.sources)

    def predict(self, frame: pd.DataFrame, query: Query) -> Floats:
        return self.head.predict(self.encoding.frame(frame), query)
