"""Each feature's grid, and the axis that draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pdwidget.charts.panel import Axis
from pdwidget.common.arrays import Floats
from pdwidget.common.parallel import on_threads
from pdwidget.data.column import Column
from pdwidget.data.grid import Grid, default_grid, given_grid
from pdwidget.explainer.settings import DEFAULT_POINTS, Settings
from pdwidget.explainer.state import ExplainerState

RUG_MARKS = 100


@dataclass(frozen=True, eq=False)
class Layout:
    grid: Grid
    axis: Axis
    reference: int | None = None  # the point that centred curves are measured from


def by_position(state: ExplainerState, setting: Any, argument: str) -> dict[int, Any]:
    """The entries of a `{feature: ...}` setting."""
    if not isinstance(setting, Mapping):
        return {}
    return {state.feature(name, argument, has_grid=True).position: value for name, value in setting.items()}


def layouts_of(
    state: ExplainerState,
    columns: Sequence[Column],
    settings: Settings,
    *,
    default_size: int = DEFAULT_POINTS,
) -> list[Layout]:
    """A reference value that is not on the grid is added to it. Without one, the first point serves."""
    grids = by_position(state, settings.grid, "grid")
    references = by_position(state, settings.center, "center")
    size = default_size if isinstance(settings.grid, Mapping) else settings.grid
    wishes, keys = [], []
    for column in columns:
        at = column.position
        given = given_grid(column, grids[at]) if at in grids else None
        point = given_grid(column, [references[at]], "center") if at in references else None
        wishes.append((column, size, given, point))
        keys.append(("layout", at, given.key if given else size, point and point.key))

    n_jobs = state.table.column_jobs(state.n_jobs)
    found = state.cached_together(keys, lambda new: on_threads(lambda at: _build(*wishes[at]), new, n_jobs))
    return [replace(own, reference=(own.reference or 0) if settings.center else None) for own in found]


def layout(state: ExplainerState, column: Column, settings: Settings) -> Layout:
    return layouts_of(state, [column], settings)[0]


def _build(column: Column, size: int, given: Grid | None, point: Grid | None) -> Layout:
    ordered = np.empty(0) if column.categorical else column.ordered()
    grid = default_grid(column, size, ordered=ordered) if given is None else given
    if point is None:
        return Layout(grid, axis_of(grid, ordered))
    grid = Grid(column, np.unique(np.append(grid.numbers, point.numbers)))
    return Layout(grid, axis_of(grid, ordered), int(grid.nearest(point.numbers)[0]))


def axis_of(grid: Grid, ordered: Floats) -> Axis:
    column = grid.column
    if column.categorical:
        values, rug, hidden = np.full(len(grid), np.nan), None, len(column.levels.values) - len(grid.present)
    else:
        marks = np.linspace(0, len(ordered) - 1, min(len(ordered), RUG_MARKS)).round().astype(np.intp)
        values, rug, hidden = grid.numbers, ordered[marks], 0
    return Axis(column.name, column.title, column.kind, values, grid.texts, grid.counts(ordered), rug, hidden)
