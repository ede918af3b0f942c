"""A list of models is their mean, on their own routes."""

import lightgbm
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy.special import logit
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, Ridge
from sklearn.model_selection import KFold, cross_validate
from sklearn.svm import LinearSVC
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from xgboost import XGBRegressor

from pdwidget import Explainer
from tests import datasets
from tests.oracle import area_to, assert_close, assert_exact, survival_at

X, y = datasets.friedman(150, 5)
LABELS = pd.qcut(y, 3, labels=list("cab")).astype(str)
EVENTS = datasets.survival_outcome((y - y.mean()) / y.std())
SOME = ["x0", "x3"]


def folds(model, y):
    return cross_validate(model, X, y, cv=3, return_estimator=True)["estimator"]


def mean_of(functions):
    functions = list(functions)
    return lambda rows: np.mean([function(rows) for function in functions], axis=0)


def test_regressors_of_other_kinds_and_columns():
    forest = RandomForestRegressor(4, random_state=0).fit(X[["x3", "x1"]], y)
    line = LinearRegression().fit(X[SOME], y)
    expected = mean_of(
        [lambda rows: forest.predict(rows[["x3", "x1"]]), lambda rows: line.predict(rows[SOME])]
    )
    ex = Explainer([forest, line], X, sample_weight=X.x2)
    assert list(ex.capabilities.features) == ["x0", "x1", "x3"]
    assert_exact(ex, expected, X, "trees", weights=X.x2)
    assert "mean of 2 models" in ex.curves().caption
    assert_exact(
        Explainer((forest, line), X, inverse=np.square), lambda rows: expected(rows) ** 2, X, "trees"
    )


def test_probabilities_are_averaged_before_the_log_odds():
    models = [*folds(LogisticRegression(), LABELS), RandomForestClassifier(4, random_state=0).fit(X, LABELS)]
    ex, shares = Explainer(models, X), mean_of(own.predict_proba for own in models)
    assert_exact(ex, lambda rows: shares(rows)[:, 0], X, "trees", features=SOME, target="a")
    assert_exact(ex, lambda rows: logit(shares(rows)[:, 2]), X, "trees", features=SOME, scale="logodds")
    margins = folds(LinearSVC(), y > 14)
    assert_exact(Explainer(margins, X), mean_of(own.decision_function for own in margins), X, "linear")


def test_survival_curves():
    models = [RandomSurvivalForest(3, random_state=0).fit(X[:100], EVENTS[:100])]
    models += folds(CoxPHSurvivalAnalysis(), EVENTS)[:1]
    ex, time = Explainer(models, X, EVENTS), float(np.median(EVENTS[EVENTS.dtype.names[1]]))
    options = {"features": ["x3"], "time": time, "grid": 3}
    survival = mean_of(survival_at(own, time) for own in models)
    assert_exact(ex, lambda rows: 1 - survival(rows), X, "trees", scale="risk", **options)
    assert_exact(ex, mean_of(area_to(own, time) for own in models), X, "trees", scale="rmst", **options)
    assert "score" not in ex.capabilities.scales


def test_relative_hazards_have_a_geometric_mean():
    models = folds(CoxPHSurvivalAnalysis(), EVENTS)
    table = Explainer(models, X).curves("x3", scale="hazard", grid={"x3": [0, 1]}).to_frame()
    assert_close(table.estimate[1] / table.estimate[0], np.exp(np.mean([own.coef_[3] for own in models])))


def test_rates_keep_their_log_link():
    exposure = 0.5 + X.x4
    counts = np.random.default_rng(0).poisson(exposure * y / 3)
    models = [PoissonRegressor(alpha=own).fit(X, counts / exposure, exposure) for own in (0.01, 0.5)]
    ex, rates = Explainer(models, X, counts, exposure=exposure), mean_of(own.predict for own in models)
    assert_exact(ex, lambda rows: np.log(rates(rows)), X, "linear", scale="link", weights=exposure)
    assert ex.curves("x3", bands=True, refits=5).to_frame().lower.notna().all()


def test_cv_booster():
    options = {"objective": "binary", "verbose": -1, "num_threads": 1, "learning_rate": 0.8}
    stop = [lightgbm.early_stopping(2, verbose=False)]
    found = lightgbm.cv(
        options, lightgbm.Dataset(X, y > 14), 30, nfold=3, callbacks=stop, return_cvbooster=True
    )
    model = found["cvbooster"]
    assert model.best_iteration < 30
    ex = Explainer(model, X, y > 14)
    assert_exact(
        ex, lambda rows: np.mean(model.predict(rows, num_iteration=model.best_iteration), axis=0), X, "trees"
    )
    table = ex.curves("x3", bands=True, refits=5).to_frame()
    assert ((table.lower < table.estimate) & (table.estimate < table.upper)).all()


