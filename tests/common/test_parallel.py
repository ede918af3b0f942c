"""On a real Dask cluster, and on joblib's processes."""

import os
import threading
from pathlib import Path

import joblib
import pandas as pd
import pytest
from distributed import Client, LocalCluster, get_task_stream
from joblib.parallel import LokyBackend
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from pdwidget import Explainer
from pdwidget.common.parallel import active_backend, on_threads, using
from pdwidget.common.progress import checkpoint
from tests.datasets import friedman

X, y = friedman(400, 5)
SETTINGS = {"nvars": 2, "grid": 5, "bands": True, "refits": 6}
CLUSTER = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}


class Traced(LinearRegression):
    """Leaves a line in a file for each fit, prediction and arrival, and can kill a worker once."""

    def __init__(self, folder=None, home=None, fatal=None):
        super().__init__()
        self.folder, self.home, self.fatal = folder, home, fatal

    def trace(self, event):
        with Path(self.folder, event).open("a") as file:
            print(os.getpid(), file=file)
        if event == self.fatal and os.getpid() != self.home:
            try:
                Path(self.folder, "died").touch(exist_ok=False)
            except FileExistsError:
                return
            os._exit(1)

    def fit(self, X, y):
        self.trace("fit")
        return super().fit(X, y)

    def predict(self, X):
        self.trace("predict")
        return super().predict(X)

    def __getstate__(self):
        if getattr(self, "is_original", False) and os.getpid() == self.home:
            self.trace("sent")
        return super().__getstate__()


def traced(folder, fatal=None):
    model = Traced(str(folder), os.getpid(), fatal).fit(X, y)
    model.is_original = True
    return model


def processes(folder, event):
    return [int(line) for line in (folder / event).read_text().split()]


@pytest.fixture(scope="module")
def client():
    with LocalCluster(**CLUSTER) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture(scope="module")
def expected():
    return Explainer(LinearRegression().fit(X, y), X, y).curves(**SETTINGS).to_frame()


def test_work_runs_on_the_cluster_and_the_model_is_sent_once(client, expected, tmp_path):
    ex = Explainer(traced(tmp_path), X, y)
    with joblib.parallel_config(backend="dask"):
        for time in range(3):
            ex.curves(nvars=2, grid=7 + time)
        assert len(processes(tmp_path, "sent")) == 1
        found = ex.curves(**SETTINGS).to_frame()
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)
    assert len(processes(tmp_path, "fit")) == 1 + 1 + 6  # its own, the one that must reproduce it, and refits
    assert os.getpid() not in processes(tmp_path, "fit")[1:]
    assert set(processes(tmp_path, "predict")) - {os.getpid()} == set(client.run(os.getpid).values())


@pytest.mark.parametrize(
    "ask", [lambda ex: ex.curves("x3", method="ale"), lambda ex: ex.importance("permutation")]
)
def test_scattered_predictions_run_on_the_cluster_too(client, tmp_path, ask):
    with joblib.parallel_config(backend="dask"):
        found = ask(Explainer(traced(tmp_path), X, y)).to_frame()
    pd.testing.assert_frame_equal(
        found, ask(Explainer(LinearRegression().fit(X, y), X, y)).to_frame(), rtol=1e-9
    )
    assert set(processes(tmp_path, "predict")) - {os.getpid()}


@pytest.mark.parametrize("settings", [{}, {"method": "parametric"}, {"bands": True, "refits": 3}])
def test_joblib_calls_inside_a_model_or_method_stay_off_the_cluster(client, settings):
    steps = make_column_transformer((StandardScaler(), ["x0", "x1"]), remainder="passthrough")
    model = make_pipeline(steps, LinearRegression()).fit(X, y)
    with get_task_stream(client) as stream, joblib.parallel_config(backend="dask"):
        found = Explainer(model, X, y).curves("x0", **settings).to_frame()
    pd.testing.assert_frame_equal(found, Explainer(model, X, y).curves("x0", **settings).to_frame())
    names = {task["key"].partition("-")[0].strip("_") for task in stream.data}
    assert names == ({"loads", "predictions_of_fit", "refit"} if "bands" in settings else set())


