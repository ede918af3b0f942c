"""The draws of any curves. Every band, contrast and p-value starts from them."""

from collections.abc import Sequence

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached
from pdwidget.common.methods import METHODS
from pdwidget.common.progress import report
from pdwidget.data.grid import Grid
from pdwidget.explainer.estimates import Estimand, estimates, refit_estimates
from pdwidget.explainer.state import ExplainerState
from pdwidget.inference.draws import Draws
from pdwidget.inference.resampling import stretch


def draws_of(
    state: ExplainerState, estimands: Sequence[Estimand], grids: Sequence[Grid], kind: str | None, refits: int
) -> list[Draws]:
    """
    For each grid. The series are each estimand's classes or horizons in turn, all on one scale. With no
    `kind` of band there are estimates alone.
    """
    if kind and state.why_no_bands:
        raise ValueError(f"bands: {state.why_no_bands}")
    # By estimand, then by grid: replicate by point by the query's width.
    found = [_from_refits(state, own, grids, kind, refits if kind else 0) for own in estimands]
    given = [~np.isnan(values) for by_grid in found for values in by_grid]
    if kind and any(own[0].any() for own in given) and not any(own[1:].any() for own in given):
        raise ValueError(
            "bands: too few refits could give these curves. If you passed refit=, it must return a model "
            f"that has the scale {estimands[0].query.scale.name!r}."
        )
    is_bounded = all(METHODS[own.method].bounded for own in estimands)
    bounds = estimands[0].query.scale.bounds if is_bounded else (-np.inf, np.inf)
    draws = []
    for grid, parts in zip(grids, zip(*found, strict=True), strict=True):
        values = np.concatenate([part.swapaxes(1, 2) for part in parts], axis=1)
        df = np.broadcast_to(_degrees_of_freedom(state, grid) if kind else 0.0, values.shape[1:])
        draws.append(Draws(values, df, stretch(str(kind), state.training), bounds=bounds))
    return draws


def _degrees_of_freedom(state: ExplainerState, grid: Grid) -> Floats:
    """Resampling shows only how the groups vary, and at a level only how its own rows do."""
    data = state.training
    sizes = cached(("level sizes", grid.key), lambda: data.level_sizes(grid.feature, grid.numbers))
    return np.minimum(sizes, np.inf if data.groups is None else data.units) - 1


def _from_refits(
    state: ExplainerState, estimand: Estimand, grids: Sequence[Grid], kind: str | None, count: int
) -> list[Floats]:
    """A failed refit keeps its place, so that the models stay paired."""
    stacks = [np.full((1 + count, len(grid), estimand.query.width), np.nan) for grid in grids]
    for stack, estimate in zip(stacks, estimates(state, estimand, grids), strict=True):
        stack[0] = estimate
    for refit in estimand.model.refits.first(kind, count) if kind else []:
        for stack, curve in zip(stacks, refit_estimates(state, estimand, grids, refit), strict=True):
            stack[1 + refit.number] = curve
        report("Bands", 1 + refit.number, count)
    return stacks
