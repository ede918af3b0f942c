"""The traits `row` and `edits`."""

from collections.abc import Hashable, Mapping
from typing import Any

import pandas as pd
from pandas.api.types import is_hashable, is_scalar

from pdwidget.common.cache import cached, caching
from pdwidget.data.cases import as_frame, new_rows, position_of, row_at
from pdwidget.data.feature import Feature
from pdwidget.data.grid import given_grid
from pdwidget.data.rows import Rows
from pdwidget.explainer.axes import by_feature
from pdwidget.explainer.state import ExplainerState


def with_plain_row(changes: Mapping[str, Any]) -> dict[str, Any]:
    """A table of one row becomes a dict, which can be copied and compared. To pick a row is to show it."""
    if (row := changes.get("row")) is None:
        return dict(changes)
    if not is_hashable(row) or hasattr(row, "columns"):
        frame, is_named = as_frame(row, "row")
        if len(frame) != 1:
            raise ValueError(f"row must be a label or one row, not {len(frame):,} rows.")
        cells = {name: column.tolist()[0] for name, column in frame.items()}
        cells = {name: None if is_scalar(cell) and pd.isna(cell) else cell for name, cell in cells.items()}
        row = cells if is_named else list(cells.values())
    return {"view": "what_if", **changes, "row": row}


def row_of(state: ExplainerState, row: Any) -> Rows:
    """It calls no model, so it waits for no computation."""

    def read() -> Rows:
        if isinstance(row, Mapping | list):
            return new_rows(state.table, row, "row")
        return row_at(state.table, 0 if row is None else position_of(state.table.index, row))

    with caching(state.cache):
        return cached(("row", repr(row)), read)


def edits_of(state: ExplainerState, edits: Mapping[Hashable, Any] | None) -> dict[Feature, Any]:
    found = by_feature(state, edits, "edits")
    for feature, value in found.items():
        if given_grid(feature, [value], "edits").has_missing and not feature.missing_count:
            raise ValueError(f"edits: {feature.name!r} needs a value, because it is never missing in X.")
    return found


def row_trait(state: ExplainerState, position: int) -> Any:
    """Its label, or its values where the label is not its alone."""
    index = state.table.index
    (label,) = index[[position]].tolist()
    if index.is_unique or index.to_flat_index().isin([label]).sum() == 1:
        return label
    return state.table.frame.iloc[[position]]
