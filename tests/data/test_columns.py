"""Each kind of column gets a usable grid, and reaches the model in its own type."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

from pdwidget import Explainer
from tests.datasets import friedman
from tests.oracle import assert_close

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def points(column, function=lambda X: np.zeros(len(X)), **settings):
    return Explainer(function, pd.DataFrame({"x": column})).curves("x", **settings).to_frame()


def cells_seen(column, **settings):
    """The last column that the model was given."""
    seen = []
    points(column, lambda X: seen.append(X.x) or np.zeros(len(X)), **settings)
    return seen[-2]  # the last call checks that the function has not changed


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


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_prediction_that_is_not_finite(bad):
    with pytest.raises(ValueError, match="NaN or infinite for some rows when 'x' is 7"):
        points(range(9), lambda X: np.where(X.x == 7, bad, 1.0))


@pytest.mark.parametrize("subtype", [float, int])
def test_a_sparse_column_is_as_a_dense_one(subtype):
    rng = np.random.default_rng(0)
    dense = pd.Series(100 * rng.random(300) * (rng.random(300) < 0.6)).astype(subtype)
    sparse = dense.astype(pd.SparseDtype(subtype, 0))
    pd.testing.assert_frame_equal(
        *(points(own, lambda X: np.sqrt(np.asarray(X.x))) for own in (sparse, dense))
    )
    assert cells_seen(sparse).dtype == sparse.dtype
