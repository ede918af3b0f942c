"""One method's curves for one fit, from the cache where possible. Refits share the user's fit's code."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.cache import briefly, cached, cached_together, is_cached
from pdwidget.common.methods import METHODS
from pdwidget.data.grid import Grid
from pdwidget.data.groups import NOTHING_SET, Group, Intervention
from pdwidget.data.rows import Rows
from pdwidget.data.sampling import sample
from pdwidget.effects.registry import CURVE_FUNCTIONS
from pdwidget.explainer.explained import ExplainedModel
from pdwidget.explainer.rankings import ranked
from pdwidget.explainer.state import ExplainerState
from pdwidget.inference.learner import Refit
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query


@dataclass(frozen=True)
class Estimand:
    """What a curve is of, apart from the feature. It has a series for each class or horizon of its query."""

    model: ExplainedModel
    query: Query
    method: str = "pd"
    cut: float | None = None  # for twins
    group: Group | None = None
    at: Intervention = NOTHING_SET
    most_rows: int | None = None  # for a provisional curve

    def sample(self, state: ExplainerState) -> Rows:
        """Of all the groups."""
        return state.rows_by(self.group.feature if self.group else None)

    def among(self, rows: Rows) -> Rows:
        """Those of some rows that its mean runs over, as the model gets them."""
        return self.at.applied(rows if self.group is None else self.group.among(rows))


def estimates(state: ExplainerState, estimand: Estimand, grids: Sequence[Grid]) -> list[Floats]:
    """Points by width, for each grid."""
    predictor, rows = estimand.model.predictor, estimand.sample(state)
    if estimand.most_rows:
        rows = rows if estimand.group is None else estimand.group.among(rows)
        predictor, rows = predictor.stacked, sample(rows, estimand.most_rows, state.seed, "provisional")
    return _through_cache(estimand, grids, lambda new: _compute(state, estimand, new, predictor, rows))


def is_estimated(estimand: Estimand, grid: Grid) -> bool:
    return is_cached((estimand, grid.key))


def refit_estimates(
    state: ExplainerState, estimand: Estimand, grids: Sequence[Grid], refit: Refit
) -> list[Floats]:
    """As `estimates`, with NaN at each point that the refit cannot give."""

    def leniently(new: Sequence[Grid], points: Sequence[Ints], rows: Rows) -> list[Floats]:
        curves = [np.full((len(grid), estimand.query.width), np.nan) for grid in new]
        asked = [place for place, own in enumerate(points) if len(own)]
        parts = [_part(new[at], points[at]) for at in asked]
        try:
            found = _compute(state, estimand, parts, refit.predictor, rows)
        except Exception:  # noqa: BLE001 - such as an encoder that never met a rare number
            if len(new) > 1:
                return [leniently([grid], [own], rows)[0] for grid, own in zip(new, points, strict=True)]
            if METHODS[estimand.method].pointwise and len(points[0]) > 1:
                return [np.fmax(*(leniently(new, [half], rows)[0] for half in np.array_split(points[0], 2)))]
            return curves
        for place, curve in zip(asked, found, strict=True):
            curves[place][points[place]] = curve
        return curves

    def compute(new: Sequence[Grid]) -> list[Floats]:
        if not all(len(refit.points_met(own.grid, state.training)) for own in estimand.at.values):
            return [np.full((len(grid), estimand.query.width), np.nan) for grid in new]
        with briefly():
            rows = refit.rows_in(estimand.sample(state), state.data, state.training, state.seed)
            curves = leniently(new, [refit.points_met(grid, state.training) for grid in new], rows)
        quantity, final = estimand.query.quantity, estimand.model.model.final
        if quantity == "mortality" or (quantity == "score" and final.scores_mortality):
            # It is a sum over event times, of which a refit has fewer than the model.
            share = refit.share_of_event_times(state.training)
            return [curve / share for curve in curves]
        return curves

    return _through_cache((estimand, refit), grids, compute)


def _through_cache(
    about: Hashable, grids: Sequence[Grid], compute: Callable[[list[Grid]], list[Floats]]
) -> list[Floats]:
    """All the grids that are new go to the model together, since a walk of the trees serves them all."""
    keys = [(about, grid.key) for grid in grids]
    found = cached_together(keys, lambda new: compute([grids[place] for place in new]))
    for values in found:
        values.flags.writeable = False
    return found


def _compute(
    state: ExplainerState, estimand: Estimand, grids: Sequence[Grid], predictor: Predictor, drawn: Rows
) -> list[Floats]:
    method, group = estimand.method, estimand.group
    whole, rows = estimand.sample(state), estimand.among(drawn)
    if not rows.total_weight:
        return [np.full((len(grid), estimand.query.width), np.nan) for grid in grids]
    features = ranked(state) if METHODS[method].twins else state.features
    shared = {"sample": whole, "group": group, "features": features, "cut": estimand.cut, "seed": state.seed}
    return CURVE_FUNCTIONS[method](predictor, rows, grids, estimand.query, **shared)


def _part(grid: Grid, points: Ints) -> Grid:
    """The same object each time, so that its encoding is found again."""
    return grid if len(points) == len(grid) else cached((grid.key, points.tobytes()), lambda: grid[points])
