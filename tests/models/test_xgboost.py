import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xgboost as xgb
from scipy import sparse
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from pdwidget import Explainer
from tests import oracle
from tests.datasets import untidy

X, y = untidy()
NUMBERS = X.drop(columns="city")
FEW = {"n_estimators": 8, "max_depth": 4, "n_jobs": 1, "enable_categorical": True, "max_cat_to_onehot": 1}
THREE = np.digitize(y, [-1, 2])
assert_exact = partial(oracle.assert_exact, tolerance=1e-5)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_cat_to_onehot": 10},
        {"booster": "dart", "rate_drop": 0.4},
        {"num_parallel_tree": 2, "subsample": 0.7},
        {"objective": "reg:quantileerror", "quantile_alpha": 0.3},
        *({"objective": f"reg:{name}"} for name in ("squaredlogerror", "pseudohubererror", "absoluteerror")),
        *(
            {"objective": name}
            for name in ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "reg:logistic")
        ),
    ],
    ids=str,
)
def test_regressors(options):
    model = xgb.XGBRegressor(**FEW | options).fit(X, expit(y / 3))
    ex = Explainer(model, X)
    assert_exact(
        ex, model.predict, X, "trees", scale="score" if "hazard" in ex.capabilities.scales else "auto"
    )
    if "link" in ex.capabilities.scales:
        assert_exact(ex, partial(model.predict, output_margin=True), X, "trees", scale="link")


@pytest.mark.parametrize(
    ("options", "labels"),
    [({}, y > 2), ({}, THREE), ({"objective": "multi:softmax"}, THREE), ({"num_parallel_tree": 2}, THREE)],
    ids=["binary", "softprob", "softmax", "parallel"],
)
def test_classifiers(options, labels):
    model = xgb.XGBClassifier(**FEW | options).fit(X, labels)
    assert_exact(Explainer(model, X), lambda X: model.predict_proba(X)[:, 1], X, "trees", target=1)


def test_raw_logits_and_hinge():
    raw = xgb.XGBClassifier(objective="binary:logitraw", **FEW).fit(X, y > 2)
    assert_exact(Explainer(raw, X), lambda X: expit(raw.predict(X, output_margin=True)), X, "trees")
    hinge = xgb.XGBClassifier(objective="binary:hinge", **FEW).fit(X, y > 2)
    assert_exact(Explainer(hinge, X), hinge.predict, X, "predict")


def test_forests_sum():
    model = xgb.XGBRFRegressor(**FEW).fit(X, y)
    assert_exact(Explainer(model, X), model.predict, X, "trees")


def test_after_early_stopping_a_wrapper_uses_the_best_rounds_and_a_booster_all():
    model = xgb.XGBRegressor(**FEW | {"n_estimators": 99, "early_stopping_rounds": 5, "learning_rate": 1})
    booster = model.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])], verbose=False).get_booster()
    assert model.best_iteration + 1 < booster.num_boosted_rounds()
    assert_exact(Explainer(model, X), model.predict, X, "trees")
    assert_exact(
        Explainer(booster, X), lambda X: booster.predict(xgb.DMatrix(X, enable_categorical=True)), X, "trees"
    )


def test_native_classifier():
    rows = partial(xgb.DMatrix, enable_categorical=True)
    booster = xgb.train({"objective": "binary:logistic"}, rows(X, y > 2), 5)
    ex = Explainer(booster, X)
    assert_exact(ex, lambda X: booster.predict(rows(X)), X, "trees")
    assert ex.curves().scale == "prob"


@pytest.mark.parametrize("missing", [0, -999])
def test_a_number_that_means_missing(missing):
    coded = NUMBERS.assign(count=NUMBERS["count"].where(NUMBERS["count"] != 3, missing))
    model = xgb.XGBRegressor(missing=missing, **FEW).fit(coded, y)
    assert_exact(Explainer(model, coded), model.predict, coded, "trees", grid=12)


def test_absent_entries_of_sparse_input_are_missing():
    encode = make_column_transformer(
        (OneHotEncoder(), ["city", "count"]), remainder="passthrough", sparse_threshold=1
    )
    model = make_pipeline(encode, xgb.XGBRegressor(**FEW)).fit(X, y)
    assert sparse.issparse(encode.transform(X))
    assert_exact(Explainer(model, X), model.predict, X, "trees")
    dense = NUMBERS.fillna(0).to_numpy()
    model = xgb.XGBRegressor(**FEW).fit(sparse.csr_matrix(dense), y)
    assert_exact(
        Explainer(model, sparse.csr_matrix(dense)),
        lambda X: model.predict(sparse.csr_matrix(X)),
        dense,
        "trees",
    )


def test_thresholds_pruned_trees_and_infinity():
    model = xgb.XGBRegressor(tree_method="exact", gamma=20, n_estimators=8).fit(NUMBERS, y)
    splits = model.get_booster().trees_to_dataframe().query("Feature == 'size'").Split[:12]
    wild = NUMBERS.assign(ratio=NUMBERS.ratio.mask(NUMBERS.ratio > 4, np.inf))
    grid = {"size": oracle.around(splits.astype(np.float32))}
    assert_exact(Explainer(model, wild), model.predict, wild, "trees", features=["size"], grid=grid)


