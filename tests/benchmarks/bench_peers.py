"""
pdwidget beside its peers, on one core each, with the same model, rows and grid.

Our time is the public call from a new `Explainer`, with reading the model and the self-check. A slow peer
is timed on some of the features and scaled by the number of grid points; the table says where.
"""

import warnings
from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import partial_dependence
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from threadpoolctl import threadpool_limits
from xgboost import XGBRegressor

from pdwidget import Explainer
from tests import datasets
from tests.benchmarks.timing import duration, header, row, side_by_side, timed, verdict
from tests.oracle import assert_close


def forest():
    X, y = datasets.friedman(2_000, 20)
    return RandomForestRegressor(100, random_state=0).fit(X, y), X


def survival_forest():
    X, y = datasets.rotterdam()
    some = np.random.default_rng(0).choice(len(X), 700, replace=False)
    X = X.iloc[some].reset_index(drop=True)
    return RandomSurvivalForest(200, random_state=0).fit(X, y[some]), X


def xgboost():
    X, y = datasets.friedman(400_000, 20)
    return XGBRegressor(n_estimators=100, max_depth=6, n_jobs=1).fit(X, y), X


def lightgbm():
    X, y = datasets.friedman(5_000, 30)
    for name in X.columns[3::5]:
        X[name] = pd.cut(X[name], 12, labels=list("qwertyuiopas"), ordered=False)
    return LGBMClassifier(n_jobs=1, verbose=-1).fit(X, y > y.median()), X


def network():
    X, y = datasets.ames()
    X = X.astype(dict.fromkeys(X.select_dtypes("number"), float))
    encoder = make_column_transformer(
        (StandardScaler(), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore"),
    )
    return make_pipeline(encoder, MLPRegressor(max_iter=20, random_state=0)).fit(X, np.log(y)), X


def every_curve(model, X, n_jobs=1):
    return Explainer(model, X, sample=None, n_jobs=n_jobs).curves(list(X.columns))


def brute_force(model, X, grids, time):
    levels = [name for name, values in grids.items() if values.dtype == object]
    return [
        partial_dependence(
            model,
            X,
            [name],
            method="brute",
            custom_values={name: values},
            categorical_features=levels or None,
        ).average[0]
        for name, values in grids.items()
    ]


def dalex(model, X, grids, time):
    from dalex import Explainer

    profile = Explainer(model, X, precalculate=False, verbose=False).model_profile(
        N=None, variables=list(grids), variable_splits=grids, center=False, verbose=False
    )
    return [profile.result.query("_vname_ == @name")["_yhat_"] for name in grids]


def survival_loop(model, X, grids, time):
    step = np.searchsorted(model.unique_times_, time, side="right") - 1
    return [
        [
            model.predict_survival_function(X.assign(**{name: value}), return_array=True)[:, step].mean()
            for value in values
        ]
        for name, values in grids.items()
    ]


def woodelf(model, X, grids, time):
    from woodelf.pdp import woodelf_fast_pdp

    # Woodelf's own choice of algorithm at this depth. It compares doubles, where XGBoost compares singles.
    points, rows = pd.DataFrame(grids, dtype=np.float32), X.astype(np.float32)
    found = woodelf_fast_pdp(model, points, rows, centered=False, use_woodelfhd=True, verbose=False)
    return [found[name] for name in grids]


# The work, its model, and each peer: its name, its call, every how-manieth feature it does, and the target.
CASES = {
    "Forest, 100 deep trees, 2,000 x 20": (
        forest,
        [("scikit-learn brute force", brute_force, 4, 250), ("dalex", dalex, 4, 45)],
    ),
    "Survival forest, 200 trees, rotterdam, 700 x 5": (
        survival_forest,
        [("a `predict_survival_function` loop", survival_loop, 1, 500)],
    ),
    "XGBoost, 100 trees of depth 6, 400,000 x 20": (xgboost, [("Woodelf", woodelf, 1, 20)]),
    "LightGBM probabilities, 5,000 x 30, 6 categorical": (
        lightgbm,
        [("scikit-learn brute force", brute_force, 4, 50)],
    ),
    "One-hot pipeline and neural network, Ames": (network, [("scikit-learn brute force", brute_force, 4, 8)]),
}


def gain(one, both):
    """Two cores need give 1.6x only on work of over half a second."""
    return verdict(f"{one / both:.2f}x", one <= 0.5 or one / both >= 1.6)


def compare(work, build, peers):
    model, X = build()
    curves, again = every_curve(model, X), every_curve(model, X, n_jobs=2)
    ours, both = side_by_side(*(partial(every_curve, model, X, n_jobs) for n_jobs in (1, 2)), rounds=7)
    pd.testing.assert_frame_equal(again.to_frame(), curves.to_frame(), check_exact=True)
    panels = dict(list(curves.to_frame().groupby("feature", sort=False)))
    grids = {
        name: own.value.to_numpy() if X[name].dtype.kind in "iuf" else own.level.to_numpy(object)
        for name, own in panels.items()
    }
    for name, peer, step, target in peers:
        part = dict(list(grids.items())[::step])
        theirs, found = timed(partial(peer, model, X, part, curves.time), most=3, budget=8)
        for feature, values in zip(part, found, strict=True):
            assert_close(values, panels[feature].estimate, 1e-5 if build is xgboost else 1e-9)
        theirs *= sum(map(len, grids.values())) / sum(map(len, part.values()))
        row(
            work,
            name + (f" (scaled from {len(part)} of {len(grids)} features)" if step > 1 else ""),
            duration(theirs),
            duration(ours),
            f"{theirs / ours:.0f}x",
            verdict(f"{target}x", theirs / ours >= target),
            gain(ours, both),
        )


def compare_surface():
    (model, X), pair = forest(), ["x0", "x1"]
    ours, surface = timed(lambda: Explainer(model, X, n_jobs=1).surface(*pair, grid=20))
    both, _ = timed(lambda: Explainer(model, X, n_jobs=2).surface(*pair, grid=20))
    table = surface.to_frame()
    values = {"x0": table.value_a.unique(), "x1": table.value_b.unique()}
    theirs, found = timed(lambda: partial_dependence(model, X, pair, method="brute", custom_values=values))
    assert_close(found.average.ravel(), table.estimate)
    row(
        "A 20 x 20 surface of the forest",
        "scikit-learn brute force",
        duration(theirs),
        duration(ours),
        f"{theirs / ours:.0f}x",
        verdict("30x", theirs / ours >= 30),
        gain(ours, both),
    )


def two_cores():
    """Enough work that reading and checking the model, which one core does, is a small part of it."""
    X, y = datasets.friedman(100_000, 20)
    for work, model, rows in [
        ("Forest, 100,000 x 20", forest()[0], X),
        ("LightGBM probabilities, 100,000 x 20", LGBMClassifier(n_jobs=1, verbose=-1).fit(X, y > 14), X),
        (
            "A network (`predict`), 10,000 x 20",
            MLPRegressor(max_iter=5).fit(X[:1_000], y[:1_000]),
            X[:10_000],
        ),
    ]:
        one, both = side_by_side(*(partial(every_curve, model, rows, n_jobs) for n_jobs in (1, 2)))
        row(work, duration(one), duration(both), gain(one, both))


def main():
    header("Work", "Peer", "Peer's time", "Ours", "Ratio", "Target", "Two cores over one (1.6x past 0.5 s)")
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        for work, (build, peers) in CASES.items():
            compare(work, build, peers)
        compare_surface()
        print()
        header("Longer work", "One core", "Two cores", "Gain (1.6x past 0.5 s)")
        two_cores()
