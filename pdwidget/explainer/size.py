"""How many points a set of curves would draw. It is known before any ranking or prediction."""

from collections.abc import Mapping

from pdwidget.common import limits
from pdwidget.data.feature import Feature
from pdwidget.data.grid import SHOWN_LEVELS
from pdwidget.data.groups import groups_of
from pdwidget.explainer.axes import by_feature
from pdwidget.explainer.settings import DEFAULT_POINTS, Settings, as_list
from pdwidget.explainer.state import ExplainerState
from pdwidget.explainer.values import interventions_of


def check_size(state: ExplainerState, settings: Settings, targets: int) -> None:
    grids = by_feature(state, settings.grid, "grid")

    def most_points(feature: Feature) -> int:
        if hasattr(grids.get(feature), "__len__"):
            return min(len(grids[feature]), limits.GRID_POINTS)
        if feature.categorical:
            return min(len(feature.levels.values), SHOWN_LEVELS)
        return DEFAULT_POINTS if isinstance(settings.grid, Mapping) else settings.grid

    if settings.features is None:
        sizes = sorted(map(most_points, state.features))[-settings.nvars :]
    else:
        named = {state.table.feature(name, "features") for name in as_list(settings.features)}
        sizes = list(map(most_points, named))
    groups = 1 if settings.by is None else len(groups_of(state.table.feature(settings.by, "by")))
    lines = groups * len(settings.methods) + settings.ice * min(settings.ice_lines, len(state.rows))
    lines *= len(interventions_of(state, settings))
    if (points := sum(sizes) * lines * len(state.models) * targets) > limits.DRAWN_POINTS:
        raise ValueError(
            f"These settings would draw up to {points:,} points, and the limit is {limits.DRAWN_POINTS:,}. "
            "Lower nvars, grid or ice_lines."
        )
