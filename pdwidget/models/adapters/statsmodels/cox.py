"""PHReg, the Cox model."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Bools, Floats
from pdwidget.common.lazy import lazy
from pdwidget.data.risk_sets import RiskSets
from pdwidget.models.adapters.regression import Strata, as_curves, breslow, event_times
from pdwidget.models.adapters.statsmodels.results import Results
from pdwidget.models.design import Design
from pdwidget.models.links import IDENTITY, Link
from pdwidget.models.recorded import Covariance


class Cox(Results):
    family = "survival"
    has_proportional_hazards = True
    no_curves = (
        "The model's strata are no column of a formula's table, or its data were removed, so it gives only "
        "relative hazards. For survival curves, fit it by formula with strata= naming a column."
    )
    _kept_in_refits = (*Results._kept_in_refits, "strata", "design")

    @lazy
    def strata(self) -> Strata:
        name = None if self.model.endog is None else self.rows.column_of(self.model.strata)
        return (
            Strata([], [])
            if name is None
            else Strata([name], [(own,) for own in pd.unique(self.model.strata)])
        )

    @lazy
    def design(self) -> Design:
        return self.exog + self.strata.design

    def coefficients_at(self, params: Floats) -> Floats:
        return self.strata.coefficients(params)

    @property
    def note(self) -> str:
        return "; ".join(filter(None, [self.strata.note(), super().note]))

    def predict(self, X: Any, **options: Any) -> Any:
        if self._formula is None or self._is_penalised:
            return self.model.predict(self.params, self.exog_of(X)).predicted_values
        return np.asarray(self.estimator.predict(exog=self.design.named(X)).predicted_values)

    @lazy
    def _baselines(self) -> tuple[Floats, dict[tuple[Any, ...], Floats]] | None:
        """statsmodels' own are the hazard just before each event time, and so lack the last step."""
        model = self.model
        if model.endog is None or (model.strata is not None and not self.strata.names):
            return None
        times, entry = np.unique(model.endog), model.entry
        risks = np.exp(model.exog @ self.params + (0 if self.offset is None else self.offset))

        def baseline(key: tuple[Any, ...]) -> Floats:
            at = np.flatnonzero(model.strata == key[0]) if key else np.arange(len(risks))
            entered = None if entry is None else np.nextafter(entry[at], -np.inf)
            sets = RiskSets.of(model.status[at] != 0, model.endog[at], np.ones(len(at)), entered)
            return breslow(times, sets, risks[at])

        return times, {key: baseline(key) for key in self.strata.keys or [()]}

    @property
    def has_score(self) -> bool:
        return self._baselines is not None

    @lazy
    def link(self) -> Link:
        return self.strata.link(*self._baselines) if self._baselines else IDENTITY

    @property
    def event_times(self) -> Bools | None:
        return event_times(self._baselines[1].values()) if self._baselines else None

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        if self._baselines is None:
            return None
        times, baselines = self._baselines
        by_row = self.strata.of_rows(self.design.named(X), baselines)
        return as_curves(times, np.exp(self.log_hazards(X)) * by_row, method)

    @property
    def y(self) -> Any:
        return pd.DataFrame({"event": self.model.status != 0, "time": self.model.endog})

    def y_in(self, frame: pd.DataFrame) -> Any:
        event, time = frame.get(self.rows.column_of(self.model.status)), super().y_in(frame)
        if event is None or time is None or event.isna().any():
            return None
        return pd.DataFrame({"event": event != 0, "time": time})

    @property
    def groups(self) -> Any:
        return getattr(self.estimator, "groups", self.model.groups)

    @property
    def arguments(self) -> dict[str, Any]:
        return super().arguments | {"entry": self.model.entry, "strata": self.model.strata}

    @property
    def covariance(self) -> Covariance | None:
        """The error of a baseline hazard is computed without an offset."""
        own = None if self._baselines and self.offset is not None else super().covariance
        return own and replace(own, efron=self.model.ties == "efron", at_risk_on_entry=True)

    def fit(self, X: pd.DataFrame, endog: Any, arguments: dict[str, Any]) -> Any:
        if self.strata.names:
            arguments["strata"] = self.design.named(X)[self.strata.names[0]].to_numpy()
        time, event = endog["time"], endog["event"].astype(int)
        model = type(self.model)(time, self.exog_of(X), event, ties=self.model.ties, **arguments)
        return model.fit(start_params=self.params)
