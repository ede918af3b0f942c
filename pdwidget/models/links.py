"""From a model's margins (the sum of its trees or terms) to each quantity."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.polynomial import chebyshev

from pdwidget.common.arrays import Bools, Floats, Ints
from pdwidget.common.cache import cached_together
from pdwidget.common.lazy import lazy
from pdwidget.data.risk_sets import step_values, step_widths
from pdwidget.models.query import Query

PROBABILITY_CLIP = 0.001
LARGEST_EXPONENT = 700
PIECES_PER_UNIT = 8
_NODES = chebyshev.chebpts1(8) / 2


@dataclass(frozen=True)
class Readout:
    """
    Which margins a query needs, and the function of them (on the last axis) that answers it.
    It may overwrite them: fresh memory for each step would cost more than the arithmetic.
    """

    margins: list[int]
    finish: Callable[[Floats], Floats] = np.asarray
    linear: bool = True

    def __call__(self, all_margins: Floats) -> Floats:
        wants_all = self.margins == list(range(all_margins.shape[-1]))
        return self.finish(all_margins if wants_all else all_margins[..., self.margins])


def clipped_logodds(p: Floats) -> Floats:
    p = np.clip(p, PROBABILITY_CLIP, 1 - PROBABILITY_CLIP)
    return np.log(p / (1 - p))


def sigmoid(margins: Floats, factors: Floats | float = 1.0, out: Floats | None = None) -> Floats:
    """Several times as fast as SciPy's `expit`, because NumPy's `exp` is vectorised."""
    with np.errstate(over="ignore"):
        values = np.multiply(margins, -factors, out=out, dtype=float)
        np.exp(values, out=values)
    values += 1
    return np.reciprocal(values, out=values)


@dataclass(frozen=True)
class Link:
    """Each output is `inverse` of its own margin."""

    inverse: Callable[[Floats], Floats] | None = None

    def readout(self, query: Query, count: int) -> Readout:
        outputs = list(query.outputs)
        if query.quantity == "logodds":
            return Readout(outputs, clipped_logodds, linear=False)
        if self.inverse is None or query.quantity in ("margin", "log_hazard"):
            return Readout(outputs)
        return Readout(outputs, self.inverse, linear=False)


IDENTITY = Link()
LOG = Link(np.exp)


@dataclass(frozen=True)
class Logit(Link):
    """One margin for two classes, or else an independent margin per class."""

    slope: float = 1.0

    def readout(self, query: Query, count: int) -> Readout:
        margins = [0] if count == 1 else list(query.outputs)
        signs = np.array([-1.0 if count == 1 and output == 0 else 1.0 for output in query.outputs])
        factors = signs if query.quantity == "score" else signs * self.slope
        if query.quantity == "response":
            fits = len(margins) == len(factors)
            return Readout(margins, lambda raw: sigmoid(raw, factors, raw if fits else None), linear=False)
        return Readout(margins, lambda raw: raw * factors)


@dataclass(frozen=True)
class Softmax(Link):
    def readout(self, query: Query, count: int) -> Readout:
        if query.quantity == "score":
            return Readout(list(query.outputs))
        finish = _softmax if query.quantity == "response" else _against_the_rest
        return Readout(list(range(count)), partial(finish, outputs=list(query.outputs)), linear=False)


def _shifted_exponentials(margins: Floats) -> tuple[Floats, Floats]:
    # NumPy reduces a short last axis slowly, so the classes go first.
    by_class = np.ascontiguousarray(np.moveaxis(margins, -1, 0))
    top = by_class.max(axis=0)
    return np.exp(by_class - top), top


def _softmax(margins: Floats, outputs: list[int]) -> Floats:
    powers, _ = _shifted_exponentials(margins)
    return np.moveaxis(powers[outputs] / powers.sum(axis=0), 0, -1)


def _against_the_rest(margins: Floats, outputs: list[int]) -> Floats:
    logodds = margins[..., outputs]
    for column, output in enumerate(outputs):
        powers, top = _shifted_exponentials(np.delete(margins, output, axis=-1))
        logodds[..., column] -= top + np.log(powers.sum(axis=0))
    return logodds


@dataclass(frozen=True, kw_only=True)
class Cumulative(Link):
    """
    Ordered classes: `cdf` of margin k is the probability of a class above the k-th. Two classes have one
    margin, as in a probit model, and it is their score.
    """

    cdf: Callable[[Floats], Floats]

    def readout(self, query: Query, count: int) -> Readout:
        if query.quantity == "score" and count == 1:
            return Logit().readout(query, count)
        return Readout(list(range(count)), partial(self._shares, query=query), linear=False)

    def _shares(self, margins: Floats, query: Query) -> Floats:
        shares = -np.diff(self.cdf(margins), axis=-1, prepend=1, append=0)[..., list(query.outputs)]
        return clipped_logodds(shares) if query.quantity == "logodds" else shares


def logistic(classes: int) -> Link:
    return Logit() if classes <= 2 else Softmax()


@dataclass(frozen=True, eq=False, kw_only=True)
class Hazards(Link):
    """Proportional hazards: H(t) is `baseline` at t, times exp(margin)."""

    times: Floats
    baseline: Floats
    is_event_time: Bools | None = None  # of all strata, if it is the baseline of one

    def readout(self, query: Query, count: int) -> Readout:
        if query.quantity in ("score", "log_hazard"):
            return Readout([0])
        if query.quantity == "rmst":
            return Readout([0], partial(self._rmst, horizons=query.times), linear=False)
        if query.quantity == "mortality":
            events = (
                np.diff(self.baseline, prepend=0) > 0 if self.is_event_time is None else self.is_event_time
            )
            hazards = self.baseline[events].sum(keepdims=True)
        else:
            hazards = step_values(self.times, self.baseline, query.times, before=0)
        if query.quantity == "surv":
            return Readout([0], lambda raw: np.exp(np.exp(raw) * -hazards), linear=False)
        return Readout([0], lambda raw: np.exp(raw) * hazards, linear=False)

    def _rmst(self, margins: Floats, horizons: tuple[float, ...]) -> Floats:
        """
        The area is a sum over all the times, but also a smooth function of the one margin. A short polynomial
        for each piece of the margins' range gives it to rounding error, whatever the number of times.
        """
        places = np.clip(margins[..., 0], -LARGEST_EXPONENT, LARGEST_EXPONENT) * PIECES_PER_UNIT
        middles = np.rint(np.where(np.isnan(places), 0, places))
        offsets, first = (places - middles)[..., None], int(middles.min())
        pieces = (middles - first).astype(np.intp)
        used = np.flatnonzero(np.bincount(pieces.ravel()))
        keys = [(self._key, horizons, first + piece) for piece in used.tolist()]
        terms = np.zeros((used[-1] + 1, len(_NODES), len(horizons)))
        terms[used] = cached_together(keys, lambda new: self._polynomials(first + used[new], horizons))
        areas = np.zeros((*pieces.shape, len(horizons)))
        for of_power in terms.swapaxes(0, 1):
            areas *= offsets
            areas += of_power.take(pieces, axis=0)
        return areas

    @lazy
    def _key(self) -> object:
        """For the cache, where links would compare by their `inverse` alone."""
        return object()

    def _polynomials(self, middles: Ints, horizons: tuple[float, ...]) -> Iterator[Floats]:
        """For each piece: powers, from the highest, by horizons."""
        count = self.times.searchsorted(max(horizons))
        widths, hazards = step_widths(self.times[:count], horizons), np.append(0, self.baseline[:count])
        for middle in middles:
            with np.errstate(over="ignore"):
                areas = np.exp(np.outer(-np.exp((middle + _NODES) / PIECES_PER_UNIT), hazards)) @ widths
            yield np.linalg.solve(np.vander(_NODES), areas)
