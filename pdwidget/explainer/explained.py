"""One of the models that an explainer compares, or its only one."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, cast

from pdwidget.common.arrays import Floats
from pdwidget.common.lazy import lazy
from pdwidget.data.dataset import Dataset
from pdwidget.data.rows import Rows
from pdwidget.inference.influence import NO_COVARIANCE, Influence, influence_of, why_no_influence
from pdwidget.inference.learner import learner_of
from pdwidget.inference.refits import Refits, why_not_reproduced
from pdwidget.models.adapters.regression import Regression
from pdwidget.models.model import Model
from pdwidget.models.predictor import Predictor
from pdwidget.models.recorded import Recorded
from pdwidget.models.response import require_as_recorded, require_log_link, require_rates
from pdwidget.models.selfcheck import SelfCheck
from pdwidget.models.spec import Spec

LEAST_UNITS = 3


@dataclass(eq=False)
class ExplainedModel:
    name: str | None
    model: Model
    refit: Callable[..., Any] | None
    data: Dataset
    training: Dataset
    recorded: Recorded | None  # of the training rows
    rows: Rows  # the sample of `data` that means run over
    seed: int
    n_jobs: int | None

    @lazy
    def check(self) -> SelfCheck:
        model = self.model if self.data.exposure is None else self.model.per_unit()
        check = SelfCheck(model, self.data.table, self.rows, self.data.outcome, self.n_jobs)
        if self.data.exposure is not None:
            require_log_link(check.spec, model.final.kind)
        if self.training.exposure is not None and self.recorded and isinstance(model.final, Regression):
            require_as_recorded(self.recorded, model.final.gives_rates, self.training)
        elif self.data.exposure is not None and self.data.outcome:
            rows = self.rows.positions
            rates = check.predictor.predict(self.rows, check.spec.overall())[:, 0]
            counts, exposure = self.data.outcome.numbers[rows, 0], self.data.exposure[rows]
            require_rates(
                rates, counts, exposure, cast(Floats, self.rows.weights), model.final.default_offset
            )
        return check

    @property
    def spec(self) -> Spec:
        return self.check.spec

    @lazy
    def predictor(self) -> Predictor:
        return replace(self.check.first_predictor, reference=self.rows)

    @property
    def route(self) -> str:
        chosen = self.predictor.route.name
        return self.check.route_name or chosen

    @property
    def why_no_refit(self) -> str | None:
        if self.training.outcome is None:
            return "Bands come from refits of the model, which need y. Pass it after X."
        if self._why_too_few or self.refit:
            return self._why_too_few
        data = self.training
        return self.model.why_no_refit(weighted=data.weights is not None, offset=data.exposure is not None)

    @lazy
    def why_no_analytic(self) -> str | None:
        if self.model.final.covariance is None:
            return NO_COVARIANCE
        route = self.predictor.route
        return self._why_too_few or why_no_influence(self.model, route, self.training, self.recorded)

    @property
    def _why_too_few(self) -> str | None:
        units = self.training.units
        return (
            f"Bands need {LEAST_UNITS} or more rows or groups, not {units}." if units < LEAST_UNITS else None
        )

    @lazy
    def influence(self) -> Influence:
        found = influence_of(self.model, self.predictor.route, self.training, self.recorded, self.seed)
        if found is None:
            raise ValueError(f"bands: {why_not_reproduced(self.model, self.training)}")
        return replace(found, reference=self.rows)

    @lazy
    def refits(self) -> Refits:
        learner = learner_of(self.model, self.refit, self.check, self.data.table, self.training, self.seed)
        if self.recorded:
            learner = replace(learner, arguments=self.recorded.arguments)
        return Refits(learner, self.predictor, self.n_jobs)

    @property
    def has_predictor(self) -> bool:
        """Whether it has been made yet, which can take a while."""
        return "check" in vars(self) and self.check.route_name is not None

    @property
    def has_refits(self) -> bool:
        return "refits" in vars(self)
