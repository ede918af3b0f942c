"""Python and the controls agree, and a value that is refused changes nothing."""

import numpy as np
import pytest
import traitlets

from pdwidget import PDWidget
from pdwidget.common import limits
from tests.widget import models
from tests.widget.peer import until

PETAL = "petal length (cm)"


def test_a_list_that_grows_in_place_is_a_change(opened):
    names = ["age"]
    w, peer = opened(*models.pbc(), features=names)
    seen = []
    w.observe(lambda change: seen.append((change.old, change.new)), "features")
    w.features += ["bili"]
    assert seen == [(["age"], ["age", "bili"])]
    assert [panel["title"] for panel in peer.panels] == list(w.to_frame()["feature"].unique()) == w.features
    names.append("trt")
    assert w.features == w.curves.features == ["age", "bili"]


def test_nvars_ends_a_pick_even_at_its_old_value(opened):
    w, _ = opened(*models.pbc(), features=["age"])
    w.nvars = 6
    assert (w.features, len(w.curves.features)) == (None, 6)


def test_settings_can_be_assigned_one_by_one(opened):
    stored = opened(*models.pbc(), features=["age"], scale="rmst", y_range=(0, 900))[0].settings
    w, _ = opened(*models.pbc())
    for name, value in stored.items():
        setattr(w, name, value)
    assert w.settings == stored


def test_numpy_values_become_plain_ones(opened):
    w, peer = opened(*models.pbc())
    w.y_range, w.ice, w.features = np.array([0.25, 1]), np.True_, np.array(["age", "bili"])
    assert (w.y_range, w.ice, w.features) == ((0.25, 1), True, ["age", "bili"])
    assert peer.frame["error"] is None
    assert peer.controls["Y range"]["value"] == peer.panels[0]["yDomain"] == [0.25, 1]


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [
        ("target", "setosaa", "Did you mean 'setosa'"),
        ("scale", "surv", "does not apply"),
        ("time", 5, "survival models"),
        ("features", [], "needs one"),
        ("center", {PETAL: "long"}, "center"),
        ("center", {"petal": 1}, "center: 'petal'"),
        ("grid", {PETAL: []}, "no values"),
        ("grid", {PETAL: 5}, "list of values"),
        ("method", "causal", "add up"),
        ("bands", True, "need y"),
        ("rank", "permutation", "needs y"),
        ("by", "kind", "by: 'kind'"),
        ("view", "table", "view: 'table'"),
        ("pair", (PETAL, "width"), "pair: 'width'"),
    ],
)
def test_a_value_that_does_not_suit_the_model_raises_and_changes_nothing(opened, name, value, words):
    model, X, _ = models.iris()
    with pytest.raises((TypeError, ValueError), match=words):
        PDWidget(model, X, **{name: value})
    w, peer = opened(model, X, nvars=1, y_range=(0, 1))
    before, seen = w.settings, []
    w.observe(seen.append)
    with pytest.raises((TypeError, ValueError), match=words):
        setattr(w, name, value)
    assert (w.settings, seen, peer.frame["error"]) == (before, [], None)


def test_more_points_than_can_be_drawn_are_refused_at_the_assignment(opened, monkeypatch):
    w, _ = opened(*models.pbc(), features="age", ice=True, ice_lines=20)
    monkeypatch.setattr(limits, "DRAWN_POINTS", 2000)
    with pytest.raises(ValueError, match="the limit is 2,000"):
        w.ice_lines = 200
    assert len(w.curves.lines[0].ice) == w.ice_lines == 20


def test_held_changes_are_checked_together_and_undone_together(opened):
    w, _ = opened(*models.iris(), nvars=1)
    with w.hold_trait_notifications():
        w.method, w.scale = "causal", "logodds"
    before = w.settings
    assert (before["method"], before["scale"]) == ("causal", "logodds")
    with pytest.raises(traitlets.TraitError, match="target"), w.hold_trait_notifications():
        w.grid, w.target = 5, "rose"
    assert w.settings == before


def test_an_assignment_is_checked_without_waiting_for_refits(opened):
    box = models.Gated()
    w, _ = opened(box, box.X, box.y, refit=box.refit, n_jobs=1, nvars=1, bands=True)
    until(box.reached.is_set)
    with pytest.raises(ValueError, match="does not apply"):
        w.scale = "surv"
    w.bands = None
    box.gate.set()
    assert w.curves.band is None


@pytest.mark.parametrize(
    ("label", "trait", "value"), [("Center", "center", {"age": 50}), ("Bands", "bands", "subsample")]
)
def test_a_toggle_comes_back_with_its_value(opened, label, trait, value):
    w, peer = opened(*models.pbc(), features="age", refits=3, **{trait: value})
    peer.move(label, False)
    assert not getattr(w, trait)
    peer.move(label, True)
    assert getattr(w, trait) == value


def test_a_control_that_another_rules_out_says_so_and_keeps_its_value(opened):
    w, peer = opened(*models.untidy(), features="city", focus="city")
    peer.move("Merge levels", 5)
    assert w.observed
    assert "observed" in peer.picture["grid"]["focus"]["tables"]
    peer.tell("pick", what="ale", at=0)
    assert (peer.controls["Merge levels"]["note"], w.merge_penalty) == ("needs one curve", 2)
    assert peer.move("Center", True).controls["Observed"]["whyNot"]
    assert "group" in peer.move("Methods", [0]).controls["Merge levels"]["text"]


def test_a_set_range_says_what_it_overrides_and_hides(opened):
    w, peer = opened(*models.pbc(), features=["age", "bili"], share_y=False, y_range=(2, 3))
    assert peer.controls["Shared y"]["note"] == "range is set"
    assert peer.controls["Y range"]["note"] == "hides 2 panels"
    assert "'age', 'bili' lie outside the Y range" in peer.frame["notes"][0]
    peer.move("Y range", None)
    assert (w.share_y, peer.controls["Shared y"]["whyNot"], peer.frame["notes"]) == (False, None, [])
