"""Virtual-twin curves on every family, scale and route."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pdwidget import Explainer
from pdwidget.common.scales import SCALES
from tests.benchmarks.bench_methods import shape_errors
from tests.datasets import survival_outcome, untidy
from tests.oracle import assert_close

X, y = untidy(200)
WEIGHTS = 1.0 + X["count"]
FEATURES = ["ratio", "city"]  # both have gaps
DEATHS = survival_outcome(y / 4, seed=1)

MODELS = {
    "forest": (RandomForestRegressor(5, random_state=0), y, "trees"),
    "poisson": (PoissonRegressor(), y.abs(), "linear"),
    "neighbours": (KNeighborsRegressor(), y, "predict"),
    "three classes": (RandomForestClassifier(5, random_state=0), np.digitize(y, [0, 2]), "trees"),
    "booster": (HistGradientBoostingClassifier(max_iter=5), y > 0, "trees"),
    "logistic": (LogisticRegression(), y > 0, "linear"),
    "survival forest": (RandomSurvivalForest(5, min_samples_leaf=9, random_state=0), DEATHS, "trees"),
    "cox": (CoxPHSurvivalAnalysis(alpha=1), DEATHS, "linear"),
}


def fitted(model, outcome):
    encode = make_column_transformer((OneHotEncoder(), ["city"]), remainder=SimpleImputer())
    return make_pipeline(encode, model).fit(X, outcome)


def estimates(ex, method, features=FEATURES, **settings):
    return ex.curves(features, method=method, grid=8, **settings).to_frame().estimate.to_numpy()


@pytest.mark.parametrize("name", MODELS)
def test_every_scale_with_weights_and_gaps(name):
    model, outcome, route = MODELS[name]
    ex = Explainer(fitted(model, outcome), X, outcome, sample_weight=WEIGHTS)
    assert ex.curves("ratio").route == route
    for scale in ex.state.spec.scales:
        assert_close(estimates(ex, "nonparametric", scale=scale, cut=0), estimates(ex, "pd", scale=scale))
        low, high = SCALES[scale].bounds
        for method in ("nonparametric", "parametric"):
            found = estimates(ex, method, scale=scale)
            assert ((low <= found) & (found <= high) & np.isfinite(found)).all(), (scale, method)
        if SCALES[scale].additive:
            ice = ex.ice("ratio", grid=8, scale=scale).drop(columns="(missing)")
            x, mean = ice.columns.to_numpy(float), np.average(ice, axis=0, weights=WEIGHTS)
            quadratic = np.polyval(np.polyfit(x, mean, 2), x)
            found = estimates(ex, "causal", "ratio", scale=scale, cut=0)
            np.testing.assert_allclose(found[:-1], quadratic - quadratic[0], atol=1e-9 * np.abs(mean).max())
        else:
            with pytest.raises(ValueError, match=r"needs a scale whose differences add up.*Use '"):
                ex.curves(method="causal", scale=scale)


@pytest.mark.parametrize("method", ["nonparametric", "parametric", "causal"])
def test_the_route_does_not_change_a_curve(method):
    model = fitted(RandomForestRegressor(5, random_state=0), y)
    fast, slow = (estimates(Explainer(own, X), method) for own in (model, model.predict))
    assert_close(fast, slow)


def test_another_method_or_cut_needs_no_new_predictions():
    calls = []
    ex = Explainer(lambda rows: calls.append(1) or rows["size"] * rows["count"], X)
    first, before = estimates(ex, "nonparametric", "size"), len(calls)
    assert not np.allclose(estimates(ex, "parametric", "size", cut=0.3), first, equal_nan=True)
    assert len(calls) == before


def test_a_classifiers_quadratic_is_fitted_in_log_odds_and_each_row_is_transformed():
    model = fitted(LogisticRegression(), y > 0)
    ex = Explainer(model, X, y > 0)
    margins = ex.ice("size", grid=8, scale="logodds")
    assert_close(estimates(ex, "parametric", "size", cut=0), expit(margins).mean())


def test_a_linear_models_contrast_and_its_band_are_those_of_centred_partial_dependence():
    ex = Explainer(fitted(LinearRegression(), y), X, y)
    causal, centred = (
        ex.curves("size", bands=True, refits=5, grid=8, **own).to_frame()[["estimate", "lower", "upper"]]
        for own in ({"method": "causal"}, {"center": True})
    )
    assert_close(causal, centred)


@pytest.mark.parametrize("bands", ["bootstrap", "subsample"])
@pytest.mark.parametrize("name", ["forest", "logistic", "survival forest"])
def test_with_every_twin_kept_the_band_is_that_of_partial_dependence(name, bands):
    model, outcome, _ = MODELS[name]
    pipeline = fitted(model, outcome)
    ex = Explainer(pipeline, X, outcome)
    methods = ["nonparametric", "parametric"] if name == "logistic" else ["nonparametric"]
    expected, *found = (
        ex.curves(FEATURES, method=method, cut=0, grid=8, bands=bands, refits=5).to_frame()[
            ["lower", "upper"]
        ]
        for method in ["pd", *methods]
    )
    for own in found:
        assert_close(own, expected)


def test_ale_and_twins_recover_the_shape_that_partial_dependence_loses():
    errors = shape_errors(seed=0)
    assert max(errors["ale"], errors["nonparametric"]) < 0.1 < 0.4 < errors["pd"]