@pytest.mark.parametrize("fatal", ["fit", "predict"])
def test_a_worker_dies(client, expected, tmp_path, fatal):
    client.wait_for_workers(2)
    with joblib.parallel_config(backend="dask"):
        found = Explainer(traced(tmp_path, fatal), X, y).curves(**SETTINGS).to_frame()
    assert (tmp_path / "died").exists()
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)


def test_the_widget_takes_the_cluster_to_its_own_thread(client, expected, tmp_path):
    from pdwidget import PDWidget

    with joblib.parallel_config(backend="dask"):
        widget = PDWidget(traced(tmp_path), X, y, nvars=2, grid=5, refits=6)
    widget.bands = True
    pd.testing.assert_frame_equal(widget.to_frame(), expected, rtol=1e-9)
    assert os.getpid() not in processes(tmp_path, "fit")[1:]
    widget.close()


def test_work_goes_on_after_the_cluster_restarts(expected, tmp_path):
    """On a cluster of its own: Dask's restart can wait in vain for a worker that another test killed."""
    ex = Explainer(traced(tmp_path), X, y)
    options = CLUSTER | {"n_workers": 1}
    with (
        LocalCluster(**options) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        ex.curves(**SETTINGS | {"refits": 3, "grid": 4})
        client.restart()
        pd.testing.assert_frame_equal(ex.curves(**SETTINGS).to_frame(), expected, rtol=1e-9)
        assert set(processes(tmp_path, "fit")[-3:]) == set(client.run(os.getpid).values())


class WithoutGenerators(LokyBackend):
    """As the backends of Ray and Spark are."""

    supports_return_generator = False


@pytest.mark.parametrize("backend", ["loky", "multiprocessing", WithoutGenerators()])
def test_joblib_processes(expected, tmp_path, backend):
    with joblib.parallel_config(backend=backend):
        found = Explainer(traced(tmp_path), X, y, n_jobs=2).curves(**SETTINGS).to_frame()
    pd.testing.assert_frame_equal(found, expected, rtol=1e-9)
    assert os.getpid() not in processes(tmp_path, "fit")[1:]


@pytest.mark.parametrize(
    ("config", "n_jobs", "alone"),
    [
        ({"n_jobs": 1}, None, True),
        ({"backend": "sequential"}, None, True),
        ({"n_jobs": 1}, 2, False),
        ({"n_jobs": 2, "require": "sharedmem"}, None, False),
    ],
)
def test_joblibs_number_of_jobs_is_the_default(config, n_jobs, alone):
    threads = set()

    def refit(X, y):
        threads.add(threading.current_thread())
        return LinearRegression().fit(X, y)

    ex = Explainer(LinearRegression().fit(X, y), X, y, refit=refit, n_jobs=n_jobs)
    with joblib.parallel_config(**config):
        ex.curves(**SETTINGS)
    assert (threads == {threading.current_thread()}) is alone


def test_only_what_was_chosen_is_active():
    assert not active_backend()
    with joblib.parallel_config(backend="threading", n_jobs=3):
        config = active_backend()
    with using(config):
        assert active_backend() == config == {"backend": config["backend"], "n_jobs": 3}


def pool_threads():
    return [thread for thread in threading.enumerate() if thread.name == "pdwidget-pool"]


def test_threads_keep_order_and_end_with_the_work():
    assert list(on_threads(lambda n: sum(on_threads(abs, range(n), 2)), range(30), 3)) == [
        n * (n - 1) // 2 for n in range(30)
    ]
    assert not pool_threads()


def test_threads_end_although_an_interrupted_reader_keeps_the_results():
    results = on_threads(abs, range(100), 3)
    next(results)
    for thread in pool_threads():
        thread.join(30)
    assert not pool_threads()
    assert list(results) == list(range(1, 100))


def test_an_interrupt_stops_the_tasks_that_are_running():
    running = threading.Event()

    def work(number):
        if number == 0:
            running.wait(30)
            raise KeyboardInterrupt
        running.set()
        while True:
            checkpoint()

    with pytest.raises(KeyboardInterrupt):
        list(on_threads(work, range(9), 2))
    assert not pool_threads()
