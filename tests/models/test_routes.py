"""The fast route is taken wherever it can be, and never changes the answer."""

import dataclasses

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble as en
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from pdwidget import Explainer
from pdwidget.models.adapters import sklearn as reader
from pdwidget.models.routes import columnwise
from pdwidget.models.routes.batched import EncodedRoute
from pdwidget.models.routes.trees import structure
from tests.datasets import untidy
from tests.oracle import assert_close, assert_exact

X, y = untidy(200)
X["city"] = X.city.astype(object)
NUMBERS = ["size", "count", "ratio"]


def encoded(*steps):
    encode = make_column_transformer(
        (pre.OneHotEncoder(sparse_output=False), ["city"]), remainder=SimpleImputer()
    )
    return make_pipeline(encode, *steps)


@pytest.mark.parametrize(
    "step",
    [
        PCA(3),
        pre.PolynomialFeatures(),
        pre.Normalizer(),
        KNNImputer(),
        # It mixes columns only where no probe would look.
        pre.FunctionTransformer(lambda Z: Z + (Z[:, [-3]] > 50)),
    ],
    ids=lambda step: type(step).__name__,
)
def test_a_step_that_mixes_columns_is_called(step):
    model = encoded(step, Ridge()).fit(X, y)
    assert_exact(Explainer(model, X), model.predict, X, "predict", grid={"size": [0, 1, 99]})


def test_selectors_frames_and_dropped_columns():
    rows = X.assign(unused=np.arange(200.0), empty=np.nan)
    encode = make_column_transformer(
        (pre.OneHotEncoder(sparse_output=False), ["city"]),
        (SimpleImputer(add_indicator=True), ["empty", *NUMBERS]),
    )
    model = make_pipeline(encode, SelectKBest(f_regression, k=5), Ridge()).set_output(transform="pandas")
    with pytest.warns(UserWarning, match="Skipping features"):
        assert_exact(Explainer(model.fit(rows, y), rows), model.predict, rows, "linear")


def test_any_step_that_gets_one_column_is_columnwise():
    rows = X.assign(
        day=pd.date_range("2020-01-01", periods=200), note=np.where(y > 2, "large house", "small old house")
    )
    calendar = pre.FunctionTransformer(lambda X: np.column_stack([X.day.dt.month, X.day.dt.day]))
    encode = make_column_transformer(
        (calendar, ["day"]), (TfidfVectorizer(), "note"), (pre.PolynomialFeatures(3), ["size"])
    )
    model = make_pipeline(encode, Ridge(solver="lsqr")).fit(rows, y)
    assert_exact(Explainer(model, rows), model.predict, rows, "linear")


@pytest.mark.parametrize("nested", [False, True])
def test_columns_that_the_pipeline_drops_are_no_features(nested):
    whole = X.assign(price=y, row=range(200))
    encode = make_column_transformer((PCA(2), ["size", "count"]), ("drop", ["city"]))
    model = make_pipeline(make_pipeline(encode) if nested else encode, Ridge()).fit(whole, y)
    ex = Explainer(model, whole, y)
    assert ex.curves().features == ex.importance("permutation").to_frame().feature.tolist()
    assert ex.curves().features == ["size", "count"]
    assert_close(ex.curves("price", grid=3).to_frame().estimate, np.full(3, model.predict(whole).mean()))


@pytest.mark.filterwarnings("error:X does not have valid feature names")
@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_a_final_model_gets_the_frame_that_set_output_promises(library):
    model = encoded(KNeighborsRegressor()).set_output(transform=library).fit(X, y)
    ex = Explainer(model, X)
    assert_exact(ex, model.predict, X, "predict")
    assert isinstance(ex.state.models[0].predictor.route, EncodedRoute)


def test_any_model_behind_columnwise_steps_encodes_its_rows_once(monkeypatch):
    model = encoded(KNeighborsRegressor()).fit(X, y)
    assert_exact(Explainer(model, X), model.predict, X, "predict")
    seen, transform = [], model[0].transform
    monkeypatch.setattr(model[0], "transform", lambda rows: seen.append(len(rows)) or transform(rows))
    Explainer(model, X).curves(list(X))
    assert sum(seen) < 3 * len(X)


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda tree: dataclasses.replace(tree, threshold=tree.threshold + 0.2),
        lambda tree: dataclasses.replace(tree, missing_left=~tree.missing_left.astype(bool)),
        lambda tree: dataclasses.replace(tree, left=tree.right, right=tree.left),
        lambda tree: 1 / 0,
    ],
    ids=["thresholds", "gaps", "children", "crash"],
)
def test_a_corrupted_reader_is_caught(monkeypatch, corrupt):
    rows, assemble = X[NUMBERS], reader.assemble
    model = en.RandomForestRegressor(5, random_state=0).fit(rows, y)
    assert Explainer(model, rows).curves().route == "trees"
    monkeypatch.setattr(reader, "assemble", lambda trees, count: assemble(list(map(corrupt, trees)), count))
    assert_exact(Explainer(model, rows), model.predict, rows, "predict")


def test_a_wrong_column_map_is_caught(monkeypatch):
    model = encoded(pre.StandardScaler(), Ridge()).fit(X, y)
    monkeypatch.setitem(columnwise._RULES, ("sklearn", "StandardScaler"), lambda step, inputs: inputs[::-1])
    assert_exact(Explainer(model, X), model.predict, X, "predict")


@pytest.mark.parametrize("columns", [["count"], ["count", "size"]])
def test_a_step_that_depends_on_its_batch_is_refused(columns):
    rows = X[columns].fillna(0)
    centre = pre.FunctionTransformer(lambda Z: Z - Z.mean())
    encode = make_column_transformer((centre, ["count"]), remainder="passthrough")
    with pytest.raises(ValueError, match="depends on the other rows"):
        Explainer(make_pipeline(encode, Ridge()).fit(rows, y), rows).curves()


def test_a_refit_that_is_misread_is_caught(monkeypatch):
    rows, assemble = X[NUMBERS], reader.assemble
    model = en.RandomForestRegressor(5, random_state=0).fit(rows, y)
    expected = Explainer(model, rows, y).curves(bands=True, refits=4).to_frame()
    ex = Explainer(model, rows, y)
    assert ex.curves().route == "trees"

    def misread(trees, count):
        return assemble([dataclasses.replace(tree, threshold=tree.threshold + 0.2) for tree in trees], count)

    monkeypatch.setattr(reader, "assemble", misread)
    assert_close(ex.curves(bands=True, refits=4).to_frame().upper, expected.upper)


def test_nodes_that_are_no_tree_are_refused():
    loop = structure.Tree(*np.array([[1, 0, -1], [2, 2, -1], [0, 0, 0], [0, 0, 0], [0, 0, 0]]))
    with pytest.raises(ValueError, match="not a tree"):
        structure.assemble([loop], 1)
    with pytest.raises(ValueError, match="no column"):
        structure.assemble([dataclasses.replace(loop, left=np.array([1, -1, -1]), feature=np.full(3, 7))], 1)
