"""The kinds of table that users hold. Inside, all are pandas frames; a `Form` turns one back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from scipy import sparse

from pdwidget.common import limits


class Form:
    """A pandas frame."""

    named = True

    def restore(self, frame: pd.DataFrame) -> Any:
        return frame

    def as_declared(self, values: pd.Series) -> pd.Series:
        """A column, with an order of levels only if the user's own table gave it one."""
        return values


class ArrayForm(Form):
    named = False

    def restore(self, frame: pd.DataFrame) -> Any:
        dtypes = set(frame.dtypes)
        if all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return np.array(frame, dtype=np.result_type(*dtypes), order="C")
        if all(pd.api.types.is_numeric_dtype(dtype) for dtype in dtypes):
            return np.array(frame.to_numpy(float, na_value=np.nan), order="C")
        return frame.to_numpy(object, copy=True)


class SparseForm(ArrayForm):
    def restore(self, frame: pd.DataFrame) -> Any:
        return sparse.csr_matrix(super().restore(frame))


@dataclass(frozen=True)
class ForeignForm(Form):
    """Polars, Arrow or another library that narwhals knows."""

    backend: Any  # narwhals' name for the library
    schema: dict[str, Any]
    nan_columns: frozenset[str]  # their missing values are NaN, not null

    def restore(self, frame: pd.DataFrame) -> Any:
        columns = {name: self._column(frame[name]).to_native() for name in frame.columns}
        return nw.from_dict(columns, backend=self.backend).to_native()

    def as_declared(self, values: pd.Series) -> pd.Series:
        return values.astype(object) if self.schema[str(values.name)] == nw.Categorical else values

    def _column(self, values: pd.Series) -> Any:
        name, dtype = str(values.name), self.schema[str(values.name)]
        if not dtype.is_numeric() or values.dtype == object:
            cells = values.astype(object).where(values.notna(), None).tolist()
            if dtype in (nw.Categorical, nw.Enum):
                return nw.new_series(name, cells, nw.String, backend=self.backend).cast(dtype)
            return nw.new_series(name, cells, dtype, backend=self.backend)
        numbers = values.to_numpy()
        column = nw.new_series(name, numbers, backend=self.backend)
        if numbers.dtype.kind != "f" or name in self.nan_columns:
            return column
        column = column.fill_nan(None)
        fractional = dtype.is_integer() and bool((numbers % 1 > 0).any())
        return column if fractional else column.cast(dtype)


def to_pandas(X: Any, argument: str = "X") -> tuple[pd.DataFrame, Form]:
    """Without a copy, where the table allows it."""
    if isinstance(X, pd.DataFrame):
        return X, Form()
    if isinstance(X, dict) or (isinstance(X, np.ndarray) and X.dtype.names):
        return pd.DataFrame(X), Form()
    if sparse.issparse(X):
        if X.shape[0] * X.shape[1] > limits.SPARSE_CELLS:
            raise ValueError(
                f"A sparse {argument} may have {limits.SPARSE_CELLS:,} cells at most. Pass fewer rows."
            )
        return pd.DataFrame(X.toarray(), copy=False), SparseForm()
    table = nw.from_native(X, pass_through=True)
    if isinstance(table, nw.LazyFrame):
        raise TypeError(f"{argument} is a lazy frame. Collect it first.")
    if isinstance(table, nw.DataFrame):
        return _from_foreign(table)
    array = X if isinstance(X, np.ndarray) else np.asarray(X, dtype=object)
    if array.ndim != 2:
        raise TypeError(
            f"{argument} must be a table of rows and columns (pandas, Polars, Arrow or a 2-D array), "
            f"not a {array.ndim}-D {type(X).__name__}. The order of arguments is model, X, y."
        )
    frame = pd.DataFrame(array, copy=False, dtype=object if array.dtype == object else None)
    return frame.infer_objects() if array.dtype == object else frame, ArrayForm()


def _from_foreign(table: Any) -> tuple[pd.DataFrame, Form]:
    # Column by column, because Polars' own conversion needs pyarrow.
    columns, nan_columns = {}, set()
    for column in table.iter_columns():
        dtype = column.dtype
        if dtype.is_integer() or dtype.is_float():
            columns[column.name] = pd.Series(column.to_numpy())
            if dtype.is_float() and not column.null_count():
                nan_columns.add(column.name)
        elif dtype == nw.Enum or (dtype == nw.Categorical and table.implementation.is_pyarrow()):
            declared = column.cat.get_categories().unique(maintain_order=True).to_list()
            columns[column.name] = pd.Series(pd.Categorical(column.to_list(), declared))
        elif dtype == nw.Categorical:
            columns[column.name] = pd.Series(column.to_list(), dtype="category")
        else:
            columns[column.name] = pd.Series(column.to_list(), dtype=object if dtype == nw.String else None)
    form = ForeignForm(table.implementation, dict(table.schema), frozenset(nan_columns))
    return pd.DataFrame(columns, copy=False), form


def frames_like(sample: Any) -> Callable[[Any], Any] | None:
    """What turns a matrix into a frame with the sample's library and names. None if it is no frame."""
    if isinstance(sample, pd.DataFrame):
        return partial(pd.DataFrame, columns=sample.columns, copy=False)
    table = nw.from_native(sample, pass_through=True)
    if not isinstance(table, nw.DataFrame):
        return None
    return partial(_foreign_frame, names=table.columns, backend=table.implementation)


def _foreign_frame(matrix: Any, names: list[str], backend: Any) -> Any:
    return nw.from_numpy(matrix, names, backend=backend).to_native()


def take(table: Any, positions: Any) -> Any:
    """Rows of any table, column or array, in its own kind."""
    if isinstance(table, pd.DataFrame | pd.Series):
        return table.iloc[positions]
    if isinstance(table, dict):
        return pd.DataFrame(table).iloc[positions]
    if sparse.issparse(table):
        return table.tocsr()[positions]
    foreign = nw.from_native(table, pass_through=True, allow_series=True)
    if isinstance(foreign, nw.DataFrame | nw.Series):
        return foreign[np.asarray(positions, dtype=np.intp)].to_native()
    if isinstance(table, list | tuple):
        return [table[position] for position in positions]
    return table[positions]
