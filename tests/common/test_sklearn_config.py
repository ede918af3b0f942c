"""A pipeline that works only under `sklearn.set_config`, which holds for one thread."""

import joblib
import pandas as pd
import pytest
import sklearn
from distributed import Client
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

from pdwidget import Explainer, PDWidget
from tests.datasets import friedman

X, y = friedman(600, 5)
SETTINGS = {"nvars": 3, "grid": 5, "bands": True, "refits": 4}

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def pipeline(columns):
    products = make_column_transformer((PolynomialFeatures(), columns), remainder="passthrough")
    return make_pipeline(SimpleImputer(), products, Ridge())


@pytest.fixture(scope="module")
def expected():
    return Explainer(pipeline([0, 1]).fit(X, y), X, y).curves(**SETTINGS).to_frame()


@pytest.fixture(params=["pandas", "polars"])
def model(request):
    with sklearn.config_context(transform_output=request.param):
        yield pipeline(["x0", "x1"]).fit(X, y)


def test_on_threads(model, expected):
    pd.testing.assert_frame_equal(Explainer(model, X, y, n_jobs=2).curves(**SETTINGS).to_frame(), expected)


def test_in_the_widget(model, expected):
    widget = PDWidget(model, X, y, **SETTINGS)
    pd.testing.assert_frame_equal(widget.to_frame(), expected)
    widget.close()


def test_on_a_cluster(model, expected):
    with Client(n_workers=1, dashboard_address=None), joblib.parallel_config(backend="dask"):
        found = Explainer(model, X, y).curves(**SETTINGS).to_frame()
    pd.testing.assert_frame_equal(found, expected)


def test_an_explainer_keeps_the_configuration_that_it_was_made_under_to_itself(expected):
    with sklearn.config_context(transform_output="pandas"):
        ex = Explainer(pipeline(["x0", "x1"]).fit(X, y), X, y)
    pd.testing.assert_frame_equal(ex.curves(**SETTINGS).to_frame(), expected)
    assert sklearn.get_config()["transform_output"] == "default"
