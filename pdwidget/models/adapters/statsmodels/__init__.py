"""statsmodels. One class of results serves several models, so the model behind the results decides."""

from collections.abc import Callable
from typing import Any

from pdwidget.models.adapters.base import Adapter
from pdwidget.models.adapters.statsmodels.classes import Multinomial, Ordered
from pdwidget.models.adapters.statsmodels.cox import Cox
from pdwidget.models.adapters.statsmodels.grouped import EstimatingEquations, Mixed
from pdwidget.models.adapters.statsmodels.means import Binary, Count, Generalised, LeastSquares, Quantile
from pdwidget.models.adapters.statsmodels.results import Results
from pdwidget.models.estimators import class_name

# By exact class: a subclass, such as GLMGam, takes other arguments and predicts in other ways.
_BY_MODEL: dict[str, type[Results]] = {
    "statsmodels.OLS": LeastSquares,
    "statsmodels.WLS": LeastSquares,
    "statsmodels.QuantReg": Quantile,
    "statsmodels.GLM": Generalised,
    "statsmodels.Logit": Binary,
    "statsmodels.Probit": Binary,
    "statsmodels.Poisson": Count,
    "statsmodels.NegativeBinomial": Count,
    "statsmodels.NegativeBinomialP": Count,
    "statsmodels.MNLogit": Multinomial,
    "statsmodels.OrderedModel": Ordered,
    "statsmodels.GEE": EstimatingEquations,
    "statsmodels.MixedLM": Mixed,
    "statsmodels.PHReg": Cox,
}


def _of_results(results: Any, *, is_stock: bool) -> Adapter:
    adapter = _BY_MODEL.get(class_name(type(results.model)))
    return adapter(results, is_stock=is_stock) if adapter else Results(results)


def _unfitted(model: Any, *, is_stock: bool) -> Adapter:
    raise ValueError(f"model is not fitted: pass the results that {type(model).__name__}.fit() returns.")


ADAPTERS: dict[str, Callable[..., Adapter]] = {
    "statsmodels.ResultsWrapper": _of_results,
    "statsmodels.Results": _of_results,
    "statsmodels.Model": _unfitted,
}
