"""The models of several classes."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.models.adapters.statsmodels.results import Results
from pdwidget.models.design import Design
from pdwidget.models.links import Cumulative, Link, logistic


class _SeveralClasses(Results):
    has_scores = True

    def probabilities(self, X: Any) -> Floats:
        return np.asarray(self.predict(X))


class Multinomial(_SeveralClasses):
    @lazy
    def classes(self) -> list[Any]:
        """The model's own names for them are text, and its predictions number them from 0."""
        y = self.model.data.orig_endog
        if y is None:  # after remove_data()
            return list(self.model._ynames_map.values())
        y = pd.DataFrame(y)
        if y.shape[1] == 1:
            return _whole(pd.Categorical(y.iloc[:, 0]).categories)
        return list(y.columns)

    @lazy
    def link(self) -> Link:
        return logistic(len(self.classes))

    def coefficients_at(self, params: Floats) -> Floats:
        """The first class is the reference."""
        return params if len(self.classes) == 2 else np.column_stack([np.zeros(len(params)), params])

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        indicators = np.eye(len(self.classes))[endog]
        return type(self.model)(indicators, self.exog(X)).fit(self.params.ravel(order="F"), disp=False)


class Ordered(_SeveralClasses):
    """Each threshold has a margin of its own: the linear predictor less that threshold."""

    @lazy
    def classes(self) -> list[Any]:
        return _whole(self.model.labels)

    @lazy
    def design(self) -> Design:
        return self.exog + Design([[]])

    @lazy
    def link(self) -> Link:
        return Cumulative(cdf=partial(_mirrored, self.model.distr))

    def coefficients_at(self, params: Floats) -> Floats:
        thresholds = self.model.transform_threshold_params(params)[1:-1]
        return np.vstack([np.tile(params[: -len(thresholds), None], len(thresholds)), -thresholds])

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        model = type(self.model)(endog, self.exog(X), distr=self.model.distr, **arguments)
        return model.fit(self.params, method="bfgs", disp=False, skip_hessian=True)


def _mirrored(distribution: Any, margins: Floats) -> Floats:
    return np.asarray(distribution.sf(-margins))


def _whole(labels: Any) -> list[Any]:
    """A formula turns the classes 1, 2 and 3 into floats."""
    return [
        int(own) if isinstance(own, float) and own.is_integer() else own for own in pd.Index(labels).tolist()
    ]
