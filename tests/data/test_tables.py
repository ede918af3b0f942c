"""Tables as users hold them give the clean table's curves, or a message that names the cause."""

import copy
import datetime as dt
import itertools
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from pdwidget import Explainer
from tests.datasets import friedman, untidy
from tests.oracle import assert_close, assert_exact

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def pipeline():
    numbers = ["size", "count", "ratio"]
    encode = make_column_transformer(
        (OneHotEncoder(), ["city"]), (SimpleImputer(add_indicator=True), numbers)
    )
    return make_pipeline(encode, RandomForestRegressor(5, random_state=0))


def to_polars(X):
    return pl.from_pandas(X)


@pytest.mark.parametrize(
    "as_held",
    [
        to_polars,
        lambda X: to_polars(X).with_columns(pl.col("city").cast(pl.Categorical)),
        pa.Table.from_pandas,
        lambda X: X.set_axis([7] * len(X)),
        lambda X: X.set_axis(np.random.default_rng(0).permutation(len(X))),
        lambda X: X.iloc[:, ::-1],
        lambda X: X.assign(price=1.5, note="text"),
        lambda X: X.to_numpy(),
        lambda X: X.to_dict("list"),
    ],
    ids=["polars", "polars levels", "arrow", "repeated", "shuffled", "reversed", "extra", "array", "dict"],
)
def test_any_frame_gives_the_clean_frames_curves(as_held):
    X, y = untidy(120)
    X["city"] = X.city.fillna("z").astype(object)
    model, settings = pipeline().fit(X, y), {"bands": True, "refits": 3, "grid": 8, "method": ["pd", "ale"]}
    found, expected = (Explainer(model, rows, y.to_numpy()).curves(**settings) for rows in (as_held(X), X))
    assert found.route == "trees"
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame())


@pytest.mark.parametrize("kind", [pl.DataFrame, pa.table], ids=["polars", "arrow"])
def test_a_function_gets_the_users_kind_of_table(kind):
    X = kind(
        {
            "n": [1, None, 3],
            "f": [0.5, None, 2.0],
            "t": ["a", None, "b"],
            "b": [True, None, False],
            "d": [dt.date(2020, 1, 1), dt.date(2021, 1, 1), None],
        }
    )

    def nulls(rows):
        assert (type(rows), rows.schema) == (type(X), X.schema)
        return pl.DataFrame(rows).select(pl.sum_horizontal(pl.all().is_null())).to_series().to_numpy()

    for panel in Explainer(nulls, X).curves().panels:
        assert_close(np.diff(panel.lines[0].estimate), [0, 1])


def test_a_model_fitted_on_polars():
    X, y = untidy(120)
    rows = to_polars(X).with_columns(pl.col("city").cast(pl.String).cast(pl.Enum(list("zebra"))))
    model = HistGradientBoostingRegressor(max_iter=5).fit(rows, y)
    ex = Explainer(model, rows, pl.Series("price", y))
    assert_exact(ex, model.predict, X, "trees")
    assert ex.curves("city", bands=True, refits=3).to_frame().level.tolist() == [*"zebra", "(missing)"]
    assert ex.rows([2, 0]).equals(rows[[2, 0]])


def test_a_model_fitted_on_an_array():
    X, y = friedman(60, 5)
    model = Ridge().fit(X.to_numpy(), y)
    by_name = Explainer(model, X).curves("x3").to_frame().estimate
    for rows, name in [
        (X.to_numpy(), 3),
        (X.to_numpy(), "x3"),
        (pd.DataFrame(X.to_numpy()), 3),
        (to_polars(X), "x3"),
    ]:
        assert_close(Explainer(model, rows).curves(name).to_frame().estimate, by_name)
    with pytest.raises(ValueError, match="X has 6 columns, but the model was fitted on 5"):
        Explainer(model, X.assign(y=y))
    with pytest.raises(ValueError, match="repeated column names: 'a'"):
        Explainer(model, X.set_axis(list("abcda"), axis=1))


def test_ice_keeps_the_index_and_sampling_is_seeded():
    X, _ = friedman(200, 5)
    X.index = [f"patient {i}" for i in range(200)]
    ex = Explainer(lambda X: X.x0 + X.x1, X, sample=30)
    ice = ex.ice("x0", grid=[0, 1])
    assert_close(ice[0], X.x1[ice.index])
    assert ice.index.equals(Explainer(lambda X: X.x0, X, sample=30).ice("x0").index)
    assert not ice.index.equals(Explainer(lambda X: X.x0, X, sample=30, random_state=1).ice("x0").index)
    assert "30 of 200" in ex.curves().caption


def test_weights_move_the_mean_and_not_ice():
    X = pd.DataFrame({"x": [0.0, 1.0], "z": [0, 1]})
    for model in (lambda X: X.z, LinearRegression().fit(X.assign(x=0), X.z)):
        ex = Explainer(model, X, sample_weight=[1, 3])
        assert_close(ex.curves("x").to_frame().estimate, [0.75, 0.75])
        assert_close(ex.ice("x"), [[0, 0], [1, 1]])


