"""What a final estimator itself says about some rows. Every other route is held to this."""

from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.links import Link
from pdwidget.models.query import Query
from pdwidget.models.routes.base import SINGLE_PRECISION

OUTLIER_FACTOR = 1e6


class Predictions:
    """Each of the estimator's methods is called at most once."""

    def __init__(self, adapter: Adapter, X: Any, rows: int) -> None:
        self.adapter, self.X, self.rows = adapter, X, rows

    @lazy
    def predictions(self) -> Any:
        predictions = self.adapter.predict(self.X)
        if not hasattr(predictions, "__len__") or len(predictions) != self.rows:
            raise ValueError(
                f"The model must return one prediction for each of the {self.rows:,} rows it gets."
            )
        return predictions

    @lazy
    def numbers(self) -> Floats:
        predictions = self.predictions
        try:
            return as_columns(predictions)
        except (TypeError, ValueError) as error:
            raise TypeError(
                "The model must return numbers. For a classifier, return probabilities."
            ) from error

    @lazy
    def probabilities(self) -> Floats | None:
        return self.adapter.probabilities(self.X)

    @lazy
    def margins(self) -> Floats:
        return self.adapter.margins(self.X)

    @lazy
    def survival(self) -> tuple[Floats, Floats] | None:
        return self.adapter.curves(self.X, "predict_survival_function")

    @lazy
    def hazard(self) -> tuple[Floats, Floats] | None:
        return self.adapter.curves(self.X, "predict_cumulative_hazard_function")

    def through(self, link: Link, query: Query) -> Floats:
        return link.readout(query, self.margins.shape[1])(self.margins.copy())


def agree(found: Floats, expected: Floats, tolerance: float = SINGLE_PRECISION) -> bool:
    """Relative to the largest expected value, so that units do not matter, unless that is a wild one."""
    if found.shape != expected.shape or not np.isfinite(expected).all():
        return False
    sizes = np.abs(expected, dtype=float)
    usual = min(sizes.max(), OUTLIER_FACTOR * np.median(sizes[sizes > 0])) if sizes.any() else 0
    return bool((np.abs(found - expected) <= tolerance * np.maximum(sizes, usual)).all())
