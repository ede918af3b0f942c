"""Observed and predicted means of 10 features on 10 million rows."""

from statistics import median
from time import perf_counter
from unittest.mock import patch

import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression

from pdwidget import Explainer
from pdwidget.models.predictor import Predictor
from tests.benchmarks.timing import duration, header, row, timed, verdict

ROWS = 10_000_000


def beyond_prediction(model, X, y, **options):
    """The first call of a new explainer, less the time in which the model predicts the rows."""
    explainer, predict, predicting = Explainer(model, X, y, **options), Predictor.predict, []

    def clocked(*arguments):
        start = perf_counter()
        answer = predict(*arguments)
        predicting.append(perf_counter() - start)
        return answer

    with patch.object(Predictor, "predict", clocked):
        seconds, found = timed(lambda: explainer.diagnostics(list(X)), most=1)
    assert found.to_frame().rows.sum() == X.size
    return seconds - sum(predicting)


def main():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({f"x{at}": rng.normal(size=ROWS) for at in range(10)})
    y = X.x0 + rng.normal(size=ROWS)
    model = LinearRegression().fit(X[:1000], y[:1000])
    beyond_prediction(model, X[:1000], y[:1000])  # loads the compiled loops
    header("Diagnostics of 10 features on 10 million rows", "Time beyond prediction", "Target")
    for name, options in (("Plain", {}), ("Weighted", {"sample_weight": rng.uniform(size=ROWS)})):
        seconds = median(beyond_prediction(model, X, y, **options) for _ in range(3))
        row(name, duration(seconds), verdict("1 s", seconds <= 1))
