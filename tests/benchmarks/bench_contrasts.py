"""
Contrasts and analytic bands beside riskRegression and marginaleffects: the time on one core, and the numbers.

Our time is the public call from a new `Explainer`. Neither side's includes the fit. `make benchmark` installs
the peers, and names them in PDWIDGET_RSCRIPT and PDWIDGET_MARGINALEFFECTS (that environment's Python).
"""

import json
import os
import subprocess
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sksurv.linear_model import CoxPHSurvivalAnalysis
from threadpoolctl import threadpool_limits

from pdwidget import Explainer
from tests.benchmarks import marginal_effects
from tests.benchmarks.timing import duration, header, row, timed, verdict
from tests.datasets import rotterdam

HERE = Path(__file__).parent
ONE_CORE = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POLARS_MAX_THREADS"], "1")


def run(variable, *arguments):
    if variable not in os.environ:
        raise SystemExit(f"{variable} is not set. Run `make benchmark BENCHMARKS=contrasts`.")
    command = [os.environ[variable], *map(str, arguments)]
    return subprocess.check_output(command, env=os.environ | ONE_CORE, text=True)


def report(work, ours, theirs, target, estimates, errors):
    """`estimates` and `errors` are pairs of ours and the peer's."""
    apart = np.abs(np.subtract(*estimates)).max()
    share = np.abs(np.divide(*errors) - 1).max()
    speed = ["", "", "", ""]
    if target:
        speed = [duration(ours), duration(theirs), f"{theirs / ours:.1f}x"]
        speed.append(verdict(f"{target}x", theirs / ours >= target))
    row(work, *speed, f"{apart:.0e}", f"{share:.1%}", verdict("1e-5, 10%", apart <= 1e-5 and share <= 0.1))


def beside_risk_regression():
    X, y = rotterdam()
    model = CoxPHSurvivalAnalysis(ties="breslow").fit(X, y)
    for work, count, rounds, target in [
        ("Risk difference on rotterdam", 1, 9, 3),
        ("The same at 50 times, with a simultaneous band", 50, 3, 20),
    ]:
        with TemporaryDirectory() as folder:
            path = Path(folder) / "found.csv"
            theirs = float(run("PDWIDGET_RSCRIPT", HERE / "risk_regression.R", count, rounds, path))
            peer = pd.read_csv(path)

        def call(times=peer.time):
            ex = Explainer(model, X, y, n_jobs=1)
            return ex.contrasts("hormon", scale="risk", time=times, simultaneous=True).to_frame()

        call()
        ours, found = timed(call)
        # Before about 100 events, its evenly spaced limits are narrower than ours for the same error.
        late = peer.time.to_numpy() >= 500
        reach = (peer.get("upperBand", peer.upper) - peer.estimate)[late]
        errors = [*found.se, *(found.upper - found.lower)[late] / 2], [*peer.se, *reach]
        report(work, ours, theirs, target, (found.estimate, peer.estimate), errors)
        if not late.all():
            wider = (found.upper - found.lower) / 2 / (peer.upperBand - peer.estimate) - 1
            row("Its band's width before day 500", *[""] * 5, f"{wider[~late].max():.0%}", "")

    def curve():
        settings = {"scale": "risk", "time": peer.time, "center": True, "bands": True, "simultaneous": True}
        return Explainer(model, X, y, n_jobs=1).over_time("hormon", **settings).to_frame().query("value == 1")

    curve()
    ours, found = timed(curve)
    estimates, errors = (
        (found.estimate.values, peer.estimate),
        ((found.upper - found.lower).values[late] / 2, reach),
    )
    report("The same as a curve, from over_time", ours, theirs, target, estimates, errors)


def poisson_curve(fit, X):
    grid = {marginal_effects.FEATURE: marginal_effects.GRID}
    return Explainer(fit, X, sample=None, n_jobs=1).curves(list(grid), grid=grid, bands=True).to_frame()


def poisson_seconds():
    """Of a process's first call, and of later ones."""
    call = partial(poisson_curve, *marginal_effects.poisson())
    with threadpool_limits(1):
        return timed(call, most=1)[0], timed(call)[0]


def beside_marginaleffects():
    """Its first call in a process compiles with JAX. On each side, a first call imports what it needs."""
    peer = json.loads(run("PDWIDGET_MARGINALEFFECTS", "-P", marginal_effects.__file__))
    (fit, X), feature = marginal_effects.poisson(), marginal_effects.FEATURE
    with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
        seconds = fresh.submit(poisson_seconds).result()
    curve, (estimate, se) = poisson_curve(fit, X), peer["curve"]
    errors = (curve.upper - curve.lower) / 2 / 1.959964, se
    for call, ours, theirs in zip(["a first call", "later calls"], seconds, peer["seconds"], strict=True):
        work = f"Poisson curve on randhie, with its band: {call}"
        report(work, ours, theirs, 40, (curve.estimate, estimate), errors)
    for kind in ("difference", "ratio", "slope"):
        values = None if kind == "slope" else {feature: marginal_effects.COMPARED}
        found, (estimate, se) = (
            Explainer(fit, X, sample=None).contrasts(feature, values=values, contrast=kind).to_frame(),
            peer[kind],
        )
        own = np.log(found.estimate) if kind == "ratio" else found.estimate
        report(f"Its {kind}", None, None, None, (own, estimate), (found.se, se))


def main():
    header("Work", "pdwidget", "Peer", "Faster", "Target", "Estimates differ by", "Errors by", "Target")
    with threadpool_limits(1):
        beside_risk_regression()
        beside_marginaleffects()
