"""Tables as users hold them give the clean table's curves, or a message that names the cause."""

import copy
import datetime as dt
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from pdwidget import Explainer
from tests.datasets import friedman, untidy
from tests.oracle import assert_close, assert_exact

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def points(column, function=lambda X: np.zeros(len(X)), **settings):
    return Explainer(function, pd.DataFrame({"x": column})).curves("x", **settings).to_frame()


def cells_seen(column, **settings):
    """The last column that the model was given."""
    seen = []
    points(column, lambda X: seen.append(X.x) or np.zeros(len(X)), **settings)
    return seen[-1]


def pipeline():
    numbers = ["size", "count", "ratio"]
    encode = make_column_transformer(
        (OneHotEncoder(), ["city"]), (SimpleImputer(add_indicator=True), numbers)
    )
    return make_pipeline(encode, RandomForestRegressor(5, random_state=0))


@pytest.mark.parametrize("dtype", ["float64", "float32", "Float64", "Int64", "double[pyarrow]", object])
def test_gaps_in_numbers(dtype):
    table = points(
        pd.Series([1, 2, None, 3], dtype=dtype), lambda X: pd.to_numeric(X.x).fillna(9).astype(float)
    )
    assert table.value[:3].tolist() == [1, 2, 3]
    assert table.level.isna().tolist() == [True, True, True, False]
    assert (table.level.iloc[3], table.estimate.tolist()) == ("(missing)", [1, 2, 3, 9])


@pytest.mark.parametrize("gap", [None, np.nan])
def test_gaps_in_text(gap):
    X = pd.DataFrame({"x": pd.Series(["b", "a", gap] * 4, dtype=object)})
    model = make_pipeline(
        SimpleImputer(strategy="constant", missing_values=gap), OneHotEncoder(), LinearRegression()
    )
    table = Explainer(model.fit(X, [2, 1, 7] * 4), X).curves().to_frame()
    assert table.level.tolist() == ["a", "b", "(missing)"]
    assert_close(table.estimate, [1, 2, 7], 1e-6)


def test_little_spread():
    X = pd.DataFrame(
        {"rare": [0] * 980 + list(range(1, 21)), "same": 3.0, "empty": np.nan, "weak": np.arange(1000.0)}
    )
    ex = Explainer(lambda X: X.rare + X.weak / 1e4, X)
    assert ex.curves().features == ex.importance().to_frame().feature.tolist() == ["rare", "weak"]
    assert ex.curves("rare").to_frame().value.tolist() == list(range(21))
    assert ex.curves("rare", grid=5).to_frame().value.tolist() == [0, 5, 10, 15, 20]
    for name, reason in [("same", "it is constant"), ("empty", "it is empty")]:
        with pytest.raises(ValueError, match=reason):
            ex.curves(name)
    assert ex.curves("same", grid={"same": [1, 2]}).to_frame().value.tolist() == [1, 2]


def test_the_grid_is_trimmed_quantiles_and_so_follows_skew():
    x = np.random.default_rng(0).lognormal(sigma=2, size=7000)
    assert_close(points(x).value, np.quantile(x, np.linspace(0.025, 0.975, 50)), 1e-12)


@pytest.mark.parametrize(("x_unit", "y_unit"), [(1e-30, 1), (1e30, 1), (1, 1e-200), (1, 1e200)])
def test_units_do_not_matter(x_unit, y_unit):
    X, _ = friedman(100, 5)

    def results(x_unit, y_unit):
        ex = Explainer(
            lambda X: y_unit * ((X.x3 / x_unit) * (X.x1 / x_unit) ** 2 + X.x3 / x_unit), X * x_unit
        )
        curves = ex.curves(method=["pd", "ale", "nonparametric"]).to_frame()
        return curves.feature, curves.estimate / y_unit, ex.interactions().to_frame().strength / y_unit

    for found, expected in zip(results(x_unit, y_unit), results(1, 1), strict=True):
        pd.testing.assert_series_equal(found, expected, atol=1e-9)


@pytest.mark.parametrize("dtype", ["int64", "Int64", "uint8", "float64", "int16[pyarrow]"])
def test_whole_numbers(dtype):
    column = pd.Series(range(50), dtype=dtype)
    assert points(column).value.tolist() == list(range(50))
    coarse = points(column, grid=7).value
    assert (len(coarse), coarse.is_unique, (coarse % 1 == 0).all()) == (7, True, True)


@pytest.mark.parametrize("dtype", ["int64", "uint8", "Int64"])
def test_the_users_grid_reaches_the_model_exactly(dtype):
    for grid in ([0, 2.5, 10], [-1, 300]):
        assert sorted(set(cells_seen(pd.Series(range(9), dtype=dtype), grid={"x": grid}))) == grid


