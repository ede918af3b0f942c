"""lifelines' regression models."""

from collections.abc import Callable
from typing import Any

from pdwidget.models.adapters.base import Adapter
from pdwidget.models.adapters.lifelines.cox import Cox, TimeVarying
from pdwidget.models.adapters.lifelines.fitter import Fitter
from pdwidget.models.adapters.lifelines.parametric import ParametricFitter


def _of_cox(model: Any, *, is_stock: bool) -> Adapter:
    """With a spline or piecewise baseline, it hands everything on to a parametric model."""
    if model.baseline_estimation_method == "breslow" or "_model" not in vars(model):
        return Cox(model, is_stock=is_stock)
    return ParametricFitter(model._model, is_stock=True) if is_stock else ParametricFitter(model)


def _of_one_curve(model: Any, *, is_stock: bool) -> Adapter:
    raise TypeError(
        f"model: a {type(model).__name__} has no covariates. Fit a regression, such as CoxPHFitter or "
        "WeibullAFTFitter."
    )


ADAPTERS: dict[str, Callable[..., Adapter]] = {
    "lifelines.CoxPHFitter": _of_cox,
    "lifelines.CoxTimeVaryingFitter": TimeVarying,
    "lifelines.ParametricRegressionFitter": ParametricFitter,
    "lifelines.AalenAdditiveFitter": Fitter,
    "lifelines.UnivariateFitter": _of_one_curve,
}
