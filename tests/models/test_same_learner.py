"""A refit on the model's own rows, with its own seed, is the model. If it cannot be, there is a refusal."""

import lightgbm
import numpy as np
import pytest
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sksurv.ensemble import ComponentwiseGradientBoostingSurvivalAnalysis, GradientBoostingSurvivalAnalysis
from xgboost import XGBRegressor, XGBRFRegressor

from pdwidget import Explainer
from pdwidget.models.model import Model
from tests.datasets import friedman, survival_outcome
from tests.oracle import assert_close

X, y = friedman(200, 5)
NOISE = np.random.default_rng(0).normal(0, 8, 200)
WEIGHTS = np.exp(4 * X["x0"].to_numpy())


def predictions(model, rows):
    for step in model.steps:
        rows = step.transform(rows)
    return model.final.margins(rows) if model.final.has_margins else model.final.predict(rows)


def assert_reproduced(estimator, X=X, y=y, weights=None):
    model = Model.of(estimator)
    assert model.why_no_refit(weighted=weights is not None) is None
    assert_close(predictions(model.refitted(X, y, weights, None), X), predictions(model, X), 1e-6)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (CatBoostClassifier, {"random_state": 3}),
        (CatBoostRegressor, {"eta": 0.2}),
        (CatBoostRegressor, {"loss_function": "MAE"}),
    ],
)
def test_early_stopped_catboost_keeps_the_settings_that_it_chose(kind, options):
    rows = X.assign(x3=(6 * X.x3).astype(int), x4=(4 * X.x4).astype(int))
    target = y + NOISE > y.median() if kind is CatBoostClassifier else y + NOISE
    model = kind(depth=3, verbose=0, allow_writing_files=False, thread_count=1, **options)
    held_out = rows[150:], target[150:]
    model.fit(rows[:150], target[:150], cat_features=["x3", "x4"], eval_set=held_out, early_stopping_rounds=2)
    assert model.tree_count_ < 200
    assert_reproduced(model, rows[:150], target[:150])


@pytest.mark.filterwarnings("ignore:Found")
@pytest.mark.parametrize("rounds", ["n_estimators", "max_iter", "nrounds", "num_tree", "num_iterations"])
@pytest.mark.parametrize("stopping", ["early_stopping_rounds", "n_iter_no_change"])
def test_early_stopped_lightgbm_under_any_alias(rounds, stopping):
    model = LGBMRegressor(learning_rate=0.5, verbosity=-1, nthread=1, **{rounds: 300, stopping: 2})
    model.fit(X, y + NOISE, eval_X=X, eval_y=y)
    assert model.best_iteration_ < 50
    assert_reproduced(model, X, y + NOISE)


@pytest.mark.parametrize(
    "options", [{"boosting_type": "dart"}, {"boosting": "dart"}, {"eta": 0.3}, {"max_iter": 3}]
)
def test_lightgbm_with_a_constant_rate_is_not_refused(options):
    classes = np.digitize(y, [12, 17])
    assert_reproduced(LGBMClassifier(n_estimators=8, verbose=-1, **options).fit(X, classes), X, classes)


@pytest.mark.parametrize("alias", ["random_state", "seed", "random_seed", "feature_fraction_seed"])
@pytest.mark.parametrize("around", [lambda model: model, TransformedTargetRegressor])
def test_each_refit_has_its_own_seed_under_any_alias(alias, around):
    estimator = around(LGBMRegressor(n_estimators=5, colsample_bytree=0.4, verbose=-1, **{alias: 7}))
    assert_reproduced(estimator.fit(X, y))
    one, other = (predictions(Model.of(estimator).refitted(X, y, None, seed), X) for seed in (1, 2))
    assert np.abs(one - other).max() > 0.1


@pytest.mark.parametrize("rates", [[0.3, 0.2, 0.15, 0.1], [0.3] * 4])
def test_a_lightgbm_schedule_is_refused(rates):
    schedule = lightgbm.reset_parameter(learning_rate=rates)
    model = LGBMRegressor(n_estimators=4, verbose=-1).fit(X, y, callbacks=[schedule])
    with pytest.raises(ValueError, match=r"learning-rate callback.*refit="):
        Explainer(model, X, y).curves("x0", bands=True)


def test_xgboost_keeps_its_schedule_and_writes_no_checkpoints(tmp_path):
    callbacks = [
        xgboost.callback.LearningRateScheduler(lambda number: 0.8 * 0.95**number),
        xgboost.callback.EarlyStopping(rounds=2),
        xgboost.callback.TrainingCheckPoint(tmp_path, interval=1),
    ]
    model = XGBRegressor(max_depth=1, subsample=0.7, random_state=4, callbacks=callbacks, n_jobs=1)
    model.fit(X, y + NOISE, eval_set=[(X, y)], verbose=False)
    assert 2 < model.best_iteration < 90
    for path in tmp_path.iterdir():
        path.unlink()
    assert_reproduced(model, X, y + NOISE)
    assert not list(tmp_path.iterdir())


def test_an_xgboost_forest_keeps_its_trees():
    assert_reproduced(XGBRFRegressor(n_estimators=5, n_jobs=1).fit(X, y))


@pytest.mark.parametrize("kind", [GradientBoostingRegressor, GradientBoostingSurvivalAnalysis])
def test_boosting_that_a_monitor_stopped(kind):
    target = y if kind is GradientBoostingRegressor else survival_outcome(y / 5)
    model = kind(subsample=0.7, random_state=0).fit(X, target, monitor=lambda stage, *_: stage >= 5)
    assert_reproduced(model, X, target)


def test_boosting_that_needs_no_monitor():
    assert_reproduced(GradientBoostingRegressor(n_iter_no_change=1, tol=1, random_state=0).fit(X, y))
    outcome = survival_outcome(y / 5)
    assert_reproduced(
        ComponentwiseGradientBoostingSurvivalAnalysis(n_estimators=5).fit(X, outcome), X, outcome
    )


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize(
    ("to_scaler", "to_final"), [(True, True), (True, False), (False, True), (True, None)]
)
def test_weights_go_where_the_pipeline_routes_them(to_scaler, to_final, nested):
    with config_context(enable_metadata_routing=True):
        step = StandardScaler().set_fit_request(sample_weight=to_scaler)
        step = make_column_transformer((step, ["x0", "x1"])) if nested else step
        final = (
            KNeighborsRegressor() if to_final is None else Ridge(500).set_fit_request(sample_weight=to_final)
        )
        model = make_pipeline(step, final).fit(X, y, sample_weight=WEIGHTS)
    assert_reproduced(model, weights=WEIGHTS)


@pytest.mark.parametrize("nested", [False, True])
def test_a_frozen_step_is_refused(nested):
    step = FrozenEstimator(StandardScaler().fit(X))
    model = make_pipeline(make_column_transformer((step, list(X))) if nested else step, Ridge()).fit(X, y)
    with pytest.raises(ValueError, match=r"frozen.*refit="):
        Explainer(model, X, y).curves("x0", bands=True)
