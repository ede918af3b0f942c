"""A view is one class in a registry, and its controls are data."""

import json
import pickle
from dataclasses import dataclass

import altair as alt
import pandas as pd
import pytest

from pdwidget import Explainer
from pdwidget.charts.plot import Plot, source
from pdwidget.widget import views
from pdwidget.widget.controls import measure_controls
from pdwidget.widget.request import Request
from pdwidget.widget.traits import Traits
from pdwidget.widget.views.base import View
from tests.widget import models


@dataclass(frozen=True, eq=False, repr=False)
class Spread(View):
    name = "Spread"
    plot_labels = {"spread": "The spread of each curve"}  # noqa: RUF012

    table: pd.DataFrame

    @classmethod
    def compute(cls, request, previous, on_partial):
        curves = request.explainer.run(request.traits)
        return cls(curves.to_frame().groupby("feature", as_index=False)["estimate"].std(), result=curves)

    @classmethod
    def controls(cls, request, shown):
        return measure_controls(request)

    def plots(self, theme, width):
        bars = source("bars").mark_bar().encode(alt.X("estimate:Q"), alt.Y("feature:N"))
        return {"spread": Plot(alt.layer(bars), {"bars": self.table.to_dict("list")})}

    def chart(self, *, theme="notebook", width=None):
        return self.plots(theme, width)["spread"].finished(theme)

    def to_frame(self):
        return self.table


def test_a_new_view_is_one_class(opened, monkeypatch):
    monkeypatch.setitem(views.VIEWS, "spread", Spread)
    w, peer = opened(*models.pbc(), features="age")
    peer.move("View", "Spread").move("Horizon", 900)
    assert list(peer.controls) == ["View", "Scale", "Horizon"]
    (plot,) = peer.picture["plots"]
    expected = w.explainer.curves("age", time=900).to_frame()["estimate"].std()
    assert (
        plot["tables"]["bars"]["estimate"] == w.to_frame()["estimate"].tolist() == [pytest.approx(expected)]
    )


@pytest.mark.parametrize("view", views.VIEWS)
def test_a_view_is_drawn_with_no_widget_and_each_control_describes_itself(view):
    traits = Traits(view=view, nvars=2, ice=True, ice_lines=5, focus="age", pair=("age", "bili"))
    request = Request(Explainer(*models.pbc()), traits)
    shown = views.compute(request)
    assert json.loads(shown.picture(900)["json"])["config"]
    json.dumps(views.describe(request, shown), allow_nan=False)
    for control in pickle.loads(pickle.dumps(views.controls(request, shown))).values():
        answered = request.but(**control.changes(control.value))
        if control.kind != "button":
            assert views.controls(answered, shown)[control.id].value == control.value
