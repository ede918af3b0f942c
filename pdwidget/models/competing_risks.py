"""Cause-specific survival models, joined into one model of competing risks."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import Cache, caching
from pdwidget.common.scales import SCALES, Family
from pdwidget.data.forms import Form
from pdwidget.data.outcome import Outcome, means_censored
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.models.adapters.base import Adapter
from pdwidget.models.adapters.regression import Regression
from pdwidget.models.inputs import ModelInput
from pdwidget.models.links import Hazards
from pdwidget.models.model import Model
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query
from pdwidget.models.recorded import Recorded
from pdwidget.models.selfcheck import SelfCheck
from pdwidget.models.snapshot import snapshot

SMOOTH_STEPS = 200  # besides the models' own times, over which a parametric hazard is integrated
CERTAIN = 1e100  # a hazard that leaves no one, and whose differences are still numbers


@dataclass(frozen=True, eq=False)
class _Cause:
    predictor: Predictor
    times: Floats
    is_smooth: bool

    @classmethod
    def of(cls, name: Any, predictor: Predictor, rows: Rows) -> "_Cause":
        spec = predictor.spec
        if spec.times is None or spec.targets:
            raise ValueError(
                f"The model of cause {name!r} must give one survival curve. {spec.remedy}".strip()
            )
        early = spec.times[: len(spec.times) // 2 + 2]
        starts, middles = (
            predictor.predict(rows[:1], Query(SCALES["surv"], times=tuple(times.tolist())))
            for times in (early, np.append((early[:-1] + early[1:]) / 2, early[-1]))
        )
        return cls(predictor, spec.times, not np.allclose(starts, middles, rtol=1e-12, atol=0))

    def hazards(self, rows: Rows, times: Floats) -> tuple[Floats, Floats]:
        """A factor for each row, and cumulative hazards: by row, or one row if they are proportional."""
        predictor, at = self.predictor, tuple(times.tolist())
        link = getattr(getattr(predictor.route, "parsed", None), "link", None)
        if type(link) is Hazards:
            baseline = link.readout(Query(SCALES["cumhaz"], times=at), 1)(np.zeros((1, 1)))
            return np.exp(predictor.predict(rows, Query(SCALES["score"]))[:, 0]), baseline
        if "cumhaz" in predictor.spec.quantities:
            return np.ones(len(rows)), predictor.predict(rows, Query(SCALES["cumhaz"], times=at))
        survival = np.maximum(predictor.predict(rows, Query(SCALES["surv"], times=at)), np.finfo(float).tiny)
        steps = np.diff(np.log(survival), prepend=0)
        return np.ones(len(rows)), -np.cumsum(steps if self.is_smooth else np.expm1(steps), axis=1)


class CompetingRisks(Adapter):
    """
    Joins one survival model for each cause, to give cumulative incidences. Pass it as the model.

    Parameters
    ----------
    models : dict
        `{cause: model}`, with each cause as y names it. Fit each model on all the rows, with its own cause as
        the event and the other causes as censored. The models may differ in kind and in columns.
    """

    kind = "CompetingRisks"
    can_copy = rowwise = True  # each cause's model has a self-check of its own

    # Once it is bound to a table
    _causes: list[_Cause]
    _positions: list[int]
    _columns: pd.Index

    def __init__(self, models: Mapping[Hashable, Any]) -> None:
        if not isinstance(models, Mapping) or len(models) < 2:
            raise TypeError("CompetingRisks takes a dict with a fitted model for each of two or more causes.")
        if censored := [cause for cause in models if means_censored(cause)]:
            raise ValueError(f"CompetingRisks: {censored[0]!r} means censored, and so is no cause.")
        super().__init__(dict(models), is_stock=True)
        self._models = [own if isinstance(own, Model) else Model.of(own) for own in models.values()]

    def __repr__(self) -> str:
        return f"CompetingRisks({self.estimator!r})"

    def _with(self, models: Iterable[Model]) -> "CompetingRisks":
        return CompetingRisks(dict(zip(self.causes, models, strict=True)))

    def copy(self) -> "CompetingRisks":
        """Its models may have been fitted again since it was made."""
        return self._with(map(snapshot, CompetingRisks(self.estimator)._models))

    @property
    def thread_safe(self) -> bool:  # type: ignore[override]
        return all(model.thread_safe for model in self._models)

    @property
    def column_names(self) -> list[Hashable] | None:
        return list(dict.fromkeys(name for own in self._models for name in own.column_names or [])) or None

    def positions(self, table: Table) -> list[int]:
        return sorted({at for model in self._models for at in model.used(model.first.positions(table))})

    def forms(self, table: Table) -> list[Form]:
        return [Form()]

    def bound(self, table: Table, rows: Rows, outcome: Outcome | None, inputs: ModelInput) -> Adapter:
        checks = [SelfCheck(model, table, rows, None) for model in self._models]
        causes = [_Cause.of(name, own.predictor, rows) for name, own in zip(self.causes, checks, strict=True)]
        bound = self._with(check.model for check in checks)
        bound._causes, bound._positions, bound._columns = causes, inputs.positions, table.frame.columns
        return bound

    def _in_table(self, X: pd.DataFrame) -> pd.DataFrame:
        """Each model finds its columns by their positions in the table. Those that none reads stay empty."""
        if len(self._positions) == len(self._columns):
            return X
        placed = X.set_axis(self._positions, axis=1).reindex(columns=range(len(self._columns)))
        return placed.set_axis(self._columns, axis=1)

    @property
    def family(self) -> Family:
        return "survival"

    @property
    def causes(self) -> list[Any]:
        return list(self.estimator)

    @property
    def _times(self) -> Floats:
        times = reduce(np.union1d, [cause.times for cause in self._causes])
        return np.asarray(times[times <= min(cause.times[-1] for cause in self._causes)])

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        if method != "predict_survival_function":
            return None
        return self._times, self.on_times(X, Query(SCALES["surv"], times=tuple(self._times.tolist())))

    def on_times(self, X: Any, query: Query) -> Floats:
        from pdwidget.models.incidence import product_limit  # numba is slow to import

        is_smooth, times = np.array([cause.is_smooth for cause in self._causes]), self._times
        if is_smooth.any():
            times = np.union1d(times, np.linspace(0, times[-1], SMOOTH_STEPS + 1)[1:])
        horizons, order = np.unique(query.times, return_inverse=True)
        times, rows = np.union1d(times[times < horizons[-1]], horizons), Rows.of(self._in_table(X))
        with caching(Cache()):
            risks, hazards = zip(*(cause.hazards(rows, times) for cause in self._causes), strict=True)
        factors, stacked = np.minimum(risks, CERTAIN), np.minimum(np.broadcast_arrays(*hazards), CERTAIN)
        if stacked.shape[1] == 1:
            matters = np.diff(stacked[:, 0], prepend=0).any(axis=0) | np.isin(times, horizons)
            times, stacked = times[matters], np.ascontiguousarray(stacked[..., matters])
        found = product_limit(times, factors, stacked, is_smooth, times.searchsorted(horizons))
        wanted = {"incidence": list(query.outputs), "surv": [-2], "rmst": [-1]}[query.quantity]
        return np.hstack([found[output][:, order] for output in wanted])

    @property
    def takes_weights(self) -> bool:
        return all(model.why_no_refit(weighted=True) is None for model in self._models)

    @property
    def why_no_refit(self) -> str | None:
        for cause, model in zip(self.causes, self._models, strict=True):
            if reason := model.why_no_refit(weighted=False):
                return f"Cause {cause!r}: {reason}"
        return None

    def refit(
        self, X: Any, y: Any, *, weights: Floats | None, offset: Floats | None, seed: int | None
    ) -> Any:
        return self.refit_with(X, y, {}, weights, seed)

    def refit_with(
        self,
        X: Any,
        y: Any,
        arguments: dict[str, Any],
        weights: Floats | None = None,
        seed: int | None = None,
    ) -> Any:
        """`arguments` are those of `recorded`."""
        frame, refits = self._in_table(X), []
        for number, (model, cause) in enumerate(zip(self._models, self._causes, strict=True), 1):
            events = np.empty(len(y), [("event", bool), ("time", float)])
            events["event"], events["time"] = y["event"] == number, y["time"]
            rows, prefix = cause.predictor.spec.inputs(frame.copy()), f"{number}:"
            own = {name.removeprefix(prefix): at for name, at in arguments.items() if name.startswith(prefix)}
            if own and isinstance(model.final, Regression):
                refits.append(Model.of(model.final.refit_with(rows, events, own)))
            else:
                refits.append(model.refitted(rows, events, weights, seed and (seed + number) % 2**31))
        return self._with(refits)

    def recorded(self, table: Table) -> Recorded | None:
        records = [None if own.steps else own.final.recorded(table) for own in self._models]
        if not any(records):
            return None
        complete = np.logical_and.reduce([own.complete for own in records if own])
        known = {number: own.among(complete) for number, own in enumerate(records, 1) if own}
        first, *others = known.values()
        shared = {
            name: getattr(first, name)
            for name in ("weights", "groups", "entry")
            if all(np.array_equal(getattr(first, name), getattr(own, name)) for own in others)
        }
        return Recorded(
            complete,
            categorical=sorted({at for own in known.values() for at in own.categorical}),
            y=_joined(self.causes, [own.y for own in known.values() if own.y is not None]),
            arguments={
                f"{at}:{name}": own.arguments[name] for at, own in known.items() for name in own.arguments
            },
            **shared,
        )

    @property
    def note(self) -> str:
        return "; ".join(dict.fromkeys(own.final.note for own in self._models if own.final.note))


def _joined(causes: list[Any], outcomes: list[pd.DataFrame]) -> pd.DataFrame | None:
    """One y, from the events and times that each cause's model was fitted to."""
    if len(outcomes) < len(causes):
        return None
    events, times = (np.column_stack([own[name] for own in outcomes]) for name in ("event", "time"))
    if (events.sum(axis=1) > 1).any() or np.ptp(times, axis=1).any():
        raise ValueError(
            "CompetingRisks: the models disagree on which event came first, or when. Fit each on the time to "
            "the first event of any cause, with the other causes as censored."
        )
    names = pd.Series([0, *causes])[events @ np.arange(1, len(causes) + 1)]
    return pd.DataFrame({"cause": names.to_numpy(), "time": times[:, 0]})