@pytest.mark.parametrize(
    "options", [{"booster": "gblinear"}, {"multi_strategy": "multi_output_tree"}], ids=str
)
def test_other_boosters_are_called(options):
    model = xgb.XGBClassifier(n_estimators=4, **options).fit(NUMBERS, THREE)
    assert_exact(Explainer(model, NUMBERS), lambda X: model.predict_proba(X)[:, 2], NUMBERS, "predict")


@pytest.mark.parametrize(
    "change", [lambda c: c.cat.reorder_categories(list("aberz")), lambda c: c.astype(object)]
)
def test_levels_are_matched_by_label(change):
    model = xgb.XGBRegressor(**FEW).fit(X, y)
    found = Explainer(model, X.assign(city=change(X.city))).curves("city")
    expected = oracle.brute_ice(model.predict, X, "city", found.to_frame().level).mean(axis=0)
    assert found.route == "trees"
    oracle.assert_close(found.to_frame().estimate, expected, 1e-5)


def test_codes_in_an_array():
    model = xgb.XGBRegressor(**FEW).fit(X, y)
    codes = X.assign(city=X.city.cat.codes.replace(-1, np.nan)).to_numpy()
    found, expected = (Explainer(model, rows).curves("size").to_frame().estimate for rows in (codes, X))
    oracle.assert_close(found, expected, 1e-5)


def test_an_unseen_level_is_refused():
    model = xgb.XGBRegressor(**FEW).fit(X, y)
    with pytest.raises(ValueError, match="'Q' is not one of"):
        Explainer(model, X).curves("city", grid={"city": ["a", "Q"]})
    with pytest.raises(ValueError, match="'Q', which the model was not fitted on"):
        Explainer(model, X.assign(city=X.city.cat.rename_categories({"a": "Q"}))).curves()


@pytest.mark.parametrize(
    "levels", [["Zürich", "é", "北京", "r", "ab"], [50, 10, 40, 20, 30]], ids=["text", "numbers"]
)
def test_levels_that_are_not_ascii_text(levels):
    named = X.assign(city=X.city.cat.rename_categories(levels))
    model = xgb.XGBRegressor(**FEW).fit(named, y)
    assert_exact(Explainer(model, named), model.predict, named, "trees")


def test_a_saved_model_has_curves_but_no_parameters_to_refit_with(tmp_path):
    model, loaded = xgb.XGBRegressor(**FEW).fit(X, y), xgb.XGBRegressor()
    model.save_model(tmp_path / "model.json")
    loaded.load_model(tmp_path / "model.json")
    ex = Explainer(loaded, X, y)
    assert_exact(ex, model.predict, X, "trees")
    with pytest.raises(ValueError, match=r"read from a file that lacks its parameters\. Pass refit="):
        ex.curves(bands=True)
    assert Explainer(pickle.loads(pickle.dumps(model)), X, y).capabilities.why_no_bands is None


def test_columns_with_names_on_two_levels():
    nested = NUMBERS.set_axis(pd.MultiIndex.from_tuples([("a", "x"), ("a", "y"), ("b", "x")]), axis=1)
    model = xgb.XGBRegressor(**FEW).fit(nested, y)
    assert_exact(Explainer(model, nested.iloc[:, ::-1]), model.predict, nested, "trees")


def test_failure_times():
    rows = xgb.DMatrix(NUMBERS, label_lower_bound=np.exp(y / 3), label_upper_bound=np.exp(y / 3))
    booster = xgb.train({"objective": "survival:aft"}, rows, 5)
    assert_exact(Explainer(booster, NUMBERS), lambda X: booster.predict(xgb.DMatrix(X)), NUMBERS, "trees")


def test_a_booster_refuses_infinity_as_its_matrix_does():
    booster = xgb.train({}, xgb.DMatrix(NUMBERS, y), 2)
    with pytest.raises(ValueError, match="inf"):
        Explainer(booster, NUMBERS.assign(ratio=NUMBERS.ratio.mask(NUMBERS.index == 77, np.inf))).curves()


def test_a_ranker_is_called_and_its_refits_need_a_function():
    model = xgb.XGBRanker(**FEW).fit(X, THREE, qid=np.arange(len(X)) // 30)
    ex = Explainer(model, X, THREE)
    assert_exact(ex, model.predict, X, "predict")
    with pytest.raises(ValueError, match=r"qid.*Pass refit="):
        ex.curves(bands=True, refits=2)


def test_text_is_not_given_codes_by_guess():
    codes = X.assign(city=X.city.cat.codes.replace(-1, np.nan)).to_numpy()
    model = xgb.XGBRegressor(feature_types=["q", "c", "q", "q"], **FEW).fit(codes, y)
    with pytest.raises(ValueError, match="cannot predict on X"):
        Explainer(model, X.astype({"city": object})).curves()
