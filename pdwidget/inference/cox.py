"""Each row's influence on an unpenalised Cox model: on its coefficients, and on Breslow's hazard."""

from dataclasses import dataclass

import numpy as np

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.lazy import lazy
from pdwidget.common.scales import SCALES
from pdwidget.data.dataset import Dataset
from pdwidget.models.links import Hazards
from pdwidget.models.query import Query
from pdwidget.models.routes.linear import Linear, LinearRoute
from pdwidget.models.survival_links import Stratified

SOLVED = 0.05  # of a standard error: how far the rows' own estimate may lie from the model's
SAME_HAZARD = 0.02
DIVERGED = 20  # times the error that the rows' influence gives


@dataclass(frozen=True, eq=False)
class Stratum:
    """The rows that share a baseline hazard. A row is at risk after its entry, up to and at its time."""

    design: Floats  # centred
    risk: Floats  # exp(design @ coefficients)
    weights: Floats
    event: Bools  # False where the weight is 0
    time: Floats
    entry: Floats
    efron: bool

    @lazy
    def times(self) -> Floats:
        """Of events."""
        return np.unique(self.time[self.event])

    @lazy
    def _span(self) -> tuple[Ints, Ints]:
        """Each row is at risk from the first of these places among `times`, up to before the second."""
        return self.times.searchsorted(self.entry, "right"), self.times.searchsorted(self.time, "right")

    @lazy
    def _event_places(self) -> Ints:
        return self._span[1][self.event] - 1

    @lazy
    def _terms(self) -> Floats:
        """What each row adds to a risk set: its weighted risk, and that times its design."""
        return (self.weights * self.risk)[:, None] * np.column_stack([np.ones(len(self.risk)), self.design])

    @lazy
    def _at_risk(self) -> Floats:
        """By time, the sums of `_terms`."""
        entering, leaving = (sums_by(places, self._terms, len(self.times) + 1) for places in self._span)
        return np.cumsum((leaving - entering)[::-1], axis=0)[::-1][1:]

    @lazy
    def _events(self) -> Floats:
        return np.bincount(self._event_places, self.weights[self.event], len(self.times)).astype(float)

    def _while_at_risk(self, steps: Floats, until: float = np.inf) -> Floats:
        """For each row, the sum of some steps, one for each time."""
        totals = np.concatenate([np.zeros((1, *steps.shape[1:])), np.cumsum(steps, axis=0)])
        first, last = (np.minimum(own, self.times.searchsorted(until, "right")) for own in self._span)
        return np.asarray(totals[last] - totals[first])

    def scores(self) -> tuple[Floats, Floats]:
        """The rows' weighted score residuals, and the information matrix (Therneau and Grambsch 2000)."""
        count, places = len(self.times), self._event_places
        tied = np.bincount(places, minlength=count)
        # One entry for each event. Efron's takes a growing share of the tied events out of the risk set.
        at = np.repeat(np.arange(count), tied)
        shares = self.efron * (np.arange(len(at)) - (np.cumsum(tied) - tied)[at]) / tied[at]
        sums = self._at_risk[at] - shares[:, None] * sums_by(places, self._terms[self.event], count)[at]
        weights, means = (self._events / tied)[at], sums[:, 1:] / sums[:, :1]
        steps = (weights / sums[:, 0])[:, None] * np.column_stack([np.ones(len(at)), means])
        expected = self._while_at_risk(sums_by(at, steps, count))
        expected[self.event] -= sums_by(at, shares[:, None] * steps, count)[places]
        residuals = -self.risk[:, None] * (self.design * expected[:, :1] - expected[:, 1:])
        residuals[self.event] += self.design[self.event] - (sums_by(at, means, count) / tied[:, None])[places]
        information = (self._terms[:, 1:].T * expected[:, 0]) @ self.design - (means.T * weights) @ means
        return self.weights[:, None] * residuals, information

    def hazard(self, time: float) -> float:
        """Breslow's cumulative hazard, where the centred design is 0."""
        return float((self._events / self._at_risk[:, 0])[self.times <= time].sum())

    def log_hazard_influence(self, time: float) -> tuple[Floats, Floats]:
        """Of each row while the coefficients stay; and the gradient in the coefficients."""
        if not (hazard := self.hazard(time)):
            return np.zeros(len(self.risk)), np.zeros(self.design.shape[1])
        size = self._at_risk[:, 0]
        steps = self._events / size**2
        influence = -self.risk * self._while_at_risk(steps, time)
        influence[self.event] += (self.time[self.event] <= time) / size[self._event_places]
        gradient = -(steps * (self.times <= time)) @ self._at_risk[:, 1:]
        return self.weights * influence / hazard, gradient / hazard


