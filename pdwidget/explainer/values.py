"""The few values of a feature that each get a curve: those of `at`, and those of `over_time`."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from pdwidget.common import limits
from pdwidget.common.cache import cached
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, given_grid
from pdwidget.data.groups import Intervention, interventions
from pdwidget.data.rounding import rounded
from pdwidget.explainer.axes import panel_grid, require_missing_taken
from pdwidget.explainer.settings import Settings, as_list
from pdwidget.explainer.state import ExplainerState

MOST_NUMBERS = 5
SHARES = (0.1, 0.5, 0.9)


def interventions_of(state: ExplainerState, settings: Settings) -> list[Intervention]:
    """Without `at`, one that sets nothing."""
    at = settings.at
    asked = at if isinstance(at, Mapping) else {} if at is None else {at: None}
    grids = [_values(state, name, values) for name, values in asked.items()]
    for one, other in combinations((grid.feature for grid in grids), 2):
        if set(one.positions) & set(other.changed) or set(other.positions) & set(one.changed):
            raise ValueError(
                f"at: {one.name!r} and {other.name!r} cannot both be set, because one decides the other."
            )
    if (count := math.prod(map(len, grids))) > limits.GROUPS:
        raise ValueError(f"at asks for {count:,} curves in each panel, and the limit is {limits.GROUPS}.")
    return interventions(grids)


def _values(state: ExplainerState, name: Any, values: Any) -> Grid:
    feature = state.feature(name, "at", has_grid=True)
    if values is not None:
        return given_values(state, feature, as_list(values), "at")
    if feature.why_no_panel:
        raise ValueError(f"at: {name!r} needs its values, as in at={{{name!r}: [...]}}.")
    return few_points(panel_grid(state, feature, Settings()).grid, limits.GROUPS - 1, SHARES)


def given_values(state: ExplainerState, feature: Feature, values: Any, argument: str) -> Grid:
    grid = given_grid(feature, values, argument)
    if grid.has_missing and not feature.missing_count:
        require_missing_taken(state, grid, argument)
    return grid


def few_points(grid: Grid, levels: int, shares: Sequence[float]) -> Grid:
    """Of a panel's grid: the commonest levels, all of a few numbers, or else the feature's quantiles."""
    feature = grid.feature

    def compute() -> Grid:
        if feature.categorical:
            return grid[np.sort(np.argsort(-grid.counts(np.empty(0)), kind="stable")[:levels])]
        if len(grid.present) <= MOST_NUMBERS:
            return grid
        # Values that rows really have read better in a legend than the grid's, which may lie between them.
        ordered = feature.ordered()
        values = np.unique(np.quantile(ordered, shares, method="nearest"))
        if len(values) < 3:
            values = np.unique(np.quantile(grid.present, shares, method="nearest"))
        return rounded(Grid(feature, np.append(values, [np.nan] * grid.has_missing)), ordered)

    return cached(("few points", grid.key, levels, tuple(shares)), compute)
