"""Hands a model its rows as it was fitted on them: the same columns, order, types and kind of table."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Ints
from pdwidget.data.forms import Form


@dataclass(frozen=True, eq=False)
class ModelInput:
    """From rows of the table to the input of the step after `steps`."""

    positions: list[int]
    form: Form
    types: Mapping[int, Any] = field(default_factory=dict)  # casts, by place among `positions`
    steps: tuple[Any, ...] = ()
    missing: Mapping[int, float | None] = field(default_factory=dict)  # NaN or None for text, likewise
    names: Sequence[Hashable] = ()  # of those columns

    def raw(self, frame: pd.DataFrame) -> Any:
        if self.positions != list(range(frame.shape[1])):
            frame = frame.take(self.positions, axis=1)
        if self.types:
            frame = frame.astype({frame.columns[place]: dtype for place, dtype in self.types.items()})
            # To pandas, unordered levels in another order are the same type, so `astype` leaves them.
            for place, dtype in self.types.items():
                if getattr(dtype, "categories", None) is not None:
                    frame.isetitem(place, frame.iloc[:, place].cat.set_categories(dtype.categories))
        if self.missing:
            frame = frame.copy(deep=False)
            for place, marker in self.missing.items():
                cells = frame.iloc[:, place]
                holds_nan = cells.dtype != object and getattr(cells.dtype, "na_value", np.nan) is not pd.NA
                if (marker is None or not holds_nan) and cells.hasnans:
                    frame.isetitem(place, cells.astype(object).where(cells.notna(), marker))
        return self.form.restore(frame)

    def __call__(self, frame: pd.DataFrame) -> Any:
        return through(self.steps, self.raw(frame))


def through(steps: Sequence[Any], rows: Any) -> Any:
    for step in steps:
        rows = step.transform(rows)
    return rows


@dataclass(frozen=True, eq=False)
class MemberColumns:
    """The step by which a bagging model hands a member its own columns."""

    places: Ints

    def transform(self, X: Any) -> Any:
        from sklearn.utils import check_array

        return check_array(X, accept_sparse="csr", dtype=None, ensure_all_finite=False)[:, self.places]
