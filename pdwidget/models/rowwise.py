"""The part of the self-check that a model's prediction for a row belongs to that row, and stays the same."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.progress import checkpoint
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.models.routes.base import SINGLE_PRECISION

MOST_CODES = 50  # a column of whole numbers with a wider range is not taken for levels
NOISE = 1e-3  # of the predictions' range; a network's rounding depends on the size of its batch

_RANDOM = (
    "The model gives other predictions each time that it gets the same rows. Put a network in evaluation "
    "mode, as with model.eval(), and have a function return the mean rather than a random draw."
)
_CHANGED = (
    "The model's predictions have changed since it was passed: it was fitted again, or a variable that it "
    "reads has changed. pdwidget keeps no copy of such a model, so make a new Explainer or widget."
)
_REORDERED = (
    "The model's prediction for a row depends on the order of the rows. If it sorts them, return the "
    "predictions in the order given, or as a pandas Series with the rows' own index."
)
_BY_BATCH = (
    "The model's prediction for a row depends on the other rows that it gets, so its curves would be wrong. "
    "Common causes are pd.get_dummies or scaling inside a function, and a network in training mode. Use an "
    "encoder or scaler that was fitted once, as in a Pipeline, or put the network in evaluation mode."
)


@dataclass(frozen=True, eq=False)
class Baseline:
    """What the model first predicted for some rows."""

    predict: Callable[[pd.DataFrame], Floats]
    frame: pd.DataFrame
    first: Floats

    def require_unchanged(self) -> None:
        if not self._is_same(now := self._on(self.frame), self.first):
            raise ValueError(_CHANGED if self._is_same(self._on(self.frame), now) else _RANDOM)

    def require_rowwise(self, swept: list[pd.DataFrame]) -> None:
        """Predicts the rows in reverse among the swept batches, then each batch and two rows on their own."""
        frame, failure = self.frame, None
        try:
            mixed = self._reversed(pd.concat([frame, *swept]))
        except Exception:  # noqa: BLE001 - it may refuse those levels together
            swept, mixed = [], self._reversed(frame)
        # A row comes twice, because many functions squeeze a single row's answer out of shape.
        extremes = np.argsort(self.first[:, 0])[[0, -1]]
        apart = [(frame.iloc[[row, row]], mixed[[row, row]]) for row in extremes]
        among_others = np.split(mixed[len(frame) :], len(swept)) if swept else []
        apart += zip(swept, among_others, strict=True)
        try:
            if self._is_same(mixed[: len(frame)], self.first) and all(
                self._is_same(self._on(rows), expected) for rows, expected in apart
            ):
                return
        except Exception as error:  # noqa: BLE001 - it predicted these very rows among others
            failure = error
        self.require_unchanged()
        in_any_order = self._is_same(self._reversed(frame), self.first)
        raise ValueError(_BY_BATCH if in_any_order else _REORDERED) from failure

    def _on(self, frame: pd.DataFrame) -> Floats:
        checkpoint()
        return self.predict(frame.reset_index(drop=True))

    def _reversed(self, frame: pd.DataFrame) -> Floats:
        return self._on(frame.iloc[::-1])[::-1]

    def _is_same(self, found: Floats, expected: Floats) -> bool:
        finite = self.first[np.isfinite(self.first)]
        noise = NOISE * np.ptp(finite) if len(finite) else 0
        return found.shape == expected.shape and np.allclose(found, expected, SINGLE_PRECISION, noise, True)


def at_first_and_last_levels(
    base: Rows, table: Table, rows: Rows, positions: list[int]
) -> list[pd.DataFrame]:
    """Two copies of `base`, swept in every column that might become dummies, or one if there is none."""
    ends = {}
    for at in positions:
        column = table.columns[at]
        if column.why_no_panel is None and (
            column.categorical or (column.kind == "integer" and np.ptp(column.extent) <= MOST_CODES)
        ):
            numbers = column.numbers(rows.positions)
            ends[at] = [np.argmin(np.nan_to_num(sign * numbers, nan=np.inf)) for sign in (1, -1)]
    return [
        base.rebuilt({at: rows[np.full(len(base), own[end])].cells(at) for at, own in ends.items()})
        for end in ((0, 1) if ends else (0,))
    ]
