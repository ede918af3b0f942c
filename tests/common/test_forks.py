"""A child that is forked while another thread works."""

import multiprocessing
import os
import sys
import threading
from importlib import import_module

import numpy as np
import pytest

from pdwidget import Explainer
from pdwidget.common.kernel import kernel

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning"),
]


def succeeds_in_a_child(call):
    child = multiprocessing.get_context("fork").Process(target=call)
    child.start()
    child.join(60)
    child.kill()
    return child.exitcode == 0


def test_an_explainer_that_was_busy_works_in_the_child():
    entered, released, parent = threading.Event(), threading.Event(), os.getpid()

    def model(rows):
        if os.getpid() == parent and threading.current_thread() is not threading.main_thread():
            entered.set()
            released.wait(120)
        return 2 * np.asarray(rows)[:, 0]

    ex = Explainer(model, np.arange(20.0).reshape(10, 2))

    def check():
        found = ex.curves("x0", grid={"x0": [0, 1]}).to_frame()
        np.testing.assert_allclose(found["estimate"], [0, 2])

    busy = threading.Thread(target=check)
    busy.start()
    try:
        assert entered.wait(60)
        assert succeeds_in_a_child(check)
    finally:
        released.set()
        busy.join()


def test_a_fork_waits_for_an_import(tmp_path, monkeypatch):
    (tmp_path / "slow_module.py").write_text(
        "import sys, time\nsys.began.set()\ntime.sleep(0.3)\nvalue = 1\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "began", threading.Event(), raising=False)
    threading.Thread(target=import_module, args=["slow_module"]).start()
    assert sys.began.wait(60)
    assert succeeds_in_a_child(lambda: import_module("slow_module").value)
    del sys.modules["slow_module"]


def test_a_fork_waits_for_the_compiler():
    from numba.core.compiler_lock import global_compiler_lock

    entered = threading.Event()

    def compile_slowly():
        with global_compiler_lock:
            entered.set()
            threading.Event().wait(0.3)

    threading.Thread(target=compile_slowly).start()
    assert entered.wait(60)
    assert succeeds_in_a_child(lambda: kernel(lambda x: x + 1)(1))
