"""A short run of the coverage simulation. Its Monte Carlo error is about three points."""

from dataclasses import replace

import pytest
from sklearn.ensemble import RandomForestRegressor

from tests.benchmarks import bench_coverage as simulation

SMALL_FOREST = replace(
    simulation.FOREST,
    fit=simulation.plain(
        lambda seed: RandomForestRegressor(10, min_samples_leaf=5, max_features=2, random_state=seed)
    ),
)


@pytest.mark.parametrize(
    ("case", "kind", "samples"),
    [
        (simulation.LINEAR, "bootstrap", 20),
        (simulation.LINEAR, "subsample", 20),
        (SMALL_FOREST, "bootstrap", 20),
        (SMALL_FOREST, "subsample", 20),
        (simulation.COX, "bootstrap", 20),
        (simulation.COX, "analytic", 40),
        (simulation.LOGIT, "analytic", 40),
    ],
    ids=lambda own: getattr(own, "name", own),
)
def test_a_band_covers_about_as_often_as_it_says(case, kind, samples):
    held = simulation.coverage(case, kind, samples, refits=4)
    assert 0.88 <= (held["Curve"].mean() + held["Difference"].mean()) / 2 <= 0.995
