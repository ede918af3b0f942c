"""A list of models, such as those of the folds, is their mean."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.cache import Cache, caching
from pdwidget.common.scales import SCALES, Family
from pdwidget.data.rows import Rows
from pdwidget.models.estimators import parameters
from pdwidget.models.inputs import ModelInput
from pdwidget.models.joined import Joined
from pdwidget.models.links import IDENTITY, LOG, clipped_logodds
from pdwidget.models.model import Model
from pdwidget.models.query import Query
from pdwidget.models.routes.base import Route
from pdwidget.models.routes.combined import Combination, CombinedRoute, weighted_mean
from pdwidget.models.spec import Composite, Spec, in_common


class Mean(Joined, Composite):
    kind = "list of models"

    def __init__(self, models: Sequence[Any]) -> None:
        if not models:
            raise ValueError("model: a list of models needs at least one.")
        super().__init__({f"Model {place} of the list": own for place, own in enumerate(models)})

    @property
    def note(self) -> str:
        own = f"predictions are the mean of {len(self.models)} models" if len(self.models) > 1 else ""
        return "; ".join(filter(None, [own, super().note]))

    @property
    def family(self) -> Family | None:
        return self.models[0].final.family

    def per_unit(self) -> "Mean":
        return self._with(model.per_unit() for model in self.models)

    @property
    def default_offset(self) -> float:
        return self.models[0].final.default_offset

    def _rows_of_each(self, y: Any, seed: int | None) -> list[Ints]:
        """Models of one learner differ by their rows, and so are taken for those of a cross-validation."""
        from sklearn.model_selection import KFold, StratifiedKFold

        first, *others = map(_learner, self.models)
        if not (others and self.models[0].final.hyperparameters) or any(own != first for own in others):
            return super()._rows_of_each(y, seed)
        folds = StratifiedKFold if self._predictors[0].spec.has_classes else KFold
        splits = folds(len(self.models), shuffle=seed is not None, random_state=seed).split(
            np.empty(len(y)), y
        )
        return [kept for kept, _ in splits]

    def spec(self, inputs: ModelInput) -> Spec:
        specs = [own.spec for own in self._predictors]
        common = in_common(dict(zip(self.estimator, specs, strict=True)), "cannot be averaged")
        # A mean of rates is a rate. No other link survives the mean.
        link = LOG if all(own.link is LOG for own in specs) else IDENTITY
        quantities = common.quantities - ({"margin"} if link is IDENTITY else set())
        if common.family == "survival" and len({own.final.kind for own in self.models}) > 1:
            quantities = quantities - {"score"} or quantities  # each kind has its own units
        times = common.times
        if times is not None:
            every = reduce(np.union1d, [own.times for own in specs if own.times is not None])
            times = every[every <= times[-1]]
        auto = common.auto if all(own.auto == common.auto for own in specs) else None
        return replace(common, inputs=inputs, quantities=quantities, link=link, times=times, auto=auto)

    def route(self) -> Route:
        return CombinedRoute([own.route for own in self._predictors], self._combination, self.thread_safe)

    def answer(self, X: Any, query: Query) -> Floats:
        combination, rows = self._combination(query), Rows.of(self._in_table(X))
        with caching(Cache()):
            answers = [own.predict(rows, combination.asked[0]) for own in self._predictors]
        return query.transformed(combination.function(answers))

    @property
    def _combination(self) -> partial[Combination[Query]]:
        specs = [own.spec for own in self._predictors]
        return partial(_combination, len(specs), all("logodds" in own.quantities for own in specs))


def _learner(model: Model) -> list[Any]:
    parts = [*model.steps, *(sampler for _, sampler in model.samplers)]
    final = model.final.kind, repr(model.final.hyperparameters)
    return [model.column_names, final, *((type(part), repr(parameters(part))) for part in parts)]


def _combination(count: int, has_probabilities: bool, query: Query) -> Combination[Query]:
    """Probabilities and responses are averaged, and then put on their links' scales."""
    links: dict[str, Callable[[Floats], Floats]] = {"logodds": clipped_logodds, "margin": np.log}
    scale, after = query.scale, links.get(query.quantity)
    if has_probabilities or after:
        scale = SCALES["prob" if has_probabilities else "response"]
    elif scale.transform:
        scale = replace(scale, transform=None, curved=False, bounds=(-np.inf, np.inf))
    queries = [replace(query, scale=scale)] * count
    if after is None:
        return Combination(queries, weighted_mean, linear=True)
    return Combination(queries, lambda answers: after(weighted_mean(answers)), linear=False)
