"""Partial dependence the slow and obvious way, from a model's own predictions."""

import numpy as np
import pandas as pd


def with_value(X, feature, value):
    """A copy of X with one column set, in the column's own type where that can hold the value."""
    X = X.copy()
    if isinstance(X, np.ndarray):
        X[:, feature] = np.nan if value == "(missing)" else value
    elif X[feature].dtype.kind in "iu" and value != "(missing)" and value != int(value):
        X[feature] = value
    else:
        missing = X[feature][X[feature].isna()].iloc[:1].tolist() or [np.nan]
        cells = missing if value == "(missing)" else [value]
        is_whole = X[feature].dtype == int and value == "(missing)"
        X[feature] = pd.Series(cells * len(X), X.index, float if is_whole else X[feature].dtype)
    return X


def brute_ice(predict, X, feature, values):
    return np.column_stack([predict(with_value(X, feature, value)) for value in values])


def assert_close(found, expected, tolerance=1e-9):
    expected = np.asarray(expected, dtype=float)
    np.testing.assert_allclose(found, expected, rtol=0, atol=tolerance * np.abs(expected).max())


def assert_exact(ex, predict, X, route, *, features=None, tolerance=1e-9, weights=None, grid=6, **settings):
    """The route is the one named, and ICE and PD both equal brute force."""
    curves = ex.curves(features or list(ex.capabilities.features), grid=grid, **settings)
    assert curves.route == route
    for panel in curves.panels:
        ice = ex.ice(panel.axis.feature, grid=grid, **settings)
        expected = brute_ice(predict, X, panel.axis.feature, ice.columns)
        assert_close(ice, expected, tolerance)
        largest = np.abs(expected).max()
        mean = np.average(expected, axis=0, weights=weights)
        np.testing.assert_allclose(panel.lines[0].estimate, mean, rtol=0, atol=tolerance * largest)


def around(thresholds):
    """Each threshold, and its neighbours in single and double precision."""
    exact = np.asarray(thresholds, dtype=float)
    exact = exact[np.abs(exact) < 1e30]
    near = [
        np.nextafter(exact.astype(t), t(side)) for t in (np.float32, np.float64) for side in (-np.inf, np.inf)
    ]
    return np.unique(np.concatenate([exact, exact.astype(np.float32), *near]))


def survival_at(model, time, method="predict_survival_function", before=1.0):
    return lambda X: np.array([f(time) if time >= f.x[0] else before for f in getattr(model, method)(X)])


def area_to(model, time):
    def area(f):
        edges = np.concatenate([[0], f.x[f.x < time], [time]])
        return np.diff(edges) @ np.append(1, f(edges[1:-1]))

    return lambda X: np.array([area(f) for f in model.predict_survival_function(X)])


def relative_hazard(log_hazard, X, weights=None):
    mean = np.average(log_hazard(X), weights=weights)
    return lambda rows: np.exp(log_hazard(rows) - mean)
