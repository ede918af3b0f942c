"""
Draws with no refit, by the delta method. A regression's error is split into independent sources, and a
deviation is how far one standard error of one source moves a mean.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import cached
from pdwidget.common.lazy import lazy
from pdwidget.common.scales import SCALES
from pdwidget.data.rows import Rows, spans
from pdwidget.data.sweep import Sweep
from pdwidget.inference.cox import strata_of, sums_by
from pdwidget.inference.draws import Draws
from pdwidget.inference.influence import MOST_SOURCES, Influence
from pdwidget.models.query import Query
from pdwidget.models.routes.base import BLOCK_CELLS
from pdwidget.models.routes.linear import Linear

STEP = 1e-5  # of a standard error: so short that a ratio of means is as good as linear over it
NUDGE = 1e-7  # of the margins' size, for the slope of the link
AREA_PARTS = 24
BINS_PER_UNIT = 64
SATURATED_MARGIN = 30  # this far from the usual log hazard, survival is 0 or 1


def deviations(influence: Influence, rows: Rows, sweep: Sweep, query: Query, left_out: float) -> Floats:
    """
    Sources by the query's width by points, for the mean over `rows`. They are a sample that leaves out
    this share of X, which is one more error, unless the rows' own influence already holds it.
    """
    weights, parts, of_reference = _shares(rows), [], None
    if query.quantity == "log_hazard":
        query, of_reference = _relative(influence, query)
    for of_rows, of_points in _designs(influence, rows, sweep, query):
        mean = _Mean(influence.route.parsed, of_rows, of_points, weights)
        values = mean.values(query)
        found = _through_coefficients(influence, mean, query, values)
        if of_reference is not None:
            found -= of_reference * (weights @ values).T
        if influence.cox and query.scale.timed:
            found += _through_hazard(influence, mean, query, values)
        if influence.holds_rows or left_out:
            of_mean = (values - (weights @ values)[:, None]).transpose(1, 2, 0) * weights[:, None, None]
            of_mean = of_mean.reshape(len(rows), -1)
            if influence.holds_rows:
                found += influence.summed(of_mean, rows.positions).reshape(found.shape)
            else:
                sampling = np.sqrt(left_out) * sums_by(rows.positions % MOST_SOURCES, of_mean, MOST_SOURCES)
                found = np.concatenate([found, sampling.reshape(-1, *found.shape[1:])])
        parts.append(found)
    return np.concatenate(parts, axis=2)


def _shares(rows: Rows) -> Floats:
    return (np.ones(len(rows)) if rows.weights is None else rows.weights) / rows.total_weight


def _relative(influence: Influence, query: Query) -> tuple[Query, Floats]:
    """The query for hazards that are relative to the mean log hazard, and the deviations of that mean."""
    assert influence.reference is not None
    design, logged = influence.route.design(influence.reference), query.untransformed
    mean = _Mean(influence.route.parsed, design, np.ones((1, design.shape[1])), _shares(influence.reference))
    values = mean.values(logged)
    found = _through_coefficients(influence, mean, logged, values)
    return query.relative_to((mean.weights @ values).item()), found


def draws(estimate: Floats, by_model: list[Floats], df: Floats) -> Draws:
    """
    From each model's deviations, whose series follow one another. A model's series
    are paired. Two models' are not, since neither covariance says how they vary together.
    """
    from scipy.linalg import block_diag

    # With more sources than means, a triangular factor gives the same covariance in fewer replicates.
    flat = [np.linalg.qr(own.reshape(len(own), -1), mode="r") for own in by_model]
    steps = np.vstack([np.zeros(estimate.size), STEP * block_diag(*flat)])
    return Draws(estimate + steps.reshape(-1, *estimate.shape), df, 1 / STEP, analytic=True)


def _designs(influence: Influence, rows: Rows, sweep: Sweep, query: Query) -> Iterator[tuple[Floats, Floats]]:
    """As `LinearRoute.factored`, for a few points at a time."""
    route = influence.route
    if sweep.per_row:
        for point in range(len(sweep)):
            design = route.parsed.columns(
                route.encoding.frame(sweep[np.full(len(rows), point)].applied(rows))
            )
            yield design, np.ones((1, design.shape[1]))
        return
    of_rows, of_points = route.factored(rows, sweep)
    for span in spans(len(sweep), BLOCK_CELLS // 8 // (len(rows) * query.width)):
        yield of_rows, of_points[span]


@dataclass(frozen=True, eq=False)
class _Mean:
    """The design of row i at point g is `of_rows[i] * of_points[g]`."""

    model: Linear
    of_rows: Floats
    of_points: Floats
    weights: Floats  # they sum to 1

    @lazy
    def margins(self) -> Floats:
        """Points by rows by margins."""
        by_margin = [(self.of_points * own) @ self.of_rows.T for own in self.model.coefficients.T]
        return np.stack(by_margin, axis=-1) + self.model.intercepts

    def values(self, query: Query, nudge: Floats | float = 0.0) -> Floats:
        """Points by rows by the query's width."""
        return query.transformed(self.model.readout(query)(self.margins + nudge))

    def slopes(self, query: Query, values: Floats, margin: int = 0) -> Floats:
        """Of each of the `values`, in one margin. Taken numerically, they serve any link and scale."""
        step = NUDGE * (np.abs(self.margins[..., margin]).max() or 1)
        return (self.values(query, step * np.eye(self.margins.shape[-1])[margin]) - values) / step

    def survival_slopes(self, times: tuple[float, ...], weights: Floats) -> Floats:
        """
        Times by points: the slopes of survival, summed with these weights (points by rows) of one stratum.
        The rows are first shared out between evenly spaced margins, which are far fewer.
        """
        from scipy.special import xlogy

        if not weights.any():
            return np.zeros((len(times), len(weights)))
        typical = self.margins[np.unravel_index(weights.argmax(), weights.shape)]
        margins = self.margins[..., 0]
        middle = np.median(margins[0])
        margins = np.clip(margins, middle - SATURATED_MARGIN, middle + SATURATED_MARGIN)
        places = (margins - margins.min()) * BINS_PER_UNIT
        bins, count = places.astype(np.intp), int(places.max()) + 2
        above, cells = weights * (places - bins), (bins + count * np.arange(len(bins))[:, None]).ravel()
        shares = sum(
            np.bincount(cells + step, own.ravel(), count * len(bins))
            for step, own in enumerate([weights - above, above])
        )
        binned = np.tile(typical, (count, 1))
        binned[:, 0] = margins.min() + np.arange(count) / BINS_PER_UNIT
        survival = self.model.readout(Query(SCALES["surv"], times=times))(binned)
        return np.asarray(xlogy(survival, survival).T @ np.reshape(shares, (-1, count)).T)


