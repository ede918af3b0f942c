"""
Whether refits are of the model's own learner and rows. If they are not, their spread is no error of its.

Predictions here are arrays of set by row by output. There are two sets of rows: real ones, and ones whose
features are shuffled, which tell apart learners that fit every real row exactly.
"""

from collections.abc import Callable, Iterator

import numpy as np

from pdwidget.common.arrays import Floats

ROUNDING = 1e-6  # of the predictions' size
NEGLIGIBLE = 0.15  # of the sampling error: so small a difference changes no band
OUTSIDE_SPREAD = 3

# A random learner's model should lie as far from the mean of other fits as they do themselves. It passes
# once it is within USUAL times their distance. It fails beyond FAR times that and, after so many fits, so
# many standard deviations. `python -m tests.benchmarks reproduction` measures both kinds of mistake.
USUAL, FAR = 1.05, 1.1
DEVIATIONS = {8: 12.0, 24: 4.5}
MOST_FITS = max(DEVIATIONS)


def agrees(model: Floats, other: Floats) -> bool:
    return bool((_distance(model, other) <= _rounding(model)).all())


def reproduces(model: Floats, fits: Iterator[Floats], resampled: Callable[[], Floats | None]) -> bool:
    """
    `fits` are of the learner on all the rows: the first in their given order and with the model's own seed,
    and each later one with another order and seed. `resampled()` is of a bootstrap sample.
    """
    first, rounding = next(fits), _rounding(model)
    if agrees(model, first):
        return True
    # The model's own seed would bring a fit on other rows nearer than chance does, so the first is left out.
    others = np.array([next(fits)])
    for count in range(2, MOST_FITS + 1):
        others = np.append(others, [next(fits)], axis=0)
        own = _distance(others, others.mean(axis=0)) / np.sqrt(1 - 1 / count)
        away = _distance(model, others.mean(axis=0)) / np.sqrt(1 + 1 / count) - rounding
        usual = own.mean(axis=0)
        if (away <= USUAL * usual).all():
            return True
        limit = np.maximum(FAR * usual, usual + DEVIATIONS.get(count, 0) * own.std(axis=0, ddof=1))
        if count in DEVIATIONS and (away > limit).any():
            # A learner that tunes itself may make a rare choice, or a solver stop elsewhere.
            nearest = _distance(model, np.append(others, [first], axis=0)).min(axis=0)
            error = 0 if (other := resampled()) is None else _distance(first, other)
            return bool((nearest <= NEGLIGIBLE * error + rounding).all())
    return True


def lies_among(model: Floats, refits: Floats, fits: Iterator[Floats]) -> bool:
    """The looser test, for a user's own function. A subsample's fit may be shrunk, and a full one is not."""
    centre = refits.mean(axis=0)
    spread = _distance(refits, centre).mean(axis=0) / np.sqrt(1 - 1 / len(refits))
    limit = OUTSIDE_SPREAD * spread + _rounding(model)
    return bool((_distance(model, centre) <= limit).all() or (_distance(model, next(fits)) <= limit).all())


def _distance(one: Floats, other: Floats) -> Floats:
    """The root mean square in each set of rows."""
    differences = one - other
    flat = differences.reshape(*differences.shape[:-2], -1)
    return np.asarray(np.hypot.reduce(flat, axis=-1, initial=0) / np.sqrt(flat.shape[-1]))


def _rounding(model: Floats) -> Floats:
    return ROUNDING * _distance(model, np.zeros(1))
