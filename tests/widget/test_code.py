"""`settings` and "Copy code" rebuild a view, in this release and in later ones."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from pdwidget import Explainer
from tests.widget import models

# A release that adds settings adds a file here. None is ever changed or removed.
STORED = sorted(Path(__file__).with_name("stored_settings").glob("*.json"))


@pytest.fixture
def variables(monkeypatch):
    """Sets the variables of a notebook."""

    def assign(**values):
        for name, value in values.items():
            monkeypatch.setattr(sys.modules["__main__"], name, value, raising=False)
        return values

    return assign


def test_settings_and_code_rebuild_the_view(opened, variables):
    model, X, y = models.pbc()
    weights = np.linspace(1, 2, len(X))
    names = variables(forest=model, trial=X, outcome=y, weights=weights)
    given = {"labels": {"age": 'Age, "years"'}, "sample": 100, "grid": {"age": np.arange(30, 70, 10)}}
    w, peer = opened(model, X, y, sample_weight=weights, features=X.columns[[1, 7]], focus="age", **given)
    peer.move("Scale", "Risk").move("Y range", [0.1, 0.6]).move("ICE lines", True)

    stored = json.loads(json.dumps(w.settings))
    from_settings, _ = opened(model, X, y, sample_weight=weights, **stored)
    from_code, _ = eval(peer.frame["code"], {"PDWidget": opened, **names})
    assert from_settings.to_vegalite() == from_code.to_vegalite() == w.to_vegalite()


def test_the_code_names_only_what_differs_from_the_defaults(opened, variables):
    model, X, _ = models.iris()
    variables(clf=model, flowers=X, model=models.pbc()[0])
    _, peer = opened(model, X)
    assert peer.move("Class", "setosa").frame["code"] == "PDWidget(clf, flowers, target='setosa')"


def test_the_code_never_names_another_object(opened, variables):
    model, X, y = models.iris()
    variables(clf=model, X=X, y=y)
    w, peer = opened(model, X[:100], y[:100], sample=50, nvars=2)
    assert peer.frame["code"] == "PDWidget(clf, <X>, <y>, nvars=2, sample=50)"
    names = variables(first=w)
    assert peer.frame["code"] == "PDWidget(first.explainer, nvars=2)"
    assert eval(peer.frame["code"], {"PDWidget": opened, **names})[0].to_vegalite() == w.to_vegalite()

    _, peer = opened(model, X)
    variables(clf=models.pbc()[0])
    assert peer.frame["code"] == "PDWidget(<model>, X)"


def test_the_code_names_compared_models_an_explainer_and_saved_curves(opened, variables):
    both, X, y = models.forest_and_cox()
    explainer = Explainer(both["Cox"], X, y, sample=50)
    names = variables(rsf=both["Forest"], cox=both["Cox"], X=X, ex=explainer, saved=explainer.curves("age"))
    assert opened(both, X, nvars=1)[1].frame["code"] == "PDWidget({'Forest': rsf, 'Cox': cox}, X, nvars=1)"
    assert opened(explainer)[1].frame["code"] == "PDWidget(ex)"
    assert opened(names["saved"])[1].frame["code"] == "PDWidget(saved)"


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_settings_stored_by_each_release_still_open(opened, path):
    for stored in json.loads(path.read_text()):
        w, peer = opened(*models.pbc(), **stored)
        assert peer.frame["error"] is None
        assert peer.picture["grid"] or peer.picture["plots"]
        assert {name: w.settings[name] for name in stored} == stored


def test_the_code_names_a_function_of_numpy(opened, variables):
    _, X, _ = models.iris()
    names = variables(np=np, model=LinearRegression().fit(X, np.arange(len(X)) / 100), X=X)
    _, peer = opened(names["model"], X, inverse=np.exp)
    assert peer.frame["code"] == "PDWidget(model, X, inverse=np.exp)"
