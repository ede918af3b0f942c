"""The user's `refit=`, which may share objects between its calls."""

from collections.abc import Callable
from contextlib import suppress
from inspect import signature
from typing import Any
from weakref import WeakValueDictionary

from pdwidget.common.forks import process_lock
from pdwidget.models.model import Model
from pdwidget.models.snapshot import snapshot

OVERWRITES = (
    "the function fits one object again and again, so each refit overwrites the others. Have it make a new "
    "one, as clone(model).fit(X, y) does. If that object is your own model, fit it on all of X again"
)


class RefitFunction:
    """Within a process the calls take turns, and each model is copied before the next call can change it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self._turn = function, process_lock()
        self._returned: WeakValueDictionary[int, Any] = WeakValueDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return RefitFunction, (self.function,)

    def __call__(self, X: Any, y: Any, **per_row: Any) -> Model:
        """The function gets those of `per_row` that it has a parameter for."""
        given = {name: values for name, values in per_row.items() if values is not None}
        taken = {
            name: values for name, values in given.items() if name in signature(self.function).parameters
        }
        with self._turn():
            model = Model.of(self.function(X, y, **taken))
            final = model.final.estimator
            final = getattr(final, "__self__", final)  # of a method, its object
            if id(final) in self._returned:
                raise ValueError(OVERWRITES)
            with suppress(TypeError):  # some objects take no weak reference
                self._returned[id(final)] = final
            return snapshot(model)
