"""Holds a surrogate against its black box and against y, and tells whether its rows are new to that box."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.special import logit
from sklearn.metrics import log_loss, r2_score, roc_auc_score

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.scales import Family
from pdwidget.effects.permutation import concordance

_METRICS = {"R2": r2_score, "log loss": partial(log_loss, labels=[0, 1]), "AUC": roc_auc_score}
NEGLIGIBLE_SHARE = 0.01


def agreement(ours: Floats, theirs: Floats, family: Family, *, is_score: bool) -> tuple[float, float]:
    """R2 and the largest difference. A bare score has no units, so ours is first put on its scale."""
    if is_score:
        tiny = np.finfo(float).eps
        linear = logit(ours.clip(tiny, 1 - tiny)) if family == "classification" else ours
        centred = linear - linear.mean()
        ours = theirs.mean() + centred * (centred @ theirs) / (centred @ centred or 1)
    return float(r2_score(theirs, ours)), float(np.abs(theirs - ours).max())


def metric_of(family: Family, *, is_score: bool) -> str:
    if family == "classification":
        return "AUC" if is_score else "log loss"
    return "R2" if family == "regression" else "concordance"


def score(metric: str, predictions: Floats, y: Floats, event: Bools | None) -> float:
    """With `event`, the predictions are risks and y holds times."""
    if event is not None:
        return concordance(event, y, None)(predictions[:, None])
    return float(_METRICS[metric](y, predictions))


def are_held_out(rows: Floats, training: Floats) -> bool:
    """
    Both hold the features and y, as numbers. New rows can equal training rows by chance, but only about as
    often as the training rows equal each other. Where every row has a match, nothing can be told.
    """
    with np.errstate(over="ignore"):  # one table may have been narrowed to float32
        own, other = (
            pd.util.hash_pandas_object(pd.DataFrame(numbers.astype(np.float32)), index=False)
            for numbers in (rows, training)
        )
    matched, chance = own.isin(other).mean(), other.duplicated(keep=False).mean()
    error = np.sqrt(chance * (1 - chance) * (1 / len(own) + 2 / len(other)))
    return bool(matched < min(1, chance + 3 * error + NEGLIGIBLE_SHARE))
