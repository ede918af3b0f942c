"""Assembles the two ways to simplify a black box: merged levels, and a surrogate."""

from dataclasses import replace
from typing import Any

import numpy as np

from pdwidget.common import limits
from pdwidget.common.cache import cached
from pdwidget.common.errors import check_choice
from pdwidget.data.feature import Feature
from pdwidget.data.grid import Grid, default_grid, whole_range_grid
from pdwidget.data.rows import Rows
from pdwidget.effects.merging import MERGE_METHODS, merge_path
from pdwidget.explainer.axes import PanelGrid, axis_of
from pdwidget.explainer.estimates import Estimand, refit_estimates
from pdwidget.explainer.explained import ExplainedModel
from pdwidget.explainer.queries import resolved
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState
from pdwidget.results.merge import LevelMerge, check_penalty

PENALTY = 2
MERGE_METHOD = "fast-adaptive"
MOST_ICE_CELLS = 20_000_000


def merge_levels(
    state: ExplainerState,
    feature: Any,
    *,
    penalty: float,
    method: str,
    time: float | None = None,
    target: Any = None,
) -> LevelMerge:
    check_penalty(penalty)
    check_choice("method", method, MERGE_METHODS)
    model, own = state.only_model("Merging levels"), whole_panel_grid(state, state.feature(feature))
    return merged(state, model, own, Settings(time=time, target=target), method).at(penalty)


def merged(
    state: ExplainerState,
    model: ExplainedModel,
    own: PanelGrid,
    settings: Settings,
    method: str = MERGE_METHOD,
) -> LevelMerge:
    """On the scale of `settings`, but a classifier on its log-odds. Refits are used only if they exist."""
    grid = own.grid
    if not grid.feature.categorical:
        name = grid.feature.name
        raise ValueError(
            f"feature: {name!r} holds {grid.feature.holds}, not levels. "
            f"To merge its values, pass categorical=[{name!r}] to the Explainer."
        )
    query, measure = resolved(state, in_logodds(state, settings), single="a merging of levels")

    def compute() -> Any:
        rows = rows_for(state, grid)
        (ice,) = model.predictor.ice(rows, [grid.sweep], query)
        return merge_path(ice[..., 0], rows.weights, method)

    path = cached(("merging", model, grid.key, query, method), compute)
    refits = model.refits.at_hand(settings.bands) if model.has_refits else []
    means = [refit_estimates(state, Estimand(model, query), [grid], refit)[0][:, 0] for refit in refits]
    return LevelMerge(
        own.axis, tuple(grid.names), measure.label, path, PENALTY, np.array(means) if means else None
    )


def in_logodds(state: ExplainerState, settings: Settings) -> Settings:
    return replace(settings, scale="logodds") if "logodds" in state.spec.scales else settings


def rows_for(state: ExplainerState, grid: Grid) -> Rows:
    most = MOST_ICE_CELLS // len(grid)
    return state.rows if len(state.rows) <= most else state.some_rows(most, "simplifying")


def whole_panel_grid(state: ExplainerState, column: Feature) -> PanelGrid:
    """Every level, or the whole range of the numbers: a simplified feature must cover each row."""
    if (
        column.categorical
        and (count := len(column.levels.values) + bool(column.missing_count)) > limits.LEVELS
    ):
        raise ValueError(
            f"{column.name!r} has {count:,} levels, and the limit for merging is {limits.LEVELS:,}. "
            "Pool the rare ones first."
        )
    grid = default_grid(column, 0, levels=limits.LEVELS) if column.categorical else whole_range_grid(column)
    return PanelGrid(grid, axis_of(grid, np.empty(0) if column.categorical else column.ordered()))
