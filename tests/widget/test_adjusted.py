"""Ratios, their reference, a column that is set for everyone, and Over time."""

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader
from sklearn.linear_model import LogisticRegression

from pdwidget import PDWidget
from tests.widget import models


def multiplicative():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.integers(1, 9, 60), "z": rng.uniform(1, 3, 60), "arm": ["a", "b"] * 30})
    return (lambda rows: rows.x**rows.z + (rows.arm == "b")), X


def test_ice_lines_lie_on_the_log_axis_and_a_brush_of_all_gives_the_curve(opened):
    model, X = multiplicative()
    w, peer = opened(model, X, features="x", ice=True)
    (panel,) = peer.move("Contrast", "Ratio").panels
    low, high = np.log(panel["yDomain"])
    drawn = low + (panel["ice"]["heights"].astype(float).reshape(60, 8) + 0.5) * (high - low)
    ice = np.column_stack([model(X.assign(x=x)) for x in range(1, 9)])[panel["ice"]["rows"]]
    np.testing.assert_allclose(drawn, np.log(ice / ice[:, :1]), atol=0.01)
    assert peer.controls["Y range"]["min"] > 0
    curve, brushed = peer.tell("brush", rows=range(60)).panels[0]["tables"]["curve"]["estimate"].reshape(2, 8)
    np.testing.assert_allclose(brushed, curve)
    with pytest.raises(ValueError, match="above 0"):
        w.y_range = (0, 2)


def test_any_point_of_any_kind_can_be_made_the_reference(opened):
    steps = np.arange(30) % 3
    X = pd.DataFrame({"x": np.where(steps, steps / 7, np.nan), "code": steps, "flag": steps > 0})
    X = X.assign(day=pd.Timestamp("2020") + pd.to_timedelta(steps, "D"), wait=pd.to_timedelta(steps, "h"))
    options = {"level_labels": {"code": {0: "1", 1: "2", 2: "0"}}, "derived": False}
    w, peer = opened(lambda rows: 1.0 + rows.code, X, contrast="ratio", features=list(X), **options)
    for place, name in enumerate(X):
        w.focus = name
        for point in range(len(w.curves.panels[place].axis.levels)):
            before = peer.picture and w.curves.panels[place].axis.texts
            assert peer.tell("pick", what="reference", at=point).controls["Reference"]["value"] == point
            assert w.curves.panels[place].axis.texts == before
    assert [panel.reference for panel in w.curves.panels] == [2, 2, 1, 2, 2]
    assert peer.move("Reference", "0").controls["Reference"]["value"] == 0


def test_a_scale_with_no_ratio_draws_the_curves_and_says_so(opened):
    X = multiplicative()[1][["x", "z"]]
    w, peer = opened(LogisticRegression().fit(X, X.x > 2 * X.z), X, contrast="ratio")
    assert "No ratio is drawn" in peer.move("Scale", "Log-odds").frame["notes"][0]
    assert w.curves.contrast is None
    peer.move("Scale", "Odds")
    assert w.curves.contrast == "ratio"


def test_split_by_takes_subgroups_or_sets_the_column_for_everyone(opened):
    model, X = multiplicative()
    w, peer = opened(model, X, features="x", ice=True, focus="x", clusters=2)
    assert "Split how" not in peer.controls
    assert peer.move("Split by", "arm").legend[:2] == ["arm: a", "arm: b"]
    assert peer.move("Split how", "Set for everyone").legend[:2] == ["arm = a for all", "arm = b for all"]
    assert (w.by, w.at) == (None, "arm")
    twins = [own for own in peer.controls["Methods"]["options"] if "twins" in own["text"]]
    assert twins
    assert all(own["whyNot"] for own in twins)
    assert PDWidget(model, X, **w.settings).caption == w.caption
    peer.move("Split by", "z")
    assert (w.by, w.at) == (None, "z")
    peer.move("Split how", "Subgroups, as observed")
    assert (w.by, w.at) == ("z", None)
    w.at = {"arm": ["b"]}
    assert {"Split by", "Set for everyone"} <= set(peer.controls)
    with pytest.raises(ValueError, match="Only levels that occur"):
        w.at = {"arm": ["c"]}


def test_over_time_takes_no_colour_of_the_set_columns_own_panel(opened):
    _, peer = opened(*models.pbc(), features="ascites", at="ascites", focus="hepato", over_time=True)
    colours = set(peer.picture["plots"][0]["tables"]["over_time"]["colour"])
    assert len(colours) == 2
    assert not colours & {entry["colour"] for entry in peer.picture["grid"]["legend"]}


def test_over_time_follows_the_scale_the_reference_and_the_bands(opened, tmp_path):
    settings = {"scale": "risk", "center": {"bili": 1}, "bands": True, "refits": 3}
    w, peer = opened(*models.pbc(), features="age", focus="bili", over_time=True, **settings)
    result, tables = w.explainer.over_time("bili", **settings), peer.picture["plots"][0]["tables"]
    drawn = pd.DataFrame(tables["over_time"]).assign(value=lambda own: own.label.astype(float))
    both = drawn.merge(result.to_frame(), on=["value", "time"])
    assert len(both) > 50
    np.testing.assert_allclose(both[["estimate_x", "upper_x"]], both[["estimate_y", "upper_y"]])
    assert tables["over_time_at_risk"]["count"].tolist() == result.at_risk().at_risk.tolist()
    assert w.caption.endswith(result.caption)
    w.save(tmp_path / "figure.pdf")
    assert "Number at risk" in PdfReader(tmp_path / "figure.pdf").pages[0].extract_text()
