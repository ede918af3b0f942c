"""What a panel varies. It turns a value into changes of one or more columns of X."""

import json
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api import types

from pdwidget.common.arrays import Floats, Ints, Kind
from pdwidget.common.errors import listing
from pdwidget.common.lazy import lazy
from pdwidget.common.methods import MISSING
from pdwidget.data.cells import Cells, cells_of
from pdwidget.data.derived import DerivedColumn
from pdwidget.data.rows import Rows
from pdwidget.data.sweep import Sweep

SKETCH_ROWS = 5_000
ID_LEAST_LEVELS = 20
ID_DISTINCT_SHARE = 0.9
_NUMBERS = {"integer", "floating", "mixed-integer-float", "decimal"}
_DATES = {"datetime64", "datetime", "date"}
_DURATIONS = {"timedelta64", "timedelta"}


@dataclass(frozen=True, eq=False)
class Levels:
    """The observed levels, in declared order if there is one, and else sorted."""

    values: list[Any]
    texts: list[str]
    codes: Ints  # per row; -1 for a missing value
    counts: Ints


@dataclass(frozen=True, eq=False)
class Feature:
    """This one is a column of X as it stands. A subclass may stand for several."""

    name: Hashable
    title: str
    series: pd.Series
    as_levels: bool = False
    level_labels: Mapping[Any, str] | None = None
    missing_code: Any = None  # a value, such as -999, that the model takes as missing
    _: KW_ONLY
    positions: tuple[int, ...]  # of its columns in X
    following: tuple[DerivedColumn, ...] = ()  # the columns that are computed from them

    @lazy
    def cells(self) -> Cells:
        return cells_of(self.series)

    @lazy
    def is_plain(self) -> bool:
        """Numbers in a NumPy array, which need no conversion."""
        is_array = isinstance(self.cells, np.ndarray) and self.cells.dtype.kind in "iuf"
        return is_array and not self.as_levels and self.missing_code is None

    def without_code(self, values: pd.Series) -> pd.Series:
        """With pandas' own missing value in place of `missing_code`."""
        if self.missing_code is None:
            return values
        return values.mask((values == self.missing_code).to_numpy(bool, na_value=False))

    @lazy
    def holds(self) -> Literal["numbers", "dates", "durations", "levels"]:
        if self.is_plain:
            return "numbers"
        if self.as_levels or isinstance(self.series.dtype, pd.CategoricalDtype):
            return "levels"
        found = types.infer_dtype(self.without_code(self.series), skipna=True)
        if found in _NUMBERS:
            return "numbers"
        return "dates" if found in _DATES else "durations" if found in _DURATIONS else "levels"

    @property
    def categorical(self) -> bool:
        return self.holds == "levels"

    @lazy
    def kind(self) -> Kind:
        if self.holds in ("levels", "dates"):
            return "categorical" if self.categorical else "date"
        # Missing values turn whole numbers into floats. Past 2**53 every float is whole.
        whole = types.is_integer_dtype(self.series.dtype) or all(
            (np.rint(seen) == seen).all() and (np.abs(seen) < 2**53).all()
            for seen in (finite(self.numbers(rows)) for rows in (slice(64), slice(None)))
        )
        return "integer" if whole else "numeric"

    @lazy
    def levels(self) -> Levels:
        codes, found = pd.factorize(self.without_code(self.series))
        values = list(found.tolist())
        if isinstance(self.series.dtype, pd.CategoricalDtype):
            order = np.argsort(found.codes)
        else:
            order = np.array(sorted(range(len(values)), key=lambda i: _sort_key(values[i])), dtype=np.intp)
        values = [values[i] for i in order]
        codes = np.append(np.argsort(order), -1).astype(np.int32)[codes]
        labels = self.level_labels or {}
        texts = [str(labels.get(*own)) for own in zip(values, level_texts(values), strict=True)]
        return Levels(values, texts, codes, np.bincount(codes + 1, minlength=len(values) + 1)[1:])

    def as_numbers(self, values: pd.Series) -> Floats:
        """A number, a date's wall-clock milliseconds, a duration's days or a level's code; else NaN."""
        values = self.without_code(values)
        if self.holds == "levels":
            codes = pd.Index(self.levels.values, dtype=object).get_indexer(values.astype(object))
            return np.where(codes < 0, np.nan, codes)
        if self.holds == "dates":
            wall_clock = pd.Series(pd.DatetimeIndex(values).tz_localize(None))
            values = (wall_clock - pd.Timestamp(0).as_unit("s")) / pd.Timedelta(milliseconds=1).as_unit("ms")
        elif self.holds == "durations":
            values = pd.Series(pd.TimedeltaIndex(values)) / pd.Timedelta(days=1)
        if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iuf":
            return np.asarray(values, dtype=float)
        return np.asarray(values.to_numpy(float, na_value=np.nan))

    def numbers(self, positions: Ints | slice = slice(None)) -> Floats:
        """The rows at `positions`, as `as_numbers` gives them. Not cached: for a large X it is a second X."""
        if self.categorical:
            codes = self.levels.codes[positions]
            return np.where(codes < 0, np.nan, codes)
        if self.is_plain:
            return np.asarray(self.cells[positions], dtype=float)
        return self.as_numbers(self.series.iloc[positions])

    @lazy
    def missing_count(self) -> int:
        if self.is_plain and self._finite[0] == len(self.cells):
            return 0
        return int(self.without_code(self.series).isna().sum())

    def with_missing(self, values: pd.Series) -> pd.Series:
        """The values, then a missing one as the column writes it, or would if it had any."""
        if self.missing_count:
            missing = self.series.iloc[[int(self.without_code(self.series).isna().argmax())]]
        elif self.missing_code is None:
            return values.reset_index(drop=True).reindex(range(len(values) + 1))
        else:
            missing = pd.Series([self.missing_code])
        if missing.dtype != values.dtype and missing.isna().all():
            missing = pd.Series([np.nan])
        return pd.concat([values, missing]) if len(values) else missing

    @lazy
    def _finite(self) -> tuple[int, tuple[float, float]]:
        seen = np.ascontiguousarray(self.numbers())  # an array's column is slow to read twice
        if np.isfinite(extent := (float(seen.min()), float(seen.max()))).all():
            return len(seen), extent
        seen = finite(seen)
        return len(seen), (float(seen.min()), float(seen.max())) if len(seen) else (np.nan, np.nan)

    @property
    def extent(self) -> tuple[float, float]:
        """The least and greatest finite numbers."""
        return self._finite[1]

    @lazy
    def sketch(self) -> Floats:
        """The finite numbers in order; of a long column, a fixed random sample of them and both ends."""
        rows = len(self.series)
        if rows <= SKETCH_ROWS:
            return np.sort(finite(self.numbers()))
        drawn = self.numbers(np.random.default_rng(0).integers(rows, size=SKETCH_ROWS))
        return np.sort(finite(np.append(drawn, self.extent)))

    def ordered(self) -> Floats:
        """All the finite numbers in order."""
        if len(self.series) <= SKETCH_ROWS:
            return self.sketch
        ordered = np.sort(self.numbers())
        return ordered[ordered.searchsorted(-np.inf, "right") : ordered.searchsorted(np.inf)]

    @lazy
    def why_no_panel(self) -> str | None:
        seen = len(self.series) - self.missing_count
        if seen == 0:
            return "it is empty"
        if not self.categorical:
            least, greatest = self.extent
            if np.isnan(least):
                return "it has no finite value"
            return "it is constant" if least == greatest and not self.missing_count else None
        if self.cells.dtype == object and not types.is_hashable(tuple(self.cells)):
            return "its cells are lists or other containers"
        distinct = len(self.levels.values)
        if distinct >= max(ID_LEAST_LEVELS, ID_DISTINCT_SHARE * seen) and not self.as_levels:
            return f"it looks like an ID, with {distinct:,} distinct values in {seen:,} rows"
        return "it is constant" if distinct == 1 and not self.missing_count else None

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


def finite(numbers: Floats) -> Floats:
    keep = np.isfinite(numbers)
    return numbers if keep.all() else numbers[keep]


def level_texts(values: list[Any]) -> list[str]:
    """Distinct texts: 1 and "1", or a level that is spelt like MISSING, must not fall together."""
    whole = all(isinstance(value, float) and value.is_integer() for value in values)
    texts = [str(int(value) if whole else value) for value in values]
    if len({*texts, MISSING}) > len(texts):
        return texts
    return [repr(value) for value in values]


def _sort_key(value: Any) -> tuple[str, Any]:
    """Orders a mix of types: the numbers, then each other type by itself."""
    return "" if types.is_number(value) else type(value).__name__, value


def _before_json(key: Any) -> Any:
    """Settings that were stored as JSON have text for every key."""
    try:
        value = json.loads(key)
    except (TypeError, ValueError):
        return key
    return value if isinstance(value, int | float) else key
