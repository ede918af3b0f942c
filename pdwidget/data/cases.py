"""Single rows to ask about: picked from X by label, given afresh, or edited."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like, is_scalar

from pdwidget.common import limits
from pdwidget.common.arrays import Floats
from pdwidget.common.errors import listing
from pdwidget.common.progress import warn
from pdwidget.data.cells import Cells, cast_like, cells_of, floats_of
from pdwidget.data.derived import DECLARED_TOLERANCE, matches
from pdwidget.data.feature import Feature
from pdwidget.data.features import FeatureTable
from pdwidget.data.forms import to_pandas
from pdwidget.data.grid import given_grid
from pdwidget.data.rows import Rows
from pdwidget.data.sweep import Sweep
from pdwidget.data.table import Table


def position_of(index: pd.Index, label: Hashable) -> int:
    """A label may also be given as it prints."""
    found = np.flatnonzero(
        index.to_flat_index().isin([label]) if not isinstance(label, str) else index == label
    )
    if not len(found) and isinstance(label, str):
        found = _printed_as(index, label)
    if len(found) > 1:
        raise ValueError(
            f"row: {len(found):,} rows of X have the label {label!r}. Pass the row: X.iloc[place]."
        )
    if not len(found):
        raise ValueError(f"row: X has no row with the label {label!r}.")
    return int(found[0])


def _printed_as(index: pd.Index, text: str) -> Any:
    if index.dtype.kind in "iu":  # turning millions of numbers into text takes seconds
        with suppress(ValueError):
            return np.flatnonzero(index == int(text))
        return []
    return np.flatnonzero(index.to_flat_index().map(str) == text)


def row_at(table: Table, position: int) -> Rows:
    return Rows.of(table.frame.iloc[[position]].reset_index(drop=True))


def as_frame(rows: Any, argument: str) -> tuple[pd.DataFrame, bool]:
    """A table or a single row, and whether its columns have names."""
    if isinstance(rows, pd.Series) or (
        isinstance(rows, Mapping) and not any(map(is_list_like, rows.values()))
    ):
        return pd.DataFrame([dict(rows.items())], dtype=object), True
    if not is_list_like(rows) and not hasattr(rows, "shape"):
        raise TypeError(f"{argument} must be one row or a table of rows, such as X.loc[[{rows!r}]].")
    is_flat = isinstance(rows, list | tuple | np.ndarray) and len(rows) and all(map(is_scalar, rows))
    if isinstance(rows, list) and rows and all(isinstance(row, Mapping) for row in rows):
        rows = pd.DataFrame(rows)
    frame, form = to_pandas([list(rows)] if is_flat else rows, argument)
    return frame, form.named


def new_rows(table: FeatureTable, given: Any, argument: str) -> Rows:
    """With X's columns and types. A dummy group may be given by its level, and a derived column left out."""
    frame, is_named = as_frame(given, argument)
    if not 0 < len(frame) <= limits.GROUPS:
        raise ValueError(
            f"{argument} has {len(frame):,} rows. It needs one, and the limit is {limits.GROUPS}."
        )
    if not is_named:
        if frame.shape[1] != len(table.names):
            raise ValueError(f"{argument} has {frame.shape[1]} columns, but X has {len(table.names)}.")
        frame = frame.set_axis(table.frame.columns, axis=1)
    columns = dict(frame.items())
    features = [own for own in table.features if not table.read.isdisjoint(own.changed)]
    values: dict[int, Cells] = {}
    absent = []
    for feature in features:
        names = [table.names[position] for position in feature.positions]
        if names != [feature.name] and columns.keys() >= set(names):
            columns[feature.name] = feature.decoded(frame[names].infer_objects())
        if feature.name in columns:
            cells = _cells(feature, columns[feature.name], argument)
            values.update(zip(feature.positions, feature.encoded(cells), strict=True))
        else:
            absent += [name for name in names if name not in columns]
    if absent:
        raise ValueError(f"{argument} lacks columns that the model takes: {listing(absent)}.")

    following = [column for feature in features for column in feature.following]
    template = Rows.of(table.frame.iloc[[0] * len(frame)])  # for the columns that no model reads
    rows = Rows.of(Sweep.of(values, following).applied(template))
    for position in sorted({column.position for column in following}):
        if (name := table.names[position]) in columns and rows.cells(position).dtype.kind in "biuf":
            stated = floats_of(cells_of(pd.to_numeric(columns[name], errors="coerce")))
            if not matches(floats_of(rows.cells(position)), stated, 100 * DECLARED_TOLERANCE).all():
                warn(f"{argument}: {name!r} does not agree with its inputs, so it is computed from them.")
    return rows


def _cells(feature: Feature, values: pd.Series, argument: str) -> Cells:
    if feature.why_no_panel:  # such as a constant or a text, whose new values are no error
        return cast_like(cells_of(values.infer_objects()), feature.series.dtype)
    grid = given_grid(feature, values.tolist(), argument)
    places = [grid.nearest(given_grid(feature, [value], argument).numbers)[0] for value in values.tolist()]
    return grid.cells[np.array(places)]


def edited(row: Rows, edits: Mapping[Feature, Any]) -> Rows:
    """Dummy and derived columns follow."""
    for feature, value in edits.items():
        row = Rows.of(given_grid(feature, [value], "edits").sweep.applied(row))
    return row


def numbers_of(rows: Rows, features: Sequence[Feature]) -> Floats:
    """Rows by features, as their grids number them."""
    frame = rows.source.frame
    return np.column_stack(
        [
            floats_of(rows.cells(own.positions[0]))
            if own.is_plain
            else own.as_numbers(own.decoded(frame.iloc[:, list(own.positions)]))[rows.offsets]
            for own in features
        ]
    )
