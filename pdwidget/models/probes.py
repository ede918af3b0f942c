"""A few rows to try a model on: real rows, and real rows with one cell changed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.parallel import on_threads
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table

BASE_ROWS = 11  # a prime, so that these rows seldom share a mean with all the probes by chance
MOST_PER_COLUMN = 4

# Each column gets a probe at least, and else the number stays within these bounds.
LEAST_PROBES, MOST_PROBES = 24, 512


@dataclass(frozen=True, eq=False)
class Probes:
    """
    Row i of `frame` is its row `origin[i]`, with another row's cell at the position `changed[i]`.
    The first `unchanged` rows are their own origins. Gaps are among the rows and among the changes.
    """

    frame: pd.DataFrame
    origin: Ints
    changed: Ints
    unchanged: int

    @classmethod
    def of(cls, table: Table, rows: Rows, positions: list[int], n_jobs: int | None = 1) -> "Probes":
        rng = np.random.default_rng(0)
        each = min(MOST_PER_COLUMN, MOST_PROBES // len(positions))
        donors = rng.integers(len(rows), size=(len(positions), max(each, -(-LEAST_PROBES // len(positions)))))
        gaps = on_threads(lambda at: table.columns[at].missing_count, positions, table.column_jobs(n_jobs))
        with_missing = np.flatnonzero(list(gaps))
        for place in with_missing:
            donors[place, 0] = np.argmax(pd.isna(rows.cells(positions[place])))
        base = np.append(rng.integers(len(rows), size=BASE_ROWS), donors[with_missing[:BASE_ROWS], 0])
        origin = np.append(np.arange(len(base)), rng.integers(len(base), size=donors.size))
        changed = np.append(np.full(len(base), -1), np.repeat(positions, donors.shape[1]))
        probes, given = rows[base[origin]], rows.offsets[np.append(base, donors)]
        cells = {
            at: rows.source.columns[at][np.where(changed == at, given, probes.offsets)] for at in positions
        }
        return cls(probes.rebuilt(cells), origin, changed, len(base))

    @property
    def origins(self) -> pd.DataFrame:
        return self.frame.iloc[: self.unchanged].copy()

    def stitched(self, encoded: Floats, origins: Floats, sources: Ints) -> Floats:
        """As a fast route sees them: each encoded origin, with the changed cell's columns replaced."""
        return np.where(sources == self.changed[:, None], encoded, origins[self.origin])