def _through_coefficients(influence: Influence, mean: _Mean, query: Query, values: Floats) -> Floats:
    found = np.zeros((len(influence.coefficients), query.width, len(values)))
    for margin, own in enumerate(np.moveaxis(influence.coefficients, 2, 0)):
        if own.any():
            slopes = mean.slopes(query, values, margin).swapaxes(1, 2) * mean.weights
            gradient = (slopes.reshape(-1, len(mean.weights)) @ mean.of_rows).reshape(
                len(values), query.width, -1
            )
            gradient *= mean.of_points[:, None]
            if not margin and mean.model.reference is not None and query.quantity in ("log_hazard", "score"):
                gradient -= slopes.sum(axis=2, keepdims=True) * mean.model.reference
            found += np.tensordot(own, gradient, (1, 2)).swapaxes(1, 2)
    return found


def _through_hazard(influence: Influence, mean: _Mean, query: Query, values: Floats) -> Floats:
    """A change in the log of the baseline hazard at a time moves a prediction there as the margin does."""
    assert influence.cox is not None
    times, widths = query.times, np.eye(query.width)
    if query.quantity == "rmst":
        # The area under the survival curve, by the midpoint rule.
        edges = np.union1d([0, *times], np.linspace(0, max(times), AREA_PARTS + 1))
        widths = np.diff(edges)[:, None] * (edges[1:, None] <= np.array(times))
        times = tuple((edges[1:] / 2 + edges[:-1] / 2).tolist())
        gradient_of = partial(mean.survival_slopes, times)
    else:
        gradient_of = partial(np.einsum, "prt,pr->tp", mean.slopes(query, values))
    strata = strata_of(mean.margins)
    found = np.zeros((len(influence.coefficients), widths.shape[1], len(values)))
    for number in influence.cox.strata:
        gradient = gradient_of(mean.weights * (strata == number))
        own = cached((influence, number, times), partial(influence.on_log_hazard, number, times))
        found += np.tensordot(own, widths[:, :, None] * gradient[:, None], 1)
    return found
