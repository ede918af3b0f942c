"""
The error of a probability or a rate is skewed, and that of its logit or logarithm is much nearer to normal.
So its interval is made there, by the delta method, and taken back. A ratio's is made on the log scale, but
that holds too seldom in the far tails that a simultaneous band reaches, so there it follows its two means.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pdwidget.common.arrays import Bools, Floats
from pdwidget.inference.draws import Draws

ANGLES = np.linspace(0, 2 * np.pi, 64, endpoint=False)[:, None, None]


class Pivot(NamedTuple):
    """What is taken to be normal. For a difference, it is 0 where the difference is."""

    estimate: Floats
    se: Floats
    limits: Callable[[Floats], tuple[Floats, Floats]]  # of the draws, so many standard errors from it


def pivot_of(
    draws: Draws, deviations_of: Callable[[Floats], Floats], reach: Floats, *, simultaneous: bool
) -> Pivot:
    """The norms of `deviations_of` some values are their standard errors. `reach` is the t of 95%."""
    estimate, se = draws.estimate, norms(deviations_of(draws.values))
    plain = Pivot(estimate, se, lambda t: (estimate - t * se, estimate + t * se))
    follows_means = (
        (simultaneous and draws.subtracted is not None) if draws.logged else draws.link is not None
    )
    if not follows_means:
        return plain
    terms = (
        [draws.values] if draws.subtracted is None else [draws.values + draws.subtracted, draws.subtracted]
    )
    terms = [np.exp(own) for own in terms] if draws.logged else terms
    means, steps = (
        np.array([own[0] for own in terms]),
        np.stack([deviations_of(own) for own in terms], axis=1),
    )
    ceiling = 1 if draws.link == "logit" else np.inf
    room, error = np.minimum(means, ceiling - means).min(axis=0), reach * norms(steps).max(axis=0)
    if draws.link is None:
        return _either(room > 2 * error, _of_difference(means, steps, np.log), plain)  # Fieller's
    # A mean within about a standard error of a bound is moved that far from it, or its logarithm's error
    # would have no limit. One pad serves both means of a difference, so that equal means stay equal.
    pad = np.maximum(error / 2 - room, 0)
    above, below = means + pad, ceiling - means + pad
    linked, steps = np.log(above / below if ceiling == 1 else above), steps / above + steps / below

    def back(values: Floats) -> Floats:
        return ((1 + 2 * pad) / (1 + np.exp(-values)) if ceiling == 1 else np.exp(values)) - pad

    if draws.logged:
        return _either(pad == 0, _of_difference(linked, steps, lambda own: np.log(back(own))), plain)
    if draws.subtracted is None:
        error = norms(steps[:, 0])
        return Pivot(linked[0], error, lambda t: (back(linked[0] - t * error), back(linked[0] + t * error)))
    return _of_difference(linked, steps, back)


def _either(is_first: Bools, first: Pivot, second: Pivot) -> Pivot:
    """A ratio's ellipse must keep clear of 0, where it would have no limit."""

    def limits(t: Floats) -> tuple[Floats, Floats]:
        own = np.array(first.limits(t))
        lower, upper = np.where(is_first & np.isfinite(own).all(axis=0), own, second.limits(t))
        return lower, upper

    estimate, se = np.where(is_first, first[:2], second[:2])
    return Pivot(estimate, se, limits)


def _of_difference(linked: Floats, steps: Floats, back: Callable[[Floats], Floats]) -> Pivot:
    """Its limits are the least and greatest differences on the two means' confidence ellipse."""
    deviations = steps[:, 0] - steps[:, 1]
    se = norms(deviations)
    direction = deviations / np.where(se > 0, se, 1)
    along = np.einsum("r...,r...->...", steps[:, 1], direction)
    across = norms(steps[:, 1] - along * direction)

    def limits(t: Floats) -> tuple[Floats, Floats]:
        shared = t * (along * np.cos(ANGLES) + across * np.sin(ANGLES))
        differences = back(linked[0] + shared + t * se * np.cos(ANGLES)) - back(linked[1] + shared)
        return differences.min(axis=0), differences.max(axis=0)

    return Pivot(linked[0] - linked[1], se, limits)


def norms(deviations: Floats) -> Floats:
    """Scaled first, because the squares of very small or very large units would not fit in a float."""
    largest = np.abs(deviations).max(axis=0, initial=np.finfo(float).tiny)
    scaled = deviations / largest
    return np.asarray(largest * np.sqrt(np.einsum("r...,r...->...", scaled, scaled)))
