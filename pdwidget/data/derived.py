"""Columns of X that are computed from others, and so must follow them."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats
from pdwidget.data.cells import Cells, cast_like, floats_of, frame_of

# A declared function need only come this close to its column, as a share of the values' size.
DECLARED_TOLERANCE = 1e-5
CHECKED_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class DerivedColumn:
    position: int
    inputs: tuple[int, ...]
    function: Callable[..., Any]  # of the inputs' cells
    dtype: Any
    depth: int = 0  # the derived columns that lie between it and those that are not

    def cells(self, columns: Mapping[int, Cells]) -> Cells:
        with np.errstate(all="ignore"):
            return cast_like(self.function(*(columns[position] for position in self.inputs)), self.dtype)


def matches(found: Floats, expected: Floats, tolerance: float) -> Bools:
    """Relative to each value and to a typical one, so that neither units nor outliers matter."""
    sizes = np.unique(np.abs(expected[np.isfinite(expected) & (expected != 0)][:1000]))
    typical = np.median(sizes) if len(sizes) else 0
    return np.isclose(found, expected, tolerance, tolerance * typical, equal_nan=True)


def declared_column(frame: pd.DataFrame, position: int, function: Any) -> DerivedColumn:
    """Finds which columns the user's function reads, and holds it to X."""
    name, column = frame.columns[position], frame.iloc[:, position]
    where = f"derived[{name!r}]"
    if not callable(function):
        raise TypeError(f"{where} must be a function from rows to that column, not {function!r}.")

    def values(rows: slice, positions: Sequence[int]) -> Cells:
        return _called(function, frame.columns[positions], *(frame.iloc[rows, at].array for at in positions))

    checked = slice(None, None, -(-len(frame) // CHECKED_ROWS))
    others = [at for at in range(frame.shape[1]) if at != position]
    try:
        found = values(checked, others)
    except Exception as error:
        raise ValueError(
            f"{where} fails on the other columns of X. {type(error).__name__}: {error}"
        ) from error
    expected = column.array[checked]
    if (wrong := ~_same(found, expected)).any():
        first = int(wrong.argmax())
        raise ValueError(
            f"{where} differs from that column in {wrong.mean():.1%} of the rows. In one it gives "
            f"{found[first]}, where X has {expected[first]}. Compute and round it just as X was made."
        )

    def is_enough(positions: Sequence[int]) -> bool:
        try:
            return bool(_same(values(checked, positions), found).all())
        except Exception:  # noqa: BLE001 - as for a column that it needs and cannot find
            return False

    inputs = _needed(others, [], is_enough)
    if not inputs:
        raise ValueError(f"{where} reads no other column of X. Compute it from the rows that it is given.")
    for rows in (slice(1), slice(None, len(frame) // 3, -checked.step)):
        if not _same(values(rows, inputs), column.array[rows]).all():
            raise ValueError(
                f"{where} gives a row another value among other rows, as a mean or a rank of them would. "
                "Write such constants into the function."
            )
    return DerivedColumn(
        position, tuple(inputs), partial(_called, function, frame.columns[inputs]), column.dtype
    )


def _called(function: Callable[[pd.DataFrame], Any], names: Sequence[Hashable], *columns: Cells) -> Cells:
    rows = frame_of(columns, pd.Index(names))
    with np.errstate(all="ignore"):
        return pd.Series(function(rows), index=rows.index).array


def _same(found: Cells, expected: Cells) -> Bools:
    if all(pd.api.types.is_numeric_dtype(own.dtype) for own in (found, expected)):
        return matches(floats_of(found), floats_of(expected), DECLARED_TOLERANCE)
    one, other = (own.to_numpy(object, na_value=None) for own in (found, expected))
    return np.asarray(one == other)


def _needed(candidates: list[int], kept: list[int], is_enough: Callable[[list[int]], bool]) -> list[int]:
    """The candidates that cannot be left out beside `kept`. Halving finds a few among thousands quickly."""
    if not candidates or is_enough(sorted(kept)):
        return []
    if len(candidates) == 1:
        return candidates
    first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
    first = _needed(first, kept + second, is_enough)
    return first + _needed(second, kept + first, is_enough)
