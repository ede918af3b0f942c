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


@pytest.mark.parametrize("most", [1, 3])
@pytest.mark.parametrize("as_array", [False, True])
def test_statistics_of_one_column_and_of_several(most, as_array):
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
    assert_exact(ex, lambda own: model.predict_proba(own)[:, 1], table, "trees", features=features)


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


STATISTICS = [
    {},
    {"one_hot_max_size": 6},
    {"nan_mode": "Max", "ctr_target_border_count": 3},
    {"simple_ctr": ["Buckets:TargetBorderCount=2"], "combinations_ctr": ["Buckets", "Counter:Prior=0.5"]},
    {"simple_ctr": ["BinarizedTargetMeanValue"], "combinations_ctr": ["BinarizedTargetMeanValue:Prior=-1"]},
    {"ctr_leaf_count_limit": 5},
    {"loss_function": "MultiClass"},
]


def combined_levels(rng, count):
    rows = pd.DataFrame(
        {
            "x0": np.where(rng.random(count) < 0.1, np.nan, rng.random(count)),
            "town": rng.choice([*"abcdé", ""], count),
            "code": rng.geometric(0.1, count) - 3,
            "x1": rng.normal(size=count),
            "flag": rng.random(count) < 0.3,
            "shop": pd.Categorical(rng.choice([7, 10, 2, 31], count)),
        }
    )
    signal = (rows.town > "b") * (rows.code % 2 + rows.flag + (rows.x0 > 0.5)) + rows.x1 * (rows.shop == 7)
    return rows, signal + rng.normal(size=count) / 5


@pytest.mark.parametrize("seed", range(len(STATISTICS)))
def test_statistics_are_catboosts_own_on_combinations_that_it_never_met(seed):
    rng, options = np.random.default_rng(seed), FEW | {"iterations": 210, "depth": 5} | STATISTICS[seed]
    (rows, signal), (others, _) = combined_levels(rng, 300), combined_levels(rng, 200)
    is_classifier = "loss_function" in options
    model = (cb.CatBoostClassifier if is_classifier else cb.CatBoostRegressor)(**options)
    model.fit(rows, np.digitize(signal, [0, 1]) if is_classifier else signal, cat_features=[1, 2, 4, 5])
    others.loc[:5, "town"] = "new"
    predict = (lambda own: model.predict_proba(own)[:, -1]) if is_classifier else model.predict
    assert_exact(Explainer(model, others), predict, others, "trees")


def test_a_model_too_large_to_read_is_called(monkeypatch):
    monkeypatch.setattr("pdwidget.models.adapters.catboost.MOST_BYTES", 100)
    rows, signal = combined_levels(np.random.default_rng(0), 50)
    model = cb.CatBoostRegressor(**FEW).fit(rows, signal, cat_features=[1, 2, 4, 5])
    assert_exact(Explainer(model, rows), model.predict, rows, "predict")
