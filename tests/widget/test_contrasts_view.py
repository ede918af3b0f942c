"""The Contrasts view, through the messages that a browser would send."""

import re

import numpy as np
import pandas as pd
import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pdwidget import Explainer, PDWidget
from pdwidget.widget import views
from pdwidget.widget.request import Request
from pdwidget.widget.traits import Traits
from tests import datasets


@pytest.fixture(scope="module")
def cox():
    X, y = datasets.pbc()
    X = X[["age", "bili", "sex", "edema"]]
    return CoxPHSurvivalAnalysis().fit(X, y), X, y


def options(control):
    return [option["text"] for option in control["options"]]


def test_the_view_shows_what_the_method_gives(opened, cox):
    w, peer = opened(*cox, nvars=2, values={"age": [40, 60]})
    peer.move("View", "Contrasts").move("Contrast", "Ratio").move("Horizon", 900).move("Split by", "sex")
    top = [name for name in w.explainer.importance().features if name != "sex"][:2]
    expected = w.explainer.contrasts(top, values={"age": [40, 60]}, contrast="ratio", time=900, by="sex")
    pd.testing.assert_frame_equal(w.to_frame(), expected.to_frame())
    assert w.caption == peer.frame["caption"] == expected.caption
    assert peer.picture["plots"][0]["tables"]["forest"]["estimate"] == pytest.approx(
        w.to_frame().estimate.to_numpy()
    )
    assert {"ICE", "Method", "Refits", "Centre"}.isdisjoint(peer.controls)

    again, _ = opened(*cox, **w.settings)
    pd.testing.assert_frame_equal(again.to_frame(), w.to_frame())
    peer.tell("pick", what="contrasts", at=1)
    assert (w.view, w.focus) == ("curves", top[1])


def test_a_column_that_is_set_for_everyone_is_so_in_the_contrasts(opened, cox):
    model, X, y = cox
    w, peer = opened(*cox, view="contrasts", features=["sex", "bili"], values={"bili": [1, 5]}, time=900)
    peer.move("Split by", "sex").move("Split how", "Set for everyone")
    assert (w.by, w.at) == (None, "sex")

    def survival(**values):
        return np.mean([own(900) for own in model.predict_survival_function(X.assign(**values))])

    first, second = (survival(sex=sex, bili=5) - survival(sex=sex, bili=1) for sex in (0, 1))
    found = w.to_frame()
    assert found.group.tolist() == ["sex = 0", "sex = 1", "sex = 1 vs sex = 0"]
    assert found.estimate.tolist() == pytest.approx([first, second, second - first])
    assert "there is no contrast of 'sex' while it is set" in " ".join(peer.frame["notes"])

    code = peer.frame["code"]
    assert "at='sex'" in code
    again = eval(re.sub(r"<(\w+)>", r"\1", code), {"PDWidget": PDWidget, "model": model, "X": X, "y": y})
    pd.testing.assert_frame_equal(again.to_frame(), found)
    again.close()
    peer.move("Split how", "Subgroups, as observed")
    assert w.to_frame().group.unique().tolist() == ["0", "1", "1 vs 0"]


def test_the_menu_offers_the_contrasts_that_the_scale_has(opened, cox):
    w, peer = opened(*cox, view="contrasts", contrast="odds_ratio", features="age")
    assert options(peer.controls["Contrast"]) == ["Difference", "Ratio", "Odds ratio", "Slope"]
    peer.move("Scale", "Relative hazard")
    assert options(peer.controls["Contrast"]) == ["Ratio"]
    assert w.caption.startswith("Hazard ratio")
    assert "Keep this horizon" not in peer.controls
    peer.move("Scale", "Risk")
    assert w.to_frame().contrast.tolist() == ["odds_ratio"]


def test_intervals_that_need_no_refit_are_on_until_they_are_turned_off(opened, cox):
    w, peer = opened(*cox, view="contrasts", features="age")
    assert peer.controls["Intervals"]["value"]
    assert w.to_frame().se.notna().all()
    assert not peer.move("Intervals", False).controls["Intervals"]["value"]
    assert w.to_frame().se.isna().all()


def test_traits_of_the_curves_change_nothing(opened, cox):
    plain, _ = opened(*cox, view="contrasts", features="age")
    w, _ = opened(*cox, view="contrasts", features="age", method="ale", center=True, ice=True)
    pd.testing.assert_frame_equal(w.to_frame(), plain.to_frame())


def test_on_other_rows_the_estimates_are_shown_with_the_reason_for_no_intervals(opened, cox):
    model, X, y = cox
    w, peer = opened(model, X[:100], y[:100], view="contrasts", features="age")
    assert w.to_frame().se.isna().all()
    assert "train=" in peer.frame["notes"][0]


def test_refits_wait_to_be_asked_for_and_tighten_as_they_arrive(cox):
    _, X, y = cox
    request = Request(Explainer(CoxPHSurvivalAnalysis(alpha=5).fit(X, y), X, y), Traits(view="contrasts"))
    assert views.compute(request).result.band is None
    early = []
    last = views.compute(request.but(bands=True, refits=8), on_partial=early.append)
    assert [own.result.band and own.result.band.refits for own in (*early, last)] == [None, 5, 8]
    assert [own.awaits_bands for own in (*early, last)] == [True, True, False]


def test_horizons_can_be_kept(opened, cox):
    w, peer = opened(*cox, view="contrasts", features="age", time=2000)
    peer.move("Keep this horizon", None).move("Horizon", 500)
    assert w.to_frame().time.tolist() == [500, 2000]
    peer.move("Clear horizons", None)
    assert w.to_frame().time.tolist() == [500]


def test_the_table_is_offered_in_this_view_alone(opened, cox):
    w, peer = opened(*cox, view="contrasts", features="age")
    (ending,) = [ending for ending, name in peer.frame["formats"].items() if name == "LaTeX table"]
    reply, (content,) = peer.fetch(peer.order(ending))
    assert reply["name"] == "contrasts-table.tex"
    assert content.decode() == w.explainer.contrasts("age").table().to_latex()
    assert ending not in peer.move("View", "Curves").frame["formats"]


def test_values_are_checked_at_the_assignment(opened, cox):
    w, _ = opened(*cox, view="contrasts")
    with pytest.raises(ValueError, match="needs a reference"):
        w.values = {"age": [40]}
    assert w.values is None
