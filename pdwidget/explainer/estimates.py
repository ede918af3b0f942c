"""One method's curves for one fit, from the cache where possible. Refits share the user's fit's code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.methods import METHODS
from pdwidget.data.grid import Grid
from pdwidget.data.groups import Groups
from pdwidget.data.rows import Rows
from pdwidget.effects.tasks import CurveTask, module_of
from pdwidget.explainer.fits import Fit
from pdwidget.explainer.rankings import ranked
from pdwidget.explainer.state import ExplainerState
from pdwidget.models.query import Query


@dataclass(frozen=True)
class Group:
    groups: Groups
    number: int
    sample: Rows  # of all the groups

    @property
    def name(self) -> str:
        return self.groups.names[self.number]

    def among(self, rows: Rows) -> Rows:
        if self not in rows.memo:
            rows.memo[self] = rows[self.groups.of(rows.positions) == self.number]
        return rows.memo[self]


@dataclass(frozen=True)
class Estimand:
    """What a curve is of, apart from the fit and the feature."""

    query: Query
    method: str = "pd"
    cut: float | None = None  # for twins
    group: Group | None = None

    def among(self, rows: Rows) -> Rows:
        return rows if self.group is None else self.group.among(rows)


def estimates(state: ExplainerState, fit: Fit, grids: Sequence[Grid], estimand: Estimand) -> list[Floats]:
    """Points by width, for each grid."""
    return _through_cache(
        state, (fit, estimand), grids, lambda new: _compute(state, fit, new, estimand, is_refit=False)
    )


def refit_estimates(
    state: ExplainerState, fit: Fit, grids: Sequence[Grid], estimand: Estimand
) -> list[Floats]:
    """As `estimates`, with NaN at each point that the refit cannot give."""

    def leniently(new: Sequence[Grid], points: Sequence[Ints]) -> list[Floats]:
        curves = [np.full((len(grid), estimand.query.width), np.nan) for grid in new]
        asked = [place for place, own in enumerate(points) if len(own)]
        parts = [_part(state, new[at], points[at]) for at in asked]
        try:
            found = _compute(state, fit, parts, estimand, is_refit=True)
        except Exception:  # noqa: BLE001 - such as an encoder that never met a rare number
            if len(new) > 1:
                return [leniently([grid], [own])[0] for grid, own in zip(new, points, strict=True)]
            if METHODS[estimand.method].pointwise and len(points[0]) > 1:
                return [np.fmax(*(leniently(new, [half])[0] for half in np.array_split(points[0], 2)))]
            return curves
        for place, curve in zip(asked, found, strict=True):
            curves[place][points[place]] = curve
        return curves

    def compute(new: Sequence[Grid]) -> list[Floats]:
        return leniently(new, [np.flatnonzero(fit.knows(grid)) for grid in new])

    return _through_cache(state, (fit, estimand), grids, compute)


def ice_lines(
    state: ExplainerState, fit: Fit, rows: Rows, grids: Sequence[Grid], query: Query
) -> list[Floats]:
    """Rows by points by width, for each grid."""

    def compute(new: Sequence[Grid]) -> list[Floats]:
        return fit.predictor.ice(rows, [grid.sweep for grid in new], query)

    return _through_cache(state, (fit, rows, query), grids, compute)


def _through_cache(
    state: ExplainerState,
    about: tuple[object, ...],
    grids: Sequence[Grid],
    compute: Callable[[list[Grid]], list[Floats]],
) -> list[Floats]:
    """All the grids that are new go to the model together, since a walk of the trees serves them all."""
    keys = [(about, grid.key) for grid in grids]
    found = state.cached_together(keys, lambda new: compute([grids[place] for place in new]))
    for values in found:
        values.flags.writeable = False
    return found


def _compute(
    state: ExplainerState, fit: Fit, grids: Sequence[Grid], estimand: Estimand, *, is_refit: bool
) -> list[Floats]:
    sample = state.rows if estimand.group is None else estimand.group.sample
    rows = estimand.among(fit.rows_in(sample))
    if not rows.total_weight:
        return [np.full((len(grid), estimand.query.width), np.nan) for grid in grids]

    def ice(grid: Grid, query: Query) -> Floats:
        """The user's fit keeps it for the next method or cut. The refits' would flood the cache."""
        if is_refit:
            return fit.predictor.ice(rows, [grid.sweep], query)[0]
        return ice_lines(state, fit, rows, [grid], query)[0]

    task = CurveTask(
        method=estimand.method,
        query=estimand.query,
        cut=estimand.cut,
        predictor=fit.predictor,
        rows=rows,
        ice=ice,
        sample=sample,
        features=state.features,
        ranked=lambda: ranked(state),
        cached=lambda key, compute: state.cached((sample, key), compute),
        seed=state.seed,
    )
    return list(module_of(METHODS[estimand.method]).curves(task, grids))


def _part(state: ExplainerState, grid: Grid, points: Ints) -> Grid:
    """The same object each time, since a grid keeps its encoding."""
    return (
        grid
        if len(points) == len(grid)
        else state.cached(("part", grid.key, points.tobytes()), lambda: grid[points])
    )
