"""The model gets the table that it was fitted on, whatever kind of table X is."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor, VotingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeRegressor
from xgboost import XGBRegressor

from pdwidget import Explainer
from tests.oracle import assert_close

CODES, NUMBERS = np.arange(200) % 4, np.random.default_rng(0).random(200)
EFFECTS = np.array([0, 10, 20, 100.0])


def by_level(ex, feature="g", **settings):
    return ex.curves(feature, **settings).to_frame().set_index("level").estimate


def pandas_table(levels, dtype=object):
    return pd.DataFrame({"g": pd.Series(np.array(levels, dtype=object)[CODES], dtype=dtype), "x": NUMBERS})


def polars_table(levels, dtype=pl.String):
    return pl.DataFrame({"g": pl.Series([levels[code] for code in CODES], dtype=dtype), "x": NUMBERS})


TABLES = {
    "NaN": pandas_table([*"abc", np.nan]),
    "None": pandas_table([*"abc", None]),
    "category": pandas_table([*"abc", None], "category"),
    "Polars": polars_table([*"abc", None]),
    "NA": pandas_table([*"abc", None], "string"),
    "Polars categories": polars_table([*"abc", None], pl.Categorical),
    "Arrow": pa.table({"g": [[*"abc", None][code] for code in CODES], "x": NUMBERS}),
}


def encoded(*steps):
    columns = make_column_transformer((make_pipeline(*steps), ["g"]), remainder="passthrough")
    return make_pipeline(columns, DecisionTreeRegressor())


def one_hot():
    return OneHotEncoder(handle_unknown="ignore")


@pytest.mark.parametrize("fitted_on", ["NaN", "None", "category", "Polars"])
@pytest.mark.parametrize(
    "make",
    [
        lambda: encoded(one_hot()),
        lambda: encoded(OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)),
        lambda: encoded(SimpleImputer(strategy="constant", fill_value="?"), one_hot()),
        lambda: TransformedTargetRegressor(VotingRegressor([("only", encoded(one_hot()))])),
    ],
    ids=["one-hot", "ordinal", "imputed", "nested"],
)
def test_a_missing_level_is_written_as_in_the_fit(make, fitted_on):
    model = make().fit(TABLES[fitted_on], EFFECTS[CODES])
    for X in TABLES.values():
        assert_close(by_level(Explainer(model, X))[[*"abc", "(missing)"]], EFFECTS)


@pytest.mark.parametrize("fitted_on", ["category", "Polars categories"])
def test_histogram_boosting_gets_its_missing_level(fitted_on):
    model = HistGradientBoostingRegressor(learning_rate=1, max_iter=2).fit(TABLES[fitted_on], EFFECTS[CODES])
    for X in TABLES.values():
        assert_close(by_level(Explainer(model, X))[[*"abc", "(missing)"]], EFFECTS, 1e-5)


def test_a_column_with_both_nan_and_none_is_left_as_it_is():
    X = pandas_table(["a", "b", np.nan, None])
    model = encoded(SimpleImputer(strategy="constant", fill_value="?"), one_hot()).fit(X, EFFECTS[CODES])
    assert_close(Explainer(model, X).curves("x", grid=2).to_frame().estimate, [EFFECTS.mean()] * 2)


def xgboost(**options):
    options = {"n_estimators": 3, "learning_rate": 1, "reg_lambda": 0, "n_jobs": 1, **options}
    return XGBRegressor(enable_categorical=True, **options)


@pytest.mark.parametrize("levels", [["nord", "süd", "ost", "west"], ["é", "añ", "ñandú", "Zürich"]])
def test_xgboost_gets_non_ascii_levels_in_the_order_of_its_fit(levels):
    fitted_on = pandas_table(levels, pd.CategoricalDtype(levels))
    model = xgboost().fit(fitted_on, EFFECTS[CODES])
    reordered, text = pandas_table(levels, "category"), pandas_table(levels)
    for X in (fitted_on, reordered, text, polars_table(levels), polars_table(levels, pl.Categorical)):
        assert_close(by_level(Explainer(model, X))[levels], EFFECTS, 1e-5)
    assert_close(by_level(Explainer(model, text[CODES > 0]))[levels[1:]], EFFECTS[1:], 1e-5)


def test_xgboost_levels_whose_order_is_lost_are_refused():
    levels = ["东部", "西部", "南部", "北部"]
    fitted_on = pandas_table(levels, pd.CategoricalDtype(levels))
    model = xgboost().fit(fitted_on, EFFECTS[CODES])
    expected = [model.predict(fitted_on)[code == CODES].mean() for code in range(4)]
    assert_close(by_level(Explainer(model, fitted_on))[levels], expected, 1e-5)
    for X in (pandas_table(levels), polars_table(levels, pl.Categorical)):
        with pytest.raises(ValueError, match=r"non-ASCII.*'g'.*same category dtype"):
            by_level(Explainer(model, X))


def test_xgboost_fitted_on_polars_with_non_ascii_levels():
    levels = ["nord", "süd", "ost", "west"]
    X = polars_table(levels, pl.Enum(levels))
    model = xgboost().fit(X, EFFECTS[CODES])
    assert_close(by_level(Explainer(model, X))[levels], EFFECTS, 1e-5)
    with pytest.raises(ValueError, match="Polars or Arrow"):
        by_level(Explainer(model, pandas_table(levels, "category")))


@pytest.mark.parametrize("dtype", [float, "float32", int])
@pytest.mark.parametrize(
    "make",
    [
        lambda: xgboost(missing=-999),
        lambda: make_pipeline(
            SimpleImputer(missing_values=-999, add_indicator=True), DecisionTreeRegressor()
        ),
    ],
    ids=["XGBoost", "imputer"],
)
def test_a_code_for_missing_values_is_the_missing_value(make, dtype):
    X = pandas_table([1, 2, 3, -999], dtype)
    model = make().fit(X, EFFECTS[CODES])
    for table in (X, pl.from_pandas(X)):
        ex = Explainer(model, table, EFFECTS[CODES])
        for settings in ({}, {"grid": {"g": [1, 2, 3, -999]}}, {"bands": True, "refits": 4}):
            found = ex.curves("g", **settings).to_frame()
            np.testing.assert_array_equal(found.value, [1, 2, 3, np.nan])
            assert found.level.iloc[-1] == "(missing)"
            assert_close(found.estimate, EFFECTS, 1e-5)
    assert_close(pickle.loads(pickle.dumps(ex.surrogate("g"))).predict(X), EFFECTS[CODES], 1e-5)
    assert_close(by_level(Explainer(model, X, categorical="g"))[[*"123", "(missing)"]], EFFECTS, 1e-5)
    assert_close(by_level(Explainer(model, X[CODES < 3]), grid={"g": [None]}), [100], 1e-5)


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), xgboost(missing=-999)),
        {"one": xgboost(missing=-999), "other": xgboost()},
    ],
    ids=["scaled first", "not in every model"],
)
def test_a_code_that_does_not_reach_the_model_as_missing_stays_a_number(model):
    X = pandas_table([1, 2, 3, -999], float)
    for own in model.values() if isinstance(model, dict) else [model]:
        own.fit(X, EFFECTS[CODES])
    assert set(Explainer(model, X).curves("g").to_frame().value) == {-999, 1, 2, 3}


@pytest.mark.parametrize(
    ("model", "levels", "dtype"),
    [
        (xgboost(), [1, 2, 3], float),
        (RandomForestRegressor(3, random_state=0), [1, 2, 3], float),
        (HistGradientBoostingRegressor(max_iter=5), [*"abc"], "category"),
        (LGBMRegressor(n_estimators=5, verbose=-1), [*"abc"], "category"),
        (encoded(one_hot()), [*"abc"], object),
        (encoded(SimpleImputer(strategy="constant", fill_value="?"), one_hot()), [*"abc"], "str"),
    ],
)
def test_a_grid_may_ask_for_a_missing_value_that_x_lacks(model, levels, dtype):
    whole = pandas_table([*levels, None], dtype)
    expected = model.fit(whole, EFFECTS[CODES]).predict(whole[CODES == 3]).mean()
    complete = whole[CODES < 3].astype({"g": int} if dtype is float else {})
    for X in (complete, pl.from_pandas(complete)):
        found = by_level(Explainer(model, X), grid={"g": [levels[0], "(missing)"]})
        assert found["(missing)"] == pytest.approx(expected, 1e-5)


@pytest.mark.parametrize("method", ["pd", "ale", "nonparametric"])
@pytest.mark.parametrize("levels", [[1, 2, 3], [*"abc"]])
def test_such_a_missing_value_leaves_the_other_points_as_they_are(method, levels):
    whole = pandas_table([*levels, None], float if levels[0] == 1 else "category")
    ex = Explainer(xgboost().fit(whole, EFFECTS[CODES]), whole[CODES < 3])
    found, plain = (
        ex.curves("g", grid={"g": grid}, method=method, cut=0).to_frame().estimate
        for grid in ([*levels, None], levels)
    )
    assert_close(found[:3], plain, 1e-5)
    assert found[3] == pytest.approx(100) or (method == "ale" and np.isnan(found[3]))


def test_a_missing_value_that_the_model_does_not_take_is_refused():
    X = pandas_table([1, 2, 3, 4], float)
    with pytest.raises(
        ValueError, match=r"grid\['g'\] asks for the missing value, which the model does not take"
    ):
        Explainer(LinearRegression().fit(X, CODES), X).curves(grid={"g": [1, np.nan]})
    dummies = pd.get_dummies(pandas_table([*"abcd"]), dtype=float)
    with pytest.raises(ValueError, match="none of its dummy columns"):
        Explainer(xgboost().fit(dummies, CODES), dummies).curves(grid={"g": ["a", None]})
