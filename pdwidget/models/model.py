"""A fitted model, taken apart into its preprocessing steps and its final estimator."""

from collections.abc import Hashable
from dataclasses import dataclass
from inspect import signature
from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats, Ints
from pdwidget.common.lazy import lazy
from pdwidget.models.adapters import adapt, is_known
from pdwidget.models.adapters.base import Adapter, reseeded
from pdwidget.models.routes.columnwise import MixesColumns, sources, used

_PASS_REFIT = "Pass refit=, a function (X, y) -> model that returns the same kind of model."


@dataclass(frozen=True, eq=False)
class Model:
    steps: tuple[Any, ...]
    final: Adapter

    @classmethod
    def of(cls, model: Any) -> "Model":
        """Pipelines are flattened, and a wrapper, such as a search, stands for the model inside it."""
        steps: list[Any] = []
        while parts := (final := adapt(model)).parts:
            steps += parts[:-1]
            model = parts[-1]
        if is_known(model) and hasattr(model, "fit") and not _is_fitted(model):
            raise ValueError(f"model is not fitted: call {final.kind}.fit(X, y) first.")
        return cls(tuple(steps), final)

    @lazy
    def first(self) -> Adapter:
        """The part that gets the raw rows."""
        return Adapter(self.steps[0]) if self.steps else self.final

    @property
    def column_names(self) -> list[Hashable] | None:
        return self.first.column_names

    @lazy
    def thread_safe(self) -> bool:
        """Code that is not a known library's may keep state between calls."""
        return all(map(is_known, self.parts)) and all(map(is_known, self.inner))

    @property
    def parts(self) -> list[Any]:
        return [*self.steps, self.final.estimator]

    @property
    def inner(self) -> list[Any]:
        """The estimators that its parts hold as parameters, at any depth."""
        return [value for part in self.parts for value in _parameters(part).values() if hasattr(value, "fit")]

    def used(self, positions: list[int]) -> list[int]:
        """Without the columns that the first step drops unread."""
        return [int(at) for at in used(self.steps[0], np.array(positions))] if self.steps else positions

    def columnwise(self, positions: list[int]) -> tuple[int, Ints]:
        """How many leading steps are column-wise, and the table position behind each of their outputs."""
        found: Ints = np.array(positions)
        for count, step in enumerate(self.steps):
            try:
                found = sources(step, found)
            except (MixesColumns, AttributeError, KeyError):
                # Another version of a library may keep its fitted state under other names.
                return count, found
        return len(self.steps), found

    def why_no_refit(self, *, weighted: bool) -> str | None:
        if not all(hasattr(part, "fit") and hasattr(part, "get_params") for part in self.parts):
            what = "A function" if self.final.family is None else f"This {self.final.kind}"
            return f"{what} cannot be fitted again from its parameters. {_PASS_REFIT}"
        if self.final.has_lost_parameters:
            return f"This {self.final.kind} was read from a file that lacks its parameters. {_PASS_REFIT}"
        for value in _parameters(self.final.estimator).values():
            if type(value).__name__ == "FrozenEstimator" or (isinstance(value, str) and value == "prefit"):
                return f"Part of this model is frozen, so its refits would vary too little. {_PASS_REFIT}"
        takes = signature(self.final.estimator.fit).parameters.values()
        if weighted and not any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in takes):
            return f"{self.final.kind}.fit takes no sample_weight, which its refits need. {_PASS_REFIT}"
        return None

    def refitted(self, X: Any, y: Any, weights: Floats | None, seed: int) -> "Model":
        steps = [reseeded(step, seed) for step in self.steps]
        for step in steps:
            X = step.fit_transform(X, y) if hasattr(step, "fit_transform") else step.fit(X, y).transform(X)
        final, options = self.final.unfitted(seed)
        final.fit(X, y, **options, **({} if weights is None else {"sample_weight": weights}))
        return Model(tuple(steps), adapt(final))


def _parameters(part: Any) -> dict[str, Any]:
    return dict(part.get_params()) if hasattr(part, "get_params") else {}


def _is_fitted(estimator: Any) -> bool:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    if hasattr(estimator, "is_fitted"):
        return bool(estimator.is_fitted())
    try:
        check_is_fitted(estimator)
    except NotFittedError:
        return False
    return True
