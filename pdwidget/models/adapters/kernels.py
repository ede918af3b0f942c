"""scikit-learn's support vector machines, kernel ridge regression and Gaussian process regression."""

from typing import Any

import numpy as np

from pdwidget.common.arrays import Floats
from pdwidget.models.adapters.base import Adapter, Estimator, as_columns
from pdwidget.models.estimators import class_name
from pdwidget.models.links import IDENTITY, Link, Logit
from pdwidget.models.routes.base import ParsedModel
from pdwidget.models.routes.encoding import Cast
from pdwidget.models.routes.kernel import Gaussian, KernelMachine, Polynomial
from pdwidget.models.routes.linear import Linear


def _machine(
    model: Any, gamma: float, vectors: Any, coefficients: Floats, intercepts: Floats, link: Link
) -> ParsedModel | None:
    vectors = np.array(Cast()(vectors))
    if model.kernel == "linear":
        return Linear(vectors.T @ coefficients, intercepts, link)
    if model.kernel == "rbf":
        kernel = Gaussian(np.full(vectors.shape[1], gamma))
        return KernelMachine(kernel, vectors, coefficients, intercepts, link)
    if model.kernel in ("poly", "polynomial") and model.degree % 1 == 0:
        powers = Polynomial(gamma, model.coef0, int(model.degree))
        return KernelMachine(powers, vectors, coefficients, intercepts, link)
    return None


class SupportVectors(Estimator):
    @property
    def has_margins(self) -> bool:
        """Margins for each pair of three classes would pass for margins for each class."""
        return bool(self.classes) and (
            self.estimator.decision_function_shape != "ovo" or len(self.estimator.classes_) == 2
        )

    def parse(self, sample: Any) -> ParsedModel | None:
        model = self.estimator
        # libsvm finds probabilities by an iteration that it stops early, and three classes by votes.
        if hasattr(model, "predict_proba") or len(self.classes or []) > 2:
            return None
        coefficients, link = Cast()(model.dual_coef_).T, Logit() if self.classes else IDENTITY
        return _machine(model, model._gamma, model.support_vectors_, coefficients, model.intercept_, link)


class KernelRidge(Estimator):
    def parse(self, sample: Any) -> ParsedModel | None:
        model, coefficients = self.estimator, as_columns(self.estimator.dual_coef_)
        gamma = 1 / model.n_features_in_ if model.gamma is None else model.gamma
        return _machine(model, gamma, model.X_fit_, coefficients, np.zeros(coefficients.shape[1]), IDENTITY)


class GaussianProcess(Estimator):
    def parse(self, sample: Any) -> ParsedModel | None:
        model = self.estimator
        terms = _terms(model.kernel_)
        if terms is None or len(terms) != 1:
            return None
        (factor, gammas), vectors = terms[0], np.array(Cast()(model.X_train_))
        coefficients = as_columns(model.alpha_) * factor * model._y_train_std
        intercepts = np.resize(model._y_train_mean, coefficients.shape[1])
        kernel = Gaussian(np.resize(gammas, vectors.shape[1]))
        return KernelMachine(kernel, vectors, coefficients, intercepts, IDENTITY)


def _terms(kernel: Any) -> list[tuple[float, Any]] | None:
    """As a sum of Gaussian kernels, each with its factor and gammas. White noise adds nothing to a mean."""
    name = class_name(type(kernel))
    if name == "sklearn.RBF":
        return [(1.0, 0.5 / np.square(kernel.length_scale))]
    if name == "sklearn.ConstantKernel":
        return [(kernel.constant_value, 0.0)]
    if name not in ("sklearn.Sum", "sklearn.Product"):
        return [] if name == "sklearn.WhiteKernel" else None
    if (first := _terms(kernel.k1)) is None or (second := _terms(kernel.k2)) is None:
        return None
    return first + second if name == "sklearn.Sum" else [(a * b, g + h) for a, g in first for b, h in second]


ADAPTERS: dict[str, type[Adapter]] = {
    "sklearn.BaseSVC": SupportVectors,
    "sklearn.SVR": SupportVectors,
    "sklearn.NuSVR": SupportVectors,
    "sklearn.KernelRidge": KernelRidge,
    "sklearn.GaussianProcessRegressor": GaussianProcess,
}
