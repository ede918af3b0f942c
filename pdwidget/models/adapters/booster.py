"""What XGBoost, LightGBM and CatBoost have in common: a native model, with or without a wrapper."""

from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.scales import SCALES, Family
from pdwidget.data.forms import Form
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Estimator, as_columns
from pdwidget.models.links import Logit, Softmax
from pdwidget.models.query import Query


class Booster(Estimator):
    has_gains = True
    wrappers: tuple[str, ...]  # the library's scikit-learn classes
    classifier: str

    @property
    def can_copy(self) -> bool:
        """A native booster is trained on in place, and copying one would write out all its trees."""
        return self.is_stock and not self.is_native

    @property
    def has_margins(self) -> bool:
        """They come from keywords of `predict`, which a subclass may have dropped."""
        return self.is_stock

    @property
    def margin_count(self) -> int:
        raise NotImplementedError

    def forms(self, table: Table) -> list[Form]:
        """Levels reach a booster through pandas, and an array holds their codes."""
        return [Form()] if table.form.named else [table.form, Form()]

    @property
    def is_native(self) -> bool:
        return not self.is_a(*self.wrappers)

    @property
    def is_classifier(self) -> bool:
        return self.is_a(self.classifier)

    @property
    def family(self) -> Family | None:
        if self.has_proportional_hazards:
            return "survival"
        classifies = isinstance(self.link, Logit | Softmax) if self.is_native else self.is_classifier
        return "classification" if classifies else "regression"

    has_score = False
    no_curves = "A booster with a Cox objective has no baseline hazard, so it gives only relative hazards."

    def refit(
        self, X: Any, y: Any, *, weights: Floats | None, offset: Floats | None, seed: int | None
    ) -> Any:
        if self.has_proportional_hazards:
            y = np.where(y["event"], y["time"], -y["time"])
        return super().refit(X, y, weights=weights, offset=offset, seed=seed)

    @property
    def classes(self) -> list[Any] | None:
        if self.family != "classification":
            return None
        return super().classes or (list(range(max(2, self.margin_count))) if self.is_native else None)

    def probabilities(self, X: Any) -> Floats | None:
        return self.native_probabilities(X) if self.is_native else super().probabilities(X)

    def native_probabilities(self, X: Any) -> Floats:
        shares = as_columns(self.predict(X))
        return np.hstack([1 - shares, shares]) if self.margin_count == 1 else shares

    def linked_probabilities(self, X: Any) -> Floats:
        """For an objective whose own `predict` gives margins or labels."""
        every_class = Query(SCALES["prob"], tuple(range(max(2, self.margin_count))))
        return self.link.readout(every_class, self.margin_count)(self.margins(X))


def holds_levels(dtype: Any) -> bool:
    return isinstance(dtype, pd.CategoricalDtype) or not pd.api.types.is_numeric_dtype(dtype)