def test_a_native_booster_has_the_band_of_its_wrapper():
    rows = X.assign(code=np.arange(len(X)) % 4)
    weights, target = 1 + rows.code, y + 3 * (rows.code == 2)
    wrapper = lightgbm.LGBMRegressor(n_estimators=8, verbose=-1)
    wrapper.fit(rows, target, sample_weight=weights, categorical_feature=["code"])
    data = lightgbm.Dataset(rows, target, weight=weights, categorical_feature=["code"])
    found, expected = (
        Explainer(model, rows, target, sample_weight=weights).curves(["x3", "code"], bands=True, refits=4)
        for model in (lightgbm.train({"verbose": -1}, data, 8), wrapper)
    )
    assert_close(found.to_frame().upper, expected.to_frame().upper)


def test_refits_fit_every_model():
    def fit(X, y):
        return [LinearRegression().fit(X[columns], y) for columns in (SOME, ["x3", "x4"])]

    own, given = (
        Explainer(fit(X, y), X, y, refit=refit).curves("x3", bands=True, refits=8).to_frame()
        for refit in (None, fit)
    )
    assert (own.lower < own.upper).all()
    assert_close(own[["lower", "upper"]], given[["lower", "upper"]])


@pytest.mark.parametrize("shuffle", [False, True])
def test_models_of_folds_are_refitted_on_folds(shuffle):
    splits = KFold(3, shuffle=True, random_state=5) if shuffle else 3
    for model, outcome in [(Ridge(5), y), (RandomForestClassifier(5, random_state=0), LABELS)]:
        models = cross_validate(model, X, outcome, cv=splits, return_estimator=True)["estimator"]
        ex = Explainer(models, X, outcome)
        table = ex.curves("x3", bands=True, refits=4, grid=3).to_frame()
        assert (table.lower < table.upper).all()
        again = ex.state.models[0].check.model.refitted(X, outcome, None, None).final.models
        assert shuffle or (again[1].final.predict(X) == models[1].predict(X)).all()


def test_impurity_pools_the_trees():
    models = folds(RandomForestRegressor(2, random_state=0), y)
    own, *each = (
        Explainer(model, X).importance("impurity").to_frame().set_index("feature").importance[X.columns]
        for model in (models, *models)
    )
    assert_close(own, np.mean(each, axis=0))


def test_formulas_bring_their_rows_and_y():
    table = X.assign(y=y, x0=X.x0.mask(X.x1 > 0.9))
    fits = [smf.ols(formula, table).fit() for formula in ("y ~ x0 + x3", "y ~ x0 * x4")]
    ex = Explainer(fits, table)
    assert_exact(ex, mean_of(own.predict for own in fits), table.dropna(), "linear")
    assert ex.curves("x3", bands=True, refits=5).to_frame().lower.notna().all()


def test_a_missing_code_that_all_share():
    rows = X.assign(x0=X.x0.mask(X.x1 > 0.8, -999))
    models = [XGBRegressor(n_estimators=count, missing=-999, n_jobs=1).fit(rows, y) for count in (2, 3)]
    table = Explainer(models, rows).curves("x0").to_frame()
    assert table.value.min() >= 0
    assert table.level.iloc[-1] == "(missing)"


def test_later_changes():
    model, slope = LinearRegression().fit(X, y), [1]
    before = clone(model).fit(X, y)
    copied, watched = Explainer([model], X), Explainer([before, lambda rows: slope[0] * rows.x0], X)
    watched.curves("x0")
    model.fit(X, -y)
    slope[0] = 5
    assert_exact(copied, before.predict, X, "linear")
    with pytest.raises(ValueError, match="changed since"):
        watched.curves("x3")


def test_mistakes():
    with pytest.raises(ValueError, match="at least one"):
        Explainer([], X)
    with pytest.raises(TypeError, match="order of arguments"):
        Explainer(X.to_numpy().tolist(), X)
    with pytest.raises(ValueError, match="cannot be averaged"):
        Explainer([LinearRegression().fit(X, y), LogisticRegression().fit(X, y > 14)], X).curves()
