"""A set of curves, one panel per feature."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any, Literal

from pdwidget.charts.panel import Panel


@dataclass(frozen=True)
class Measure:
    """What a result's values measure."""

    scale: str | None  # a key of SCALES; None for a table that names none
    time: float | None = None  # the horizon used, on a timed scale
    target: Any = None  # a class or an output; a list when several are drawn
    response: str | None = None  # y's name, or its entry in `labels`
    better: Literal["higher", "lower"] | None = None  # also known for a survival model's score


@dataclass(frozen=True)
class Band:
    kind: str
    level: float
    refits: int  # asked for
    fewest: int  # usable at the point that has the fewest


@dataclass(frozen=True, eq=False, repr=False)
class Curves:
    panels: tuple[Panel, ...]
    measure: Measure
    route: str | None = None
    rows: int | None = None  # averaged over
    total_rows: int | None = None  # in X
    weighted: bool = False
    by: str | None = None  # the title of the grouping column
    band: Band | None = None
    pending: tuple[Hashable, ...] = ()  # in a partial result, the features whose panels are still to come
