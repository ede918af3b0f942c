"""A y that is not what the model was fitted on, and clones that are not the model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import Ridge
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pdwidget import Explainer, PDWidget
from tests.datasets import friedman, survival_outcome
from tests.widget.peer import Peer

X, y = friedman(200, 5)
PRICE, LIVES = np.exp(10 + y / 10), survival_outcome((y - y.mean()) / y.std())
BANDS = {"features": "x3", "bands": True, "refits": 4}

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.mark.parametrize("model", [Ridge(), RandomForestRegressor(5)])
@pytest.mark.parametrize(("fitted", "given"), [(np.log(PRICE), PRICE), (PRICE, np.log(PRICE))])
def test_y_on_another_scale_is_named_and_gives_no_band(model, fitted, given):
    ex = Explainer(model.fit(X, fitted), X, given)
    for ask in (ex.curves, lambda: ex.importance("permutation")):
        with pytest.warns(UserWarning, match="y runs from .* but the model predicts from"):
            ask()
    with pytest.warns(UserWarning, match="y runs"), pytest.raises(ValueError, match="bands: y runs from"):
        ex.curves(**BANDS)


@pytest.mark.parametrize("model", [CoxPHSurvivalAnalysis(), RandomSurvivalForest(5)])
@pytest.mark.parametrize("factor", [1 / 7, 12])
def test_times_in_other_units_are_named_and_give_no_band(model, factor):
    event, time = (LIVES[name] for name in LIVES.dtype.names)
    ex = Explainer(model.fit(X, LIVES), X, pd.DataFrame({"event": event, "time": factor * time}))
    with pytest.warns(UserWarning, match="times in y"), pytest.raises(ValueError, match="in the same units"):
        ex.curves(**BANDS)


def test_the_widget_shows_the_doubt():
    widget = PDWidget(Ridge().fit(X, np.log(PRICE)), X, PRICE)
    assert any("y runs from" in note for note in Peer(widget).frame["notes"])
    widget.close()


def test_held_out_rows_and_a_refit_function_that_transforms_y_raise_no_doubt():
    def fit(X, y):
        return Ridge().fit(X, np.log(y))

    for ex in (
        Explainer(Ridge().fit(X[:100], y[:100]), X[100:], y[100:]),
        Explainer(CoxPHSurvivalAnalysis().fit(X[:100], LIVES[:100]), X[100:], LIVES[100:]),
        Explainer(DummyRegressor().fit(X, y), X, y),
        Explainer(fit(X, PRICE), X, PRICE, refit=fit),
    ):
        assert ex.curves(**BANDS).to_frame().eval("lower < upper").all()


def test_a_model_that_is_merely_bad_keeps_its_bands():
    with pytest.warns(UserWarning, match="y runs from"):
        curves = Explainer(Ridge(1e6, fit_intercept=False).fit(X, y), X, y).curves(**BANDS)
    assert curves.band.fewest == 4


class Forgetful(BaseEstimator):
    """Its terms are no parameter, so a clone has none."""

    terms = ()

    def fit(self, X, y):
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return self.mean_ + X[list(self.terms)].sum(axis=1)


def test_clones_that_lose_the_model_give_no_band():
    model = Forgetful().fit(X, y)
    model.terms = ["x3"]
    with pytest.raises(ValueError, match=r"every refit predicts the same.*refit="):
        Explainer(model, X, y).curves(**BANDS)


def test_survival_curves_in_a_table_are_refused_with_a_way_out():
    class Tabular:
        def predict_survival_function(self, rows):
            return pd.DataFrame(np.ones((3, len(rows))), index=[1, 2, 3])

    with pytest.raises(ValueError, match=r"gives a table.*lambda rows"):
        Explainer(Tabular(), X).curves()
