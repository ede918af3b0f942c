"""A trial of a model on a few rows: it finds what the model takes and gives, and checks each fast route."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.data.grid import Sweep
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.models.answers import Answers, Nature, agree
from pdwidget.models.feed import Feed
from pdwidget.models.model import Model
from pdwidget.models.route import Job, Route

BASE_ROWS = 12
MOST_POINTS = 4

# Each column gets a probe at least, and else the number stays within these bounds.
LEAST_PROBES, MOST_PROBES = 32, 512


@dataclass(frozen=True, eq=False)
class Trial:
    """Probe i is row `row[i]` of `rows`, with sweep `sweep[i]` at its point `point[i]`."""

    feed: Feed
    nature: Nature
    answers: Answers
    rows: Rows
    sweeps: list[Sweep]
    row: Ints
    sweep: Ints
    point: Ints

    @classmethod
    def run(cls, model: Model, table: Table, rows: Rows, outcome: Outcome | None) -> "Trial":
        positions = model.first.positions(table)
        taken = _frame([table.columns[at].series for at in positions], table.frame.columns[positions])
        types = model.first.column_types(taken) if table.form.named else {}

        rng = np.random.default_rng(0)
        base, donors = _rows_and_donors(table, rows, positions, rng)
        pairs = np.arange(donors.size).repeat(-(-LEAST_PROBES // donors.size))
        sweep, point = np.divmod(pairs, donors.shape[1])
        row = rng.integers(len(base), size=len(pairs))
        cells = [series for _, series in rows.source.frame.items()]
        picks = np.tile(base.offsets[row], (len(cells), 1))
        picks[np.array(positions)[sweep], np.arange(len(pairs))] = donors[sweep, point]
        probes = _frame(list(map(_taken, cells, picks)), rows.source.frame.columns)
        sweeps = [Sweep({at: _taken(cells[at], own)}) for at, own in zip(positions, donors, strict=True)]

        errors = []
        for form in model.first.forms(table):
            feed = Feed(positions, form, types)
            try:
                answers = Answers(model.final, replace(feed, steps=model.steps)(probes.copy()), len(probes))
                return cls(feed, answers.nature(outcome), answers, base, sweeps, row, sweep, point)
            except Exception as error:  # noqa: BLE001 - a model may raise anything at the wrong kind of table
                errors.append(error)
        raise ValueError(
            f"The model cannot predict on X. {type(errors[0]).__name__}: {errors[0]}"
        ) from errors[0]

    def passes(self, route: Route, tolerance: float) -> bool:
        """Whether the route gives the model's own answers for every quantity."""
        outputs = self.nature.outputs
        times = () if outputs.times is None else tuple(np.quantile(outputs.times, [0.2, 0.5, 0.9]).tolist())
        checked: list[Floats] = []
        for scale in outputs.scales:
            query = outputs.overall(times, scale)
            expected = self.answers.on(query, self.nature)
            # A scale that only repeats or transforms one already checked adds nothing.
            if query.scale.transform or any(np.array_equal(expected, earlier) for earlier in checked):
                continue
            checked.append(expected)
            cubes = np.array(route.answer(self.rows, Job(self.sweeps, query, summed=False)))
            if not agree(cubes[self.sweep, self.row, self.point], expected, tolerance):
                return False
        return True


def _frame(columns: Sequence[pd.Series], names: pd.Index) -> pd.DataFrame:
    """With no copy, which selecting columns makes in pandas 2."""
    frame = pd.DataFrame(dict(enumerate(columns)), copy=False)
    frame.columns = names
    return frame


def _taken(cells: pd.Series, offsets: Ints) -> pd.Series:
    return pd.Series(cells.array[offsets], dtype=cells.dtype, copy=False)


def _rows_and_donors(
    table: Table, rows: Rows, positions: Sequence[int], rng: np.random.Generator
) -> tuple[Rows, Ints]:
    """A few of the rows, and for each column the offsets of the cells to try in it. Gaps are among both."""
    chosen = rng.integers(len(rows), size=BASE_ROWS)
    donors = rng.integers(
        len(rows), size=(len(positions), np.clip(MOST_PROBES // len(positions), 1, MOST_POINTS))
    )
    with_gaps = [place for place, position in enumerate(positions) if table.columns[position].gaps]
    for place in with_gaps:
        donors[place, 0] = np.argmax(pd.isna(rows.cells(positions[place]).array))
    return rows[np.append(chosen, donors[with_gaps[:BASE_ROWS], 0])], rows.offsets[donors]
