"""Which controls show, and which traits they move."""

import pytest

from tests.widget import models


@pytest.mark.parametrize(
    ("model", "settings", "present", "absent"),
    [
        (models.pbc, {}, {"Scale", "Horizon"}, {"Class", "Cut", "Level", "Line count", "Log x"}),
        (models.pbc, {"scale": "mortality"}, {"Scale"}, {"Horizon"}),
        (models.pbc, {"focus": "bili"}, {"Log x", "Over time", "Observed", "Close"}, {"Merge levels"}),
        (models.pbc, {"view": "importance"}, {"Rank by"}, {"Scale", "Features", "ICE lines"}),
        (models.pbc, {"view": "interactions"}, {"Surface of", "Horizon"}, {"Show", "Bands"}),
        (models.iris, {"ice": True}, {"Class", "Line count"}, {"Horizon"}),
        (models.iris, {"nvars": 1}, {"Y range"}, {"Shared y", "Columns"}),
        (models.untidy, {"focus": "city"}, {"Merge levels"}, {"Scale", "Class", "Log x", "Over time"}),
        (models.untidy, {"focus": "size", "method": "parametric"}, {"Cut"}, {"Log x"}),
        (models.untidy, {"features": "size", "grid": {"size": [0, 1]}}, {"Bands"}, {"Grid points"}),
    ],
)
def test_a_control_shows_only_where_it_applies(opened, model, settings, present, absent):
    _, peer = opened(*model(), **settings)
    assert set(peer.controls) & (present | absent) == present


@pytest.mark.parametrize(
    ("label", "answer", "trait", "value"),
    [
        ("View", "Importance", "view", "importance"),
        ("Scale", "RMST", "scale", "rmst"),
        ("Horizon", 365, "time", 365),
        ("Features", 3, "nvars", 3),
        ("Pick features", [1, 0], "features", ["age", "trt"]),
        ("Grid points", 9, "grid", 9),
        ("Y range", [0.2, 0.9], "y_range", (0.2, 0.9)),
        ("Shared y", False, "share_y", False),
        ("ICE lines", True, "ice", True),
        ("Methods", [0, 1], "method", ["pd", "ale"]),
        ("Rank by", "Permutation loss", "rank", "permutation"),
        ("Split by", "trt", "by", "trt"),
        ("Center", True, "center", True),
        ("Columns", "2", "columns", 2),
    ],
)
def test_a_control_and_its_trait_move_each_other(opened, label, answer, trait, value):
    moved, by_hand = opened(*models.pbc())
    assigned, by_python = opened(*models.pbc())
    by_hand.move(label, answer)
    setattr(assigned, trait, value)
    assert getattr(moved, trait) == value
    assert by_hand.frame["error"] is None
    assert by_hand.controls == by_python.controls


def test_with_no_y_the_toolbar_says_what_is_missing(opened):
    model, X, _ = models.iris()
    _, peer = opened(model, X)
    assert "need y" in peer.controls["Bands"]["whyNot"]
    reasons = {option["text"]: option["whyNot"] for option in peer.controls["Rank by"]["options"]}
    assert reasons["Effect size"] is None
    assert "needs y" in reasons["Permutation loss"]


def test_with_several_models_the_interactions_view_says_that_it_needs_one(opened):
    _, peer = opened(*models.forest_and_cox(), nvars=1)
    reasons = {own["text"]: own["whyNot"] for own in peer.controls["View"]["options"] if own["whyNot"]}
    assert reasons == {"Interactions": "needs one model"}
    assert peer.move("View", "Importance").frame["error"] is None


def test_the_hint_names_only_gestures_that_would_do_something(opened):
    w, peer = opened(*models.iris(), ice=True, nvars=1)
    assert "enlarge" in peer.frame["hint"]
    assert "select" in peer.frame["hint"]
    _, saved = opened(w.curves)
    assert "select" not in saved.frame["hint"]
    assert "Clear selection" not in saved.tell("brush", rows=[0, 1]).controls
    assert "enlarge" not in peer.tell("pick", what="panel", at=0).frame["hint"]


def test_the_contrast_names_a_scale_that_it_works_on(opened):
    _, peer = opened(*models.iris())
    assert "Log-odds" in peer.controls["Methods"]["options"][-1]["whyNot"]
    assert peer.move("Scale", "Log-odds").controls["Methods"]["options"][-1]["whyNot"] is None


def test_a_horizon_past_the_last_time_is_cut_and_noted(opened):
    w, peer = opened(*models.pbc(), time=10**6)
    assert peer.controls["Horizon"]["value"] == w.curves.time == 4556
    assert "4556" in peer.frame["notes"][0].replace(",", "")


def test_the_y_range_track_stays_put_while_its_thumbs_move(opened):
    _, peer = opened(*models.pbc())
    before = peer.controls["Y range"]
    after = peer.move("Y range", [0.55, 0.65], dragging=True).controls["Y range"]
    assert (after["min"], after["max"], after["value"]) == (before["min"], before["max"], [0.55, 0.65])


def test_the_two_menus_of_a_surface_never_name_one_feature_twice(opened):
    w, peer = opened(*models.untidy(), view="interactions", pair=("size", "count"))
    peer.move("Against", "size")
    assert w.pair == ("count", "size")


def test_a_message_that_makes_no_sense_becomes_a_sentence(opened):
    w, peer = opened(*models.pbc())
    assert "grid must be at least 2" in peer.move("Grid points", 0).frame["error"]
    assert w.grid == 50
    assert peer.move("Grid points", 5).frame["error"] is None
