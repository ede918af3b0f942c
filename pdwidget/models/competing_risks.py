"""Cause-specific survival models, joined into one model of competing risks."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, Self

import numpy as np
import pandas as pd

from pdwidget.common.arrays import Floats
from pdwidget.common.cache import Cache, caching
from pdwidget.common.scales import SCALES, Family
from pdwidget.data.outcome import Outcome, means_censored
from pdwidget.data.risk_sets import step_values
from pdwidget.data.rows import Rows
from pdwidget.data.table import Table
from pdwidget.models.inputs import ModelInput
from pdwidget.models.joined import Joined
from pdwidget.models.links import Hazards
from pdwidget.models.model import Model
from pdwidget.models.predictor import Predictor
from pdwidget.models.query import Query
from pdwidget.models.routes.base import Route
from pdwidget.models.routes.combined import Combination, CombinedRoute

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

    @property
    def proportional(self) -> Hazards | None:
        link = getattr(getattr(self.predictor.route, "parsed", None), "link", None)
        return link if type(link) is Hazards else None

    def query(self, times: Floats) -> Query:
        """What `hazards` needs for each row."""
        if self.proportional:
            return Query(SCALES["score"])
        scale = "cumhaz" if "cumhaz" in self.predictor.spec.quantities else "surv"
        return Query(SCALES[scale], times=tuple(times.tolist()))

    def hazards(self, answers: Floats, times: Floats) -> tuple[Floats, Floats]:
        """A factor for each row, and cumulative hazards: by row, or one row if they are proportional."""
        if link := self.proportional:
            return np.exp(answers[:, 0]), step_values(link.times, link.baseline, times.tolist(), before=0)[
                None
            ]
        if "cumhaz" in self.predictor.spec.quantities:
            return np.ones(len(answers)), answers
        steps = np.diff(np.log(np.maximum(answers, np.finfo(float).tiny)), prepend=0)
        return np.ones(len(answers)), -np.cumsum(steps if self.is_smooth else np.expm1(steps), axis=1)


class CompetingRisks(Joined):
    """
    Joins one survival model for each cause, to give cumulative incidences. Pass it as the model.

    Parameters
    ----------
    models : dict
        `{cause: model}`, with each cause as y names it. Fit each model on all the rows, with its own cause as
        the event and the other causes as censored. The models may differ in kind and in columns.
    """

    kind = "CompetingRisks"
    _causes: list[_Cause]  # once it is bound to a table

    def __init__(self, models: Mapping[Hashable, Any]) -> None:
        if not isinstance(models, Mapping) or len(models) < 2:
            raise TypeError("CompetingRisks takes a dict with a fitted model for each of two or more causes.")
        if censored := [cause for cause in models if means_censored(cause)]:
            raise ValueError(f"CompetingRisks: {censored[0]!r} means censored, and so is no cause.")
        super().__init__({f"Cause {cause!r}": own for cause, own in models.items()})
        self.names = list(models)

    def __repr__(self) -> str:
        return f"CompetingRisks({dict(zip(self.names, self.estimator.values(), strict=True))!r})"

    def in_order(self, causes: list[Any]) -> Self:
        places, labels = [self.names.index(cause) for cause in causes], list(self.estimator)
        other = self._with(self.models[at] for at in places)
        other.names, other.estimator = list(causes), dict.fromkeys(labels[at] for at in places)
        return other

    def bound(self, table: Table, rows: Rows, outcome: Outcome | None, inputs: ModelInput) -> Self:
        bound = super().bound(table, rows, None, inputs)
        bound._causes = [_Cause.of(*own, rows) for own in zip(self.names, bound._predictors, strict=True)]
        return bound

    @property
    def family(self) -> Family:
        return "survival"

    @property
    def causes(self) -> list[Any]:
        return self.names

    @property
    def _times(self) -> Floats:
        times = reduce(np.union1d, [cause.times for cause in self._causes])
        return np.asarray(times[times <= min(cause.times[-1] for cause in self._causes)])

    def curves(self, X: Any, method: str) -> tuple[Floats, Floats] | None:
        if method != "predict_survival_function":
            return None
        return self._times, self.on_times(X, Query(SCALES["surv"], times=tuple(self._times.tolist())))

    def on_times(self, X: Any, query: Query) -> Floats:
        combination, rows = _combination(self._causes, self._times, query), Rows.of(self._in_table(X))
        asked = zip(self._causes, combination.asked, strict=True)
        with caching(Cache()):
            return combination.function([cause.predictor.predict(rows, own) for cause, own in asked])

    def route(self) -> Route | None:
        """A cause that is not proportional needs its whole curve, which is too wide to sweep."""
        if not all(cause.proportional for cause in self._causes):
            return None
        routes = [cause.predictor.route for cause in self._causes]
        route = CombinedRoute(routes, partial(_combination, self._causes, self._times), self.thread_safe)
        route.name = "predict"  # every row still goes through the product limit at every point
        return route

    def _y_of(self, number: int, y: Any) -> Any:
        events = np.empty(len(y), [("event", bool), ("time", float)])
        events["event"], events["time"] = y["event"] == number, y["time"]
        return events

    def _joined_y(self, outcomes: list[Any]) -> pd.DataFrame | None:
        """One y, from the events and times that each cause's model was fitted to."""
        if len(outcomes) < len(self.causes):
            return None
        events, times = (np.column_stack([own[name] for own in outcomes]) for name in ("event", "time"))
        if (events.sum(axis=1) > 1).any() or np.ptp(times, axis=1).any():
            raise ValueError(
                "CompetingRisks: the models disagree on which event came first, or when. Fit each on the "
                "time to the first event of any cause, with the other causes as censored."
            )
        names = pd.Series([0, *self.causes])[events @ np.arange(1, len(self.causes) + 1)]
        return pd.DataFrame({"cause": names.to_numpy(), "time": times[:, 0]})


def _combination(causes: list[_Cause], times: Floats, query: Query) -> Combination[Query]:
    if any(cause.is_smooth for cause in causes):
        times = np.union1d(times, np.linspace(0, times[-1], SMOOTH_STEPS + 1)[1:])
    times = np.union1d(times[times < max(query.times)], query.times)
    return Combination([cause.query(times) for cause in causes], partial(_combined, causes, times, query))


def _combined(causes: list[_Cause], times: Floats, query: Query, answers: list[Floats]) -> Floats:
    from pdwidget.models.incidence import product_limit  # numba is slow to import

    horizons, order = np.unique(query.times, return_inverse=True)
    risks, hazards = zip(
        *(cause.hazards(own, times) for cause, own in zip(causes, answers, strict=True)), strict=True
    )
    factors, stacked = np.minimum(risks, CERTAIN), np.minimum(np.broadcast_arrays(*hazards), CERTAIN)
    if stacked.shape[1] == 1:
        matters = np.diff(stacked[:, 0], prepend=0).any(axis=0) | np.isin(times, horizons)
        times, stacked = times[matters], np.ascontiguousarray(stacked[..., matters])
    is_smooth = np.array([cause.is_smooth for cause in causes])
    found = product_limit(times, factors, stacked, is_smooth, times.searchsorted(horizons))
    wanted = {"incidence": list(query.outputs), "surv": [-2], "rmst": [-1]}[query.quantity]
    return np.hstack([found[output][:, order] for output in wanted])


def with_causes_in_order(model: Model, causes: list[Any]) -> Model:
    """The order of a dict means nothing, but models that are compared must give their outputs alike."""
    risks = model.final
    if not isinstance(risks, CompetingRisks) or set(risks.causes) != set(causes):
        return model
    return replace(model, final=risks.in_order(causes))
