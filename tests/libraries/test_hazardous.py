import numpy as np
import pytest
from hazardous import SurvivalBoost
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pdwidget import Explainer
from tests.datasets import competing
from tests.oracle import assert_exact


@pytest.fixture(scope="module")
def data():
    X, y = competing(200)
    return X, y.set_axis(["duration", "event"], axis=1)


def booster():
    return SurvivalBoost(n_iter=3, learning_rate=0.5, max_leaf_nodes=4, n_time_grid_steps=8, random_state=0)


def test_incidences_are_its_own_at_any_time_with_no_progress_bar(data, capfd):
    X, y = data
    model = booster().fit(X, y)
    ex = Explainer(model, X, y)
    for state, settings in enumerate([{"scale": "surv"}, {"target": 1}, {"target": 2}]):

        def own(X, state=state):
            return model.predict_cumulative_incidence(X, times=[0.37])[:, state, 0]

        assert_exact(ex, own, X, "trees", grid=3, time=0.37, **settings)
    capfd.readouterr()
    Explainer(model, X, y).curves("first", scale="rmst", grid=3)
    assert capfd.readouterr() == ("", "")
    assert model.show_progressbar


def test_with_one_event_it_is_a_survival_model(data):
    X, y = data
    y = y.assign(event=y["event"] > 0)
    model = make_pipeline(StandardScaler(), booster()).fit(X, y)
    ex = Explainer(model, X, y)
    assert (ex.capabilities.scales, ex.capabilities.targets) == (["surv", "risk", "rmst"], [])

    def own(X):
        return model[1].predict_survival_function(model[0].transform(X), times=[0.4])[:, 0]

    assert_exact(ex, own, X, "trees", grid=3, time=0.4)


def test_it_is_refitted_quietly_with_its_own_numbers_for_the_causes(data, capfd):
    X, y = data
    y = y.assign(event=y["event"].replace({2: 5}))
    ex = Explainer(booster().fit(X, y), X, y)
    capfd.readouterr()
    table = ex.curves("second", target=5, grid=3, bands="bootstrap", refits=20).to_frame()
    assert capfd.readouterr() == ("", "")
    assert np.all((table["lower"] < table["estimate"]) & (table["estimate"] < table["upper"]))


def test_weighted_risks_areas_and_shuffles_are_those_of_its_own_curves(data):
    X, y = data
    X, weights = X.assign(second=X["second"].where(X["noise"] < 1)), np.resize([0, 1, 3], len(X))
    model = booster().fit(X, y).set_params(show_progressbar=False)
    ex, edges = (
        Explainer(model, X, y, sample_weight=weights),
        np.r_[0, model.time_grid_, np.inf].clip(max=0.6),
    )

    def area(X):
        return np.c_[np.ones(len(X)), model.predict_survival_function(X)] @ np.diff(edges)

    def risk(X):
        return 1 - model.predict_survival_function(X, times=[0.6])[:, 0]

    for scale, own in {"rmst": area, "risk": risk}.items():
        assert_exact(ex, own, X, "trees", grid=3, weights=weights, scale=scale, time=0.6)
    called = Explainer(Called().fit(X, y), X, y, sample_weight=weights)
    assert called.curves("first", grid=2).route == "predict"
    np.testing.assert_allclose(*(own.importance("permutation").importance for own in (ex, called)), atol=1e-9)


class Called(SurvivalBoost):
    def __init__(self):
        vars(self).update(booster().get_params())

    def predict_cumulative_incidence(self, X, times=None):
        return super().predict_cumulative_incidence(X, times)
