"""Assembles the results about two features at once."""

from collections.abc import Hashable

import numpy as np

from pdwidget.common import limits
from pdwidget.common.cache import cached
from pdwidget.common.errors import check_count
from pdwidget.effects import pairs
from pdwidget.explainer.axes import by_feature, panel_grids
from pdwidget.explainer.queries import resolved
from pdwidget.explainer.rankings import ranked
from pdwidget.explainer.settings import Settings
from pdwidget.explainer.state import ExplainerState
from pdwidget.results.pairs import Interactions, Surface

SURFACE_POINTS = 20


def surface(state: ExplainerState, a: Hashable, b: Hashable, settings: Settings) -> Surface:
    model = state.only_model("A surface")
    query, measure = resolved(state, settings, single="a surface")
    grids = by_feature(state, settings.grid, "grid")
    features = [
        state.feature(name, argument, has_grid=state.table.feature(name, argument) in grids)
        for name, argument in ((a, "a"), (b, "b"))
    ]
    for feature, argument in zip(features, "ab", strict=True):
        state.require_curve(feature, query, argument)
    if features[0] is features[1]:
        raise ValueError(f"A surface needs two different features, but a and b are both {a!r}.")
    first, second = panel_grids(state, features, settings, default_size=SURFACE_POINTS)
    if (cells := len(first.grid) * len(second.grid)) > limits.SURFACE_CELLS:
        raise ValueError(
            f"grid: this surface has {cells:,} cells, and the limit is {limits.SURFACE_CELLS:,}."
        )

    def compute() -> Surface:
        predictor = model.predictor
        estimate, interaction = pairs.surface(predictor, state.rows, first.grid, second.grid, query)
        count = pairs.cell_counts(first.grid, second.grid)
        return Surface(first.axis, second.axis, estimate, interaction, count, measure, state.route)

    return cached(("surface", first.grid.key, second.grid.key, query), compute)


def interactions(state: ExplainerState, settings: Settings) -> Interactions:
    check_count("nvars", settings.nvars, 2, limits.INTERACTION_FEATURES)
    model = state.only_model("Ranking interactions")
    query, measure = resolved(state, settings, single="a ranking of pairs")
    if len(drawable := set(state.drawable(query))) < 2:
        raise ValueError("Interactions need two features, but the model has one.")
    features = [own for own in ranked(state, settings.rank) if own in drawable][: settings.nvars]

    def compute() -> Interactions:
        rows = state.some_rows(pairs.INTERACTION_ROWS, "interactions")
        found, h2, strength = pairs.interaction_strengths(model.predictor, rows, features, query)
        order = np.argsort(-strength, kind="stable")
        return Interactions(
            features=tuple(feature.name for feature in features),
            titles=tuple(feature.title for feature in features),
            pairs=tuple(found[place] for place in order),
            h2=h2[order],
            strength=strength[order],
            measure=measure,
        )

    return cached(("interactions", tuple(features), query), compute)
