"""What each model library needs beyond `fit` and `predict`: one file per library, named as its package."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from pdwidget.models.adapters.base import Adapter
from pdwidget.models.adapters.function import Function

_SHARED = {"booster", "estimator", "function"}
_LIBRARIES = {module.name for module in iter_modules(__path__)} - _SHARED


def library_of(thing: Any) -> str:
    return str(type(thing).__module__.partition(".")[0])


def is_known(thing: Any) -> bool:
    """Whether its class is one of these libraries' own, and not a subclass from elsewhere."""
    return library_of(thing) in _LIBRARIES


def adapt(model: Any) -> Adapter:
    """A user's subclass may have changed anything, so it is only ever called."""
    if is_known(model):
        return import_module(f"{__name__}.{library_of(model)}").adapt(model)
    if any(hasattr(model, name) for name in ("predict", "predict_proba", "predict_survival_function")):
        return Adapter(model)
    if callable(model):
        return Function(model)
    raise TypeError(
        "model must be a fitted estimator, a function from rows to predictions, or a dict of those, "
        f"not a {type(model).__name__}. The order of arguments is model, X, y."
    )
