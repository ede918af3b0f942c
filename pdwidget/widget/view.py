"""What the widget shows, beyond the settings of the curves; and all of its state at one moment."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, fields
from typing import Any

from pandas.api.types import is_list_like

from pdwidget.charts.ranges import checked_range
from pdwidget.common import limits
from pdwidget.common.errors import check_choice, check_count
from pdwidget.explainer.settings import Keywords, Settings
from pdwidget.results.merge import check_penalty
from pdwidget.results.surface import SHOWS

VIEWS = {"curves": "Curves", "importance": "Importance", "interactions": "Interactions"}
MOST_CLUSTERS = 6


@dataclass(frozen=True, kw_only=True)
class View(Keywords):
    """
    view
        "curves", "importance" or "interactions".
    y_range, share_y, columns
        `(low, high)`, or `None` to fit; whether panels have one y axis; the panels in a row.
    focus
        The enlarged feature.
    observed, log_x, over_time
        For the enlarged feature: the observed outcome, a log axis, and survival over time.
    clusters
        The number of clusters of its ICE lines.
    merge_penalty
        Colours its levels by the groups that `merge_levels` finds at this penalty.
    pair, surface
        In the interactions view, the two features of a surface, and its "prediction" or "interaction".
    """

    view: str = "curves"
    y_range: tuple[float, float] | None = None
    share_y: bool = True
    columns: int | None = None
    focus: Hashable | None = None
    observed: bool = True
    log_x: bool = False
    over_time: bool = False
    clusters: int | None = None
    merge_penalty: float | None = None
    pair: Sequence[Hashable] | None = None
    surface: str = "prediction"

    def __post_init__(self) -> None:
        check_choice("view", self.view, VIEWS)
        check_choice("surface", self.surface, SHOWS)
        for name in ("share_y", "observed", "log_x", "over_time"):
            check_choice(name, getattr(self, name), [True, False])
        if self.y_range is not None:
            checked_range(self.y_range)
        if self.columns is not None:
            check_count("columns", self.columns, 1, limits.PANELS)
        if self.clusters is not None:
            check_count("clusters", self.clusters, 2, MOST_CLUSTERS)
        if self.merge_penalty is not None:
            check_penalty(self.merge_penalty)
        if self.pair is not None and not (
            is_list_like(self.pair) and len(set(self.pair)) == len(self.pair) == 2
        ):
            raise ValueError(f"pair must be two different features, not {self.pair!r}.")


DEFAULTS: dict[str, Any] = {
    field.name: field.default for group in (Settings, View) for field in fields(group)
}


@dataclass(frozen=True, eq=False)
class State:
    settings: Settings
    view: View
    brushed: tuple[int, ...] = ()  # positions in X
    dragging: bool = False
    backend: Any = None  # joblib's

    @property
    def values(self) -> dict[str, Any]:
        return vars(self.settings) | vars(self.view)


def grouped(values: dict[str, Any]) -> tuple[Settings, View]:
    """Checks the values, too."""

    def own(group: Any) -> Any:
        return group(**{field.name: values[field.name] for field in fields(group) if field.name in values})

    return own(Settings), own(View)
