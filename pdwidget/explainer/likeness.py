"""Notices a y, or refits, unlike the model: it was fitted on log(y), say, or on days and not years."""

from collections.abc import Callable, Sequence
from typing import SupportsFloat

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.data.outcome import Outcome
from pdwidget.data.rows import Rows
from pdwidget.explainer.fits import Fit
from pdwidget.models.query import Query
from pdwidget.models.selfcheck import SelfCheck

TIME_FACTOR = 5  # under a week in days
COMPARED_ROWS = 100

_REMEDY = "Pass y as the model was fitted on it, after the same transformation and in the same units."


def doubt_about(outcome: Outcome, check: SelfCheck) -> str | None:
    """Only a doubt: a model that has learnt nothing is far from its own y too."""
    final, times, frame = check.model.final, check.spec.times, outcome.frame
    if any(dtype.kind not in "biuf" for dtype in frame.dtypes) or frame.isna().any(axis=None):
        return None
    if final.family == "regression" and _apart(outcome.numbers, check.predictions.numbers):
        y, predicted = _span(outcome.numbers), _span(check.predictions.numbers)
        return f"y runs {y}, but the model predicts {predicted}. {_REMEDY}"
    # Another library's curves may be on times of its own choosing.
    if times is not None and final.is_stock and outcome.could_be_survival:
        given, fitted = np.median(np.unique(outcome.survival[1])), np.median(times)
        if max(given, fitted) > TIME_FACTOR * min(given, fitted):
            return f"The times in y are near {_about(given)}, the model's near {_about(fitted)}. {_REMEDY}"
    return None


def why_unlike(fit: Fit, refits: Sequence[Fit], sample: Rows, query: Query, doubt: str | None) -> str | None:
    """Why the spread of these refits says nothing about the fit. The first like one ends the search."""

    def of_every_refit(holds: Callable[[Floats, Floats], bool]) -> bool:
        for refit in refits:
            drawn = refit.rows_in(sample)
            rows = drawn[:: max(1, len(drawn) // COMPARED_ROWS)]
            if not (len(rows) and holds(*(own.predictor.predict(rows, query) for own in (fit, refit)))):
                return False
        return True

    if doubt and of_every_refit(_apart):
        return doubt
    if of_every_refit(lambda fitted, refitted: _varies(fitted) and not _varies(refitted)):
        return (
            "every refit predicts the same for all rows, though the model does not. Either a refit has too "
            "few rows, or clone() loses part of this model: then pass refit=, a function (X, y) -> model."
        )
    return None


def _apart(one: Floats, other: Floats) -> bool:
    return bool(np.max(one) < np.min(other) or np.max(other) < np.min(one))


def _varies(predictions: Floats) -> bool:
    return bool(np.ptp(predictions, axis=0).any())


def _span(values: Floats) -> str:
    return f"from {_about(np.min(values))} to {_about(np.max(values))}"


def _about(number: SupportsFloat) -> str:
    return np.format_float_positional(float(number), 3, fractional=False, trim="-")
