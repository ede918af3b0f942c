"""What exploring adds to a figure: sets of ICE lines, and one enlarged panel."""

from dataclasses import dataclass

from pdwidget.charts.panel import Panel
from pdwidget.charts.time_panel import TimePanel
from pdwidget.common.arrays import Floats, Ints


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
