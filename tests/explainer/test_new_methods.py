"""A method needs its name and its function, and then works everywhere."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

from pdwidget import Curves, Explainer, PDWidget
from pdwidget.common.methods import METHODS, RANKINGS, Method
from pdwidget.effects.partial import ice_lines
from pdwidget.effects.registry import CURVE_FUNCTIONS, RANKING_FUNCTIONS
from pdwidget.effects.scores import Scores
from tests.datasets import friedman
from tests.oracle import assert_close, brute_ice
from tests.widget.peer import Peer

X, y = friedman(200, 5)
model = LinearRegression().fit(X, y)


def medians(predictor, rows, grids, query, **_):
    return [np.median(cube, axis=0) for cube in ice_lines(predictor, rows, grids, query)]


def last_first(*, features, **_):
    values = np.arange(len(features), dtype=float)
    return Scores(values, values * np.nan, "Position")


@pytest.fixture(autouse=True)
def added(monkeypatch):
    monkeypatch.setitem(METHODS, "median", Method("Median effect"))
    monkeypatch.setitem(CURVE_FUNCTIONS, "median", medians)
    monkeypatch.setitem(RANKINGS, "last", Method("Last column first"))
    monkeypatch.setitem(RANKING_FUNCTIONS, "last", last_first)


def test_a_new_curve_gets_bands_a_caption_and_a_table():
    curves = Explainer(model, X, y).curves("x0", method="median", bands=True, refits=5)
    table = curves.to_frame()
    assert_close(table.estimate, np.median(brute_ice(model.predict, X, "x0", table.value), axis=0))
    assert (table.lower < table.estimate).all()
    assert "median effect" in curves.caption
    assert Curves.from_frame(table).methods == ["median"]


def test_the_widget_offers_a_new_curve_and_a_new_ranking():
    widget = PDWidget(model, X, y, nvars=2)
    peer = Peer(widget).move("Rank by", "Last column first").move("Methods", [0, len(METHODS) - 1])
    assert peer.legend == ["Partial dependence", "Median effect"]
    assert widget.curves.features == ["x4", "x3"]
    widget.close()
