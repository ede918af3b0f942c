"""The kinds of contrast, and the scales on which each has a meaning."""

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import Scale

CONTRASTS = {"difference": "Difference", "ratio": "Ratio", "odds_ratio": "Odds ratio", "slope": "Slope"}
RATIOS = ("ratio", "odds_ratio")


def ratios(values: Floats, reference: int) -> Floats:
    """To one of the points on the last axis. A value that is not positive has none."""
    positive = np.where(values > 0, values, np.nan)
    return np.asarray(positive / positive[..., [reference]])


def is_probability(scale: Scale) -> bool:
    return scale.bounds == (0, 1)


def why_no_contrast(kind: str, scale: Scale) -> str | None:
    if scale.quantity == "log_hazard" and kind != "ratio":
        return "a relative hazard has no unit of its own, so only its ratio has a meaning"
    if kind == "odds_ratio" and not is_probability(scale):
        return "only a probability has odds"
    if kind == "ratio" and scale.name in ("link", "logodds"):
        return "the zero of this scale is arbitrary"
    return None
