"""The models that widgets under test explain. Each function gives `(model, X, y)`."""

from functools import cache
from threading import Event

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis

from tests import datasets

MARKUP = ["<img src=x onerror=\"document.title='ran'\">", "a.b[0]", 'it\'s "so": \\n', "年齢", "__proto__"]


def encoded(model):
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    levels = make_column_selector(dtype_exclude="number")
    return make_pipeline(make_column_transformer((encoder, levels), remainder="passthrough"), model)


def forest(trees=10):
    return RandomForestRegressor(trees, max_features=0.5, min_samples_leaf=3, random_state=0)


@cache
def pbc(trees=10):
    X, y = datasets.pbc()
    return RandomSurvivalForest(trees, random_state=0).fit(X, y), X, y


@cache
def forest_and_cox():
    model, X, y = pbc()
    return {"Forest": model, "Cox": CoxPHSurvivalAnalysis(alpha=1).fit(X, y)}, X, y


@cache
def ames(trees=10):
    X, y = datasets.ames()
    return encoded(forest(trees)).fit(X, y), X, y


def _classifier(data, trees):
    y = data.target.map(dict(enumerate(data.target_names.tolist())))
    return RandomForestClassifier(trees, random_state=0).fit(data.data, y), data.data, y


@cache
def cancer(trees=10):
    return _classifier(load_breast_cancer(as_frame=True), trees)


@cache
def iris():
    return _classifier(load_iris(as_frame=True), 10)


@cache
def untidy():
    """Numbers and levels, both with gaps, under an index that is not their position."""
    X, y = datasets.untidy()
    X.index = y.index = [f"row-{at}" for at in range(len(X))][::-1]
    return encoded(forest()).fit(X, y), X, y


@cache
def two_slopes():
    """A function in which `dose` helps one arm and harms the other."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.random(200), "noise": rng.random(200), "arm": rng.choice(["a", "b"], 200)})
    X.index = 1000 + rng.permutation(200)

    def model(rows):
        return np.where(rows["arm"] == "a", 1, -1) * rows["dose"] + 0.2 * rows["noise"]

    return model, X, model(X)


@cache
def marked_up():
    """Markup in the columns, the levels and the classes."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.random((150, 4)), columns=MARKUP[:4]).assign(__proto__=rng.choice(MARKUP, 150))
    y = np.array(MARKUP[:3])[(3 * X[MARKUP[0]]).astype(int)]
    return encoded(RandomForestClassifier(5, random_state=0)).fit(X, y), X, y


class Gated:
    """A black box that waits at a gate: in every refit, and when `slow` is set to a value of its grid."""

    def __init__(self):
        self.X, self.y = datasets.friedman(60, 5)
        self.gate, self.reached, self.refits = Event(), Event(), 0
        self.failure, self.slow = None, None
        self.grid = {name: [2, 3] for name in self.X}

    def __call__(self, rows):
        if self.failure:
            raise self.failure
        if self.slow and (rows[self.slow] >= 2).any():
            self._wait()
        return np.tanh(rows.to_numpy()).sum(axis=1)

    def refit(self, X, y):
        self.refits += 1
        if self.refits > 2:
            self._wait()
        return LinearRegression().fit(X, y)

    def _wait(self):
        self.reached.set()
        assert self.gate.wait(120)
