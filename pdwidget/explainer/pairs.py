"""Assembles the results about two features at once."""

from collections.abc import Hashable

import numpy as np

from pdwidget.common import limits
from pdwidget.common.errors import check_count
from pdwidget.effects import pairs
from pdwidget.explainer.axes import by_position, layouts_of
from pdwidget.explainer.questions import question
from pdwidget.explainer.rankings import ranked
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState
from pdwidget.results.interactions import Interactions
from pdwidget.results.surface import Surface

SURFACE_POINTS = 20


def surface(state: ExplainerState, a: Hashable, b: Hashable, settings: Settings) -> Surface:
    member, asked = state.only_member("A surface"), question(state, settings, single="a surface")
    grids = by_position(state, settings.grid, "grid")
    columns = [
        state.feature(name, argument, has_grid=state.table.position(name, argument) in grids)
        for name, argument in ((a, "a"), (b, "b"))
    ]
    if columns[0] is columns[1]:
        raise ValueError(f"A surface needs two different features, but a and b are both {a!r}.")
    first, second = layouts_of(state, columns, settings, default_size=SURFACE_POINTS)
    if (cells := len(first.grid) * len(second.grid)) > limits.SURFACE_CELLS:
        raise ValueError(
            f"grid: this surface has {cells:,} cells, and the limit is {limits.SURFACE_CELLS:,}."
        )

    def compute() -> Surface:
        predictor = member.fit.predictor
        estimate, interaction = pairs.surface(predictor, state.rows, first.grid, second.grid, asked.query)
        count = pairs.cell_counts(first.grid, second.grid)
        return Surface(first.axis, second.axis, estimate, interaction, count, asked.measure, state.route)

    return state.cached(("surface", first.grid.key, second.grid.key, asked.query), compute)


def interactions(state: ExplainerState, settings: Settings) -> Interactions:
    check_count("nvars", settings.nvars, 2, limits.INTERACTION_FEATURES)
    member, asked = (
        state.only_member("Ranking interactions"),
        question(state, settings, single="a ranking of pairs"),
    )
    if len(state.features) < 2:
        raise ValueError("Interactions need two features, but the model has one.")
    columns = ranked(state, settings.rank)[: settings.nvars]
    positions = tuple(column.position for column in columns)

    def compute() -> Interactions:
        rows = state.some_rows(pairs.INTERACTION_ROWS, "interactions")
        found, h2, strength = pairs.interaction_strengths(member.fit.predictor, rows, positions, asked.query)
        order = np.argsort(-strength, kind="stable")
        return Interactions(
            features=tuple(column.name for column in columns),
            titles=tuple(column.title for column in columns),
            pairs=tuple(found[place] for place in order),
            h2=h2[order],
            strength=strength[order],
            measure=asked.measure,
        )

    return state.cached(("interactions", positions, asked.query), compute)
