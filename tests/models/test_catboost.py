import catboost as cb
import numpy as np
import pandas as pd
import pytest

from pdwidget import Explainer
from tests.datasets import untidy
from tests.oracle import around, assert_close, assert_exact

LEVELS, y = untidy()
X = LEVELS.drop(columns="city")
FEW = {"iterations": 8, "depth": 4, "verbose": 0, "allow_writing_files": False, "thread_count": 1}
THREE = np.digitize(y, [-1, 2])


@pytest.mark.parametrize(
    ("options", "route"),
    [
        ({}, "trees"),
        ({"nan_mode": "Max"}, "trees"),
        ({"ignored_features": [0]}, "trees"),
        ({"loss_function": "Poisson"}, "trees"),
        ({"loss_function": "Tweedie:variance_power=1.5"}, "trees"),
        ({"loss_function": "Cox"}, "trees"),
        ({"grow_policy": "Depthwise"}, "predict"),
        ({"grow_policy": "Lossguide"}, "predict"),
    ],
    ids=str,
)
def test_regressors(options, route):
    model = cb.CatBoostRegressor(**FEW | options).fit(X, np.abs(y))
    with_new_missing = X.assign(size=X["size"].mask(X["size"] > 1))
    assert_exact(Explainer(model, with_new_missing), model.predict, with_new_missing, route, scale="score")


@pytest.mark.parametrize(
    ("loss", "labels"), [("Logloss", y > 2), ("MultiClass", THREE), ("MultiClassOneVsAll", THREE)]
)
def test_classifiers(loss, labels):
    model = cb.CatBoostClassifier(loss_function=loss, **FEW).fit(X, labels)
    assert_exact(Explainer(model, X), lambda X: model.predict_proba(X)[:, -1], X, "trees")


def test_scale_bias_borders_and_trees_past_the_best():
    model = cb.CatBoostRegressor(use_best_model=False, **FEW | {"iterations": 30, "learning_rate": 1})
    model.fit(X[:200], y[:200], eval_set=(X[200:], y[200:])).set_scale_and_bias(2.0, 5.0)
    assert model.best_iteration_ < 29
    assert_exact(
        Explainer(model, X), model.predict, X, "trees", grid={"size": around(model.get_borders()[0][:8])}
    )


def test_uncertainty_has_two_outputs():
    model = cb.CatBoostRegressor(loss_function="RMSEWithUncertainty", **FEW).fit(X, y)
    assert_exact(Explainer(model, X), lambda X: model.predict(X)[:, 1], X, "predict", target=1)


def test_levels_are_walked_and_refitted():
    rows = LEVELS.assign(city=LEVELS.city.fillna("z").astype(str))
    model = cb.CatBoostRegressor(**FEW).fit(rows, y, cat_features=["city"])
    ex = Explainer(model, rows, y)
    assert_exact(ex, model.predict, rows, "trees")
    assert ex.curves("city", bands=True, refits=3).to_frame().eval("upper > lower").all()


@pytest.mark.parametrize(("most", "route"), [(1, "trees"), (3, "predict")])
@pytest.mark.parametrize("as_array", [False, True])
def test_statistics_of_one_column_and_of_several(most, route, as_array):
    rng, count = np.random.default_rng(0), len(X)
    levels = {"town": rng.choice(list("abcdé"), count), "flag": rng.choice(["y", "n"], count)}
    rows = pd.DataFrame({**levels, "code": rng.integers(6, size=count), "x1": rng.random(count)})
    rows.insert(1, "x0", rng.random(count))
    signal = rows.x0 + (rows.town > "b") * (rows.code % 2) * 3 + (rows.flag == "y")
    table = rows.to_numpy() if as_array else rows
    model = cb.CatBoostClassifier(
        max_ctr_complexity=most, cat_features=[0, 2, 3], **FEW | {"iterations": 200}
    )
    model.fit(table[20:], signal[20:] > signal.median())
    ex = Explainer(model, table)
    features = [0, 1, 2] if as_array else list(rows.columns)
    assert_exact(ex, lambda own: model.predict_proba(own)[:, 1], table, route, features=features)


def test_a_fortran_array_stays_writable():
    rows = np.asfortranarray(X.to_numpy(np.float32))
    model = cb.CatBoostRegressor(grow_policy="Depthwise", **FEW).fit(rows.copy(), y)
    assert_exact(Explainer(model, rows), model.predict, rows, "predict")
    assert rows.flags.writeable


def test_a_saved_model_is_refitted_as_the_original(tmp_path):
    model = cb.CatBoostRegressor(**FEW | {"depth": 2, "l2_leaf_reg": 30}).fit(X, y)
    model.save_model(path := str(tmp_path / "model.cbm"))
    found, expected = (
        Explainer(own, X, y).curves(bands=True, refits=3).to_frame().upper
        for own in (cb.CatBoostRegressor().load_model(path), model)
    )
    assert_close(found, expected, 1e-6)


def test_free_text_is_refitted():
    rows = X.assign(note=np.where(y > 2, "a fine large house", "a small dark flat"))
    model = cb.CatBoostClassifier(**FEW).fit(rows, y > 1, text_features=["note"])
    ex = Explainer(model, rows, y > 1)
    assert_exact(ex, lambda X: model.predict_proba(X)[:, 1], rows, "predict", features=["note"])
    assert ex.curves("note", bands=True, refits=2).to_frame().eval("upper > lower").all()


def test_a_native_classifier_keeps_its_labels():
    labels = np.where(y > 2, "dear", "cheap")
    model = cb.CatBoost(FEW | {"loss_function": "Logloss"}).fit(X, labels)
    ex = Explainer(model, X, labels)
    assert_exact(ex, lambda X: model.predict(X, "Probability")[:, 0], X, "trees", target="cheap")
    assert ex.curves("size", bands=True, refits=3).to_frame().eval("upper > lower").all()


def test_failure_times_stay_raw():
    model = cb.CatBoostRegressor(loss_function="SurvivalAft", **FEW).fit(X, np.exp(np.c_[y, y + 1] / 3))
    assert_exact(Explainer(model, X), model.predict, X, "trees")
