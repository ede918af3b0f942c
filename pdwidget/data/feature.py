"""What a panel varies. It turns a value into changes of one or more columns of X."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from pdwidget.common.errors import listing
from pdwidget.common.methods import MISSING
from pdwidget.data.cells import Cells
from pdwidget.data.column import Column
from pdwidget.data.derived import DerivedColumn
from pdwidget.data.rows import Rows
from pdwidget.data.sweep import Sweep


@dataclass(frozen=True, eq=False, kw_only=True)
class Feature(Column):
    """This one is a column of X as it stands. A subclass may stand for several."""

    positions: tuple[int, ...]  # of its columns in X
    following: tuple[DerivedColumn, ...] = ()  # the columns that are computed from them

    @property
    def changed(self) -> list[int]:
        """The positions of all the columns that it changes."""
        return [*self.positions, *(column.position for column in self.following)]

    def labelled(self, labels: Mapping[Any, str]) -> "Feature":
        """As levels, with these texts for some or all of them."""
        levels = replace(self, as_levels=True).levels.values
        labels = {key if key in levels else _before_json(key): text for key, text in labels.items()}
        where, own = f"level_labels[{self.name!r}]", replace(self, as_levels=True, level_labels=labels)
        if labels.keys().isdisjoint(own.levels.values):
            raise ValueError(f"{where} names none of its levels, which are {listing(own.levels.values)}.")
        texts = [*own.levels.texts, MISSING]
        if repeated := [text for text, count in Counter(texts).items() if count > 1]:
            raise ValueError(f"{where} gives several levels the text {repeated[0]!r}.")
        return own

    def decoded(self, columns: pd.DataFrame) -> pd.Series:
        """Its values, from its own columns of any table."""
        return columns.iloc[:, 0]

    def encoded(self, values: Cells) -> list[Cells]:
        """Its columns, from some of its values."""
        return [values]

    def sweep(self, values: Cells) -> Sweep:
        """Sets it to each of these values in turn."""
        return Sweep.of(dict(zip(self.positions, self.encoded(values), strict=True)), self.following)

    def sweep_over(self, rows: Rows) -> Sweep:
        """Sets it to the value of each of these rows in turn."""
        return self.sweep(self.cells[rows.positions])


def _before_json(key: Any) -> Any:
    """Settings that were stored as JSON have text for every key."""
    try:
        value = json.loads(key)
    except (TypeError, ValueError):
        return key
    return value if isinstance(value, int | float) else key
