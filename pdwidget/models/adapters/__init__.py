"""What each model library needs beyond `fit` and `predict`: one file per library, and the registry."""

from collections.abc import Callable
from functools import lru_cache
from inspect import isroutine
from typing import Any

from pdwidget.models.adapters import (
    catboost,
    glum,
    hazardous,
    interpret,
    keras,
    kernels,
    lifelines,
    lightgbm,
    mlflow,
    onnxruntime,
    pygam,
    sklearn,
    sksurv,
    statsmodels,
    torch,
    transformers,
    wrappers,
    xgboost,
)
from pdwidget.models.adapters.base import Adapter, Estimator
from pdwidget.models.adapters.function import Function
from pdwidget.models.estimators import class_name, library_of

# By "package.Class", so that no library is imported. The first class that a model derives from decides.
REGISTRY: dict[str, Callable[..., Adapter]] = {
    **statsmodels.ADAPTERS,
    **lifelines.ADAPTERS,
    **catboost.ADAPTERS,
    **lightgbm.ADAPTERS,
    **xgboost.ADAPTERS,
    **sksurv.ADAPTERS,
    **hazardous.ADAPTERS,
    **glum.ADAPTERS,
    **pygam.ADAPTERS,
    **interpret.ADAPTERS,
    **mlflow.ADAPTERS,
    **onnxruntime.ADAPTERS,
    **keras.ADAPTERS,  # before PyTorch, which may be its backend
    **torch.ADAPTERS,
    **kernels.ADAPTERS,
    **wrappers.ADAPTERS,
    **sklearn.ADAPTERS,  # last, because other libraries derive from its classes
}
_LIBRARIES = {name.partition(".")[0] for name in REGISTRY} | {"builtins"}

_PREDICTS = ("predict", "decision_function", "score_samples", "transform", "__call__", "__getattr")
_NOT_IN_PREDICTION = ("__init__", "__repr__", "__str__", "__sklearn_tags__", "fit", "get_params", "score")


def adapter_of(part: Any) -> Adapter:
    """For a model, or for a step of one."""
    adapter, is_stock = _match(type(part))  # type: ignore[arg-type]
    patched = any(name.startswith(_PREDICTS) and callable(own) for name, own in _attributes(part).items())
    return (adapter or Adapter)(part, is_stock=is_stock and not patched)


def adapt(model: Any) -> Adapter:
    if isinstance(model, Adapter):
        return model
    if isinstance(model, list | tuple):
        from pdwidget.models.mean import Mean  # which is built on the adapters

        return Mean(model)
    adapter = adapter_of(model)
    predicts = any(hasattr(model, name) for name in ("predict", "predict_proba", "predict_survival_function"))
    if predicts or type(adapter) is not Adapter:
        return adapter
    if callable(model):
        return Function(model)
    raise TypeError(
        "model must be a fitted estimator, a function from rows to predictions, or a list or dict of those, "
        f"not a {type(model).__name__}. The order of arguments is model, X, y."
    )


def _attributes(part: Any) -> dict[str, Any]:
    return getattr(part, "__dict__", {})


@lru_cache(256)
def _match(kind: type) -> tuple[Callable[..., Adapter] | None, bool]:
    """The adapter for a class, and whether the class predicts with its library's code alone."""
    if class_name(kind) in transformers.STOCK:
        return Estimator, True
    names = set(map(class_name, kind.__mro__))
    adapter = next((adapter for name, adapter in REGISTRY.items() if name in names), None)
    own = [base for base in kind.__mro__ if library_of(base) in _LIBRARIES]
    inherited = {name for base in own for name in vars(base)}
    changes_predictions = any(
        (name.startswith(_PREDICTS) or name in inherited)
        and (isroutine(value) or isinstance(value, property))
        for base in kind.__mro__
        if base not in own
        for name, value in vars(base).items()
        if name not in _NOT_IN_PREDICTION and not name.startswith("set_")
    )
    return adapter, adapter is not None and not changes_predictions
