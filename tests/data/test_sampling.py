import numpy as np
import pandas as pd
import pytest

from pdwidget import Explainer
from pdwidget.data.rows import Rows
from pdwidget.data.sampling import sample


def product(X):
    return X.dose * X.effect


@pytest.fixture(scope="module")
def lopsided():
    """Twenty rows of 100,000 hold most of the weight, and only they respond to the dose."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"dose": rng.random(100_000), "effect": rng.normal(size=100_000), "site": "large"})
    weights, heavy = np.ones(len(X)), rng.choice(len(X), 20, replace=False)
    weights[heavy], X.loc[heavy, "effect"] = 30_000, rng.normal(5, 1, 20)
    X.loc[X.index % 50 == 0, "site"] = "small"
    return X, weights


@pytest.mark.parametrize("seed", range(5))
def test_a_few_rows_that_hold_most_of_the_weight_are_always_drawn(lopsided, seed):
    X, weights = lopsided
    ex = Explainer(product, X, sample_weight=weights, random_state=seed)
    table = ex.curves("dose", grid={"dose": [1]}).to_frame()
    assert table.estimate[0] == pytest.approx(np.average(X.effect, weights=weights), abs=0.02)


def test_a_group_with_little_weight_still_gets_rows_of_its_own(lopsided):
    X, weights = lopsided
    weights = np.where(X.site == "small", 1e-6 * (1 + (X.effect > 0)), weights)
    table = (
        Explainer(product, X, sample_weight=weights).curves("dose", grid={"dose": [1]}, by="site").to_frame()
    )
    for site, found in zip(table.group, table.estimate, strict=True):
        own = X.site == site
        assert found == pytest.approx(np.average(X.effect[own], weights=weights[own]), abs=0.15)


def test_the_weighted_mean_of_a_sample_is_unbiased():
    rng = np.random.default_rng(1)
    weights = rng.lognormal(0, 2, 2000)
    values, rows = np.log(weights), Rows.of(pd.DataFrame(index=range(2000)), weights)
    drawn = [sample(rows, 200, seed, "test") for seed in range(200)]
    means = [np.average(values[own.positions], weights=own.weights) for own in drawn]
    assert np.mean(means) == pytest.approx(np.average(values, weights=weights), abs=3 * np.std(means) / 14)


def test_equal_weights_draw_the_same_rows_as_none_and_more_rows_keep_the_fewer():
    frame = pd.DataFrame(index=range(500))
    plain, equal = (sample(Rows.of(frame, own), 50, 0, "test") for own in (None, np.full(500, 3.0)))
    assert plain.positions.tolist() == equal.positions.tolist()
    assert np.ptp(equal.weights) < 1e-9
    rows = Rows.of(frame, np.random.default_rng(0).exponential(size=500))
    assert set(sample(rows, 50, 0, "test").positions) < set(sample(rows, 51, 0, "test").positions)
