"""What lifelines' regression models share. They name the columns of their table, and keep none of it."""

from copy import copy
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any

import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.data.table import Table
from pdwidget.models.adapters.regression import Regression, Strata, as_curves
from pdwidget.models.design import Design
from pdwidget.models.estimators import PASS_REFIT
from pdwidget.models.formulas import from_formulaic
from pdwidget.models.recorded import Recorded


class Fitter(Regression):
    """By itself it serves Aalen's additive model."""

    family = "survival"
    copyable = True

    def copy(self) -> Any:
        """`fit` replaces all that an earlier fit left."""
        return copy(self.estimator)

    @property
    def is_fitted(self) -> bool:
        return hasattr(self.estimator, "event_observed")

    def setting(self, *names: str) -> Any:
        return next((own for name in names if (own := getattr(self.estimator, name, None)) is not None), None)

    @lazy
    def parameters(self) -> dict[str, Design]:
        """The design of each of the model's parameters, such as a Weibull's scale and shape."""
        regressors, designs = self.estimator.regressors, {}
        for name, own in regressors.mappings.items():
            constants = ["Intercept"] if regressors.force_intercept else []
            terms = (Design.plain(own, constants) if isinstance(own, list) else from_formulaic(own)).terms
            designs[name] = Design([term for term in terms if term or not regressors.force_no_intercept])
        return designs

    @property
    def stratum_keys(self) -> Any:
        return None

    @lazy
    def strata(self) -> Strata:
        names, keys = self.setting("strata"), self.stratum_keys
        if not names or keys is None:
            return Strata([], [])
        return Strata(as_list(names), [key if isinstance(key, tuple) else (key,) for key in keys])

    @lazy
    def design(self) -> Design:
        return reduce(add, [*self.parameters.values(), self.strata.design])

    @property
    def note(self) -> str:
        return self.strata.note()

    def hazards(self, X: Any, **options: Any) -> Floats:
        """Rows by times. With strata, lifelines sorts the rows by stratum."""
        frame = self.design.named(X)
        return self.estimator.predict_cumulative_hazard(frame, **options)[frame.index].to_numpy(float).T

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        return as_curves(self.estimator.cumulative_hazards_.index.to_numpy(float), self.hazards(X), method)

    def recorded(self, table: Table) -> Recorded:
        def column(*settings: str) -> Any:
            name = self.setting(*settings)
            return table.frame.iloc[:, table.position(name, "X")] if name in table.names else None

        time, event = column("duration_col", "stop_col"), column("event_col")
        weights, entry = column("weights_col"), column("entry_col", "start_col")
        groups, known = column("cluster_col", "id_col"), super().recorded(table)
        complete = known.complete
        for values in (time, event, weights, entry, groups):
            if values is not None and values.notna().any():
                complete = complete & values.notna().to_numpy()
        y = None
        if (
            self.is_right_censored
            and time is not None
            and (event is not None or not self.setting("event_col"))
        ):
            y = pd.DataFrame(
                {"event": True if event is None else event[complete] != 0, "time": time[complete]}
            )
            y = None if y.isna().any(axis=None) else y.astype({"event": bool}).reset_index(drop=True)
        weights, entry = (None if own is None else own[complete].to_numpy(float) for own in (weights, entry))
        arguments = {"weights_col": weights, "entry_col": entry}
        return replace(
            known,
            complete=complete,
            y=y,
            weights=weights,
            groups=None if groups is None else groups[complete].to_numpy(),
            entry=entry,
            arguments={name: values for name, values in arguments.items() if values is not None},
        )

    @property
    def is_right_censored(self) -> bool:
        return bool(getattr(self.estimator._censoring_type, "name", "RIGHT") == "RIGHT")

    @property
    def why_no_refit(self) -> str | None:
        if self.is_right_censored:
            return None
        return f"y holds right-censored times, but this {self.kind} was fitted to others. {PASS_REFIT}"

    def refit(
        self, X: Any, y: Any, *, weights: Floats | None, offset: Floats | None, seed: int | None
    ) -> Any:
        is_weighted = self.setting("weights_col") and weights is not None
        return self.refit_with(X, y, {"weights_col": weights} if is_weighted else {})

    def refit_with(self, X: Any, y: Any, arguments: dict[str, Any]) -> Any:
        columns = {"duration_col": y["time"], "event_col": y["event"], **arguments}
        names, model = {keyword: f"<{keyword}>" for keyword in columns}, self.copy()
        self.fit(model, self.design.named(X).assign(**{names[own]: columns[own] for own in columns}), names)
        return model

    def fit(self, model: Any, frame: pd.DataFrame, names: dict[str, Any]) -> None:
        """`names` are the keywords of lifelines' `fit` that name columns."""
        model.fit(frame, **names, formula=model.formula)


def as_list(names: Any) -> list[Any]:
    return names if isinstance(names, list) else [names]
