"""The values that a feature is set to."""

from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common import limits
from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.errors import not_among
from pdwidget.common.lazy import lazy
from pdwidget.common.methods import MISSING
from pdwidget.data.cells import Cells, cast_like, cells_of, series_of, stored_type
from pdwidget.data.feature import Feature
from pdwidget.data.one_hot import DummyGroup
from pdwidget.data.sweep import Sweep as Sweep

TRIM = 0.025
SHOWN_LEVELS = 40
SPREAD_POINTS = 12
SPREAD_TAIL = 0.005
WHOLE_RANGE_POINTS = 48


@dataclass(frozen=True, eq=False)
class Grid:
    """`numbers` are as `as_numbers` gives them. They ascend, and NaN, the missing value, is last."""

    feature: Feature
    numbers: Floats
    part_of: "Grid | None" = None

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, points: Bools | Ints) -> "Grid":
        return Grid(self.feature, self.numbers[points], self)

    @lazy
    def key(self) -> tuple[Feature, bytes]:
        return self.feature, self.numbers.tobytes()

    @lazy
    def present(self) -> Floats:
        """The numbers without the missing value."""
        return self.numbers[~np.isnan(self.numbers)]

    @property
    def has_missing(self) -> bool:
        return len(self.present) < len(self)

    @lazy
    def sweep(self) -> Sweep:
        return self.feature.sweep(self.cells)

    @lazy
    def cells(self) -> Cells:
        """The points as the model gets them: in the column's own type, wherever that can hold them."""
        feature, series = self.feature, self.feature.series
        if feature.categorical:
            # Real cells keep the type and the declared levels.
            examples = np.zeros(len(feature.levels.values) + 1, dtype=np.intp)
            examples[feature.levels.codes[::-1]] = np.arange(len(series))[::-1]
            cells = series_of(feature.cells[examples[self.present.astype(np.intp)]])
        elif feature.is_plain and series.dtype.kind == "f":
            return self.numbers.astype(series.dtype)
        else:
            cells = _typed(feature, self.present)
        return cells_of(feature.with_missing(cells) if self.has_missing else cells)

    @lazy
    def texts(self) -> tuple[str | None, ...]:
        """A level, a date's ISO text or MISSING; None for a number."""
        texts: list[str | None] = [None] * len(self.present)
        if self.feature.categorical:
            texts = [self.feature.levels.texts[int(code)] for code in self.present]
        elif self.feature.kind == "date":
            dates = pd.DatetimeIndex(self.cells[: len(self.present)])
            whole_days = (dates == dates.normalize()).all()
            texts = [(date.date() if whole_days else date).isoformat() for date in dates]
        return (*texts, *[MISSING] * self.has_missing)

    @property
    def names(self) -> list[Any]:
        """The points as the user would write them."""
        is_real = self.feature.holds == "numbers" and self.feature.kind != "integer"
        present = self.present if is_real else series_of(self.cells[: len(self.present)])
        return [*present.tolist(), *[MISSING] * self.has_missing]

    def nearest(self, numbers: Floats) -> Ints:
        """The point that each value is at or nearest to; -1 for a level or NaN that is not on the grid."""
        missing = len(self) - 1 if self.has_missing else -1
        present = self.present
        if not len(present):
            return np.where(np.isnan(numbers), missing, -1)
        points = np.searchsorted(present[:-1] / 2 + present[1:] / 2, numbers)
        if self.feature.categorical:
            points = np.where(present[points] == numbers, points, -1)
        return np.where(np.isnan(numbers), missing, points)

    def counts(self, ordered: Floats) -> Ints:
        """How many of some ascending numbers are nearest to each point, then the missing values."""
        if self.feature.categorical:
            counts = self.feature.levels.counts[self.present.astype(np.intp)]
        else:
            ends = np.searchsorted(ordered, self.present[:-1] / 2 + self.present[1:] / 2, side="right")
            counts = np.diff(ends, prepend=0, append=len(ordered))[: len(self.present)]
        return np.append(counts, self.feature.missing_count) if self.has_missing else counts


