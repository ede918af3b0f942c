"""A contrast is a function of draws, so it works with every kind of interval."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.inference.draws import Draws

ROUNDING = 1e-12  # of a mean, as a share of its size


def _logit(p: Floats) -> Floats:
    return np.log(p / (1 - p))


# A ratio is a difference of logarithms, and its interval is made on that scale.
_LOGARITHMS: dict[str, Callable[[Floats], Floats]] = {"ratio": np.log, "odds_ratio": _logit}


def contrast(to: Draws, reference: Draws, kind: str = "difference") -> Draws:
    """
    The "difference", "ratio" or "odds_ratio" of two parts of the same draws, which broadcast.

    A centred curve is `contrast(draws, draws.take(points=[0]))`, and one group against another is
    `contrast(draws.take([1]), draws.take([0]))`. The difference of two ratios' draws is their ratio.
    """
    # An odds ratio, or a ratio on a log link, is already a difference on the scale of its pivot.
    keeps_means = to.link != "log" if kind == "ratio" else kind == "difference" and to.link is not None
    keeps_means &= to.subtracted is None
    link = to.link if keeps_means else None
    if kind != "difference":
        to, reference = (_logged(own, _LOGARITHMS[kind]) for own in (to, reference))
    values = to.values - reference.values
    return replace(
        to,
        values=values,
        df=np.minimum(to.df, reference.df),
        bounds=(to.bounds[0] - reference.bounds[1], to.bounds[1] - reference.bounds[0]),
        link=link,
        subtracted=np.broadcast_to(reference.values, values.shape) if keeps_means else None,
    )


def without_rounding(draws: Draws, size: float) -> Draws:
    """An additive model gives all groups one contrast. The rounding errors in that must not be tested."""
    is_zero = ~(np.abs(draws.values) > ROUNDING * size).any(axis=0)
    return replace(draws, values=np.where(is_zero & ~np.isnan(draws.values), 0, draws.values))


def _logged(draws: Draws, logarithm: Callable[[Floats], Floats]) -> Draws:
    """A mean that is not positive has no ratio."""
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = logarithm(draws.values)
    logs = np.where(np.isfinite(logs), logs, np.nan)
    return replace(draws, values=logs, bounds=(-np.inf, np.inf), logged=True)
