"""Pipelines of imbalanced-learn, skrub, category_encoders and feature-engine take their model's route."""

import category_encoders as ce
import numpy as np
import pandas as pd
import pytest
import skrub
from feature_engine import creation, datetime, discretisation, encoding, imputation, outliers, selection
from feature_engine.wrappers import SklearnTransformerWrapper
from imblearn import ensemble, pipeline
from imblearn.over_sampling import SMOTE
from imblearn.under_sampling import RandomUnderSampler
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pdwidget import Explainer
from pdwidget.models.adapters.transformers import BY_NAME
from tests import datasets
from tests.oracle import assert_close, assert_exact

X, y = datasets.friedman(200, 5)
RARE = y > y.quantile(0.8)
rng = np.random.default_rng(0)
# One column's name begins with the other's, as do the names of the first one's dummies.
TEXT = X[["x0", "x3"]].assign(
    town=rng.choice(["a", "b", "size_x"], 200), town_size=rng.choice(list("uvw"), 200)
)
PRICE = y + 4 * (TEXT.town == "b") + 3 * (TEXT.town_size == "w")
UNTIDY = TEXT.assign(
    x0=X.x0.mask(X.x1 > 0.8), day=pd.Timestamp("2020-01-01") + pd.to_timedelta((X.x4 * 400).round(), "D")
)
FOREST = RandomForestRegressor(4, random_state=0)


def resampled(final):
    steps = RandomUnderSampler(sampling_strategy=0.5, random_state=0), StandardScaler(), SMOTE(random_state=0)
    return pipeline.make_pipeline(*steps, final)


@pytest.mark.parametrize(
    ("model", "route"),
    [
        (resampled(RandomForestClassifier(4, random_state=0)), "trees"),
        (pipeline.make_pipeline(SMOTE(random_state=0), LogisticRegression()), "linear"),
        (ensemble.BalancedRandomForestClassifier(4, random_state=0), "trees"),
        (ensemble.BalancedBaggingClassifier(n_estimators=4, max_features=3, random_state=0), "trees"),
    ],
)
def test_resampling_does_nothing_at_prediction(model, route):
    model.fit(X, RARE)
    assert_exact(Explainer(model, X), lambda rows: model.predict_proba(rows)[:, 1], X, route)


def test_impurity_behind_resampling():
    model = resampled(RandomForestClassifier(1, random_state=0)).fit(X, RARE)
    found = Explainer(model, X).importance("impurity").to_frame().set_index("feature").importance[X.columns]
    assert_close(found / found.sum(), model[-1].feature_importances_)


def test_refits_resample():
    model = resampled(LogisticRegression()).fit(X, RARE)
    ex = Explainer(model, X, RARE)
    again = ex.state.models[0].model.refitted(X[:150], RARE[:150], None, None)
    assert_close(again.final.estimator.coef_, clone(model).fit(X[:150], RARE[:150])[-1].coef_)
    table = ex.curves("x3", bands="bootstrap", refits=8, grid=4).to_frame()
    assert (table.lower < table.upper).all()
    with pytest.raises(ValueError, match="resampling step cannot pass on weights"):
        Explainer(model, X, RARE, sample_weight=X.x0).curves("x3", bands=True)


@pytest.mark.parametrize(
    ("final", "route"), [(HistGradientBoostingRegressor(max_iter=5), "trees"), (Ridge(), "linear")]
)
def test_tabular_pipeline(final, route):
    model = skrub.tabular_pipeline(final).fit(UNTIDY, PRICE)
    ex = Explainer(model, UNTIDY)
    assert_exact(ex, model.predict, UNTIDY, route, features=["x0", "town", "day"], grid=3, tolerance=1e-5)
    assert ex.state.models[0].model.is_rowwise


@pytest.mark.parametrize("name", [name.split(".")[1] for name in BY_NAME if name.startswith("category_")])
def test_category_encoders(name):
    model = make_pipeline(getattr(ce, name)(), FOREST).fit(TEXT, (PRICE.median() < PRICE).astype(int))
    assert_exact(Explainer(model, TEXT), model.predict, TEXT, "trees", features=["town", "town_size"])


def towns(step):
    return skrub.ApplyToCols(step, cols=["town", "town_size"])


@pytest.mark.parametrize(
    ("steps", "route"),
    [
        ([skrub.Cleaner(), skrub.DropCols("day"), towns(OneHotEncoder(sparse_output=False))], "trees"),
        ([skrub.SelectCols(["town_size", "x0", "town"]), towns(skrub.StringEncoder(2))], "trees"),
        ([skrub.DropCols(["day", "x0"]), ce.HashingEncoder(max_process=1)], "predict"),
        (
            [
                imputation.AddMissingIndicator(),
                imputation.MeanMedianImputer(),
                datetime.DatetimeFeatures(features_to_extract=["month", "day_of_week"]),
                creation.CyclicalFeatures(["day_month"]),
                outliers.Winsorizer(variables=["x3"]),
                encoding.RareLabelEncoder(n_categories=2),
                encoding.OneHotEncoder(top_categories=2),
                selection.DropConstantFeatures(),
            ],
            "trees",
        ),
        (
            [
                selection.DropFeatures(["day"]),
                discretisation.EqualFrequencyDiscretiser(["x3"]),
                encoding.MeanEncoder(["town"]),
                SklearnTransformerWrapper(OneHotEncoder(sparse_output=False), ["town_size"]),
                SklearnTransformerWrapper(StandardScaler(), ["x3", "x0"]),
            ],
            "trees",
        ),
        ([skrub.DropCols(["day", "x0"]), ce.OneHotEncoder(), skrub.ApplyToCols(PCA(2))], "predict"),
    ],
)
def test_steps(steps, route):
    model = make_pipeline(*steps, FOREST).fit(UNTIDY, PRICE)
    features = ["town", "town_size", *(["x0"] if route == "trees" else [])]
    assert_exact(Explainer(model, UNTIDY), model.predict, UNTIDY, route, features=features, grid=3)


def test_a_step_that_reads_other_rows_is_refused():
    model = make_pipeline(imputation.RandomSampleImputer(random_state=0), FOREST).fit(UNTIDY[["x0"]], PRICE)
    with pytest.raises(ValueError, match="depends on the"):
        Explainer(model, UNTIDY[["x0"]]).curves()
