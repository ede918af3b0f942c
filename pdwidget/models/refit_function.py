"""The user's `refit=`, which may fit the same object in every call."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from threading import Lock
from typing import Any
from weakref import ref

from pdwidget.common.arrays import Floats
from pdwidget.models.model import Model
from pdwidget.models.snapshot import snapshot

_OVERWRITES = (
    "the function fits one object again and again, so each refit overwrites the others. Have it make a new "
    "one, as clone(model).fit(X, y) does. If that object is your own model, fit it on all of X again"
)


class RefitFunction:
    """
    Calls take turns until two have shown that they fit nothing in common. If they share only a step, such
    as a scaler, they go on taking turns, and each model is copied before the next call.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._turn, self._independent, self._overwrites = Lock(), False, False
        self._last: list[ref[Any]] | None = None  # the parts of the model before

    def __reduce__(self) -> tuple[Any, ...]:
        return RefitFunction, (self.function,)

    def __call__(self, X: Any, y: Any, weights: Floats | None) -> Model:
        weighted = weights is not None and "sample_weight" in signature(self.function).parameters
        fit = partial(self.function, X, y, **({"sample_weight": weights} if weighted else {}))
        with self._turn:
            if self._overwrites:
                raise ValueError(_OVERWRITES)
            if not self._independent:
                return self._watched(fit)
        return Model.of(fit())

    def _watched(self, fit: Callable[[], Any]) -> Model:
        before = {
            id(part): (part, dict(vars(part))) for own in self._last or [] if (part := own()) is not None
        }
        model = Model.of(fit())
        final = getattr(model.final.estimator, "__self__", model.final.estimator)  # of a method, its object
        parts = list(filter(_can_be_watched, [final, *model.steps, *model.inner]))
        shared = {id(part) for part in parts if id(part) in before and _has_changed(*before[id(part)])}
        own = snapshot(model)
        if shared and (own is model or id(final) in shared):
            self._overwrites = True
            raise ValueError(_OVERWRITES)
        self._independent = self._last is not None and not shared
        self._last = list(map(ref, parts))
        return own


def _can_be_watched(part: Any) -> bool:
    return all(hasattr(part, name) for name in ("fit", "__dict__", "__weakref__"))


def _has_changed(part: Any, attributes: dict[str, Any]) -> bool:
    return any(attributes.get(name) is not value for name, value in vars(part).items())
