"""A response in other units than the model's own: per unit of exposure, or back-transformed by `inverse`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.data.dataset import Dataset
from pdwidget.models.links import LOG
from pdwidget.models.recorded import Recorded
from pdwidget.models.spec import Spec

MANY_ROWS = 100  # that have events. With fewer, only a larger miss counts
LEAST_LOG_RATIO = 0.25  # a smaller miss may be the model's own, or chance

_FOR_RATES = "If it was fitted on rates, pass those as y and the exposure as sample_weight=."
CLEARLY = 1.5


def require_log_link(spec: Spec, kind: str) -> None:
    if spec.family != "regression" or spec.link is not LOG or spec.targets:
        raise ValueError(
            f"exposure needs a model of one count with a log link, which this {kind} is not. {_FOR_RATES}"
        )


def require_as_recorded(recorded: Recorded, has_offset: bool, data: Dataset) -> None:
    """A statistical model knows its offset and its y."""
    assert data.exposure is not None
    if recorded.exposure is not None and not np.allclose(data.exposure, recorded.exposure, 1e-4, 0):
        raise ValueError("exposure differs from the model's own. Leave it out, and that one is used.")
    is_own_y = data.outcome is None or np.array_equal(data.outcome.frame.iloc[:, 0], recorded.y)
    if not has_offset and recorded.y is not None and is_own_y:
        raise ValueError(
            "exposure: this model was fitted on y with no offset, so it does not predict y per unit of "
            "exposure. Fit it with exposure= or offset=, or leave exposure out."
        )


def require_rates(rates: Floats, counts: Floats, exposure: Floats, weights: Floats, intercept: float) -> None:
    """
    No library records that it had an offset. Refuse if the rates miss the total of the events, where the
    model meets it when read as it predicts with no offset, which adds `intercept` on the log scale.
    """
    if not counts.any():
        return
    least = LEAST_LOG_RATIO * max(1, MANY_ROWS / np.count_nonzero(counts))
    weights = weights / exposure  # those of a mean of rates hold it already
    events, expected = weights @ counts, weights @ (rates * exposure)
    miss = abs(np.log(expected / events))
    readings = {
        "counts, with no offset. Leave exposure out": weights @ rates,
        f"rates, with no offset. {_FOR_RATES[:-1]}": expected,
    }
    for fitted_on, total in readings.items():
        if miss > least and abs(np.log(total / events) + intercept) < miss / 5:
            raise ValueError(
                f"exposure: as rates, the predictions give {expected / events:.2f} times the events in "
                f"y. It seems to have been fitted on {fitted_on}."
            )


def inverted(inverse: Callable[[Any], Any], values: Floats) -> Floats:
    """The user's function, on an array of any shape."""
    try:
        with np.errstate(all="ignore"):
            return np.asarray(inverse(np.array(values, dtype=float).ravel()), float).reshape(values.shape)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"inverse must take a flat array and return as many numbers, as np.exp does: {error}"
        ) from error


def require_as_fitted(inverse: Callable[[Floats], Floats], y: Floats, predictions: Floats) -> None:
    """Refuses a y that lies far from the model's own output, and nearer to its inverse."""
    spread, miss, miss_of_inverse = (
        np.median(np.abs(y - own)) for own in (np.median(y), predictions, inverse(predictions))
    )
    if miss > spread > 0 and miss > CLEARLY * miss_of_inverse:
        raise ValueError(
            "y seems to be in the response's own units already, and inverse would be applied to it too. "
            "Pass y as the model was fitted on it, such as its logarithm."
        )