def default_grid(
    feature: Feature, size: int, *, levels: int = SHOWN_LEVELS, ordered: Floats | None = None
) -> Grid:
    """Quantiles of the observed numbers, or the commonest levels; then the missing value, if any."""
    if feature.categorical:
        numbers = np.sort(np.argsort(-feature.levels.counts, kind="stable")[:levels]).astype(float)
    else:
        numbers = _quantiles(feature, feature.ordered() if ordered is None else ordered, size)
    return _with_missing(feature, numbers, feature.missing_count > 0)


def whole_range_grid(feature: Feature) -> Grid:
    """Observed numbers from the least to the greatest: quantiles, and even steps to fill thin tails."""
    ordered = feature.ordered()
    numbers = _distinct(ordered)
    if len(numbers) > WHOLE_RANGE_POINTS:
        even = np.searchsorted(ordered, np.linspace(ordered[0], ordered[-1], WHOLE_RANGE_POINTS // 3))
        quantiles = np.linspace(0, len(ordered) - 1, WHOLE_RANGE_POINTS).round().astype(np.intp)
        numbers = np.unique(ordered[np.append(even, quantiles)])
    return _with_missing(feature, numbers, feature.missing_count > 0)


def spread(feature: Feature) -> tuple[Grid, Floats]:
    """A few points that stand for the column's distribution, and the share of rows that each stands for."""
    if feature.categorical:
        grid = default_grid(feature, SPREAD_POINTS)
        mass = grid.counts(np.empty(0)).astype(float)
        return grid, mass / mass.sum()
    ordered = feature.sketch
    points = distinct = _distinct(ordered)
    if len(distinct) > 2 * SPREAD_POINTS:
        # Quantiles of the distinct values keep a tail in view where most rows hold one value.
        middles = np.r_[SPREAD_TAIL, (np.arange(SPREAD_POINTS) + 0.5) / SPREAD_POINTS, 1 - SPREAD_TAIL]
        points = np.union1d(
            *(values[(middles * len(values)).astype(np.intp)] for values in (ordered, distinct))
        )
    grid = _with_missing(feature, points, feature.missing_count > 0)
    mass = grid.counts(ordered).astype(float)
    mass[: len(points)] *= (len(feature.series) - feature.missing_count) / len(ordered)
    return grid, mass / mass.sum()


def given_grid(feature: Feature, values: Any, argument: str = "grid") -> Grid:
    """Exactly the user's values, each once and in the axis's order."""
    where = f"{argument}[{feature.name!r}]"
    if not pd.api.types.is_list_like(values):
        raise TypeError(f"{where} must be a list of values, not {values!r}.")
    most = limits.LEVELS if feature.categorical else limits.GRID_POINTS
    values = list(islice(values, most + 1))
    if not 0 < len(values) <= most:
        raise ValueError(
            f"{where} has {'too many' if values else 'no'} values. It needs one, and the limit is {most:,}."
        )
    known = feature.levels.values if feature.categorical else []
    missing = (MISSING, feature.missing_code)
    cells = [value for value in values if not pd.isna(value) and (value in known or value not in missing)]
    has_missing = len(cells) < len(values)
    if has_missing and isinstance(feature, DummyGroup) and None not in feature.column_levels:
        raise ValueError(f"{where} asks for the missing value, but none of its dummy columns marks one.")
    numbers = _level_codes(feature, cells, where) if feature.categorical else _numbers(feature, cells, where)
    return _with_missing(feature, np.unique(numbers), has_missing)


def _level_codes(feature: Feature, cells: list[Any], where: str) -> Floats:
    levels = feature.levels
    codes = {level: code for names in (levels.texts, levels.values) for code, level in enumerate(names)}
    for cell in cells:
        if cell not in codes:
            raise ValueError(
                f"{not_among(where, cell, levels.values)} Only levels that occur in X can be set."
            )
    return np.array([codes[cell] for cell in cells], dtype=float)


def _numbers(feature: Feature, cells: list[Any], where: str) -> Floats:
    try:
        given = pd.Series(cells, dtype=object)
        if feature.holds == "dates":
            if any(map(pd.api.types.is_number, cells)):
                raise TypeError("a number is not a date")
            zone = _zone(feature)
            stamps = map(pd.Timestamp, cells)
            given = pd.Series([(at.tz_convert(zone) if at.tz else at).tz_localize(None) for at in stamps])
        numbers = feature.as_numbers(given)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{where} must hold {feature.holds}: {error}") from error
    if not np.isfinite(numbers).all():
        raise ValueError(f"{where} must hold finite values.")
    return numbers


def _with_missing(feature: Feature, numbers: Floats, has_missing: bool) -> Grid:
    return Grid(feature, np.append(numbers, np.nan) if has_missing else numbers)


def _distinct(ordered: Floats) -> Floats:
    return ordered[np.append(True, ordered[1:] != ordered[:-1])] if len(ordered) else ordered


def _quantiles(feature: Feature, ordered: Floats, size: int) -> Floats:
    if np.count_nonzero(ordered[1:] != ordered[:-1]) < size:
        return _distinct(ordered)
    points = _order_statistics(feature, ordered, np.linspace(TRIM, 1 - TRIM, size))
    if len(points) > 1:
        return points
    return _order_statistics(feature, _distinct(ordered), np.linspace(0, 1, size))


def _order_statistics(feature: Feature, ordered: Floats, shares: Floats) -> Floats:
    places = shares * (len(ordered) - 1)
    if feature.kind != "numeric" or feature.holds != "numbers":
        return np.unique(ordered[np.rint(places).astype(np.intp)])
    below, above = ordered[np.floor(places).astype(np.intp)], ordered[np.ceil(places).astype(np.intp)]
    points = below + (places % 1) * (above - below)
    # The axis must show the value that the model gets, which a narrow float type rounds.
    stored = stored_type(feature.series.dtype)
    return np.unique(points.astype(stored).astype(float) if stored.kind == "f" else points)


def _zone(feature: Feature) -> Any:
    return pd.DatetimeIndex(feature.series.dropna()[:1]).tz


def _typed(feature: Feature, numbers: Floats) -> pd.Series:
    dtype = feature.series.dtype
    if feature.holds == "durations":
        return pd.Series(pd.to_timedelta(numbers, unit="D").round("us")).astype(dtype)
    if feature.holds == "dates":
        dates = pd.DatetimeIndex(np.rint(numbers * 1000).astype("datetime64[us]"))
        first_of_two = np.ones(len(dates), dtype=bool)
        dates = dates.tz_localize(_zone(feature), ambiguous=first_of_two, nonexistent="shift_forward")
        days_only = pd.api.types.infer_dtype(feature.series, skipna=True) == "date"
        return pd.Series(dates.date if days_only else dates).astype(dtype)
    is_numeric = stored_type(dtype).kind in "iuf" or pd.api.types.is_object_dtype(dtype)
    return series_of(cast_like(numbers, dtype) if is_numeric else numbers)


def crossed(a: Grid, b: Grid) -> Sweep:
    """Every pair of points, with `b` changing fastest."""
    first, second = np.divmod(np.arange(len(a) * len(b)), len(b))
    return a.sweep[first] | b.sweep[second]


def point_texts(grid: Grid) -> list[str]:
    """With as few digits as tell the numbers apart."""
    if grid.feature.holds in ("levels", "dates"):
        return [str(text) for text in grid.texts[: len(grid.present)]]
    if grid.feature.kind == "integer":
        return [f"{number:.0f}" for number in grid.present]
    written = ([f"{number:.{digits}g}" for number in grid.present] for digits in range(4, 18))
    return next(texts for texts in written if len(set(texts)) == len(texts))
