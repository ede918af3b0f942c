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
from pdwidget.explainer.study import Study
from pdwidget.results.interactions import Interactions
from pdwidget.results.surface import Surface

SURFACE_POINTS = 20


def surface(study: Study, a: Hashable, b: Hashable, settings: Settings) -> Surface:
    member, asked = study.only_member("A surface"), question(study, settings, single="a surface")
    grids = by_position(study, settings.grid, "grid")
    columns = [
        study.feature(name, argument, has_grid=study.table.position(name, argument) in grids)
        for name, argument in ((a, "a"), (b, "b"))
    ]
    if columns[0] is columns[1]:
        raise ValueError(f"A surface needs two different features, but a and b are both {a!r}.")
    first, second = layouts_of(study, columns, settings, default_size=SURFACE_POINTS)
    if (cells := len(first.grid) * len(second.grid)) > limits.SURFACE_CELLS:
        raise ValueError(
            f"grid: this surface has {cells:,} cells, and the limit is {limits.SURFACE_CELLS:,}."
        )

    def compute() -> Surface:
        predictor = member.fit.predictor
        estimate, interaction = pairs.surface(predictor, study.rows, first.grid, second.grid, asked.query)
        count = pairs.cell_counts(first.grid, second.grid)
        return Surface(first.axis, second.axis, estimate, interaction, count, asked.measure, study.route)

    return study.cached(("surface", first.grid.key, second.grid.key, asked.query), compute)


def interactions(study: Study, settings: Settings) -> Interactions:
    check_count("nvars", settings.nvars, 2, limits.INTERACTION_FEATURES)
    member, asked = (
        study.only_member("Ranking interactions"),
        question(study, settings, single="a ranking of pairs"),
    )
    if len(study.features) < 2:
        raise ValueError("Interactions need two features, but the model has one.")
    columns = ranked(study, settings.rank)[: settings.nvars]
    positions = tuple(column.position for column in columns)

    def compute() -> Interactions:
        rows = study.some_rows(pairs.INTERACTION_ROWS, "interactions")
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

    return study.cached(("interactions", positions, asked.query), compute)
