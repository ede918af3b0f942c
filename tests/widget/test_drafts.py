"""What goes to the screen ahead of the exact view: provisional curves, and the panels in view of a drag."""

import threading

import numpy as np
import pandas as pd
import pytest

from pdwidget import Explainer
from pdwidget.widget import code, views, worker
from tests.widget import models
from tests.widget.peer import until

X = pd.DataFrame(np.random.default_rng(0).normal(size=(1000, 4)), columns=list("abcd"))


def truth(rows):
    return rows.a * rows.b**2 + 3 * rows.c + rows.d / 10


@pytest.fixture
def slow():
    """A model that answers ten calls, and then waits for its gate."""

    def model(rows):
        model.calls += 1
        assert model.calls <= 10 or model.gate.wait(120)
        return truth(rows)

    model.calls, model.gate = 0, threading.Event()
    yield model
    model.gate.set()


def test_a_black_box_is_drawn_within_ten_calls_and_then_made_exact(opened, slow):
    w, peer = opened(slow, X, nvars=3, n_jobs=1)
    first = until(lambda: peer.latest_picture)
    assert first["provisional"] == len(first["grid"]["panels"]) == 3
    assert peer.latest["busy"]
    assert peer.latest["caption"] is None
    assert "Provisional" in peer.latest["notes"][0]
    threading.Timer(0.1, slow.gate.set).start()
    exact = Explainer(truth, X).curves(nvars=3)
    pd.testing.assert_frame_equal(w.to_frame(), exact.to_frame())
    assert "provisional" not in peer.picture
    assert peer.frame["notes"] == []
    for panel, line in zip(peer.panels, exact.lines, strict=True):
        np.testing.assert_array_equal(panel["tables"]["curve"]["estimate"], line.estimate)


def test_cancel_leaves_no_provisional_result(opened, slow):
    w, peer = opened(slow, X, nvars=2, n_jobs=1)
    until(lambda: peer.latest_picture)
    peer.tell("cancel")
    slow.gate.set()
    assert peer.frame["stopped"]
    assert peer.picture["provisional"] == 2
    assert w._worker.status.view is None  # which the saved picture is made of
    with pytest.raises(ValueError, match="cancelled"):
        w.to_frame()
    assert "provisional" not in peer.tell("resume").picture


def step(peer, horizon, **more):
    peer.tell("control", id="time", value=horizon, dragging=True, **more)
    until(lambda: f"time {horizon} " in peer.latest_picture["grid"]["label"])
    return peer.latest_picture


@pytest.mark.parametrize("traits", [{}, {"share_y": False, "focus": "bili"}])
def test_a_drag_computes_the_panels_in_view_and_a_result_has_them_all(opened, monkeypatch, traits):
    monkeypatch.setattr(worker, "REST", 600)
    w, peer = opened(*models.pbc(), ice=True, **traits)
    before = peer.move("Horizon", 1000, dragging=True).panels
    patch = step(peer, 900, inView=[2, 3])
    assert patch["places"] == [2, 3]
    exact = Explainer(*models.pbc()).curves(time=900)
    for place, panel in zip([2, 3], patch["grid"]["panels"], strict=True):
        assert [panel[key] for key in ("spec", "yDomain")] == [
            before[place][key] for key in ("spec", "yDomain")
        ]
        np.testing.assert_allclose(panel["tables"]["curve"]["estimate"], exact.lines[place].estimate)
    assert w.time == 900
    assert w.curves.features[:6] == exact.features
    assert w.curves.time == 900
    assert len(peer.panels) == 6


def test_the_panels_out_of_view_follow_when_the_slider_rests(opened):
    _, peer = opened(*models.pbc())
    assert peer.move("Horizon", 1000, dragging=True).panels
    step(peer, 900, inView=[0])
    assert len(peer.panels) == 6
    assert "places" not in peer.picture


def test_a_step_of_a_drag_checks_and_describes_nothing_and_its_end_does(opened, monkeypatch):
    w, peer = opened(*models.pbc())
    assert peer.move("Horizon", 1000, dragging=True).panels
    seen = []
    w.observe(lambda change: seen.append(change.new), "time")
    with monkeypatch.context() as patched:
        for module, name in ((views, "check"), (views, "controls"), (views, "describe"), (code, "call")):
            patched.delattr(module, name)
        step(peer, 900)
        assert peer.frame["error"] is None
        assert peer.controls["Horizon"]["text"] == "900"
    assert seen == [900]
    frame = peer.move("Horizon", 900).frame
    assert "time=900" in frame["code"]
    assert "900" in frame["caption"]
