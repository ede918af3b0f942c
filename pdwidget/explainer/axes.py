"""The values that settings give a feature: its panel's grid and axis, and those that `at` sets it to."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np

from pdwidget.charts.panel import Axis
from pdwidget.common import limits
from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.cache import cached, cached_together
from pdwidget.common.parallel import on_threads
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, default_grid, given_grid
from pdwidget.data.groups import Group, Intervention, interventions
from pdwidget.data.points import few_points
from pdwidget.data.rounding import rounded
from pdwidget.explainer.settings import DEFAULT_POINTS, Settings, as_list
from pdwidget.explainer.state import ExplainerState

RUG_MARKS = 100
AT_SHARES = (0.1, 0.5, 0.9)


@dataclass(frozen=True, eq=False)
class PanelGrid:
    grid: Grid
    axis: Axis
    reference: int | None = None  # the point that centred curves are measured from


def by_feature(state: ExplainerState, setting: Any, argument: str) -> dict[Feature, Any]:
    """The entries of a `{feature: ...}` setting."""
    if not isinstance(setting, Mapping):
        return {}
    return {state.feature(name, argument, has_grid=True): value for name, value in setting.items()}


def panel_grids(
    state: ExplainerState,
    features: Sequence[Feature],
    settings: Settings,
    *,
    default_size: int = DEFAULT_POINTS,
) -> list[PanelGrid]:
    """A reference value that is not on the grid is added to it. Without one, the first point serves."""
    grids = by_feature(state, settings.grid, "grid")
    references = by_feature(state, settings.center, "center")
    size = default_size if isinstance(settings.grid, Mapping) else settings.grid
    wishes, keys = [], []
    for feature in features:
        given = given_grid(feature, grids[feature]) if feature in grids else None
        point = given_grid(feature, [references[feature]], "center") if feature in references else None
        for argument, grid in [("grid", given), ("center", point)]:
            if grid is not None:
                require_missing_taken(state, grid, argument)
        wishes.append((feature, size, given, point))
        keys.append(("panel grid", feature, given.key if given else size, point and point.key))

    n_jobs = state.table.column_jobs(state.n_jobs)
    found = cached_together(keys, lambda new: on_threads(lambda at: _build(*wishes[at]), new, n_jobs))
    return [replace(own, reference=(own.reference or 0) if settings.centred else None) for own in found]


def panel_grid(state: ExplainerState, feature: Feature, settings: Settings) -> PanelGrid:
    return panel_grids(state, [feature], settings)[0]


def require_missing_taken(state: ExplainerState, grid: Grid, argument: str) -> None:
    if not grid.has_missing or grid.feature.missing_count:
        return
    # Two rows, because many functions squeeze a single row's answer out of shape.
    sweep = grid.feature.sweep(grid.cells[np.array([-1, -1])])
    for model in state.models:
        if reason := model.check.why_not_taken(sweep):
            raise ValueError(
                f"{argument}[{grid.feature.name!r}] asks for the missing value, which the model does not "
                f"take. {reason}"
            )


def interventions_of(state: ExplainerState, settings: Settings) -> list[Intervention]:
    """Without `at`, one that sets nothing."""
    at = settings.at
    asked = at if isinstance(at, Mapping) else {} if at is None else {at: None}
    grids = [_at_values(state, name, values) for name, values in asked.items()]
    for one, other in combinations((grid.feature for grid in grids), 2):
        if set(one.positions) & set(other.changed) or set(other.positions) & set(one.changed):
            raise ValueError(
                f"at: {one.name!r} and {other.name!r} cannot both be set, because one decides the other."
            )
    if (count := math.prod(map(len, grids))) > limits.GROUPS:
        raise ValueError(f"at asks for {count:,} curves in each panel, and the limit is {limits.GROUPS}.")
    return interventions(grids)


def _at_values(state: ExplainerState, name: Any, values: Any) -> Grid:
    feature = state.feature(name, "at", has_grid=True)
    if values is not None:
        return given_values(state, feature, as_list(values), "at")
    if feature.why_no_panel:
        raise ValueError(f"at: {name!r} needs its values, as in at={{{name!r}: [...]}}.")
    return few_points(panel_grid(state, feature, Settings()).grid, limits.GROUPS - 1, AT_SHARES)


def given_values(state: ExplainerState, feature: Feature, values: Any, argument: str) -> Grid:
    grid = given_grid(feature, values, argument)
    require_missing_taken(state, grid, argument)
    return grid


def _build(feature: Feature, size: int, given: Grid | None, point: Grid | None) -> PanelGrid:
    ordered = np.empty(0) if feature.categorical else feature.ordered()
    grid = rounded(default_grid(feature, size, ordered=ordered), ordered) if given is None else given
    if point is None:
        return PanelGrid(grid, axis_of(grid, ordered))
    grid = Grid(feature, np.unique(np.append(grid.numbers, point.numbers)))
    return PanelGrid(grid, axis_of(grid, ordered), int(grid.nearest(point.numbers)[0]))


def bare_axis(grid: Grid) -> Axis:
    """With no counts and no rug."""
    feature = grid.feature
    values = np.full(len(grid), np.nan) if feature.categorical else grid.numbers
    hidden = len(feature.levels.values) - len(grid.present) if feature.categorical else 0
    return Axis(feature.name, feature.title, feature.kind, values, grid.texts, hidden_levels=hidden)


def axis_of(grid: Grid, ordered: Floats) -> Axis:
    rug = None if grid.feature.categorical else _rug(ordered)
    return replace(bare_axis(grid), counts=grid.counts(ordered), rug=rug)


def group_rows(grid: Grid, group: Group) -> tuple[Ints, Floats | None]:
    """What an axis has as its `counts` and `rug`, for the rows of one group."""

    def compute() -> tuple[Ints, Floats | None]:
        numbers = grid.feature.numbers()[group.holds()]
        points = grid.nearest(numbers[~np.isinf(numbers)])
        rug = None if grid.feature.categorical else _rug(np.sort(numbers[np.isfinite(numbers)]))
        return np.bincount(points[points >= 0], minlength=len(grid)), rug

    return cached(("group rows", grid.key, group), compute)


def _rug(ordered: Floats) -> Floats:
    return ordered[np.linspace(0, len(ordered) - 1, min(len(ordered), RUG_MARKS)).round().astype(np.intp)]
