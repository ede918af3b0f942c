import numpy as np
import pytest
from sksurv.nonparametric import kaplan_meier_estimator, nelson_aalen_estimator

from pdwidget.data.bins import bin_starts, histogram
from pdwidget.data.risk_sets import survival_influence


def observed_survival(*arguments, **keywords):
    return survival_influence(*arguments, **keywords)[0]


def test_survival_equals_scikit_survivals_on_repeated_rows():
    rng = np.random.default_rng(0)
    event, time, weights = rng.random(80) < 0.6, rng.integers(1, 20, 80).astype(float), rng.integers(1, 4, 80)
    repeated = event.repeat(weights), time.repeat(weights)
    for quantity, estimator in (("surv", kaplan_meier_estimator), ("cumhaz", nelson_aalen_estimator)):
        times, expected = estimator(*repeated)
        np.testing.assert_allclose(
            [observed_survival(quantity, event, time, weights, t) for t in times], expected
        )


@pytest.mark.parametrize("horizon", [0.5, 3, 4.5, 20])
def test_with_no_censoring_rmst_is_the_mean_of_the_cut_times(horizon):
    time = np.array([1.0, 3, 3, 8])
    found = observed_survival("rmst", np.ones(4, dtype=bool), time, np.ones(4), horizon)
    assert found == pytest.approx(time.clip(max=horizon).mean())


def test_survival_past_the_last_censoring_is_unknown():
    assert np.isnan(observed_survival("surv", np.array([True, False]), np.array([1.0, 2]), np.ones(2), 3))


def test_whole_numbers_make_no_comb():
    assert set(histogram(np.arange(50.0).repeat(10), whole=True)[1]) == {20}


def test_bins_are_even_and_keep_ties_together():
    assert bin_starts(np.arange(500.0), 10).tolist() == list(range(0, 500, 50))
    assert bin_starts(np.append(np.zeros(980), np.arange(1, 21)), 10).tolist() == [0, 980]


def test_a_row_is_at_risk_only_after_its_entry():
    rng = np.random.default_rng(0)
    event, entry = rng.random(80) < 0.6, rng.integers(0, 8, 80).astype(float)
    time = entry + rng.integers(1, 12, 80)
    times, expected = kaplan_meier_estimator(event, time, time_enter=entry)
    found = [observed_survival("surv", event, time, np.ones(80), t, entry=entry) for t in times]
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize("quantity", ["surv", "rmst", "cumhaz", "incidence"])
@pytest.mark.parametrize("is_delayed", [False, True])
def test_the_influence_of_a_row_is_the_derivative_by_its_weight(quantity, is_delayed):
    rng = np.random.default_rng(1)
    causes, weights, entry = (
        rng.integers(0, 3, 40),
        rng.uniform(0.5, 2, 40),
        rng.integers(0, 3, 40) * is_delayed,
    )
    time = entry + rng.integers(1, 12, 40).astype(float)

    def estimate(weights):
        return survival_influence(quantity, causes, time, weights, 7.5, 2, entry if is_delayed else None)

    value, influence = estimate(weights)
    slopes = [(estimate(weights + step)[0] - value) / 1e-6 for step in 1e-6 * np.eye(40)]
    np.testing.assert_allclose(influence, slopes, atol=1e-6)
