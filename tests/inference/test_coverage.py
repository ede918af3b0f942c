"""A short run of the coverage simulation. Its Monte Carlo error is about three points."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestRegressor

from pdwidget.inference.intervals import interval
from tests.benchmarks import bench_coverage as simulation
from tests.benchmarks import coverage_cases as cases
from tests.oracle import assert_close

SMALL_FOREST = replace(
    cases.FOREST, fit=cases.plain(RandomForestRegressor, **cases.SMALL | {"n_estimators": 10})
)


@pytest.mark.parametrize(
    ("case", "kind", "samples"),
    [
        (cases.LINEAR, "bootstrap", 20),
        (cases.LINEAR, "subsample", 20),
        (SMALL_FOREST, "bootstrap", 20),
        (SMALL_FOREST, "subsample", 20),
        (cases.COX, "bootstrap", 20),
        (cases.COX, "analytic", 40),
        (cases.LOGIT, "analytic", 40),
    ],
    ids=lambda own: getattr(own, "name", own),
)
def test_a_band_covers_about_as_often_as_it_says(case, kind, samples, monkeypatch):
    monkeypatch.setattr(simulation, "LIMIT_SAMPLES", 2)
    ((_, held),) = simulation.coverage(case, kind, samples, [0 if kind == "analytic" else 4])
    assert 0.88 <= (held["Curve"].mean() + held["Difference"].mean()) / 2 <= 0.995


@pytest.mark.parametrize("case", [cases.COX, cases.in_time(cases.COX, "risk", "risk")], ids=["curve", "time"])
def test_the_simulation_judges_the_bands_that_users_get(case):
    ex = case.explainer(np.random.default_rng(0))
    with ex.state.in_use() as state:
        draws = simulation.means(case, state, "analytic", 0)[0][0]
    judged = interval(simulation.compared(case, draws, 0)["Difference"], 0.95, simultaneous=True)
    asked = {"bands": True, "simultaneous": True, "center": True, **case.settings}
    if case.over_time:
        found = ex.over_time("x0", values=simulation.VALUES, **asked).to_frame().query("value == 0.75")
    else:
        found = ex.curves("x0", grid={"x0": simulation.POINTS}, **asked).to_frame()[1:]
    assert_close([found.lower, found.upper], [judged.lower[0], judged.upper[0]], 1e-6)
