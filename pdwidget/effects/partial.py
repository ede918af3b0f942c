"""Partial dependence (Friedman 2001), and the ICE lines that it is the mean of (Goldstein et al. 2015)."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached_together
from pdwidget.data.grid import Grid
from pdwidget.data.rows import Rows
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query


def partial_dependence(
    predictor: Predictor, rows: Rows, grids: Sequence[Grid], query: Query, **_: object
) -> list[Floats]:
    """A sum can leave a probability a rounding error outside its bounds."""
    means = predictor.mean(rows, [grid.sweep for grid in grids], query)
    return [np.clip(mean, *query.scale.bounds) for mean in means]


def ice_lines(predictor: Predictor, rows: Rows, grids: Sequence[Grid], query: Query) -> list[Floats]:
    """Rows by points by width, for each grid. New grids go together, since one walk of a tree serves all."""
    cubes = cached_together(
        [("ice", predictor, rows, query, grid.key) for grid in grids],
        lambda new: predictor.ice(rows, [grids[place].sweep for place in new], query),
    )
    for cube in cubes:
        cube.flags.writeable = False
    return cubes
