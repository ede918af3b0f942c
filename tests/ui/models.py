"""The models that the notebooks under test explain. Each is `(model, X, y)`, fitted on first use."""

from functools import cache

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from sksurv.ensemble import RandomSurvivalForest

from tests import datasets


def encoded(model):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    levels = make_column_selector(dtype_exclude="number")
    return make_pipeline(make_column_transformer((encoder, levels), remainder="passthrough"), model)


@cache
def pbc(trees=20):
    X, y = datasets.pbc()
    return RandomSurvivalForest(trees, random_state=0).fit(X, y), X, y


@cache
def ames(trees=20):
    X, y = datasets.ames()
    forest = RandomForestRegressor(trees, max_features=0.3, min_samples_leaf=3, random_state=0)
    return encoded(forest).fit(X, y), X, y


@cache
def cancer(trees=20):
    data = load_breast_cancer(as_frame=True)
    y = data.target.map(dict(enumerate(data.target_names.tolist())))
    return RandomForestClassifier(trees, random_state=0).fit(data.data, y), data.data, y
