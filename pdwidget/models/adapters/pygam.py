"""pyGAM's additive models. A Poisson model predicts for one unit of exposure."""

from functools import partial
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.data.forms import ArrayForm, Form
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter, as_columns
from pdwidget.models.adapters.glm import MeanModel


class GAM(MeanModel):
    rowwise = True
    takes_weights = True

    @property
    def members(self) -> list[Any]:
        return []

    @property
    def column_count(self) -> int:
        return int(self.estimator.statistics_["m_features"])

    def forms(self, table: Table) -> list[Form]:
        return [ArrayForm()]

    @property
    def is_binomial(self) -> bool:
        return getattr(self.estimator.distribution, "levels", None) == 1

    @property
    def link_name(self) -> str:
        return type(self.estimator.link).__name__

    @property
    def inverse_link(self) -> Any:
        return partial(self.estimator.link.mu, dist=self.estimator.distribution)

    def predict(self, X: Any) -> Any:
        """A logistic model's own `predict` gives labels."""
        return self.estimator.predict_mu(X) if self.is_binomial else self.estimator.predict(X)

    def margins(self, X: Any) -> Floats:
        return as_columns(self.estimator._linear_predictor(X))

    @property
    def takes_offset(self) -> bool:
        return self.is_a("pygam.PoissonGAM")

    def refit(
        self, X: Any, y: Any, *, weights: Floats | None, offset: Floats | None, seed: int | None
    ) -> Any:
        """With the fitted knots and smoothing penalties: a model does not record its `gridsearch`."""
        model = self.copy()
        del model.coef_
        exposure = {} if offset is None else {"exposure": np.exp(offset)}
        return model.fit(X, np.asarray(y, float), weights=weights, **exposure)


ADAPTERS: dict[str, type[Adapter]] = {"pygam.GAM": GAM}
