"""Adapters match by class, and promise only what they declare."""

import subprocess
import sys

import numpy as np
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import IsolationForest, RandomForestRegressor, VotingRegressor
from sklearn.linear_model import Ridge, SGDOneClassSVM
from sklearn.neighbors import KNeighborsRegressor, LocalOutlierFactor
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from pdwidget import Explainer
from pdwidget.models.model import Model
from tests.datasets import friedman
from tests.oracle import assert_close, assert_exact

X, y = friedman(150, 5)
QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
LEARNERS = [
    (RandomForestRegressor, {"n_estimators": 3}, "trees"),
    (XGBRegressor, {"n_estimators": 3, "n_jobs": 1}, "trees"),
    (LGBMRegressor, {"n_estimators": 3, "verbose": -1, "n_jobs": 1}, "trees"),
    (CatBoostRegressor, {"iterations": 3, **QUIET}, "trees"),
    (Ridge, {}, "linear"),
]


@pytest.mark.parametrize(("base", "options", "route"), LEARNERS)
def test_a_subclass_that_leaves_prediction_alone_keeps_the_fast_route(base, options, route):
    class Mine(base):
        def fit(self, X, y):
            return super().fit(X, 2 * y)

        def describe(self):
            return "doubled"

    model = Mine(**options).fit(X, y)
    ex = Explainer(model, X[X.columns[::-1]].assign(extra=1.0))
    assert_exact(ex, model.predict, X, route, features=["x0"], tolerance=1e-5)


@pytest.mark.parametrize(("base", "options", "route"), LEARNERS)
def test_a_subclass_with_its_own_predict_is_called_with_its_columns_and_refitted(base, options, route):
    class Capped(base):
        def predict(self, X):
            return super().predict(X) + 100 * (X["x0"].to_numpy() > 5)  # where no probe would look

    model = Capped(**options).fit(X, y)
    ex = Explainer(model, X[X.columns[::-1]].assign(extra=1.0))
    assert_exact(ex, model.predict, X, "predict", features=["x0"], grid={"x0": [0.5, 9]}, tolerance=1e-6)
    assert type(Model.of(model).refitted(X, y, None, 0).final.estimator) is Capped
    assert not Model.of(model).thread_safe


@pytest.mark.parametrize(("base", "options"), [(XGBClassifier, {}), (LGBMClassifier, {"verbose": -1})])
def test_a_classifier_is_known_by_its_class_and_not_by_its_name(base, options):
    class Tempered(base):
        def predict_proba(self, X):
            return super().predict_proba(X) / 2 + 0.25

    model = Tempered(n_estimators=3, n_jobs=1, **options).fit(X, y > 14)
    ex = Explainer(model, X)
    assert_exact(ex, lambda X: model.predict_proba(X)[:, 1], X, "predict", features=["x0"], tolerance=1e-6)


def test_a_changed_pipeline_and_a_patched_method_are_called():
    class Flagged(Pipeline):
        def predict(self, X):
            return super().predict(X) + (X["x0"].to_numpy() > 5)

    patched = Ridge().fit(X, y)
    patched.predict = lambda X: Ridge.predict(patched, X) + (X["x0"].to_numpy() > 5)
    for model in (Flagged([("ridge", Ridge())]).fit(X, y), patched):
        assert_exact(Explainer(model, X), model.predict, X, "predict", features=["x0"], grid={"x0": [0, 9]})


def test_a_model_is_thread_safe_only_if_all_its_code_is_a_known_library():
    class Own(BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return np.zeros(len(X))

        def __sklearn_tags__(self):
            return Ridge().__sklearn_tags__()

    assert Model.of(VotingRegressor([("a", Ridge())]).fit(X, y)).thread_safe
    assert not Model.of(VotingRegressor([("a", Ridge()), ("b", Own())]).fit(X, y)).thread_safe
    assert not Model.of(Own()).thread_safe


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (XGBRegressor(n_estimators=3, subsample=0.5, random_state=7, n_jobs=1), "base_margin"),
        (LGBMRegressor(n_estimators=3, colsample_bytree=0.5, random_state=7, verbose=-1), "init_score"),
        (CatBoostRegressor(3, learning_rate=0.3, random_seed=7, **QUIET), "baseline"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refit_takes_weights_and_an_offset_and_can_keep_the_seed(model, keyword):
    weights, offset = 1 + X.x1.to_numpy(), 10 * X.x3.to_numpy()
    fitted = clone(model).fit(X, y, sample_weight=weights, **{keyword: offset})
    same, reseeded = (Model.of(fitted).refitted(X, y, weights, seed, offset).final for seed in (None, 1))
    assert_close(same.predict(X), fitted.predict(X), 1e-6)
    assert not np.allclose(reseeded.predict(X), fitted.predict(X))
    assert "offset" in Model.of(KNeighborsRegressor().fit(X, y)).why_no_refit(weighted=False, offset=True)


@pytest.mark.parametrize(
    "detector", [IsolationForest(n_estimators=5), LocalOutlierFactor(novelty=True), SGDOneClassSVM()]
)
def test_an_outlier_detector_gives_its_decision_function(detector):
    model = make_pipeline(StandardScaler(), detector).fit(X)
    ex = Explainer(model, X)
    assert_exact(ex, model.decision_function, X, "predict", features=["x0"])
    assert ex.curves("x0").scale == "score"


def test_the_registry_imports_no_library():
    libraries = "{'catboost', 'lightgbm', 'sklearn', 'sksurv', 'xgboost'}"
    code = (
        f"import sys, pdwidget.models.adapters as a; a.adapt(len); assert not {libraries} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
