"""The time and size of a report, from a new explainer."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor

from pdwidget import Explainer
from pdwidget.widget import wire
from tests.benchmarks.timing import duration, header, row, timed, verdict
from tests.datasets import friedman

SECONDS, MEGABYTES = 5, 3


def fitted(rows, kind):
    """Of 30 features, five have levels."""
    X, y = friedman(rows, 30)
    for name in X.columns[-5:]:
        X[name] = pd.qcut(X[name], 6, labels=[f"level {at}" for at in range(6)])
    y = y > y.mean() if kind is LGBMClassifier else y
    return kind(verbose=-1, random_state=0).fit(X, y), X, y


def write(path, data, **settings):
    wire._template.cache_clear()
    Explainer(*data).report(path, **settings)


def main():
    header(
        "30 features, 100 trees, 100,000 rows",
        f"Time ({SECONDS} s at most)",
        f"Size ({MEGABYTES} MB at most)",
    )
    with TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        for kind in (LGBMRegressor, LGBMClassifier):
            write(path, fitted(6000, kind), nvars=2)  # imports, and the kernels
            data = fitted(100_000, kind)
            seconds, _ = timed(lambda data=data: write(path, data), most=3, budget=15)
            size = path.stat().st_size / 1e6
            cells = verdict(duration(seconds), seconds < SECONDS), verdict(f"{size:.1f} MB", size < MEGABYTES)
            row(kind.__name__, *cells)
        seconds, _ = timed(lambda: write(path, data, ice=True), most=1)
        row(
            "LGBMClassifier, `ice=True` (no target)", duration(seconds), f"{path.stat().st_size / 1e6:.1f} MB"
        )
