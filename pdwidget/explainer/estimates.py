"""One method's curves for one fit, from the cache where possible. Refits share the user's fit's code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.data.grid import Grid
from pdwidget.data.groups import Groups
from pdwidget.data.rows import Rows
from pdwidget.data.table import matrix
from pdwidget.effects.ale import ale, order_levels
from pdwidget.effects.twin_curves import twin_curve
from pdwidget.effects.twins import kept_twins
from pdwidget.explainer.fits import Fit
from pdwidget.explainer.rankings import ranked
from pdwidget.explainer.study import Study
from pdwidget.models.query import Query

TWIN_CONTEXT_COLUMNS = 5


@dataclass(frozen=True)
class Estimand:
    """What a curve is of, apart from the fit and the feature."""

    query: Query
    method: str = "pd"
    cut: float | None = None  # for twins
    group: tuple[Groups, int] | None = None

    def among(self, rows: Rows) -> Rows:
        if self.group is None:
            return rows
        if self.group not in rows.memo:
            groups, number = self.group
            rows.memo[self.group] = rows[groups.of(rows.positions) == number]
        return rows.memo[self.group]


def estimates(study: Study, fit: Fit, grids: Sequence[Grid], estimand: Estimand) -> list[Floats]:
    """Points by width, for each grid."""
    return _through_cache(
        study, (fit, estimand), grids, lambda new: _compute(study, fit, new, None, estimand)
    )


def refit_estimates(study: Study, fit: Fit, grids: Sequence[Grid], estimand: Estimand) -> list[Floats]:
    """As `estimates`, with NaN at each point that the refit cannot give."""

    def leniently(new: Sequence[Grid], points: Sequence[Ints]) -> list[Floats]:
        curves = [np.full((len(grid), estimand.query.width), np.nan) for grid in new]
        asked = [place for place, own in enumerate(points) if len(own)]
        try:
            found = _compute(study, fit, [new[at] for at in asked], [points[at] for at in asked], estimand)
        except Exception:  # noqa: BLE001 - such as an encoder that never met a rare number
            if len(new) > 1:
                return [leniently([grid], [own])[0] for grid, own in zip(new, points, strict=True)]
            if estimand.method == "pd" and len(points[0]) > 1:
                return [np.fmax(*(leniently(new, [half])[0] for half in np.array_split(points[0], 2)))]
            return curves
        for place, curve in zip(asked, found, strict=True):
            curves[place][points[place]] = curve
        return curves

    def compute(new: Sequence[Grid]) -> list[Floats]:
        return leniently(new, [np.flatnonzero(fit.knows(grid)) for grid in new])

    return _through_cache(study, (fit, estimand), grids, compute)


def ice_lines(study: Study, fit: Fit, rows: Rows, grids: Sequence[Grid], query: Query) -> list[Floats]:
    """Rows by points by width, for each grid."""

    def compute(new: Sequence[Grid]) -> list[Floats]:
        return fit.predictor.ice(rows, [grid.sweep for grid in new], query)

    return _through_cache(study, (fit, rows, query), grids, compute)


def _through_cache(
    study: Study,
    about: tuple[object, ...],
    grids: Sequence[Grid],
    compute: Callable[[list[Grid]], list[Floats]],
) -> list[Floats]:
    """All the grids that are new go to the model together, since a walk of the trees serves them all."""
    keys = [(about, grid.key) for grid in grids]
    found = study.cached_together(keys, lambda new: compute([grids[place] for place in new]))
    for values in found:
        values.flags.writeable = False
    return found


def _compute(
    study: Study, fit: Fit, grids: Sequence[Grid], points: Sequence[Ints] | None, estimand: Estimand
) -> list[Floats]:
    """At some of each grid's points, or at all."""
    rows, query, is_refit = estimand.among(fit.rows), estimand.query, points is not None
    points = [np.arange(len(grid)) for grid in grids] if points is None else points
    parts = [_part(study, grid, own) for grid, own in zip(grids, points, strict=True)]
    if not rows.total_weight:
        return [np.full((len(part), query.width), np.nan) for part in parts]
    if estimand.method == "pd":
        return fit.predictor.mean(rows, [part.sweep for part in parts], query)
    if estimand.method == "ale":
        return [ale(fit.predictor, rows, part, query, _level_order(study, part)) for part in parts]

    def ice(part: Grid, own: Query) -> Floats:
        """The user's fit keeps it for the next method or cut. The refits' would flood the cache."""
        if is_refit:
            return fit.predictor.ice(rows, [part.sweep], own)[0]
        return ice_lines(study, fit, rows, [part], own)[0]

    kept = (
        _kept(study, grid, estimand.cut or 0)[rows.offsets][:, own]
        for grid, own in zip(grids, points, strict=True)
    )
    return [
        twin_curve(partial(ice, part), rows, part, query, estimand.method, own)
        for part, own in zip(parts, kept, strict=True)
    ]


def _part(study: Study, grid: Grid, points: Ints) -> Grid:
    """The same object each time, since a grid keeps its encoding."""
    return (
        grid
        if len(points) == len(grid)
        else study.cached(("part", grid.key, points.tobytes()), lambda: grid[points])
    )


def _level_order(study: Study, grid: Grid) -> Floats | None:
    column = grid.column
    if not column.categorical:
        return None
    others = [other for other in study.features if other is not column]
    return study.cached(
        ("level order", column.position), lambda: order_levels(column, others, study.rows.positions)
    )


def _kept(study: Study, grid: Grid, cut: float) -> Bools:
    def compute() -> Bools:
        others = [column for column in ranked(study) if column is not grid.column][:TWIN_CONTEXT_COLUMNS]
        numbers = matrix([grid.column, *others], study.rows.positions)
        return kept_twins(numbers[:, 1:], numbers[:, 0], grid.numbers, cut, study.seed)

    return study.cached(("twins", grid.key, cut), compute)
