"""The fitted surrogate: raw rows in, predictions out. It holds no black box and no training rows."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.errors import check_number, listing, not_among
from pdwidget.data.cells import series_of
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid
from pdwidget.data.table import Table
from pdwidget.effects.surrogate.regression import RegressionFit, StratumKey
from pdwidget.effects.surrogate.terms import Term


@dataclass(frozen=True, eq=False)
class FittedSurrogate:
    names: list[Hashable]  # of the training table's columns, to find them again in new rows
    named: bool
    features: Sequence[Feature]  # each holds only its grid
    terms: Sequence[Term]
    regression: RegressionFit
    strata: Sequence[Feature] = ()  # of a Cox model

    def select(self, table: Table, positions: Sequence[int]) -> pd.DataFrame:
        """The columns that were at `positions`: by name where both tables have names, and else by place."""
        if self.named and table.form.named:
            wanted = [self.names[position] for position in positions]
            if absent := [name for name in wanted if name not in table.names]:
                raise ValueError(f"X lacks columns that this needs: {listing(absent)}.")
            return table.frame.iloc[:, [table.position(name, "X") for name in wanted]]
        if len(table.names) != len(self.names):
            raise ValueError(
                f"X has {len(table.names)} columns, and there are no names to match them by. "
                f"Pass all {len(self.names)}, in the order that the Explainer had."
            )
        return table.frame.iloc[:, list(positions)]

    def predict(self, X: Any, time: float | None) -> Floats:
        if time is not None:
            if self.regression.baseline is None:
                raise ValueError("time applies only to the surrogate of a survival model.")
            check_number("time", time)
        table = Table(X)

        def numbers(features: Sequence[Feature]) -> list[Floats]:
            return [read(own, own.decoded(self.select(table, own.positions))) for own in features]

        strata = strata_of(numbers(() if time is None else self.strata))
        return self.regression.predict(design(self.terms, numbers(self.features)), time, strata or [()])


def strata_of(numbers: Sequence[Floats]) -> list[StratumKey]:
    return list(zip(*(own.tolist() for own in numbers), strict=True))


def design(terms: Sequence[Term], numbers: Sequence[Floats]) -> Floats:
    return np.hstack([term.design(values) for term, values in zip(terms, numbers, strict=True)])


def without_rows(grid: Grid) -> Feature:
    """A column that reads cells as the grid's own does. The grid must hold every level."""
    return replace(grid.feature, series=series_of(grid.cells), following=())


def read(column: Feature, cells: pd.Series) -> Floats:
    where = f"X[{column.name!r}]"
    try:
        numbers = column.as_numbers(cells)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{where} must hold {column.holds}: {error}") from error
    if column.categorical and (
        unseen := cells[np.isnan(numbers) & column.without_code(cells).notna().to_numpy()].tolist()
    ):
        raise ValueError(
            f"{not_among(where, unseen[0], column.levels.values)} "
            "The surrogate knows only the levels that it was fitted on."
        )
    return numbers
