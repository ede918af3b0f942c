"""The parametric models, such as the AFT fitters. Each of their parameters has a linear predictor."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import block_diag

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.models.adapters.lifelines.fitter import Fitter
from pdwidget.models.adapters.regression import as_curves
from pdwidget.models.query import Query
from pdwidget.models.recorded import Covariance
from pdwidget.models.survival_links import Parametric


class ParametricFitter(Fitter):
    @property
    def stratum_keys(self) -> Any:
        return self.setting("strata_values")

    def _by_parameter(self, values: pd.Series) -> Floats:
        return np.asarray(block_diag(*(values[name].to_numpy()[:, None] for name in self.parameters)))

    @lazy
    def coefficients(self) -> Floats | None:
        """Strata choose among the parameters, which no linear predictor does."""
        return None if self.strata.names else self._by_parameter(self.estimator.params_)

    @lazy
    def _times(self) -> Floats:
        return np.unique(self.setting("durations", "timeline")).astype(float)

    @lazy
    def link(self) -> Parametric:
        model, kinks = self.estimator, self.setting("breakpoints")
        events = np.unique(model.durations[model.event_observed]) if self.is_right_censored else self._times
        return Parametric(
            hazard=partial(_cumulative_hazard, model, list(self.parameters)),
            event_times=events,
            kinks=() if kinks is None else tuple(kinks),
            log_hazard=self._log_hazard if self.has_proportional_hazards else np.asarray,
        )

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats]:
        """Only their last time matters, because `on_times` answers."""
        times = np.quantile(self._times, np.linspace(0, 1, 11))
        return as_curves(times, self.hazards(X, times=times), method)

    def on_times(self, X: Any, query: Query) -> Floats:
        return self.link.read(lambda times: self.hazards(X, times=times), query)

    @property
    def has_proportional_hazards(self) -> bool:
        is_weibull = self.kind == "WeibullAFTFitter" and not self.parameters["rho_"].variables
        return is_weibull or self.kind.endswith("PHFitter")

    def _columns(self, frame: pd.DataFrame) -> Floats:
        """Of the design, without any strata."""
        design = reduce(add, self.parameters.values())
        return design(frame[design.variables])

    @lazy
    def reference(self) -> Floats | None:
        """lifelines keeps a typical row: the medians, and the commonest levels."""
        if not self.has_proportional_hazards:
            return None
        return self._columns(self.estimator._central_values.iloc[:1].infer_objects())[0]

    @property
    def _log_hazard(self) -> Callable[[Floats], Floats]:
        margins = np.asarray(self.reference) @ self._by_parameter(self.estimator.params_)
        return partial(_log_hazard, margins[0], "rho_" in self.parameters)

    def log_hazards(self, X: Any) -> Floats:
        columns = self._columns(self.design.named(X))
        return self.link.log_hazard(columns @ self._by_parameter(self.estimator.params_))

    @property
    def covariance(self) -> Covariance | None:
        """Of a robust fit it keeps only the diagonal."""
        model, own = self.estimator, self.estimator.variance_matrix_.to_numpy()
        if (
            self.coefficients is None
            or np.any(model.penalizer)
            or model.robust
            or not (own.diagonal() > 0).all()
        ):
            return None
        places = np.flatnonzero(self._by_parameter(model.params_ * 0 + 1))
        matrix = np.zeros((self.coefficients.size,) * 2)
        matrix[np.ix_(places, places)] = own
        return Covariance(matrix)

    def fit(self, model: Any, frame: pd.DataFrame, names: dict[str, Any]) -> None:
        """The subclasses' `fit` only turns a formula and `ancillary` into these regressors."""
        from lifelines.fitters import ParametricRegressionFitter

        regressors = {
            name: _as_given(own, model.fit_intercept) for name, own in model.regressors.mappings.items()
        }
        if self.strata.names:
            frame = frame.set_index(self.strata.names).sort_index()
        ParametricRegressionFitter.fit(model, frame, **names, regressors=regressors)


def _log_hazard(reference: float, is_weibull: bool, margins: Floats) -> Floats:
    """A Weibull model's margins are the logarithms of its scale and its shape."""
    return (margins[..., :1] - reference) * (-np.exp(margins[..., 1:]) if is_weibull else 1)


def _as_given(mapping: Any, has_intercept: bool) -> Any:
    """A list of columns or a formula, which the model keeps only in its parsed form."""
    if isinstance(mapping, list):
        return mapping[:-1] if has_intercept else mapping
    terms = [
        ":".join(
            f"`{own.expr}`" if own.eval_method.value == "lookup" else f"{{{own.expr}}}"
            for own in term.factors
        )
        if term.degree
        else "1"
        for term in mapping.formula
    ]
    return " + ".join(["0", *terms])


def _cumulative_hazard(model: Any, names: list[str], margins: Floats, times: Floats) -> Floats:
    """
    The model's own function, with each margin as the only column of its parameter. A margin that is the same
    in every row goes as the coefficient instead, because the Cox models read no column for their baseline.
    """
    params, columns = {}, {}
    for name, own in zip(names, margins.T, strict=True):
        is_constant = own.min() == own.max()
        params[name] = own[:1] if is_constant else np.ones(1)
        columns[name] = (np.ones_like(own) if is_constant else own)[:, None]
    at_each = [model._cumulative_hazard(params, np.full(len(margins), time), columns) for time in times]
    return np.column_stack(at_each)