@pytest.mark.parametrize(
    "dates",
    [
        pd.Series(pd.date_range("2020-01-01", periods=365)),
        pd.Series(pd.date_range("2020-01-01", periods=365, tz="Europe/Paris")),
        pd.Series(pd.date_range("2020-01-01", periods=365).date),
    ],
    ids=["naive", "zoned", "objects"],
)
def test_dates(dates):
    X = pd.DataFrame({"day": dates.where(dates.index != 5)})
    month = FunctionTransformer(lambda X: pd.to_datetime(X.day).dt.month.fillna(0).to_frame())
    ex = Explainer(make_pipeline(month, LinearRegression()).fit(X, month.transform(X).day), X)
    curves = ex.curves()
    table = curves.to_frame()[:-1]
    assert (curves.panels[0].axis.kind, table.value.isna().all(), len(table)) == ("date", True, 50)
    assert_close(table.estimate, [dt.date.fromisoformat(text).month for text in table.level])
    chosen = ex.curves("day", grid={"day": ["2020-03-05", dt.date(2020, 7, 1)]}, center={"day": "2020-03-05"})
    assert_close(chosen.to_frame().estimate, [0, 4])


@pytest.mark.parametrize(
    "column",
    [
        pd.Series([0.1, 0.7, 0.3], dtype="float32"),
        pd.Series([True, False, True]),
        pd.Series([True, False, None], dtype="boolean"),
        pd.Series(pd.Categorical(list("aba"), list("cba"), ordered=True)),
        pd.Series(list("aba"), dtype="string"),
        pd.Series(list("aba"), dtype=object),
        pd.Series(list("aba")),
        pd.Series(["a", None, "b"], dtype=pd.ArrowDtype(pa.string())),
        pd.Series([1, 2, None], dtype="int32[pyarrow]"),
        pd.Series([Decimal("1.5"), Decimal(2), Decimal(3)]),
        pd.Series(pd.to_timedelta([1, 30, 50], unit="h")),
        pd.Series(pd.period_range("2020-01", periods=3, freq="M")),
    ],
    ids=lambda column: str(column.dtype),
)
def test_the_model_gets_each_columns_own_type(column):
    seen = cells_seen(column)
    assert seen.dtype == column.dtype
    assert set(seen.dropna()) == set(column.dropna())


def test_levels_keep_their_declared_order_and_unused_ones_go():
    column = pd.Categorical(["low", "high", "mid"] * 2, ["none", "low", "mid", "high"])
    table = points(column, lambda X: X.x.cat.codes)
    assert dict(zip(table.level, table.estimate, strict=True)) == {"low": 1, "mid": 2, "high": 3}
    assert table.level.tolist() == ["low", "mid", "high"]


def test_of_many_levels_the_commonest_are_shown_and_an_id_is_no_panel():
    names = np.repeat([f"level {i:03}" for i in range(500)], np.where(np.arange(500) >= 460, 9, 2))
    X = pd.DataFrame(
        {"many": names, "id": [f"row {i}" for i in range(len(names))], "lists": [[1]] * len(names)}
    )
    ex = Explainer(lambda X: X.many.str[-3:].astype(int), X)
    (panel,) = ex.curves().panels
    assert (panel.lines[0].estimate.tolist(), panel.axis.hidden_levels) == (list(range(460, 500)), 460)
    with pytest.raises(ValueError, match="looks like an ID"):
        ex.curves("id")


def test_levels_that_are_spelt_alike_stay_apart():
    table = points(
        pd.Series([1, "1", "(missing)", None]), lambda X: X.x.map({1: 1, "1": 2, "(missing)": 3}).fillna(4)
    )
    assert table.level.is_unique
    assert table.estimate.tolist() == [1, 3, 2, 4]


def test_numbers_as_levels():
    X = pd.DataFrame({"stage": [3.0, 1.0, np.nan, 10.0]})
    table = Explainer(lambda X: X.stage.fillna(0), X, categorical="stage").curves().to_frame()
    assert (table.level.tolist(), table.estimate.tolist()) == (["1", "3", "10", "(missing)"], [1, 3, 10, 0])


def test_an_unknown_level_is_refused():
    with pytest.raises(ValueError, match=r"'Pariss' is not one of.*Did you mean 'Paris'"):
        points(["Paris", "Rome"], grid={"x": ["Pariss"]})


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
    found, expected = (Explainer(model, rows, y).curves(**settings) for rows in (as_held(X), X))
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


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_prediction_that_is_not_finite(bad):
    with pytest.raises(ValueError, match="NaN or infinite for some rows when 'x' is 7"):
        points(range(9), lambda X: np.where(X.x == 7, bad, 1.0))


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
        (lambda: Explainer(FITTED, X).curves(grid={"x0": [np.nan]}), "the column has none"),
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
