"""What exploring adds to a figure: sets of ICE lines, and one enlarged panel."""

from dataclasses import dataclass

from pdwidget.charts.panel import Panel
from pdwidget.common.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Subset:
    """Rows whose ICE lines stand out in every panel, with their mean."""

    label: str
    rows: Ints  # positions in X
    weights: Floats
    brushed: bool = False  # else a cluster


@dataclass(frozen=True, eq=False)
class SurvivalCurves:
    times: Floats
    labels: tuple[str, ...]  # values of the feature
    curves: dict[str, Floats]  # (labels, times), by the title of their model and group, which may be empty
    horizon: float | None
    ordered: int = 0  # how many of the labels, from the first, are numbers that ascend
    name: str = "Survival"  # or the incidence of a cause


@dataclass(frozen=True, eq=False)
class Focus:
    panel: Panel
    log_x: bool = False
    groups: tuple[tuple[str, tuple[str, ...]], ...] = ()  # merged levels: a legend entry and its levels
    over_time: SurvivalCurves | None = None
