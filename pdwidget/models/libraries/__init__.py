"""What each model library needs beyond `fit` and `predict`: one file per library, named as its package."""

from importlib import import_module
from pkgutil import iter_modules
from typing import Any

from pdwidget.models.libraries.estimator import Estimator
from pdwidget.models.libraries.function import Function

_SHARED = {"booster", "estimator", "function"}
LIBRARIES = {module.name for module in iter_modules(__path__)} - _SHARED


def library_of(thing: Any) -> str:
    return str(type(thing).__module__.partition(".")[0])


def adapt(model: Any) -> Estimator:
    """A user's subclass may have changed anything, so it is only ever called."""
    if library_of(model) in LIBRARIES:
        return import_module(f"{__name__}.{library_of(model)}").adapt(model)
    if any(hasattr(model, name) for name in ("predict", "predict_proba", "predict_survival_function")):
        return Estimator(model)
    if callable(model):
        return Function(model)
    raise TypeError(
        "model must be a fitted estimator, a function from rows to predictions, or a dict of those, "
        f"not a {type(model).__name__}. The order of arguments is model, X, y."
    )
