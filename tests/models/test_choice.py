"""The fast route is taken wherever it can be, and never changes the answer."""

import dataclasses

import catboost
import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import ensemble as en
from sklearn import preprocessing as pre
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline, make_union

from pdwidget import Explainer
from pdwidget.models.adapters import sklearn as reader
from pdwidget.models.routes import columnwise
from pdwidget.models.routes.batched import EncodedRoute
from pdwidget.models.routes.trees import structure
from pdwidget.models.routes.trees.ensemble import Ensemble
from tests.datasets import untidy
from tests.oracle import around, assert_close, assert_exact

X, y = untidy(200)
X["city"] = X.city.astype(object)
NUMBERS = ["size", "count", "ratio"]


def random_table(rng):
    rows = int(rng.integers(70, 700))
    makers = [
        lambda: rng.normal(size=rows) * 10.0 ** rng.integers(-3, 4),
        lambda: rng.integers(-3, 9, rows),
        lambda: rng.exponential(size=rows).astype(np.float32),
        lambda: np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows)),
    ]
    numbers = {f"n{j}": makers[rng.integers(4) if j else 0]() for j in range(rng.integers(2, 6))}
    levels = [np.nan, *"abcdefgh"]
    texts = {f"t{j}": rng.choice(np.array(levels[j : rng.integers(4, 9)], object), rows) for j in range(2)}
    X = pd.DataFrame(numbers | texts)
    y = sum(X[name].rank(pct=True).fillna(2) * rng.normal() for name in X) + X.n0.rank(pct=True) * (
        X.t0 == "a"
    )
    return X[list(rng.permutation(X.columns))], y + rng.normal(size=rows) / 10, list(numbers), list(texts)


def random_preprocessing(rng, numbers, texts):
    def one_of(*options):
        return options[rng.integers(len(options))]

    scale = one_of(
        pre.StandardScaler(),
        pre.RobustScaler(),
        pre.SplineTransformer(n_knots=3),
        pre.KBinsDiscretizer(3, strategy="uniform"),
        pre.QuantileTransformer(n_quantiles=20),
        make_union(pre.MinMaxScaler(), pre.FunctionTransformer(np.tanh)),
    )
    encode = one_of(
        pre.OneHotEncoder(),
        pre.OneHotEncoder(drop="first", sparse_output=False),
        pre.OneHotEncoder(max_categories=3),
        pre.OrdinalEncoder(encoded_missing_value=-1),
        pre.TargetEncoder(),
    )
    inner = make_column_transformer(
        (make_pipeline(SimpleImputer(add_indicator=True), scale), numbers[1:]), remainder="passthrough"
    )
    return make_column_transformer((encode, texts), (inner, numbers))


MODELS = [
    ("trees", en.RandomForestRegressor, en.RandomForestClassifier, {"n_estimators": 5}),
    ("trees", en.ExtraTreesRegressor, en.ExtraTreesClassifier, {"n_estimators": 5}),
    ("trees", en.GradientBoostingRegressor, en.GradientBoostingClassifier, {"n_estimators": 5}),
    ("trees", en.HistGradientBoostingRegressor, en.HistGradientBoostingClassifier, {"max_iter": 5}),
    ("trees", xgboost.XGBRegressor, xgboost.XGBClassifier, {"n_estimators": 5, "n_jobs": 1}),
    (
        "trees",
        lightgbm.LGBMRegressor,
        lightgbm.LGBMClassifier,
        {"n_estimators": 5, "verbose": -1, "n_jobs": 1},
    ),
    (
        "trees",
        catboost.CatBoostRegressor,
        catboost.CatBoostClassifier,
        {"iterations": 5, "verbose": 0, "allow_writing_files": False},
    ),
    ("linear", Ridge, LogisticRegression, {"max_iter": 50}),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning", "ignore:X does not have valid")
@pytest.mark.parametrize("seed", range(48))
def test_random_tables_pipelines_and_models(seed):
    rng = np.random.default_rng(seed)
    X, y, numbers, texts = random_table(rng)
    route, regressor, classifier, options = MODELS[seed % len(MODELS)]
    classes = seed // len(MODELS) % 3 + 1
    preprocessing = random_preprocessing(rng, numbers, texts)
    if regressor is en.HistGradientBoostingRegressor:
        preprocessing.set_params(sparse_threshold=0)
    model = make_pipeline(
        preprocessing, (regressor if classes == 1 else classifier)(random_state=0, **options)
    )
    model.fit(X, y if classes == 1 else pd.qcut(y, classes, labels=False))
    weights = rng.random(len(X)) if rng.random() < 0.4 else None
    ex = Explainer(model, X, sample_weight=weights)

    # n0 reaches the model as it is, in the last encoded column, so its grid can sit on the thresholds.
    parsed, grid = ex.state.models[0].predictor.route.parsed, 5
    if isinstance(parsed, Ensemble) and len(cuts := parsed.structure.cuts[parsed.structure.cut_start[-2] :]):
        grid = {name: X[name].dropna()[:4] for name in numbers} | {"n0": around(rng.choice(cuts, 3))}
    predict = model.predict if classes == 1 else lambda X: model.predict_proba(X)[:, -1]
    tolerance = 1e-5 if regressor is xgboost.XGBRegressor else 1e-9
    assert_exact(ex, predict, X, route, grid=grid, weights=weights, tolerance=tolerance)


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
