"""Checks that a model which is given an exposure does predict rates."""

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.models.links import LOG
from pdwidget.models.spec import Spec

LEAST_EVENTS = 100
LEAST_LOG_RATIO = 0.25  # a smaller miss may be the model's own, or chance

_FOR_RATES = "If it was fitted on rates, pass those as y and the exposure as sample_weight=."


def require_log_link(spec: Spec, kind: str) -> None:
    if spec.family != "regression" or spec.link is not LOG or spec.targets:
        raise ValueError(
            f"exposure needs a model of one count with a log link, which this {kind} is not. {_FOR_RATES}"
        )


def require_rates(rates: Floats, counts: Floats, exposure: Floats, weights: Floats, intercept: float) -> None:
    """
    No library records that it had an offset. Refuse if the rates miss the total of the events, where the
    model meets it when read as it predicts with no offset, which adds `intercept` on the log scale.
    """
    if np.count_nonzero(counts) < LEAST_EVENTS:
        return
    weights = weights / exposure  # those of a mean of rates hold it already
    events, expected = weights @ counts, weights @ (rates * exposure)
    miss = abs(np.log(expected / events))
    readings = {
        "counts, with no offset. Leave exposure out": weights @ rates,
        f"rates, with no offset. {_FOR_RATES[:-1]}": expected,
    }
    for fitted_on, total in readings.items():
        if miss > LEAST_LOG_RATIO and abs(np.log(total / events) + intercept) < miss / 5:
            raise ValueError(
                f"exposure: as rates, the predictions give {expected / events:.2f} times the events in "
                f"y. It seems to have been fitted on {fitted_on}."
            )
