"""
A band over time follows a probability close to 0 and 1, where its error is skewed. The error of the log of
the cumulative hazard is much nearer to normal, so the band is made there (Borgan and Liestol 1990).
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.inference.draws import Draws
from pdwidget.inference.intervals import Interval, interval

Function = Callable[[Floats], Floats]

_OF_RISK: tuple[Function, Function] = (lambda risk: -np.log1p(-risk), lambda hazard: -np.expm1(-hazard))
# For each scale, the way to a cumulative hazard and back.
CUMULATIVE_HAZARDS: dict[str, tuple[Function, Function]] = {
    "surv": (lambda survival: -np.log(survival), lambda hazard: np.exp(-hazard)),
    "risk": _OF_RISK,
    "incidence": _OF_RISK,
    "cumhaz": (np.positive, np.positive),
}


def log_hazard_band(draws: Draws, level: float, scale: str) -> Interval:
    """It is simultaneous, and is left out where a probability is 0 or 1."""
    to_hazard, back = CUMULATIVE_HAZARDS[scale]
    with np.errstate(divide="ignore", invalid="ignore"):
        logs = draws.map(lambda values: np.log(to_hazard(values)))
    logs = replace(logs, values=np.where(np.isfinite(logs.values), logs.values, np.nan), logged=True)
    band = interval(logs, level, simultaneous=True)
    lower, upper = np.sort([back(band.lower), back(band.upper)], axis=0)
    return replace(band, estimate=draws.estimate, lower=lower, upper=upper)
