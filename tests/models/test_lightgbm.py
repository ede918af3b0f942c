from functools import partial

import lightgbm as lgb
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit

from pdwidget import Explainer
from tests.datasets import untidy
from tests.oracle import around, assert_exact

X, y = untidy()
FEW = {
    "n_estimators": 8,
    "verbose": -1,
    "n_jobs": 1,
    "min_child_samples": 5,
    "min_data_per_group": 5,
    "cat_smooth": 1,
}
THREE = np.digitize(y, [-1, 2])
FOREST = {"boosting_type": "rf", "subsample": 0.6, "subsample_freq": 1}
OBJECTIVES = "l1 huber fair quantile mape poisson gamma tweedie cross_entropy cross_entropy_lambda"


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"reg_sqrt": True},
        {"boosting_type": "dart", "drop_rate": 0.5},
        FOREST,
        {"zero_as_missing": True},
        {"use_missing": False},
        {"min_child_samples": 1000},
        *({"objective": name} for name in OBJECTIVES.split()),
    ],
    ids=str,
)
def test_regressors(options):
    model = lgb.LGBMRegressor(**FEW | options).fit(X, expit(y / 3))
    assert_exact(Explainer(model, X), model.predict, X, "trees", grid=12)


@pytest.mark.parametrize(
    ("options", "labels"),
    [
        ({}, y > 2),
        ({"sigmoid": 2.5}, y > 2),
        (FOREST, y > 2),
        ({}, THREE),
        ({"objective": "multiclassova"}, THREE),
    ],
    ids=["binary", "slope", "forest", "softmax", "one-vs-all"],
)
def test_classifiers(options, labels):
    model = lgb.LGBMClassifier(**FEW | options).fit(X, labels)
    ex = Explainer(model, X)
    assert_exact(ex, lambda X: model.predict_proba(X)[:, -1], X, "trees")
    assert_exact(ex, lambda X: logit(model.predict_proba(X)[:, -1]), X, "trees", scale="logodds")


@pytest.mark.filterwarnings("ignore:Cannot compute class probabilities")
def test_a_custom_objective_has_only_a_score():
    def logistic(y, margins):
        return expit(margins) - y, expit(margins) * expit(-margins)

    model = lgb.LGBMClassifier(objective=logistic, **FEW).fit(X, y > 2)
    ex = Explainer(model, X)
    assert ex.capabilities.scales == ["score"]
    assert_exact(ex, partial(model.predict, raw_score=True), X, "predict")


def test_linear_trees_are_called():
    model = lgb.LGBMRegressor(linear_tree=True, **FEW).fit(X, y)
    assert_exact(Explainer(model, X), model.predict, X, "predict")


def test_native_booster_with_early_stopping_and_a_starting_score():
    train = lgb.Dataset(X[:200], y[:200] > 2, init_score=np.full(200, 0.5))
    booster = lgb.train(
        {"objective": "binary", "verbose": -1, "learning_rate": 1},
        train,
        valid_sets=[train.create_valid(X[200:], y[200:] > 2)],
        callbacks=[lgb.early_stopping(3, verbose=False)],
        keep_training_booster=True,
    )
    assert booster.best_iteration < booster.num_trees()
    assert_exact(Explainer(booster, X), booster.predict, X, "trees")


def test_thresholds_the_zero_band_new_gaps_and_infinity():
    signs = X.assign(count=X["count"] - 2.0)
    model = lgb.LGBMRegressor(**FEW).fit(signs, y + 9 * (signs["count"] == 0) + 9 * X.ratio.isna())
    splits = model.booster_.trees_to_dataframe().query("split_feature == 'count'").threshold.astype(float)
    assert (splits.abs() < 1e-30).any()
    wild = signs.assign(ratio=X.ratio.mask(X.ratio > 4, np.inf), size=X["size"].mask(X["size"] > 1))
    grid = {"count": [*around(splits), 0, 1e-36, -1e-36]}
    assert_exact(Explainer(model, wild), model.predict, wild, "trees", grid=grid, features=["count", "size"])


def test_numbers_as_codes():
    model = lgb.LGBMRegressor(**FEW).fit(X, y, categorical_feature=["city", "count"])
    grid = {"count": [-3, -1, -0.5, 0, 1, 2, 2.7, 3, 4, 99]}
    assert_exact(Explainer(model, X), model.predict, X, "trees", grid=grid)


def test_ordered_levels():
    ordered = X.assign(city=X.city.cat.as_ordered())
    model = lgb.LGBMRegressor(**FEW).fit(ordered, y)
    assert_exact(Explainer(model, ordered), model.predict, ordered, "trees")


def test_large_whole_numbers_in_an_array_are_rounded_as_the_model_does():
    rows = np.column_stack([2**25 + np.arange(300) % 40, X["count"]])
    model = lgb.LGBMRegressor(**FEW).fit(rows.astype(float), rows[:, 0] % 7)
    assert_exact(Explainer(model, rows), model.booster_.predict, rows, "trees", grid=40)


def test_columns_are_matched_by_name_and_text_becomes_levels():
    spaced = X.rename(columns={"size": "floor size"})
    model = lgb.LGBMRegressor(**FEW).fit(spaced, y)
    as_held = spaced.iloc[:, ::-1].astype({"city": object})
    found, expected = (Explainer(model, rows).curves("floor size").to_frame() for rows in (as_held, spaced))
    pd.testing.assert_frame_equal(found, expected)
