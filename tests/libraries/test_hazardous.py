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

        assert_exact(ex, own, X, "predict", grid=3, time=0.37, **settings)
    capfd.readouterr()
    ex.curves("first", scale="rmst", grid=3)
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

    assert_exact(ex, own, X, "predict", grid=3, time=0.4)


def test_it_is_refitted_quietly_with_its_own_numbers_for_the_causes(data, capfd):
    X, y = data
    y = y.assign(event=y["event"].replace({2: 5}))
    ex = Explainer(booster().fit(X, y), X, y)
    capfd.readouterr()
    table = ex.curves("second", target=5, grid=3, bands="bootstrap", refits=20).to_frame()
    assert capfd.readouterr() == ("", "")
    assert np.all((table["lower"] < table["estimate"]) & (table["estimate"] < table["upper"]))