@pytest.mark.parametrize("labels", [[0, 1], [False, True], ["no", "yes"]], ids=str)
def test_class_labels(labels):
    X = pd.DataFrame({"x": [0, 1] * 20})
    ex = Explainer(RandomForestClassifier(5, random_state=0).fit(X, labels * 20), X)
    assert (ex.curves().target, ex.curves().to_frame().estimate.tolist()) == (labels[1], [0, 1])
    assert ex.curves(target=labels[0]).to_frame().estimate.tolist() == [1, 0]
    assert str(labels[1]) in ex.curves().label


def test_functions_that_return_probabilities():
    X, y = friedman(60, 5)
    labels = np.where(y > 14, "high", "low")
    model = RandomForestClassifier(5, random_state=0).fit(X, labels)
    expected = Explainer(model, X).curves(target="high").to_frame()
    for function, outcome in [
        (model.predict_proba, None),
        (lambda X: model.predict_proba(X), labels),
        (lambda X: pd.DataFrame(model.predict_proba(X)[:, ::-1], columns=["low", "high"]), labels),
    ]:
        pd.testing.assert_frame_equal(
            Explainer(function, X, outcome).curves(target="high").to_frame(), expected
        )
    with pytest.raises(ValueError, match="return probabilities"):
        Explainer(model.predict, X).curves()


def test_rows_that_the_model_cannot_predict_are_not_blamed_on_the_grid():
    X = pd.DataFrame({"x": [1, 2, 3], "z": [1, np.nan, 3]})
    with pytest.raises(ValueError, match=r"'x' is 1, and at every other value tried\. Leave out the rows"):
        Explainer(lambda X: X.x + X.z, X).curves("x")


X, y = friedman(40, 5)
FITTED = Ridge().fit(X, y)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: Explainer(Ridge(), X), "not fitted"),
        (lambda: Explainer(pipeline(), X), "not fitted"),
        (lambda: Explainer(FITTED, y, X), "model, X, y"),
        (lambda: Explainer(X, FITTED), "model, X, y"),
        (lambda: Explainer(FITTED, X, y[:9]), "y has 9 rows, but X has 40"),
        (lambda: Explainer(FITTED, X[:0]), "X has no rows"),
        (lambda: Explainer(FITTED, X.drop(columns="x1")), "lacks columns.*'x1'"),
        (lambda: Explainer(FITTED, to_polars(X).lazy()), "Collect it"),
        (lambda: Explainer(FITTED, X, sample_weight=-y), "not negative"),
        (lambda: Explainer(FITTED, X, sampel=9), "Did you mean 'sample'"),
        (lambda: Explainer(FITTED, X).curves("X3"), "Did you mean 'x3'"),
        (lambda: Explainer(FITTED, X.assign(y=y)).curves("y"), "not fitted on 'y'"),
        (lambda: Explainer(FITTED, X).curves(nvar=3), "Did you mean 'nvars'"),
        (lambda: Explainer(FITTED, X).curves(scale="surv"), "'surv' does not apply to this regression model"),
        (lambda: Explainer(FITTED, X).curves(time=3), "time applies to survival"),
        (lambda: Explainer(FITTED, X).curves(target=1), "single output"),
        (lambda: Explainer(FITTED, X).curves(level=95), "such as 0.95"),
        (lambda: Explainer(FITTED, X).curves(grid={"x0": ["a"]}), "must hold numbers"),
        (lambda: Explainer(FITTED, X).curves(grid={"x0": [np.nan]}), "the model does not take"),
        (lambda: Explainer(FITTED, X).curves("x0", grid={"x0": []}), "no values"),
        (lambda: Explainer(FITTED, X).curves("x0", grid={"x0": itertools.count()}), "the limit is 1,000"),
        (lambda: Explainer(sum, sparse.csr_matrix((10**5, 10**4))), "100,000,000 cells at most"),
        (lambda: Explainer(lambda X: 1.0, X).curves(), "one prediction for each"),
    ],
)
def test_mistakes(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_no_side_effects():
    X, y = untidy(120)
    model = pipeline().set_params(randomforestregressor__random_state=None).fit(X, y)
    before = pickle.dumps(model), X.copy(), y.copy(), copy.deepcopy(np.random.get_state())  # noqa: NPY002
    ex = Explainer(model, X, y)
    ex.curves(bands=True, refits=3, ice=True, method=["pd", "ale", "parametric"], rank="permutation")
    ex.surface("size", "city")
    assert pickle.dumps(model) == before[0]
    pd.testing.assert_frame_equal(X, before[1])
    pd.testing.assert_series_equal(y, before[2])
    np.testing.assert_equal(np.random.get_state(), before[3])  # noqa: NPY002


def test_neither_the_model_nor_a_later_edit_changes_the_rows():
    def careless(rows):
        rows["x1"] *= 2
        return rows.x0 + rows.x1

    rows = X.copy()
    ex = Explainer(careless, rows)
    rows["x1"] = 0.0
    assert_close(ex.ice("x0", grid=[0])[0], 2 * X.x1)