@dataclass(frozen=True, eq=False)
class CoxFit:
    estimated: Bools  # the columns of the design that have a coefficient, and do not number the strata
    centre: Floats  # of the whole design
    strata: dict[int, tuple[Ints, Stratum]]  # by number: its rows, and their risk sets
    dfbeta: Floats  # rows by estimated coefficients
    covariance: Floats  # the inverse of the information

    def log_hazard_influence(self, number: int, time: float) -> tuple[Ints, Floats, Floats]:
        """A stratum's rows, then as for `Stratum`, but for the hazard where the whole design is 0."""
        rows, stratum = self.strata[number]
        influence, of_estimated = stratum.log_hazard_influence(time)
        gradient = -self.centre
        gradient[self.estimated] += of_estimated
        return rows, influence, gradient


def is_cox(model: Linear) -> bool:
    return isinstance(model.link, Hazards | Stratified)


def strata_of(margins: Floats) -> Ints:
    return np.rint(margins[..., 1:].sum(axis=-1)).astype(np.intp)


def cox_fit(route: LinearRoute, data: Dataset, entry: Floats | None, *, efron: bool) -> CoxFit | None:
    """None unless these rows give the model's coefficients and hazard, which shows that they are its own."""
    assert data.outcome is not None
    model, design, (event, time) = route.parsed, route.design(data.rows), data.outcome.survival
    margins = design @ model.coefficients + model.intercepts
    estimated, centre = model.coefficients[:, 0] != 0, design.mean(axis=0)
    centred = design[:, estimated] - centre[estimated]
    weights = np.ones(len(time)) if data.weights is None else data.weights
    entered = np.full(len(time), -np.inf) if entry is None else entry
    risk, event = np.exp(centred @ model.coefficients[estimated, 0]), event & (weights > 0)
    numbers = strata_of(margins)
    strata: dict[int, tuple[Ints, Stratum]] = {}
    scores, information = np.zeros(centred.shape), np.zeros((centred.shape[1],) * 2)
    for number in np.unique(numbers).tolist():
        rows = np.flatnonzero(numbers == number)
        stratum = Stratum(
            centred[rows], risk[rows], weights[rows], event[rows], time[rows], entered[rows], efron
        )
        if stratum.event.any():
            strata[number] = rows, stratum
            scores[rows], own = stratum.scores()
            information += own
    if not (strata and (information.diagonal() > 0).all()):
        return None
    # Inverted as correlations, since the columns' units may differ vastly.
    units = np.outer(*[np.sqrt(information.diagonal())] * 2)
    covariance = np.linalg.pinv(information / units, hermitian=True) / units
    dfbeta = scores @ covariance
    errors = np.linalg.norm(dfbeta, axis=0)
    # Where a level has no events, its coefficient runs to infinity, and only the information shows it.
    ratios = np.sqrt(covariance.diagonal() * weights.mean()) / errors
    diverges = ratios > DIVERGED
    if not (diverges | (np.abs(dfbeta.sum(axis=0)) <= SOLVED * errors)).all():
        return None
    dfbeta[:, diverges] *= ratios[diverges]
    if not _has_hazard(model, margins, *next(iter(strata.values()))):
        return None
    return CoxFit(estimated, centre, strata, dfbeta, covariance)


def _has_hazard(model: Linear, margins: Floats, rows: Ints, stratum: Stratum) -> bool:
    """Times in other units give the same coefficients, but not this."""
    time = float(stratum.times[len(stratum.times) // 2])
    own = model.readout(Query(SCALES["cumhaz"], times=(time,)))(margins[rows[:1]]).item()
    return bool(np.isclose(stratum.hazard(time) * stratum.risk[0], own, SAME_HAZARD, 0))


def sums_by(codes: Ints, values: Floats, count: int) -> Floats:
    """The rows of a matrix, summed for each code below `count`."""
    width = values.shape[1]
    cells = (codes[:, None] * width + np.arange(width)).ravel()
    return np.bincount(cells, values.ravel(), count * width).reshape(count, width).astype(float, copy=False)
