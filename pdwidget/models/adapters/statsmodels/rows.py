"""The rows that a statsmodels model keeps from its fit, and where they are in the user's tables."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.lazy import lazy
from pdwidget.data.forms import to_pandas
from pdwidget.data.table import Table


class FittedRows:
    def __init__(self, model: Any) -> None:
        self.model = model
        self._dropped = getattr(model.data, "missing_row_idx", [])

    @lazy
    def given(self) -> pd.DataFrame:
        """The table of a formula, with any rows that were dropped. It is empty for a fit by arrays."""
        frame = getattr(self.model.data, "frame", None)
        return pd.DataFrame() if frame is None else to_pandas(frame)[0]

    @lazy
    def kept(self) -> pd.DataFrame:
        given, labels = self.given, self.model.data.row_labels
        if labels is not None and given.index.is_unique and labels.isin(given.index).all():
            return given.loc[labels]
        return given[~np.isin(np.arange(len(given)), self._dropped)]

    def column_of(self, values: Any) -> Hashable | None:
        """The model keeps an argument such as `strata=df.site` only as values."""
        if values is not None and len(self.kept) == len(values):
            for name, column in self.kept.items():
                if _equal(column, np.asarray(values)):
                    return name
        return None

    @property
    def _left(self) -> str:
        return str(getattr(self.model, "formula", "")).partition("~")[0].strip()

    @property
    def y_name(self) -> Hashable | None:
        if np.any(getattr(self.model, "n_trials", 1) != 1):
            return "proportion"
        return self.response or self._left or getattr(self.model.data.orig_endog, "name", None)

    @lazy
    def response(self) -> Hashable | None:
        """The column on the left of the formula, unless something is computed from it."""
        name = re.sub(r"""^C\((.*)\)$""", r"\1", self._left)
        name = re.sub(r"""^(?:Q\(['"]|`)(.*?)(?:['"]\)|`)$""", r"\1", name)
        return name if name in self.given else None

    def levels(self, columns: Sequence[Any]) -> list[Any]:
        """The classes behind indicator columns, which a formula names such as y[yes]."""
        values = [] if self.response is None else self.given[self.response].dropna().unique().tolist()
        by_text = {str(value): value for value in [False, True, *values]}
        texts = [re.sub(r"^.*?\[(.*)\]$", r"\1", str(column)) for column in columns]
        return [by_text.get(text, text) for text in texts]

    def places(self, table: Table, complete: Bools, design: Floats) -> Ints | None:
        """
        Each row's place among the fitted rows, or -1 if the fit dropped it. None if the table has other rows.
        `design` is that of the complete rows.
        """
        for places in self._guesses(table, complete):
            found = places[complete]
            if (found >= 0).any() and _equal(design[found >= 0], self.model.exog[found[found >= 0]]):
                return np.where(complete, places, -1)
        return None

    def _guesses(self, table: Table, complete: Bools) -> Iterator[Ints]:
        count, labels = len(self.model.endog), self.model.data.row_labels
        if labels is not None and labels.is_unique and labels.nlevels == table.index.nlevels:
            places = labels.get_indexer(table.index)
            others = complete & (places < 0) & ~table.index.isin(self.given.index)
            has_missing = table.frame[others].isna().any(axis=1)
            if not others.any() or (has_missing.all() and np.count_nonzero(places >= 0) == count):
                yield places
        not_dropped = ~np.isin(np.arange(len(table)), self._dropped)
        for kept in (not_dropped, complete):
            if np.count_nonzero(kept) == count:
                yield np.where(kept, np.cumsum(kept) - 1, -1)


def _equal(first: Any, second: Any) -> bool:
    first = np.asarray(first)
    if first.shape != second.shape:
        return False
    if first.dtype.kind in "biuf" and second.dtype.kind in "biuf":
        scale = np.abs(second, dtype=float).max(axis=0)
        return bool((np.abs(first.astype(float) - second) <= 1e-6 * scale).all())
    return bool(pd.Series(first).equals(pd.Series(second)))
