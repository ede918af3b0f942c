"""A table with all that belongs to its rows: y, weights and groups."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.errors import listing
from pdwidget.common.lazy import lazy
from pdwidget.data.feature import Feature
from pdwidget.data.forms import Form
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows, read_weights
from pdwidget.data.table import Table


@dataclass(frozen=True, eq=False)
class Dataset:
    """The rows that are explained, or those of `train=`."""

    table: Table  # with the columns of X, in their order
    given: Table  # as the user passed it
    outcome: Outcome | None
    weights: Floats | None
    groups: Ints | None = None  # numbers from 0, for rows that belong together
    is_train: bool = False
    exposure: Floats | None = None

    @lazy
    def rows(self) -> Rows:
        return Rows.of(self.table.frame, self.weights)

    @lazy
    def mean_weights(self) -> Floats | None:
        """Rates weigh by their exposure too. A fit gets `weights` alone."""
        if self.exposure is None:
            return self.weights
        return self.exposure if self.weights is None else self.weights * self.exposure

    @property
    def weight_name(self) -> str:
        """What `mean_weights` add up to."""
        return "Weight" if self.weights is not None else "Rows" if self.exposure is None else "Exposure"

    def observed(self, inverse: Callable[[Floats], Floats] | None = None) -> Outcome | None:
        """y in the units of the curves: per unit of exposure, or back-transformed."""
        if self.outcome is None or (self.exposure is None and inverse is None):
            return self.outcome
        numbers = self.outcome.numbers if inverse is None else inverse(self.outcome.numbers)
        outcome = Outcome(numbers if self.exposure is None else numbers / self.exposure[:, None], len(self))
        outcome.names = self.outcome.names
        return outcome

    def __len__(self) -> int:
        return len(self.table)

    @lazy
    def units(self) -> int:
        """How many independent parts it has: groups, or else rows."""
        return len(self) if self.groups is None else int(self.groups.max()) + 1

    def share_left_out(self, sample: Rows) -> float:
        """Of the rows that have any weight."""
        weighed = len(self) if self.weights is None else np.count_nonzero(self.weights)
        return float(max(0, 1 - len(sample) / weighed))

    def numbers(self, feature: Feature) -> Floats:
        """A feature of X in these rows, as its grids number it. A level that X lacks is -1."""
        if not self.is_train:
            return feature.numbers()
        values = feature.decoded(self.table.frame.iloc[:, list(feature.positions)])
        numbers = feature.as_numbers(values)
        return np.where(np.isnan(numbers) & feature.without_code(values).notna().to_numpy(), -1, numbers)

    def level_sizes(self, feature: Feature, points: Floats) -> Floats:
        """How many units that have weight hold each level, or the missing value. Infinity for a number."""
        is_level = np.isnan(points) | feature.categorical
        if not is_level.any():
            return np.full(len(points), np.inf)
        held = pd.DataFrame({"level": self.numbers(feature), "group": self.groups})
        held = held if self.weights is None else held[self.weights > 0]
        levels = held["level"] if self.groups is None else held.drop_duplicates()["level"]
        return np.where(is_level, levels.value_counts(dropna=False).reindex(points, fill_value=0), np.inf)


def read_dataset(
    table: Table, y: Any, sample_weight: Any = None, groups: Any = None, exposure: Any = None
) -> Dataset:
    """The last three are a value for each row, or the name of a column."""
    outcome = None if y is None else Outcome(_in_order("y", y, table), len(table))
    weights = read_weights(per_row("sample_weight", sample_weight, table), len(table))
    codes = group_numbers(per_row("groups", groups, table), len(table))
    return Dataset(
        table,
        table,
        outcome,
        weights,
        codes,
        exposure=_exposure(per_row("exposure", exposure, table), len(table)),
    )


def _exposure(given: Any, rows: int) -> Floats | None:
    if given is None:
        return None
    values = np.array(pd.to_numeric(np.ravel(given), errors="coerce"), float)
    if len(values) != rows:
        raise ValueError(f"exposure has {len(values):,} values, but X has {rows:,} rows.")
    if wrong := np.count_nonzero(~(np.isfinite(values) & (values > 0))):
        raise ValueError(
            f"exposure must be a number above 0, but is not in {wrong:,} rows. Pass the time at risk and "
            "not its logarithm, and leave out the rows that have none."
        )
    return values


def group_numbers(labels: Any, rows: int) -> Ints | None:
    if labels is None:
        return None
    if np.shape(labels) != (rows,):
        raise ValueError(f"groups has shape {np.shape(labels)}, but X has {rows:,} rows.")
    numbers, _ = pd.factorize(np.asarray(labels))
    if missing := np.count_nonzero(numbers < 0):
        raise ValueError(f"groups is missing in {missing:,} rows. Give each row a label.")
    return np.asarray(numbers)


def as_train(data: Dataset, X: Table, needed: Sequence[int]) -> Dataset:
    """`needed` are the positions in X of the columns that the models take."""
    return replace(data, table=_with_columns_of(X, data.given, needed), is_train=True)


def _with_columns_of(X: Table, given: Table, needed: Sequence[int]) -> Table:
    """A column that no model takes may be absent, and is then left empty."""
    if X.names == given.names and type(X.form) is type(given.form):
        return given
    if not (X.form.named and given.form.named) and len(X.names) == len(given.names):
        found: Ints = np.arange(len(X.names))
    else:
        found = np.array([given.names.index(name) if name in given.names else -1 for name in X.names])
    if absent := [X.names[position] for position in needed if found[position] < 0]:
        raise ValueError(f"train: its rows lack columns that X has and the model takes: {listing(absent)}.")
    empty = pd.Series(np.nan, given.frame.index)
    columns = [given.frame.iloc[:, position] if position >= 0 else empty for position in found]
    table = Table(pd.concat(columns, axis=1).set_axis(X.frame.columns, axis=1))
    table.form = X.form
    return table


def per_row(argument: str, given: Any, table: Table) -> Any:
    """The values of an option that takes either a value for each row or the name of a column."""
    if given is None or pd.api.types.is_list_like(given):
        return _in_order(argument, given, table)
    return table.frame.iloc[:, table.position(given, argument)]


def _in_order(argument: str, values: Any, table: Table) -> Any:
    """Values whose index is that of X in another order could be meant by label or by position."""
    if isinstance(values, pd.Series | pd.DataFrame) and type(table.form) is Form:
        own, index = values.index, table.index
        alike = len(own) == len(index) and own.nlevels == index.nlevels and not own.equals(index)
        if alike and own.isin(index).all() and index.isin(own).all():
            raise ValueError(
                f"{argument} has the index of X in another order. To match the rows by label, pass "
                f"{argument}.loc[X.index]. To match them by position, pass {argument}.set_axis(X.index)."
            )
    return values
