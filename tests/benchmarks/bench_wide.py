"""
Every feature, on short and long tables, narrow and wide.

Each time is from a new `Explainer` or widget at default settings, so it includes reading the model, the
self-check and, where the features are not named, the ranking. The table has text, gaps and whole numbers.
"""

import warnings
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from sksurv.ensemble import RandomSurvivalForest

from pdwidget import Explainer, PDWidget
from tests import datasets
from tests.benchmarks.timing import duration, header, row, timed

SHAPES = [(300, 8), (300, 500), (100_000, 8), (100_000, 500)]
MOST_TRAINING_ROWS, MOST_SURVIVAL_TRAINING_ROWS = 10_000, 1_000


def table(rows, columns):
    rng = np.random.default_rng(rows + columns)
    makers = [
        lambda: rng.normal(size=rows),
        lambda: pd.Categorical.from_codes(rng.integers(15, size=rows), list("abcdefghijklmno")),
        lambda: np.where(rng.random(rows) < 0.1, np.nan, rng.lognormal(size=rows)),
        lambda: rng.poisson(4, rows),
        lambda: rng.random(rows),
    ]
    X = pd.DataFrame({f"c{j}": makers[j % len(makers)]() for j in range(columns)}).copy()
    signal = np.sin(X.c0) * X.c3 / 3 + X.c1.cat.codes % 3 + np.log(X.c2.fillna(1)) + 2 * X.c4 * X.c5
    return X, signal + rng.normal(size=rows)


def problems(rows, columns):
    X, y = table(rows, columns)
    options = {"verbose": -1, "colsample_bytree": 0.2 if columns > 100 else 1, "n_jobs": 1}
    numbers = X.assign(**{name: X[name].cat.codes for name in X.select_dtypes("category")})
    outcome, few = datasets.survival_outcome((y - y.mean()) / y.std()), slice(MOST_SURVIVAL_TRAINING_ROWS)
    classes, some = pd.qcut(y, 3, labels=False), slice(MOST_TRAINING_ROWS)
    return {
        "regression": (LGBMRegressor(**options).fit(X[some], y[some]), X, y),
        "classes": (LGBMClassifier(**options).fit(X[some], classes[some]), X, classes),
        "survival": (
            RandomSurvivalForest(50, min_samples_leaf=10).fit(numbers[few], outcome[few]),
            numbers,
            outcome,
        ),
    }


SETTINGS = [
    ("regression", {}),
    ("regression", {"ice": True}),
    *[("regression", {"rank": rank}) for rank in ("impurity", "permutation", "varpro")],
    *[("regression", {"method": method}) for method in ("ale", "parametric", "nonparametric", "causal")],
    ("regression", {"by": "c3"}),
    *[("regression", {"bands": kind, "refits": 2}) for kind in ("bootstrap", "subsample")],
    *[("classes", {"scale": scale}) for scale in ("prob", "logodds", "odds", "score")],
    ("classes", {"target": "all"}),
    *[("survival", {"scale": scale}) for scale in ("surv", "risk", "rmst", "cumhaz", "mortality")],
    ("survival", {"rank": "permutation"}),
]
# Each call, and the widget's settings that show the same.
CALLS = {
    "surface": (lambda ex: ex.surface("c0", "c3"), {"view": "interactions", "pair": ("c0", "c3")}),
    "interactions": (lambda ex: ex.interactions(), {"view": "interactions"}),
    "merge_levels": (lambda ex: ex.merge_levels("c1"), {"focus": "c1", "merge_penalty": 2}),
    "surrogate": (lambda ex: ex.surrogate(), None),
}
EXPORTS = [".csv", ".vl.json", ".vg.json", ".html", ".svg", ".png", ".pdf"]


def training_rows(problem, settings):
    """Only bands need them, and only the regression has bands here."""
    _, X, y = problem
    return {"train": (X[:MOST_TRAINING_ROWS], y[:MOST_TRAINING_ROWS])} if "bands" in settings else {}


def through_explainer(problem, settings):
    return Explainer(*problem, **training_rows(problem, settings)).curves(**settings)


def through_widget(problem, settings):
    widget = PDWidget(*problem, **training_rows(problem, settings), **settings)
    try:
        return widget.to_frame()
    finally:
        widget.close()


def once_warm(call):
    return duration(timed(call, most=3, budget=1)[0])


def column_of_times(shape, folder):
    known, times = problems(*shape), {}
    for family, settings in SETTINGS:
        name = f"{family}, " + (
            ", ".join(f"`{key}={value!r}`" for key, value in settings.items()) or "defaults"
        )
        both = (partial(way, known[family], settings) for way in (through_explainer, through_widget))
        times[name] = " / ".join(map(once_warm, both))
    problem = known["regression"]
    for name, (call, settings) in CALLS.items():
        in_widget = once_warm(partial(through_widget, problem, settings)) if settings else "-"
        times[f"`{name}`"] = f"{once_warm(lambda call=call: call(Explainer(*problem)))} / {in_widget}"
    widget = PDWidget(*problem, ice=True)
    for suffix in EXPORTS:
        saves = (partial(own.save, Path(folder, f"figure{suffix}")) for own in (widget.curves, widget))
        times[f"`{suffix}`, with ICE lines"] = " / ".join(map(once_warm, saves))
    widget.close()
    return times


def main():
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        column_of_times(SHAPES[0], folder)  # imports, and loads the kernels
        columns = [column_of_times(shape, folder) for shape in SHAPES]
    header("`Explainer` / widget", *(f"{rows:,} x {width}" for rows, width in SHAPES))
    for name in columns[0]:
        row(name, *(times[name] for times in columns))
