"""How time and memory grow with the rows, and what bands cost beyond their refits."""

import gc
import subprocess
import sys
import threading
from functools import partial

import numpy as np
import psutil
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LogisticRegression
from sksurv.ensemble import RandomSurvivalForest
from threadpoolctl import threadpool_limits
from xgboost import XGBRegressor

from pdwidget import Explainer
from pdwidget.explainer.settings import Settings
from tests import datasets
from tests.benchmarks.timing import duration, header, row, side_by_side, verdict

TRAINING_ROWS = 20_000

# Each builds a model from X and y, and says for which features it draws curves.
MODELS = {
    "XGBoost, 50 features": (lambda X, y: XGBRegressor(n_estimators=100, max_depth=6).fit(X, y), 50),
    "LightGBM probabilities, top 6": (lambda X, y: LGBMClassifier(verbose=-1).fit(X, y > 14), 6),
    "Logistic regression, 50 features": (lambda X, y: LogisticRegression().fit(X, y > 14), 50),
    "A function, top 1": (lambda X, y: lambda rows: np.sin(rows.x0 * rows.x1), 1),
}


def all_rows(model, X, nvars):
    return Explainer(model, X, sample=None).curves(nvars=nvars)


def peak_growth(call):
    """The most that the process's resident memory rises during a call, sampled every 2 ms."""
    process, done = psutil.Process(), threading.Event()
    gc.collect()
    readings = [process.memory_info().rss]

    def watch():
        while not done.wait(0.002):
            readings.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        return call(), max(readings) - readings[0]
    finally:
        done.set()
        watcher.join()


def growth(name):
    (fit, nvars), (X, y) = MODELS[name], datasets.friedman(1_000_000, 50)
    model = fit(X[:TRAINING_ROWS], y[:TRAINING_ROWS])
    all_rows(model, X[:100], nvars)  # loads the compiled kernels
    calls = [partial(all_rows, model, rows, nvars) for rows in (datasets.friedman(100_000, 50)[0], X)]
    (short, long), memory = peak_growth(lambda: side_by_side(*calls))
    row(
        name,
        duration(short),
        duration(long),
        verdict(f"{long / short:.1f}x", long / short <= 12),
        verdict(f"{memory / 1e6:.0f} MB", memory <= 1e9),
    )


def band_cases():
    X, y = datasets.friedman(1_000, 10)
    yield "Forest, 50 trees, 1,000 x 10", RandomForestRegressor(50, random_state=0), X, y
    yield "Survival forest, 100 trees, pbc", RandomSurvivalForest(100, random_state=0), *datasets.pbc()
    X, y = datasets.friedman(20_000, 30)
    yield "LightGBM probabilities, 20,000 x 30", LGBMClassifier(n_jobs=1, verbose=-1), X, y > 14
    yield "Logistic regression, 20,000 x 30", LogisticRegression(), X, y > 14


def refits_alone(model, X, y):
    for drawn in np.random.default_rng(0).integers(len(X), size=(Settings.refits, len(X))):
        clone(model).fit(X.iloc[drawn], np.asarray(y)[drawn])


def with_bands(model, X, y, n_jobs):
    return Explainer(model, X, y, n_jobs=n_jobs).curves(bands="bootstrap")


def bands(name, model, X, y):
    Explainer(model.fit(X, y), X, y).curves()
    calls = refits_alone, partial(with_bands, n_jobs=1), partial(with_bands, n_jobs=2)
    alone, one, two = side_by_side(*(partial(call, model, X, y) for call in calls))
    ratio = verdict(f"{one / alone:.2f}x", alone / Settings.refits <= 0.1 or one / alone <= 1.2)
    row(name, duration(alone), duration(one), ratio, f"{one / two:.2f}x")


def main():
    header("`sample=None`, 50 columns", "100,000 rows", "1,000,000", "Ratio (12x at most)", "Memory (1 GB)")
    for name in MODELS:
        # Memory that an earlier case freed would hide this one's.
        code = f"from {__name__} import growth; growth({name!r})"
        subprocess.run([sys.executable, "-c", code], check=True)
    print()
    header(
        "Bands",
        "25 refits alone",
        "With curves",
        "Ratio (1.2x at most, if a refit takes over 100 ms)",
        "Two cores over one",
    )
    with threadpool_limits(1):
        for case in band_cases():
            bands(*case)
