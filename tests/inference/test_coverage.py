"""A short run of the coverage simulation. Its Monte Carlo error is about two points."""

from dataclasses import replace

import pytest
from sklearn.ensemble import RandomForestRegressor

from tests.benchmarks import bench_coverage as simulation

SMALL_FOREST = replace(
    simulation.FOREST,
    model=lambda seed: RandomForestRegressor(10, min_samples_leaf=5, max_features=2, random_state=seed),
)


@pytest.mark.parametrize(
    "learner", [simulation.LINEAR, SMALL_FOREST, simulation.COX], ids=lambda learner: learner.name
)
def test_both_kinds_of_band_cover_about_as_often_as_they_say(learner):
    truth = simulation.average_curve(learner, 40)
    for kind in ("bootstrap", "subsample"):
        share, _ = simulation.coverage(learner, kind, truth, 20, refits=4)
        assert 0.88 <= share <= 0.995, kind
