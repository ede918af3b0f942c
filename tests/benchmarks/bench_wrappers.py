"""
The default picture of wrapped models, beside a loop over each model's own `predict`, on one core.

Our time is from a new `Explainer`, with the self-check and the ranking. The loop gets the chosen features
and their grids for nothing. It is timed on every fifth point and scaled.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import skrub
from catboost import CatBoostRegressor
from imblearn import pipeline
from imblearn.over_sampling import SMOTE
from sklearn import ensemble as en
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from pdwidget import Explainer
from tests import datasets
from tests.benchmarks.timing import duration, header, row, timed, verdict
from tests.oracle import assert_close, with_value

TARGET, STEP = 40, 5


def cases(rows=3_000, trees=100):
    """Each is a name, a function that fits the model, and its X."""
    X, y = datasets.friedman(rows, 15)
    text = X.assign(
        **{name: pd.cut(X[name], 8, labels=list("qwertyui")).astype(str) for name in X.columns[3::4]}
    )
    rare, half = y > y.quantile(0.8), slice(rows // 2)
    forest, voters = (
        kind(trees, random_state=0) for kind in (en.RandomForestRegressor, en.RandomForestClassifier)
    )
    both = [("forest", forest), ("booster", en.HistGradientBoostingRegressor(max_iter=trees))]
    logged = TransformedTargetRegressor(forest, func=np.log1p, inverse_func=np.expm1)
    for name, model, table, outcome in [
        ("A bare forest", forest, X, y),
        (
            "A forest in an imbalanced-learn pipeline",
            pipeline.make_pipeline(SMOTE(random_state=0), voters),
            X,
            rare,
        ),
        ("A forest in `TransformedTargetRegressor`", logged, X, y.clip(lower=0)),
        ("`skrub.tabular_pipeline`", skrub.tabular_pipeline("regressor"), text, y),
        ("`CalibratedClassifierCV` of a forest", CalibratedClassifierCV(voters), X, rare),
        ("Voting of a forest and a booster", en.VotingRegressor(both), X, y),
        ("Stacking of a forest and a booster", en.StackingRegressor(both, cv=2), X, y),
        ("Bagged trees", en.BaggingRegressor(n_estimators=trees, random_state=0), X, y),
        ("Scaled `SVR` on half the rows", make_pipeline(StandardScaler(), SVR()), X[half], y[half]),
    ]:
        yield name, partial(model.fit, table, outcome), table
    yield (
        "A list of 3 forests",
        lambda: cross_validate(forest, X, y, cv=3, return_estimator=True)["estimator"],
        X,
    )
    options = {"cat_features": list(X.columns[3::4]), "verbose": 0, "allow_writing_files": False}
    for name, most in [("", None), (", `max_ctr_complexity=1`", 1)]:
        booster = CatBoostRegressor(10 * trees, max_ctr_complexity=most, **options)
        yield f"CatBoost with categorical features{name}", partial(booster.fit, text, y), text


def predicted(model, X):
    if isinstance(model, list):
        return np.mean([own.predict(X) for own in model], axis=0)
    if isinstance(model, CatBoostRegressor):
        return model.predict(X, thread_count=1)
    return model.predict_proba(X)[:, 1] if hasattr(model, "predict_proba") else model.predict(X)


def picture(model, X):
    return Explainer(model, X, n_jobs=1).curves()


def compare(name, fit, X):
    picture(model := fit(), X)  # loads the compiled kernels
    ours, curves = timed(partial(picture, model, X))
    table = curves.to_frame()
    some = table[::STEP]
    points = list(
        zip(some.feature, some.level.astype(object).where(some.level.notna(), some.value), strict=True)
    )
    theirs, found = timed(lambda: [predicted(model, with_value(X, *at)).mean() for at in points], most=1)
    assert_close(some.estimate, found, 1e-6)
    theirs *= len(table) / len(some)
    ratio = verdict(f"{theirs / ours:.0f}x", theirs / ours >= TARGET)
    row(name, f"`{curves.route}`", duration(theirs), duration(ours), ratio)


def main():
    header("Model, 3,000 x 15", "Route", "A `predict` loop", "Ours", f"Ratio ({TARGET}x at least)")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for case in cases():
            compare(*case)
