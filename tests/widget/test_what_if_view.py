import json

import numpy as np
import pandas as pd
import pytest

from pdwidget import PDWidget
from pdwidget.results.what_if import in_digits
from tests.charts.rendering import drawn, marks
from tests.widget import models


@pytest.fixture
def houses():
    model, X, y = models.untidy()
    return model, X.set_axis([f"secret{at}" for at in range(len(X))]), y.to_numpy()


def test_the_form_and_a_click_edit_the_row_and_reset_restores_it(opened, houses):
    model, X, _ = houses
    w, peer = opened(*houses, view="what_if")
    assert peer.controls["Row"]["value"] == "secret0"
    row = X.loc[["secret7"]]
    before = peer.move("Row", " secret7").controls["Prediction"]["value"]
    assert (w.row, [before]) == ("secret7", in_digits(model.predict(row)))
    assert peer.legend == ["Mean of all rows", "This row"]
    panels = peer.panels
    titles = [panel["title"] for panel in panels]

    peer.move("size", "1.25").move("city", "(missing)").move("ratio", "")
    assert peer.frame["error"] is None
    points = panels[titles.index("count")]["points"]
    peer.tell("pick", what="point", at=points["first"] + points["x"].index(4))
    assert w.edits == {"size": 1.25, "city": None, "ratio": None, "count": 4}
    changed = row.assign(size=1.25, city=None, ratio=np.nan, count=4).astype(X.dtypes)
    expected = model.predict(pd.concat([row, changed]))
    assert peer.controls["Prediction"]["value"] == " → ".join(in_digits(expected))
    assert peer.controls["count"]["note"] == f"was {row['count'].item()}"
    assert peer.legend == ["Mean of all rows", "Before the edits", "This row"]
    assert [panel["title"] for panel in peer.panels] == titles
    for panel, earlier in zip(peer.panels, panels, strict=True):
        np.testing.assert_allclose(panel["tables"]["marks"]["estimate"], expected)
        assert panel["points"] == earlier["points"]

    assert peer.move("Reset", None).controls["Prediction"]["value"] == before
    assert "Reset" not in peer.controls


def test_an_edit_builds_no_chart_again(opened):
    _, peer = opened(*models.pbc(), row=3, features=["age", "bili"])
    specs = [panel["spec"] for panel in peer.panels]
    assert [panel["spec"] for panel in peer.move("age", "50.5").panels] == specs
    assert len(peer.picture["grid"]["focus"]["tables"]["marks"]["estimate"]) == 2


def test_a_bad_entry_changes_nothing_and_a_strange_one_is_marked(opened, houses):
    w, peer = opened(*houses, row="secret3")
    for label, text, words in [
        ("Row", "nobody", "no row"),
        ("size", "1,5", "a number"),
        ("size", "", "needs a value"),
    ]:
        assert words in peer.move(label, text).frame["error"]
        assert (w.row, w.edits) == ("secret3", None)
    assert peer.move("size", "40").controls["Prediction"]["note"] == "outside the data"
    assert peer.frame["notes"] == ["This row is outside the data in size."]


def test_python_picks_a_label_or_a_new_row_and_no_label_leaves(opened, houses):
    model, X, _ = houses
    w, peer = opened(*houses, nvars=1)
    w.row, w.edits = "secret9", {"size": 0}
    assert w.view == "what_if"
    left = [w.settings, w.to_vegalite(), w.to_frame().to_csv(), w.caption, w.get_state(), peer.frame["code"]]
    assert "secret" not in json.dumps([*left, peer.fetch(peer.order(".csv"))[0]])
    PDWidget(*houses, **w.settings).close()
    for row in (X[4:5].assign(count=9), X.iloc[6]):
        w.row = row
        assert w.edits is None
        rows = row if row.ndim == 2 else X[6:7]
        assert [peer.controls["Prediction"]["value"]] == in_digits(model.predict(rows))
    with pytest.raises(ValueError, match="not 2 rows"):
        w.row = X[:2]


@pytest.mark.parametrize("labels", [np.arange(300) + 1000, np.arange(300) // 2])
def test_a_click_on_an_ice_line_picks_its_row_even_if_its_label_repeats(opened, houses, labels):
    model, X, y = houses
    w, peer = opened(model, X.set_axis(labels), y, nvars=1, ice=True, focus="size")
    at = int(peer.picture["grid"]["focus"]["ice"]["rows"][3])
    peer.tell("pick", what="row", at=at)
    assert w.view == "what_if"
    assert [peer.controls["Prediction"]["value"]] == in_digits(model.predict(X[at : at + 1]))


def test_the_panel_of_all_times_has_a_y_title_of_its_own_and_markers_keep_off_the_axis(opened):
    w, _ = opened(*models.pbc(), row=3, features=["bili"], edits={"bili": 0.3})
    spec = w.to_vegalite(width=1200)
    texts = [item for mark in marks(spec) if mark["marktype"] == "text" for item in mark["items"]]
    place = {" ".join(np.atleast_1d(own["text"])): own["x"] for own in texts}
    at_horizon = next(x for text, x in place.items() if "time 1788" in text)
    assert place["Survival probability"] < place["Time"] < at_horizon < place["bili"]
    labels = max(own["x"] for own in texts if own["text"] == "0.8")
    markers = [own for items in drawn(spec, "symbol") for own in items if own["x"] > at_horizon]
    assert min(own["x"] - own["size"] ** 0.5 / 2 for own in markers) > labels + 5
