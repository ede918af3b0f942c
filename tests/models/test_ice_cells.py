"""Scattered cells of an ICE table, which ALE and the permutation ranking ask for, on every route."""

import numpy as np
import pytest
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.neighbors import KNeighborsRegressor
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from sklearn.svm import SVR

from pdwidget import Explainer
from pdwidget.data.grid import Sweep
from pdwidget.explainer.queries import overall_query
from pdwidget.models import predictor
from pdwidget.models.routes.base import IceCells
from tests.datasets import friedman
from tests.oracle import assert_close

X, y = friedman(300, 5)
MODELS = {
    "TreeRoute": [RandomForestRegressor(8, random_state=0)],
    "LinearRoute": [PoissonRegressor()],
    "LinearRoute of a network": [MLPRegressor(hidden_layer_sizes=[7], max_iter=20, random_state=0)],
    "KernelRoute": [SVR()],
    "CombinedRoute": [TransformedTargetRegressor(PoissonRegressor(), func=np.log1p, inverse_func=np.expm1)],
    "EncodedRoute": [KNeighborsRegressor()],
    "WholeRoute": [PCA(3), KNeighborsRegressor()],
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("points", "columns", "chunk"), [(5, [2], 1000), (300, [0, 3], 1000), (90, [1, 4], 70)]
)
@pytest.mark.parametrize("route", MODELS)
def test_each_cell_is_the_models_own_prediction(route, points, columns, chunk, monkeypatch):
    monkeypatch.setattr(predictor, "MOST_CHUNK_ROWS", chunk)
    first = [] if route == "WholeRoute" else [SplineTransformer(n_knots=3)]
    model = make_pipeline(*first, *MODELS[route]).fit(X, y)
    state, rng = Explainer(model, X).state, np.random.default_rng(points)
    fit = state.models[0]
    assert type(fit.predictor.route).__name__ == route.split()[0]

    cells = IceCells(rng.integers(len(X), size=700), rng.integers(points, size=700))
    sweeps = [Sweep({at: X.iloc[:points, at].to_numpy()}) for at in columns]
    for at, found in zip(
        columns, fit.predictor.ice_cells(state.rows, sweeps, overall_query(state), cells), strict=True
    ):
        changed = X.iloc[cells.row].assign(**{X.columns[at]: X.iloc[cells.point, at].to_numpy()})
        assert_close(found[:, 0], model.predict(changed))
