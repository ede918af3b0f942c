"""When a widget works, what it sends, and when it is freed."""

import gc
import io
import os
import signal
import threading
import weakref

import numpy as np
import pandas as pd
import pytest

from pdwidget import PDWidget
from pdwidget.widget import preview
from pdwidget.widget.runner import Runner
from tests.common.test_forks import succeeds_in_a_child
from tests.widget import models
from tests.widget.peer import Peer, own_threads, until

FEATURES = ["x0", "x1", "x2", "x3"]


@pytest.fixture
def box():
    box = models.Gated()
    box.slow = "x1"
    yield box
    box.gate.set()


@pytest.fixture
def held(opened, box):
    """A widget that has drawn one panel, and waits in the model for the second."""
    w, peer = opened(box, box.X, features=FEATURES, grid=box.grid, sample=10, n_jobs=1)
    assert box.reached.wait(120)
    return w, peer


def drawn(peer):
    return [panel["title"] for panel in peer.latest_picture["grid"]["panels"]]


def test_a_widget_that_nobody_sees_or_asks_does_no_work(box):
    box.gate.set()
    w = PDWidget(box, box.X, features=FEATURES, grid=box.grid)
    w.ice = True
    until(lambda: not own_threads())
    assert not box.reached.is_set()
    assert list(w.curves.features) == FEATURES


def test_work_stops_with_the_last_view_and_goes_on_with_the_next(held, box):
    _, peer = held
    peer.tell("close", gone=True)
    assert {"type": "nudge"} in peer.sent
    box.gate.set()
    until(lambda: not own_threads())
    assert "x3" not in drawn(peer)
    assert len(peer.tell("poll", since=0).panels) == 4


def test_a_view_keeps_a_widget_alive_and_nothing_else_does():
    peer = Peer(PDWidget(*models.pbc(), nvars=1))
    assert peer.panels
    widget, explainer = weakref.ref(peer.widget), weakref.ref(peer.widget.explainer)
    comm = peer.widget.comm
    del peer
    until(lambda: not own_threads())
    gc.collect()
    assert widget() is not None
    comm.handle_msg(
        {"content": {"data": {"method": "custom", "content": {"type": "close", "gone": True}}}, "buffers": []}
    )
    until(lambda: not own_threads())
    gc.collect()
    assert widget() is explainer() is None
    assert comm._closed


def test_a_poll_brings_only_the_parts_that_the_view_lacks(opened):
    _, peer = opened(*models.pbc(), nvars=1)
    assert peer.panels
    until(lambda: not own_threads())
    whole = peer.tell("poll", since=0).sent[-1]
    assert {"frame", "picture"} <= set(whole)
    assert not whole["more"]
    assert not {"frame", "picture"} & set(peer.tell("poll", since=whole["serial"]).sent[-1])


def test_a_step_of_a_drag_sends_only_the_buffer_and_a_poll_still_gets_the_whole(opened):
    w, peer = opened(*models.pbc(), nvars=2, ice=True, y_range=(0, 1))
    assert peer.move("Horizon", 900, dragging=True).panels
    peer.sent.clear()
    step = peer.move("Horizon", 2000, dragging=True).picture["grid"]
    assert not any("picture" in message for message in peer.sent)
    assert "time 2000 " in step["label"]
    drawn = np.concatenate([panel["tables"]["curve"]["estimate"] for panel in step["panels"]])
    np.testing.assert_array_equal(drawn, w.explainer.curves(nvars=2, time=2000).to_frame()["estimate"])
    peer.received.clear()
    assert peer.tell("poll", since=0).latest_picture["grid"]["label"] == step["label"]


def test_changes_from_python_send_one_nudge_on_the_callers_thread(opened):
    w, peer = opened(*models.pbc(), nvars=1)
    threads = []
    w.send = lambda message, buffers=(): message["type"] == "nudge" and threads.append(threading.get_ident())
    w.time, w.grid, w.ice = 500, 9, True
    assert threads == [threading.get_ident()]
    peer.tell("poll", since=0)
    w.time = 600
    assert len(threads) == 2


def test_an_export_after_cancel_is_of_the_screen_and_restarts_nothing(held, box):
    w, peer = held
    peer.tell("cancel")
    box.gate.set()
    assert peer.frame["stopped"]
    shown, box.failure = drawn(peer), AssertionError("the model was called")
    _, (content,) = peer.fetch(peer.order(".csv"))
    with pytest.warns(UserWarning, match="cancelled"):
        from_python = w.to_frame()
    for table in (pd.read_csv(io.BytesIO(content)), from_python):
        assert list(table["feature"].unique()) == shown != FEATURES
    assert peer.frame["stopped"]


def test_each_export_is_of_the_view_at_its_click(opened):
    w, peer = opened(*models.pbc(), features="age")
    tickets = {}
    for w.time in (500, 900):
        assert not peer.frame["busy"]
        peer.order(".png")
        tickets[w.time] = peer.order(".csv")
    for time, ticket in tickets.items():
        reply, (content,) = peer.fetch(ticket)
        assert set(pd.read_csv(io.BytesIO(content))["time"]) == {time}
        assert f"time-{time}-" in reply["name"]


def test_a_file_name_holds_nothing_that_a_file_system_would_refuse(opened):
    _, peer = opened(*models.marked_up(), features=models.MARKUP[1:4])
    name = peer.fetch(peer.order(".csv"))[0]["name"]
    assert not set(name.removesuffix(".csv")) & set('<>:"/\\|?*. ')
    assert len(name) <= 84


def test_a_picture_that_leaves_panels_out_says_so(opened, monkeypatch):
    w, _ = opened(*models.pbc(), nvars=3)
    monkeypatch.setattr(preview, "MOST_PANELS", 2)
    monkeypatch.setattr(preview, "_rendered", lambda spec: spec)
    spec, _ = preview._picture(w._view(), 900)
    assert spec["title"] == "The first 2 of 3 panels"


@pytest.mark.skipif(os.name == "nt", reason="needs signals to a thread")
def test_an_interrupt_leaves_no_thread_and_the_next_call_goes_on(held, box):
    w, peer = held
    main = threading.get_ident()

    def interrupt():
        until(lambda: w._worker._callers)
        signal.pthread_kill(main, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):  # noqa: PT012 - the signal may come at once
            threading.Thread(target=interrupt).start()
            w.to_frame()
    finally:
        signal.signal(signal.SIGINT, before)
    box.gate.set()
    until(lambda: not own_threads())
    assert peer.latest["stopped"]
    assert list(w.curves.features) == FEATURES


def test_an_interrupt_as_a_thread_starts_does_not_stop_later_jobs(monkeypatch):
    runner, done = Runner("test"), []

    def interrupted(thread):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(threading.Thread, "start", interrupted)
        with pytest.raises(KeyboardInterrupt):
            runner.submit(lambda: done.append(1))
    runner.submit(lambda: done.append(2))
    runner.wait()
    assert done == [2]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
def test_a_child_forked_while_a_widget_works_gets_its_curves_and_sends_nothing(held, box):
    w, peer = held

    def check():
        box.slow, count = None, len(peer.sent)
        assert list(w.curves.features) == FEATURES
        w.features = ["x4"]
        assert list(w.curves.features) == ["x4"]
        w.close()
        assert len(peer.sent) == count

    assert succeeds_in_a_child(check)
