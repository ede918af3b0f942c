"""Work off the main thread: partial results, cancelling, errors and the last word."""

import os
import time

import joblib
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression

from pdwidget import Explainer
from pdwidget.widget import messages, worker
from tests.widget import models
from tests.widget.peer import until


@pytest.fixture
def box():
    box = models.Gated()
    yield box
    box.gate.set()


def titles(peer):
    picture = peer.latest_picture
    return [panel["title"] for panel in picture["grid"]["panels"]] if picture else []


def test_a_slow_black_box_shows_each_panel_as_it_comes(opened, box):
    """On so few rows, there are no provisional curves."""
    box.slow = "x2"
    _, peer = opened(box, box.X, features=["x0", "x1", "x2"], grid=box.grid, sample=10)
    until(lambda: titles(peer) == ["x0", "x1"])
    assert peer.latest["busy"]
    assert peer.latest_picture["grid"]["pending"] == 1
    box.gate.set()
    assert [panel["title"] for panel in peer.panels] == ["x0", "x1", "x2"]


def test_cancel_keeps_the_panels_so_far_and_resume_goes_on(opened, box):
    box.slow = "x1"
    _, peer = opened(box, box.X, features=["x0", "x1", "x2", "x3"], grid=box.grid, sample=10)
    until(box.reached.is_set)
    peer.tell("cancel")
    box.gate.set()
    assert peer.frame["stopped"]
    assert titles(peer)[0] == "x0"
    assert "x3" not in titles(peer)
    assert len(peer.tell("resume").panels) == 4


def test_refits_show_progress_and_cancel_turns_the_bands_off(opened, box):
    w, peer = opened(box, box.X, box.y, refit=box.refit, n_jobs=1, nvars=2, bands=True, refits=20)
    until(lambda: (peer.latest.get("progress") or [])[1:] == [2, 20])
    until(lambda: len(titles(peer)) == 2)
    peer.tell("cancel")
    time.sleep(worker.QUICK)
    box.gate.set()
    assert w.bands is None
    assert w.curves.band is None
    assert box.refits < 20


def test_cancelled_refits_leave_no_warning_in_the_notebook(opened, box, recwarn):
    w, peer = opened(box, box.X, box.y, refit=box.refit, n_jobs=2, nvars=1, bands=True, refits=20)
    until(box.reached.is_set)
    w.bands = None
    time.sleep(worker.QUICK)
    box.gate.set()
    assert peer.frame["error"] is None
    assert [str(warning.message) for warning in recwarn] == []


def test_a_new_scale_horizon_level_or_count_needs_no_refits(opened):
    model, X, y = models.pbc()
    calls = []
    w, _ = opened(
        model,
        X,
        y,
        refit=lambda X, y: calls.append(1) or clone(model).fit(X, y),
        bands=True,
        refits=3,
        nvars=2,
    )
    assert w.curves.band.refits == 3
    for name, value in {"scale": "rmst", "time": 400, "level": 0.8, "nvars": 4}.items():
        setattr(w, name, value)
        assert w.to_frame()["lower"].notna().all()
    assert len(calls) == 3


def test_a_failure_is_a_sentence_and_the_last_good_picture_stays(opened, box):
    w, peer = opened(box, box.X, nvars=2)
    good = peer.panels[0]["tables"]["curve"]["estimate"]
    box.failure = RuntimeError("out of\n<b>licences</b>")
    w.grid = 7
    assert "out of <b>licences</b>" in peer.frame["error"]
    np.testing.assert_array_equal(peer.panels[0]["tables"]["curve"]["estimate"], good)
    with pytest.raises(Exception, match="licences"):
        w.to_frame()
    box.failure, w.grid = None, 8
    assert peer.frame["error"] is None
    assert len(peer.panels[0]["tables"]["curve"]["estimate"]) == 8


def test_a_prediction_that_is_not_finite_names_feature_and_value(opened, box):
    _, peer = opened(lambda rows: np.where(rows.x0 > 5, np.inf, 1), box.X, features="x0", grid={"x0": [0, 7]})
    assert "x0" in peer.frame["error"]
    assert "7" in peer.frame["error"]


def test_the_last_position_wins_and_messages_are_paced(opened, monkeypatch):
    w, peer = opened(*models.pbc(), ice=True)
    assert peer.panels
    # The pace is read off a clock of the test's own, on which each change takes a tenth of it.
    clock, pushes = [time.monotonic() + 1], []
    monkeypatch.setattr(messages, "monotonic", lambda: clock[0])
    w.send = lambda message, buffers=(): (pushes.append(clock[0]), peer.hear(message, buffers))
    for horizon in range(500, 600):
        peer.tell("control", id="time", value=horizon, dragging=True)
        until(lambda: not w._worker.status.busy)
        if horizon % 11 == 5:
            until(lambda count=(horizon - 500) // 11: len(pushes) > count)
        clock[0] += messages.PACE / 10
    clock[0] += 2 * messages.PACE
    until(lambda: "time 599 " in peer.latest_picture["grid"]["label"])
    assert 10 <= len(pushes) <= 12


def test_the_axis_holds_still_during_a_drag_and_fits_after_it(opened):
    _, peer = opened(*models.pbc(), ice=True)
    before = peer.panels[0]["yDomain"]
    assert peer.move("Horizon", 600, dragging=True).panels[0]["yDomain"] == before
    assert peer.move("Horizon", 600).panels[0]["yDomain"][0] > before[0]


def test_a_dragged_curve_never_leaves_its_panel(opened):
    _, peer = opened(*models.pbc(), scale="rmst")
    for panel in peer.move("Horizon", 4000, dragging=True).panels:
        low, high = panel["yDomain"]
        assert all(low <= value <= high for value in panel["tables"]["curve"]["estimate"])


def test_a_toggle_pressed_later_still_refits_on_the_dask_cluster(opened, box, tmp_path):
    from distributed import Client, LocalCluster

    def refit(X, y):
        (tmp_path / str(os.getpid())).touch()
        return LinearRegression().fit(X, y)

    model = LinearRegression().fit(box.X, box.y)
    options = {"n_workers": 1, "threads_per_worker": 2, "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster) as client:
        with joblib.parallel_config(backend="dask"):
            w, peer = opened(model, box.X, box.y, refit=refit, refits=4)
        peer.move("Bands", True)
        remote = w.to_frame()
        assert {int(path.name) for path in tmp_path.iterdir()} == set(client.run(os.getpid).values())
    local = Explainer(model, box.X, box.y, refit=refit).curves(bands=True, refits=4)
    pd.testing.assert_frame_equal(remote, local.to_frame())
    w.refits = 5
    assert w.curves.band.refits == 5
