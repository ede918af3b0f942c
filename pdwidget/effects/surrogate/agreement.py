"""How well one set of predictions agrees with another, or with y."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import logit
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import Family

METRICS: dict[str, Callable[[Floats, Floats], float]] = {
    "R2": r2_score,
    "log loss": partial(log_loss, labels=[0, 1]),
    "AUC": roc_auc_score,
}


def rescaled(predictions: Floats, score: Floats, family: Family) -> Floats:
    """A surrogate's linear predictor, on the least-squares line to a score that has no natural units."""
    tiny = np.finfo(float).eps
    linear = logit(predictions.clip(tiny, 1 - tiny)) if family == "classification" else predictions
    centred = linear - linear.mean()
    return score.mean() + centred * (centred @ score) / (centred @ centred or 1)
