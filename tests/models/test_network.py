"""A scikit-learn network's first layer is shifted, and the answer is still the network's own."""

import numpy as np
import pytest
from sklearn.compose import make_column_transformer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from pdwidget import Explainer
from pdwidget.models.routes.linear import LinearRoute
from tests.datasets import untidy
from tests.oracle import assert_exact

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X, y = untidy(120, gaps=False)


def explained(network, outcome):
    encoder = make_column_transformer((OneHotEncoder(), ["city"]), remainder=StandardScaler())
    model = make_pipeline(encoder, network.set_params(max_iter=20, random_state=0)).fit(X, outcome)
    ex = Explainer(model, X)
    assert isinstance(ex.state.models[0].predictor.route, LinearRoute)
    return ex, model


@pytest.mark.parametrize("layers", [[9], [6, 4]])
@pytest.mark.parametrize("activation", ["relu", "tanh", "logistic", "identity"])
def test_regression(activation, layers):
    ex, model = explained(MLPRegressor(hidden_layer_sizes=layers, activation=activation), y)
    assert_exact(ex, model.predict, X, "predict")


def test_several_outputs():
    ex, model = explained(MLPRegressor(), np.column_stack([y, y**2]))
    assert_exact(ex, lambda X: model.predict(X)[:, 1], X, "predict", target=ex.capabilities.targets[1])


@pytest.mark.parametrize("cuts", [[1], [0, 2]])
def test_each_class(cuts):
    ex, model = explained(MLPClassifier(), np.digitize(y, cuts))
    for label in model.classes_:
        assert_exact(ex, lambda X, k=label: model.predict_proba(X)[:, k], X, "predict", target=label)
