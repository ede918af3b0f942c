"""What one panel draws, and what exploring adds to it: sets of ICE lines, and an enlarged view."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from pdwidget.charts.time_panel import TimePanel
from pdwidget.common.arrays import Floats, Ints, Kind
from pdwidget.common.lazy import lazy
from pdwidget.common.methods import MISSING


@dataclass(frozen=True, eq=False)
class Axis:
    """One feature's grid. Numbers and dates ascend; the missing value, if any, comes last."""

    feature: Hashable
    title: str
    kind: Kind
    values: Floats  # a number or a date's wall-clock milliseconds since 1970; else NaN
    levels: tuple[str | None, ...]  # a level, a date's ISO text or MISSING; None for a number
    counts: Ints | None = None  # rows at, or nearest to, each point
    rug: Floats | None = None  # up to 100 order statistics, in the units of `values`; rounded when drawn
    hidden_levels: int = 0  # rare levels that the grid leaves out

    @lazy
    def has_missing(self) -> bool:
        return self.levels[-1] == MISSING

    @lazy
    def size(self) -> int:
        """The points that lie on the axis: all but the missing value."""
        return len(self.levels) - self.has_missing

    @lazy
    def discrete(self) -> bool:
        """Drawn as points. No value lies between the 0 and the 1 of an indicator, so no line joins them."""
        is_indicator = self.kind == "integer" and self.values[: self.size].tolist() == [0, 1]
        return self.kind == "categorical" or is_indicator

    @property
    def numbers(self) -> Floats:
        """A table's `value` column: NaN wherever `levels` has the text."""
        return np.where([level is None for level in self.levels], self.values, np.nan)

    @lazy
    def texts(self) -> list[str]:
        """Each point as a reader sees it."""
        style = ".0f" if self.kind == "integer" else ".6g"
        points = zip(self.values, self.levels, strict=True)
        return [format(value, style) if level is None else level for value, level in points]


@dataclass(frozen=True)
class Mark:
    """Where a single row lies on its own curve."""

    point: int
    warning: str = ""


@dataclass(frozen=True, eq=False)
class Line:
    """One curve along an axis. An array holds NaN where the method or the refits give no value."""

    estimate: Floats
    lower: Floats | None = None
    upper: Floats | None = None
    method: str = "pd"
    group: str | None = None
    model: str | None = None
    target: Any = None
    ice: Floats | None = None  # (lines, points); where methods are overlaid, only the first carries them
    ice_rows: Ints | None = None  # their positions in X: for linking panels, never for export
    counts: Ints | None = None  # as in `Axis`, for the rows of `group` alone
    rug: Floats | None = None
    p_flat: float | None = None  # against a curve that is the same at every point
    mark: Mark | None = None
    at: str | None = None  # what is set in every row, such as "hormon = 1"
    undivided_ice: Floats | None = None  # of a ratio: a mean of some lines is taken before the division

    @property
    def source(self) -> tuple[Any, ...]:
        """A row has one ICE line for each."""
        return self.model, self.target, self.at


@dataclass(frozen=True, eq=False)
class Observed:
    """The outcome itself, in bins of a feature or at its levels."""

    values: Floats  # each bin's median, and `levels`, as in an `Axis`
    levels: tuple[str | None, ...]
    estimate: Floats  # NaN where a bin's follow-up ends before the horizon
    lower: Floats
    upper: Floats
    count: Ints
    groups: tuple[str, ...] = ()  # of each point, where the rows are split


@dataclass(frozen=True, eq=False)
class Bars:
    """Where the rows are, in place of the rug: a histogram, or with no edges a bar at each point."""

    name: str  # "Rows", "Weight" or "Exposure"
    weights: Floats
    edges: Floats | None = None


@dataclass(frozen=True, eq=False)
class Panel:
    axis: Axis
    lines: tuple[Line, ...]
    reference: int | None = None  # the point from which centred curves are measured
    correlated_with: str | None = None  # the title of a feature that this one is strongly correlated with
    is_ratio: bool = False  # to the reference, on a log axis
    observed: Observed | None = None
    bars: Bars | None = None


@dataclass(frozen=True, eq=False)
class Subset:
    """Rows whose ICE lines stand out in every panel, with their mean."""

    label: str
    rows: Ints  # positions in X
    weights: Floats
    brushed: bool = False  # else a cluster


@dataclass(frozen=True, eq=False)
class Focus:
    panel: Panel
    log_x: bool = False
    groups: tuple[tuple[str, tuple[str, ...]], ...] = ()  # merged levels: a legend entry and its levels
    over_time: TimePanel | None = None
    steps: bool = False  # its own curves hold their values until the next point
    y_title: str | None = None  # where the grid's is not true of it
