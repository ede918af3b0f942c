"""The models with one linear predictor: least squares, quantiles, GLMs, and binary and count models."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.models.adapters.statsmodels.results import Results
from pdwidget.models.links import IDENTITY, LOG, Cumulative, Link, Logit, sigmoid


class OneMargin(Results):
    has_scores = True

    def coefficients_at(self, params: Floats) -> Floats:
        """Any further parameters, such as a dispersion, come last."""
        return params[: len(self.exog.products), None]

    def probabilities(self, X: Any) -> Floats:
        shares = np.asarray(self.predict(X))
        return np.column_stack([1 - shares, shares])


class LeastSquares(OneMargin):
    @property
    def arguments(self) -> dict[str, Any]:
        return {"weights": self.model.weights if self.kind == "WLS" else None}

    def dfbeta(self) -> Floats:
        return np.asarray(
            self.model.wexog * np.c_[self.estimator.wresid] @ self.estimator.normalized_cov_params
        )

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        return type(self.model)(endog, self.exog(X), **arguments).fit()


class Quantile(OneMargin):
    has_scores = False

    @property
    def note(self) -> str:
        return f"each prediction is the {self.estimator.q:g} quantile"

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        return type(self.model)(endog, self.exog(X)).fit(self.estimator.q)


class Binary(OneMargin):
    @lazy
    def classes(self) -> list[Any] | None:
        """A logit of proportions is a regression."""
        endog = self.model.endog
        return [0, 1] if endog is None or np.isin(endog, [0, 1]).all() else None

    @lazy
    def link(self) -> Link:
        if not self.classes:
            return Link(sigmoid if self.kind == "Logit" else ndtr)
        return Logit() if self.kind == "Logit" else Cumulative(cdf=ndtr)

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        return type(self.model)(endog, self.exog(X), **arguments).fit(self.params, disp=False)


class Count(OneMargin):
    link = LOG

    def predict(self, X: Any, **options: Any) -> Any:
        """NegativeBinomialP would use the offset of the fitted rows."""
        return super().predict(X, offset=0, exposure=1)

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        model = self.model
        if self.kind == "Poisson":
            return type(model)(endog, self.exog(X), **arguments).fit(self.params, disp=False)
        is_named = self.kind == "NegativeBinomial"
        form = {"loglike_method": model.loglike_method} if is_named else {"p": model.parameterization}
        return type(model)(endog, self.exog(X), **arguments, **form).fit(self.params, maxiter=500, disp=False)


class Generalised(OneMargin):
    @lazy
    def classes(self) -> list[Any] | None:
        model = self.model
        if type(model.family).__name__ != "Binomial":
            return None
        if model.endog is not None and not (np.isin(model.endog, [0, 1]) & (model.n_trials == 1)).all():
            return None
        names = model.data.ynames
        is_labelled = isinstance(names, list) and all(str(name).endswith("]") for name in names)
        # Of a formula's two indicator columns, the first counts the successes.
        return self.rows.levels(names[::-1]) if is_labelled else [0, 1]

    @lazy
    def link(self) -> Link:
        link = self.model.family.link
        name = type(link).__name__.lower()
        if self.classes:
            return Logit() if name == "logit" else Cumulative(cdf=link.inverse)
        return {"identity": IDENTITY, "log": LOG}.get(name) or Link(link.inverse)

    @property
    def weights(self) -> Floats | None:
        weights = self.model.freq_weights * self.model.n_trials
        return None if (weights == 1).all() else np.asarray(weights, dtype=float)

    @property
    def arguments(self) -> dict[str, Any]:
        """A proportion with its trials as a weight has the estimate of successes and failures."""
        model = self.model
        weights = {"freq_weights": model.freq_weights, "var_weights": model.var_weights * model.n_trials}
        return super().arguments | weights

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        return type(self.model)(endog, self.exog(X), family=self.model.family, **arguments).fit(self.params)
