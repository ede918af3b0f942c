"""What a new process waits for: imports, the kernels on first and later use, and a first picture."""

import os
import subprocess
import sys
from statistics import median
from tempfile import TemporaryDirectory

from tests.benchmarks.timing import duration, header, row, verdict

HOST = "import IPython, pandas, sklearn.ensemble"
FITTED = """
from sksurv.ensemble import RandomSurvivalForest
from pdwidget import Explainer
from tests import datasets
X, y = datasets.pbc()
model = RandomSurvivalForest(10).fit(X, y)
"""
CURVES = "Explainer(model, X, y).curves(ice=True)"
FOREST = f"""
{HOST}
from tests.widget.models import pbc
model, X, y = pbc(200)
"""
BLACK_BOX = f"""
{HOST}
from tests import datasets
from sklearn.neighbors import KNeighborsRegressor
X, y = datasets.friedman(3000, 15)
model = KNeighborsRegressor(50).fit(X, y)
"""
# Until the picture's message is sent. bench_browser adds the page's share.
PICTURE = """
import threading
from pdwidget import PDWidget
w, sent = PDWidget(model, X, y, ice=True), threading.Event()
w.send = lambda message, buffers=(): "picture" in message and sent.set()
w._connection.send_library()
w._connection.receive({"type": "poll", "since": 0})
sent.wait()
"""


def seconds(setup, statement, **environment):
    code = f"{setup}\nimport time\nt = time.perf_counter()\n{statement}\nprint(time.perf_counter() - t)"
    # As on a user's machine, Python compiles each module only once.
    environment = os.environ | environment | {"PYTHONDONTWRITEBYTECODE": ""}
    return float(subprocess.check_output([sys.executable, "-c", code], env=environment))


def typical(*arguments, **environment):
    return duration(median(seconds(*arguments, **environment) for _ in range(3)))


def main():
    seconds(FITTED, CURVES)
    header("In a new process", "Time")
    row("`import pdwidget`", typical("", "import pdwidget"))
    for name in ("Explainer", "PDWidget"):
        statement = f"from pdwidget import {name}"
        row(f"`{statement}`, after IPython, pandas and scikit-learn", typical(HOST, statement))
    with TemporaryDirectory() as cache:
        first = seconds(FITTED, CURVES, NUMBA_CACHE_DIR=cache)
        row("First curves of a forest after installing (10 s at most)", verdict(duration(first), first <= 10))
        row("First curves of a forest, kernels on disk", typical(FITTED, CURVES, NUMBA_CACHE_DIR=cache))
    for name, setup in (("a forest", FOREST), ("nearest neighbours, provisional", BLACK_BOX)):
        taken = median(seconds(setup, PICTURE) for _ in range(3))
        row(f"First picture of {name}, with the import (1 s at most)", verdict(duration(taken), taken <= 1))
