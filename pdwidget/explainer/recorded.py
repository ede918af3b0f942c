"""A statistical model brings rules from its fit: which rows count, and their y, weights and exposure."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools
from pdwidget.data.dataset import Dataset, per_row, read_dataset
from pdwidget.data.forms import take
from pdwidget.data.outcome import Outcome
from pdwidget.data.table import Table
from pdwidget.explainer.options import Options
from pdwidget.models.model import Model
from pdwidget.models.recorded import Recorded


@dataclass(frozen=True, eq=False)
class CompleteRows:
    """A table without the rows that the models' fits drop. With no such model, it is the table as given."""

    table: Any
    records: list[Recorded | None]  # of these rows, by model
    given: Table
    kept: Bools

    @property
    def dropped(self) -> int:
        return len(self.given) - len(self.table)

    def dataset(self, y: Any, options: Options, *, is_fitted_on: bool) -> Dataset:
        """What the user passed for each row, or else what the fits recorded."""

        def given_or(recorded: Any, argument: str) -> Any:
            given = getattr(options, argument)
            return recorded if given is None else self._cut(argument, given)

        # Rows that belong together for one model do so for all. Of several groupings, the coarsest serves.
        groupings = [own.groups for own in self.records if own and own.groups is not None]
        coarsest = min(groupings, key=lambda labels: len(pd.unique(labels)), default=None)
        return read_dataset(
            self.table,
            self._y(y, has_refit=options.refit is not None),
            given_or(self.shared("weights"), "sample_weight"),
            given_or(coarsest, "groups") if is_fitted_on else None,
            given_or(self.shared("exposure"), "exposure"),
        )

    def _cut(self, argument: str, values: Any) -> Any:
        """The user's values for each given row. A column's name, or values for the kept rows, pass."""
        if self.dropped and pd.api.types.is_list_like(values) and len(values) == len(self.given):
            return take(per_row(argument, values, self.given), np.flatnonzero(self.kept))
        return values

    def _y(self, given: Any, *, has_refit: bool) -> Any:
        """A formula such as log(y) predicts a y of its own. But `refit=` expects the user's."""
        known = [own.y for own in self.records if own and own.y is not None]
        is_computed = not has_refit and all(own and own.y_is_computed for own in self.records)
        if known and (given is None or is_computed):
            return known[0].set_axis(self.table.index)
        return self._cut("y", given)

    def shared(self, field: str) -> Any:
        """A field on which all the models agree, since they are averaged over the same rows."""
        values: list[Any] = [getattr(own, field, None) for own in self.records]
        return values[0] if all(np.array_equal(values[0], own) for own in values[1:]) else None


def complete_rows(
    models: Sequence[Model], X: Any, y: Any, table_of: Callable[[Any, Sequence[Hashable]], Table]
) -> CompleteRows:
    """`table_of` reads some rows, and takes these further columns as levels."""
    table = table_of(X, [])

    records = [None if own.steps else own.final.recorded(table) for own in models]
    kept = np.ones(len(table), bool)
    for own in filter(None, records):
        kept &= own.complete
    if any(records) and pd.api.types.is_list_like(y) and len(y) == len(table):
        kept &= Outcome(y, len(table)).frame.notna().all(axis=1).to_numpy()
    if not kept.any():
        raise ValueError("Every row of X has a missing value in a column that the model takes, or in y.")
    levels = [table.names[position] for own in filter(None, records) for position in own.categorical]
    if kept.all() and not levels:
        return CompleteRows(table, records, table, kept)
    smaller = table_of(table.take(np.flatnonzero(kept).tolist()), levels)
    smaller.index = table.index[kept]
    return CompleteRows(smaller, [own and own.among(kept) for own in records], table, kept)
