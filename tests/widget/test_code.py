"""`settings` and "Copy code" rebuild a view, in this release and in later ones."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.widget import models

# A release that adds settings adds a file here. None is ever changed or removed.
STORED = sorted(Path(__file__).with_name("stored_settings").glob("*.json"))


def test_settings_and_code_rebuild_the_view(opened):
    model, X, y = models.pbc()
    weights = np.linspace(1, 2, len(X))
    given = {"labels": {"age": 'Age, "years"'}, "sample": 100, "grid": {"age": np.arange(30, 70, 10)}}
    w, peer = opened(model, X, y, sample_weight=weights, features=X.columns[[1, 7]], focus="age", **given)
    peer.move("Scale", "Risk").move("Y range", [0.1, 0.6]).move("ICE lines", True)

    stored = json.loads(json.dumps(w.settings))
    from_settings, _ = opened(model, X, y, sample_weight=weights, **stored)
    names = {"PDWidget": opened, "model": model, "X": X, "y": y, "sample_weight": weights}
    from_code, _ = eval(peer.frame["code"], names)
    assert from_settings.to_vegalite() == from_code.to_vegalite() == w.to_vegalite()


def test_the_code_names_only_what_differs_from_the_defaults(opened):
    model, X, _ = models.iris()
    _, peer = opened(model, X)
    assert peer.move("Class", "setosa").frame["code"] == "PDWidget(model, X, target='setosa')"


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_settings_stored_by_each_release_still_open(opened, path):
    for stored in json.loads(path.read_text()):
        w, peer = opened(*models.pbc(), **stored)
        assert peer.frame["error"] is None
        assert peer.picture["grid"] or peer.picture["plots"]
        assert {name: w.settings[name] for name in stored} == stored
