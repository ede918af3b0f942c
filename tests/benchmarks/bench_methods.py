"""The methods beyond partial dependence: whether they find the truth, and how long they and exports take."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sksurv.linear_model import CoxPHSurvivalAnalysis
from threadpoolctl import threadpool_limits

from pdwidget import Explainer
from pdwidget.effects.merging import merge_path
from pdwidget.results import files
from pdwidget.results.base import contents
from tests import datasets
from tests.benchmarks.timing import duration, header, row, timed, verdict

SEEDS = range(10)
# The best features by R's varPro.
PBC_BY_R = {"bili", "edema", "copper", "albumin"}
# Its list also has overall quality and the finished basement area, which this edition of Ames lacks.
AMES_BY_R = {"Gr_Liv_Area", "Total_Bsmt_SF", "Year_Built", "Year_Remod_Add"}


def shape_errors(seed):
    """By method, the root mean square error of the centred curve of a feature that another one shadows."""
    rng = np.random.default_rng(seed)
    a = rng.random(1000)
    X = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.03, 1000)})

    def truth(a):
        return np.sin(2 * np.pi * a)

    def model(X):
        return truth(X.a) + X.b + 20 * np.maximum((X.a - X.b).abs() - 0.15, 0) ** 2

    table = Explainer(model, X).curves("a", method=["pd", "ale", "nonparametric"]).to_frame()
    return (table.estimate - truth(table.value)).groupby(table.method).std(ddof=0).to_dict()


def priorities(X, y, model, seed):
    return Explainer(model, X, y, random_state=seed).importance("varpro")


def accuracy():
    header("Check", "Found", "Target")
    signals, first, chosen, noise = {f"x{j}" for j in range(5)}, 0, 0, 0
    for seed in SEEDS:
        table = priorities(*datasets.friedman(1000, 25, seed), lambda X: X.x0, seed).to_frame()
        selected = set(table.feature[table.selected])
        first += set(table.feature[:5]) == signals
        chosen += selected >= signals
        noise += len(selected - signals)
    row("varpro, Friedman: seeds with the five signals first", first, verdict("10", first == 10))
    row("varpro, Friedman: seeds with the five signals selected", chosen, verdict("10", chosen == 10))
    row("varpro, Friedman: noise columns selected", f"{noise / 200:.1%}", verdict("5%", noise <= 10))

    X, y = datasets.pbc()
    cox = CoxPHSurvivalAnalysis().fit(X, y)
    least = min(len(PBC_BY_R & set(priorities(X, y, cox, seed).features[:4])) for seed in SEEDS)
    row("varpro, pbc: R's top four in ours, worst of ten seeds", least, verdict("3", least >= 3))
    shared = len(AMES_BY_R & set(priorities(*datasets.ames(), lambda X: X.Lot_Area, 0).features[:6]))
    row("varpro, Ames: in our top six, of the four of R's that this edition has", shared, "")

    errors = pd.DataFrame(map(shape_errors, SEEDS)).max()
    for method in ("ale", "nonparametric"):
        found = f"{errors[method]:.3f} (pd {errors['pd']:.2f})"
        row(f"{method}: error of shape, worst of ten seeds", found, verdict("0.1", errors[method] < 0.1))

    X, _ = datasets.friedman(4000, 5)
    y = np.sin(6 * X.x0) + 4 * (X.x1 - 0.5) ** 2 + X.x2 + np.random.default_rng(1).normal(0, 0.2, 4000)
    booster = HistGradientBoostingRegressor(max_depth=3).fit(X[:3000], y[:3000])
    r2 = Explainer(booster, X[:3000], y[:3000]).surrogate().fidelity(X[3000:]).r2
    row("Surrogate of a booster, additive truth: R2 on new rows", f"{r2:.3f}", verdict("0.98", r2 > 0.98))


def ames_forest():
    X, y = datasets.ames()
    encoder, text = OneHotEncoder(sparse_output=False), make_column_selector(dtype_exclude="number")
    return (
        make_pipeline(
            make_column_transformer((encoder, text), remainder="passthrough"),
            RandomForestRegressor(100, min_samples_leaf=5, max_features=0.2, random_state=0),
        ).fit(X, y),
        X,
        y,
    )


def speed(model, X, y):
    def fresh():
        return Explainer(model, X, y, n_jobs=1)

    ice = np.random.default_rng(0).normal(np.arange(200) % 7, size=(5000, 200))
    jobs = {
        "varpro on Ames": (lambda: fresh().importance("varpro"), 4),
        "Three twin curves for six features of Ames": (
            lambda: fresh().curves(method=["parametric", "nonparametric", "causal"]),
            2,
        ),
        "Merging 200 levels on 5,000 rows, from ICE": (lambda: merge_path(ice, None, "adaptive"), 1),
    }
    header("Work, one core", "Time", "Target")
    for name, (call, target) in jobs.items():
        call()  # compiles and imports
        seconds, _ = timed(call, most=3, budget=4)
        row(name, duration(seconds), verdict(f"{target} s", seconds <= target))


def exports(model, X, y):
    ex = Explainer(model, X, y)
    figures = {
        "6 panels": ex.curves(),
        "6 panels, 100 ICE lines": ex.curves(ice=True),
        "6 panels, 1,000 ICE lines": ex.curves(ice=True, ice_lines=1000),
        "40 panels": ex.curves(nvars=40),
    }
    header("Export", *files.FORMATS.values())
    contents(figures["6 panels"], ".html")  # starts the converter
    for name, curves in figures.items():
        calls = (lambda own=curves, ending=ending: contents(own, ending) for ending in files.FORMATS)
        row(name, *(duration(timed(call, most=3, budget=0.5)[0]) for call in calls))
    seconds = timed(lambda: contents(figures["6 panels, 1,000 ICE lines"], ".png"), most=3)[0]
    print()
    header("Large picture", "Time", "Target")
    row("A PNG of 6 panels with 1,000 ICE lines", duration(seconds), verdict("1.5 s", seconds <= 1.5))


def main():
    accuracy()
    ames = ames_forest()
    with threadpool_limits(1):
        for table in (speed, exports):
            print()
            table(*ames)
