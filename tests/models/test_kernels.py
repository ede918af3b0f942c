"""Kernel machines take a route of their own, which is exact."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, Matern, WhiteKernel
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, SVR, NuSVR

from pdwidget import Explainer
from pdwidget.models.routes import kernel
from tests import datasets
from tests.oracle import assert_close, assert_exact

X, y = datasets.friedman(300, 5)
WEIGHTS = np.append(np.zeros(150), np.random.default_rng(0).random(150))
SOME = ["x0", "x3"]


def process(covariance):
    return GaussianProcessRegressor(covariance + WhiteKernel(0.1), optimizer=None, normalize_y=True)


@pytest.mark.parametrize(
    ("model", "route"),
    [
        (make_pipeline(StandardScaler(), SVR(C=10)), "kernel"),
        (NuSVR(gamma=2), "kernel"),
        (SVR(kernel="poly", coef0=0.5), "kernel"),
        (KernelRidge(kernel="rbf"), "kernel"),
        (KernelRidge(kernel="polynomial", degree=2), "kernel"),
        (process(2 * RBF([0.5, 1, 2, 3, 4])), "kernel"),
        (SVR(kernel="linear"), "linear"),
        (SVR(kernel="sigmoid"), "predict"),
        (process(Matern()), "predict"),
    ],
)
def test_regressors(model, route):
    model.fit(X, y)
    assert_exact(Explainer(model, X), model.predict, X, route, features=SOME)
    ex = Explainer(model, X, sample_weight=WEIGHTS)
    assert_exact(ex, model.predict, X, route, features=["x1"], weights=WEIGHTS)


def test_two_classes():
    model, calibrated = SVC().fit(X, y > 14), CalibratedClassifierCV(SVC(), cv=2).fit(X, y > 14)
    assert_exact(Explainer(model, X), lambda rows: -model.decision_function(rows), X, "kernel", target=False)
    ex = Explainer(calibrated, X)
    assert_exact(ex, lambda rows: calibrated.predict_proba(rows)[:, 1], X, "kernel", features=SOME)


def test_levels_and_several_outputs():
    rows = X.assign(town=np.resize(list("abc"), len(X)))
    encode = make_column_transformer((OneHotEncoder(), ["town"]), remainder=StandardScaler())
    model = make_pipeline(encode, KernelRidge(kernel="rbf")).fit(rows, np.c_[y, y * (rows.town == "b")])
    assert_exact(Explainer(model, rows), lambda own: model.predict(own)[:, 1], rows, "kernel", target=1)


@pytest.mark.parametrize("columns", [["x0"], ["x0", "x3"]])
def test_wild_values_and_a_single_column(columns):
    rows = X[columns].assign(x0=np.where(X.x1 > 0.9, 1e7, 0) + X.x0)
    model = SVR(gamma=3).fit(rows, y)
    assert_exact(Explainer(model, rows), model.predict, rows, "kernel")


def test_surfaces_in_parts_and_scattered_cells(monkeypatch):
    monkeypatch.setattr(kernel, "BLOCK_CELLS", 1000)
    model = SVR().fit(X[:80], y[:80])
    fast, plain = Explainer(model, X), Explainer(model.predict, X)
    assert_close(*(own.surface(*SOME, grid=6).to_frame().estimate for own in (fast, plain)))
    assert_close(*(own.curves(SOME, method="ale").to_frame().estimate for own in (fast, plain)))
