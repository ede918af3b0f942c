import numpy as np
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.linear_model import QuantileRegressor
from sklearn.metrics import d2_pinball_score
from xgboost import XGBRegressor

from pdwidget import Curves, Explainer
from pdwidget.effects.permutation import pinball_skill
from pdwidget.explainer import explore
from pdwidget.explainer.settings import Settings
from tests.datasets import untidy
from tests.oracle import assert_exact

X, Y = untidy(200, gaps=False)
X = X.assign(city=X["city"].cat.codes)
QUIET = {"iterations": 4, "verbose": 0, "allow_writing_files": False}


@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.05, 0.5, 0.9], n_estimators=4),
        CatBoostRegressor(loss_function="MultiQuantile:alpha=0.05,0.5,0.9", **QUIET),
    ],
)
def test_outputs_are_named_by_their_quantile_and_the_median_is_the_default(model):
    ex = Explainer(model.fit(X, Y), X, Y)
    assert (ex.capabilities.targets, ex.capabilities.default_target) == ([0.05, 0.5, 0.9], 0.5)
    for place, settings in enumerate([{"target": 0.05}, {}, {"target": 0.9}]):
        assert_exact(
            ex, lambda rows, at=place: model.predict(rows)[:, at], X, "trees", tolerance=1e-5, **settings
        )
    curves = ex.curves("size", target=0.9)
    assert curves.measure.name == "Predicted 0.9 quantile of price"
    assert Curves.from_frame(curves.to_frame()).measure.name == "Predicted 0.9 quantile"
    expected = Y.groupby(X["city"]).agg(lambda own: np.quantile(own, 0.9, method="inverted_cdf"))
    np.testing.assert_allclose(explore.observed(ex.state, "city", Settings(target=0.9)).estimate, expected)
    assert ex.importance("permutation").unit == "Loss in pinball D²"


@pytest.mark.parametrize(
    "model",
    [
        XGBRegressor(objective="reg:quantileerror", quantile_alpha=0.8, n_estimators=2),
        LGBMRegressor(objective="quantile", alpha=0.8, n_estimators=2, verbose=-1),
        CatBoostRegressor(loss_function="Quantile:delta=0.001;alpha=0.8", **QUIET),
        GradientBoostingRegressor(loss="quantile", alpha=0.8, n_estimators=2),
        HistGradientBoostingRegressor(loss="quantile", quantile=0.8, max_iter=2),
        QuantileRegressor(quantile=0.8, alpha=0),
    ],
)
def test_a_single_quantile_is_in_the_title(model):
    assert Explainer(model.fit(X, Y), X, Y).curves("size").measure.name == "Predicted 0.8 quantile of price"


def test_the_score_of_quantiles_is_scikit_learns():
    rng = np.random.default_rng(0)
    y, weights = rng.normal(size=(51, 1)), rng.integers(1, 4, 51)
    predictions = y / 2 + [-1, 0.5]
    repeated = [np.repeat(own, weights, axis=0) for own in (y, predictions)]
    expected = [
        d2_pinball_score(repeated[0], repeated[1][:, at], alpha=alpha) for at, alpha in enumerate([0.1, 0.8])
    ]
    assert pinball_skill(y, (0.1, 0.8), weights)(predictions) == pytest.approx(np.mean(expected), abs=1e-3)
