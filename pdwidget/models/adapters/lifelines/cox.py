"""The Cox models with Breslow's baseline hazard."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.lazy import lazy
from pdwidget.data.risk_sets import RiskSets
from pdwidget.data.table import Table
from pdwidget.models.adapters.lifelines.fitter import Fitter, as_list
from pdwidget.models.adapters.regression import as_curves, breslow
from pdwidget.models.links import IDENTITY, Link
from pdwidget.models.recorded import Covariance, Recorded


class _Cox(Fitter):
    has_proportional_hazards = True

    @lazy
    def coefficients(self) -> Floats:
        return self.strata.coefficients(self.estimator.params_.to_numpy())

    @property
    def reference(self) -> Floats:
        return np.append(self.estimator._norm_mean, np.zeros(len(self.strata.names)))

    @property
    def intercepts(self) -> Floats:
        return -self.reference @ self.coefficients

    def predict(self, X: Any) -> Any:
        return self.estimator.predict_log_partial_hazard(self.design.named(X)).to_numpy()


class Cox(_Cox):
    has_score = True

    @property
    def stratum_keys(self) -> Any:
        return self.estimator.baseline_cumulative_hazard_.columns

    @lazy
    def _times(self) -> Floats:
        """Those of its steps. Between them, lifelines would interpolate."""
        return np.asarray(self.estimator.baseline_cumulative_hazard_.index, dtype=float)

    @lazy
    def _baselines(self) -> dict[tuple[Any, ...], Floats]:
        """lifelines' own count a row as at risk before its entry."""
        model, keys = self.estimator, self.strata.keys or [()]
        if model.entries is None:
            return dict(zip(keys, model.baseline_cumulative_hazard_.to_numpy(float).T, strict=True))
        fitted = model._predicted_partial_hazards_  # in the order of `entries`, and indexed by stratum
        risk, time, event, weight = fitted[["P", "T", "E", "W"]].to_numpy(float).T
        entry, strata = model.entries.to_numpy(float), pd.MultiIndex.from_frame(fitted.index.to_frame())

        def baseline(key: tuple[Any, ...]) -> Floats:
            at = strata.isin([key]) if key else slice(None)
            sets = RiskSets.of(event[at] != 0, time[at], weight[at], entry[at])
            return breslow(self._times, sets, (weight * risk)[at])

        return {key: baseline(key) for key in keys}

    @lazy
    def link(self) -> Link:
        return self.strata.link(self._times, self._baselines)

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats]:
        if self.estimator.entries is None:
            return as_curves(self._times, self.hazards(X, times=self._times), method)
        by_row = self.strata.of_rows(self.design.named(X), self._baselines)
        return as_curves(self._times, np.exp(self.log_hazards(X)) * by_row, method)

    @property
    def event_times(self) -> Bools:
        return np.asarray((self.estimator.baseline_hazard_ > 0).any(axis=1))

    @property
    def covariance(self) -> Covariance | None:
        """Of a robust fit it keeps only the diagonal, so the rows give it anew."""
        model = self.estimator
        is_robust = model.robust or model.cluster_col is not None
        own = Covariance(None, clustered=bool(model.cluster_col), efron=True, model_based=not is_robust)
        return None if np.any(model.penalizer) else own


class TimeVarying(_Cox):
    link = IDENTITY
    no_curves = "A time-varying Cox model gives relative hazards only, because survival depends on a history."

    def curves(self, X: Any, method: str) -> None:
        return None

    @property
    def covariance(self) -> Covariance | None:
        model = self.estimator
        return None if np.any(model.penalizer) else Covariance(model.variance_matrix_.to_numpy())

    def recorded(self, table: Table) -> Recorded:
        """Its strata change no relative hazard, so only refits need them."""
        own, names = super().recorded(table), as_list(self.setting("strata") or [])
        if not names or not set(names) <= set(table.names):
            return own
        strata = table.frame[own.complete].groupby(names, observed=True).ngroup().to_numpy()
        return replace(own, arguments={**own.arguments, "strata": strata})

    def fit(self, model: Any, frame: pd.DataFrame, names: dict[str, Any]) -> None:
        if "entry_col" not in names:
            raise ValueError(f"X lacks its column {model.start_col!r}")
        model.strata = None
        names["start_col"], names["stop_col"] = names.pop("entry_col"), names.pop("duration_col")
        super().fit(model, frame, names)
