"""The user's X, whatever its kind, as named columns."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.errors import listing, not_among
from pdwidget.common.lazy import lazy
from pdwidget.data.feature import SKETCH_ROWS, Feature
from pdwidget.data.forms import ForeignForm, to_pandas

# A smaller X is copied, so that a later change to it cannot mix with cached results.
MOST_COPIED_CELLS = 5_000_000
WATCHED_ROWS = 16  # of a larger one


class Table:
    """
    `names` name the columns of an array, where the model knows them. `aside` names those that hold weights,
    groups or an exposure, which a model may not take.
    """

    def __init__(
        self,
        X: Any,
        *,
        names: Sequence[Hashable] | None = None,
        categorical: Sequence[Hashable] = (),
        labels: Mapping[Hashable, str] | None = None,
        aside: Sequence[Hashable] = (),
    ) -> None:
        frame, self.form = to_pandas(X)
        if not len(frame) or not frame.shape[1]:
            raise ValueError(f"X has no {'columns' if len(frame) else 'rows'}.")
        self.index = frame.index
        self.frame = frame.copy(deep=frame.size <= MOST_COPIED_CELLS)
        self.frame.index = pd.RangeIndex(len(frame))
        if not self.form.named and names is not None and len(names) == frame.shape[1]:
            self.frame.columns = list(names)
        self.names: list[Hashable] = self.frame.columns.tolist()
        shared = frame.size > MOST_COPIED_CELLS and not isinstance(self.form, ForeignForm)
        self._watched = self.frame.iloc[:: -(-len(frame) // WATCHED_ROWS)].copy() if shared else None
        self.labels, self._aside = dict(labels or {}), aside
        self._as_levels = {self.position(name, "categorical") for name in categorical}
        self._missing_codes: Mapping[int, Any] = {}

    def __len__(self) -> int:
        return len(self.frame)

    def require_unchanged(self) -> None:
        if self._watched is not None and not self.frame.take(self._watched.index).equals(self._watched):
            raise ValueError(
                "X has been edited in place since it was passed, and it is too large to have been copied. "
                "Make a new Explainer or widget."
            )

    def mark_missing(self, codes: Mapping[int, Any]) -> None:
        """By position, the values that stand for a missing one. Call it before any feature is read."""
        self._missing_codes = codes
        vars(self).pop("columns", None)

    def take(self, positions: Sequence[int]) -> Any:
        """Rows with their labels, in the user's kind of table."""
        return self.form.restore(self.frame.iloc[positions].set_axis(self.index[positions]))

    def __getstate__(self) -> dict[str, Any]:
        """A worker needs the rows only once."""
        return {name: value for name, value in vars(self).items() if name != "columns"}

    @lazy
    def columns(self) -> list[Feature]:
        """Each column of X, as a feature of its own."""
        return [
            Feature(
                name,
                self.title(name),
                series,
                position in self._as_levels,
                missing_code=self._missing_codes.get(position),
                positions=(position,),
            )
            for position, (name, (_, series)) in enumerate(zip(self.names, self.frame.items(), strict=True))
        ]

    @property
    def features(self) -> list[Feature]:
        """In the order of X's columns."""
        return self.columns

    def column_jobs(self, n_jobs: int | None) -> int | None:
        """For work on each column. On short ones, threads would only queue for the interpreter."""
        return n_jobs if len(self) > SKETCH_ROWS else 1

    def title(self, name: Hashable) -> str:
        return str(self.labels.get(name, f"x{name}" if isinstance(name, int) else name))

    def position(self, name: Any, argument: str) -> int:
        """An array's columns also answer to their positions, and to "x0", "x1" and so on."""
        if not pd.api.types.is_hashable(name):
            raise TypeError(f"{argument} must name a column, not be a {type(name).__name__}.")
        found = [position for position, own in enumerate(self.names) if own == name]
        if not found and not self.form.named:
            found = [position for position in range(len(self.names)) if name in (position, f"x{position}")]
        if not found:
            raise ValueError(not_among(argument, name, self.names))
        if len(found) > 1:
            raise _repeated_names([name])
        return found[0]

    def positions_of(self, names: Sequence[Hashable], spelling: Callable[[Hashable], Hashable]) -> list[int]:
        """Of the columns that a model was fitted on. `spelling` gives a name as the model stores it."""
        places: dict[Hashable, list[int]] = {}
        for position, name in enumerate(self.names):
            places.setdefault(spelling(name), []).append(position)
        if absent := [name for name in names if name not in places]:
            raise ValueError(
                f"X lacks columns that the model was fitted on: {listing(absent)}. "
                + not_among("column", absent[0], self.names)
            )
        if repeated := [name for name in dict.fromkeys(names) if len(places[name]) > 1]:
            raise _repeated_names(repeated)
        return [places[name][0] for name in names]

    def in_order(self, count: int) -> list[int]:
        """The positions for a model that knows only how many columns it takes, or none if that is unclear."""
        others = [name for name in self.names if name not in self._aside]
        names = self.names if count == len(self.names) else others
        return self.positions_of(names, lambda name: name) if count == len(names) else []

    def feature(self, name: Any, argument: str = "feature") -> Feature:
        return self.columns[self.position(name, argument)]


def _repeated_names(names: Sequence[Hashable]) -> ValueError:
    return ValueError(f"X has repeated column names: {listing(names)}. Give each column its own name.")


def matrix(columns: Sequence[Feature], positions: Ints | slice = slice(None)) -> Floats:
    """Rows by columns, as numbers: codes for levels, and NaN for missing values and infinities."""
    numbers = np.column_stack([column.numbers(positions) for column in columns])
    return np.where(np.isinf(numbers), np.nan, numbers)
