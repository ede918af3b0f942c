"""A plain function from rows to predictions: numbers, class probabilities or survival curves."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import Family
from pdwidget.models.adapters.base import Adapter, as_columns, stacked_steps


class Function(Adapter):
    @property
    def _owner(self) -> Adapter:
        """For a method, such as `model.predict_proba`, its model knows the columns and the classes."""
        return Adapter(getattr(self.estimator, "__self__", None))

    @property
    def column_names(self) -> list[Hashable] | None:
        return self._owner.column_names

    @property
    def column_count(self) -> int | None:
        return self._owner.column_count

    @property
    def classes(self) -> list[Any] | None:
        return self._owner.classes

    @property
    def family(self) -> Family | None:
        return None

    @property
    def scores_risk(self) -> bool | None:
        return None

    def predict(self, X: Any) -> Any:
        return self.estimator(X)

    def probabilities(self, X: Any) -> Floats | None:
        return as_columns(self.predict(X))

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        if method != "predict_survival_function" or not is_step_functions(functions := self.predict(X)):
            return None
        times, values = stacked_steps(functions)
        if (np.diff(values, axis=1) > 0).any():
            raise ValueError("The function's curves rise with time. Return survival functions, not hazards.")
        return times, values


def is_step_functions(predictions: Any) -> bool:
    return isinstance(predictions, list | np.ndarray) and type(predictions[0]).__name__ == "StepFunction"
