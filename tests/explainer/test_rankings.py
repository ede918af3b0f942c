import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.metrics import concordance_index_censored

from pdwidget import Explainer
from pdwidget.effects.permutation import concordance
from tests.datasets import friedman, survival_outcome, untidy
from tests.oracle import assert_close

X, y = friedman(600, 7)


def scores(ex, method="effect"):
    return ex.importance(method).to_frame().set_index("feature").importance


def test_the_effect_of_a_linear_term_is_its_slope_times_the_features_spread():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(
        {"flat": rng.random(9000), "normal": rng.normal(size=9000), "rare": rng.random(9000) < 0.05}
    )
    found = scores(Explainer(lambda X: 2 * X.flat - X.normal + 3 * X.rare, rows))
    np.testing.assert_allclose(found[rows.columns], rows.std() * [2, 1, 3], rtol=0.06)


def test_the_effect_sees_a_pure_interaction_and_nothing_in_an_unused_feature():
    found = scores(Explainer(lambda X: (X.x5 - 0.5) * (X.x6 - 0.5), X))
    assert set(found.index[:2]) == {"x5", "x6"}
    assert found[2:].to_dict() == dict.fromkeys(["x0", "x1", "x2", "x3", "x4"], 0)


def test_the_effect_counts_every_class():
    def shares(X):
        return np.column_stack([0.1 + X.x2 / 2, 0.7 - X.x2 / 2, np.full(len(X), 0.2)])

    assert scores(Explainer(shares, X)).index[0] == "x2"


def test_impurity_is_the_decrease_in_squared_error_per_raw_column():
    rows, price = untidy(gaps=False)
    encode = make_column_transformer((OneHotEncoder(), ["city"]), remainder="passthrough")
    model = make_pipeline(encode, RandomForestRegressor(1, bootstrap=False, random_state=0)).fit(rows, price)
    found = scores(Explainer(model, rows), "impurity")
    assert found.sum() == pytest.approx(((price - price.mean()) ** 2).sum())
    assert found["city"] / found.sum() == pytest.approx(model[-1].feature_importances_[:5].sum())


def test_impurity_is_gain_for_boosters():
    rows, price = untidy()
    light = lightgbm.LGBMRegressor(n_estimators=9, verbose=-1).fit(rows, price)
    assert_close(
        scores(Explainer(light, rows), "impurity")[rows.columns],
        light.booster_.feature_importance("gain") / 9,
    )
    extreme = xgboost.XGBRegressor(n_estimators=9, enable_categorical=True).fit(rows, price)
    gains = pd.Series(extreme.get_booster().get_score(importance_type="total_gain"))
    assert_close(scores(Explainer(extreme, rows), "impurity")[gains.index], gains / 9, 1e-5)
    histogram = HistGradientBoostingRegressor(max_iter=9).fit(rows, rows.city.isin(["e"]))
    assert scores(Explainer(histogram, rows), "impurity").index[0] == "city"


@pytest.mark.parametrize(
    ("model", "outcome", "scoring"),
    [
        (RandomForestRegressor(10, random_state=0), y, "r2"),
        (LinearRegression(), y, "r2"),
        (LogisticRegression(), np.digitize(y, [12, 17]), "neg_log_loss"),
        (CoxPHSurvivalAnalysis(), survival_outcome((y - 14) / 4), None),
    ],
    ids=["forest", "linear", "classes", "cox"],
)
def test_permutation_agrees_with_scikit_learn_on_any_route(model, outcome, scoring):
    found = (
        Explainer(model.fit(X, outcome), X, outcome).importance("permutation").to_frame().set_index("feature")
    )
    expected = permutation_importance(model, X, outcome, scoring=scoring, n_repeats=10, random_state=0)
    assert_close(found.importance[X.columns], expected.importances_mean, 0.15)
    assert 0 < found.se["x3"] < found.importance["x3"] / 10
    function = getattr(model, "predict_proba", model.predict)
    assert_close(scores(Explainer(function, X, outcome), "permutation"), found.importance, 1e-6)


def test_concordance_is_harrells():
    rng = np.random.default_rng(0)
    event, time, risk = (
        rng.random(80) < 0.6,
        rng.integers(1, 9, 80).astype(float),
        rng.integers(5, size=80) / 1.0,
    )
    assert concordance(event, time, None)(risk[:, None]) == pytest.approx(
        concordance_index_censored(event, time, risk)[0]
    )


@pytest.mark.parametrize(
    ("model", "method", "reason"),
    [
        (LinearRegression(), "impurity", "needs trees"),
        (make_pipeline(PCA(3), RandomForestRegressor(2)), "impurity", "mixes columns"),
        (LinearRegression(), "permutation", "needs y"),
        (LinearRegression(), "varpro", "needs y"),
    ],
)
def test_a_ranking_that_does_not_apply_says_why(model, method, reason):
    ex = Explainer(model.fit(X, y), X)
    assert reason in ex.capabilities.why_no_ranking[method]
    with pytest.raises(ValueError, match=reason):
        ex.curves(rank=method)


def test_a_survival_model_that_is_worse_than_chance_gains_from_shuffling():
    model = CoxPHSurvivalAnalysis().fit(X, survival_outcome(3 * X["x0"]))
    found = Explainer(model, X, survival_outcome(3 - 3 * X["x0"])).importance("permutation").to_frame()
    assert found.set_index("feature").importance["x0"] < -0.1


def test_permutation_refuses_a_y_in_other_units_than_the_models():
    X = pd.DataFrame({"area": np.linspace(1, 2, 50), "age": np.arange(50) % 7})
    price = np.exp(11 + X.area)
    with pytest.raises(ValueError, match=r"predicts from 12 to 13\. Pass y as the model was fitted"):
        Explainer(lambda rows: 11 + rows.area, X, price).importance("permutation")
