"""Draws, contrasts and intervals, against closed forms."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from pdwidget.inference.contrasts import contrast
from pdwidget.inference.draws import Draws
from pdwidget.inference.intervals import effective_df, interval, zero_p_values
from tests.oracle import assert_close


def refitted(estimate, replicates, df=np.inf, **more):
    return Draws(np.concatenate([[estimate], replicates]), np.full(np.shape(estimate), df), **more)


def with_covariance(estimate, covariance, **more):
    steps = 1e-6 * np.linalg.cholesky(covariance).T
    return refitted([estimate], (estimate + steps)[:, None], stretch=1e6, analytic=True, **more)


def spread(replicates, estimate):
    return np.sqrt(np.mean((replicates - estimate) ** 2, axis=0))


REPLICATES = np.random.default_rng(0).normal(5, 1, (12, 2, 3))
ESTIMATE = np.array([[5.0, 6, 7], [4, 4, 8]])


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
@pytest.mark.parametrize(("df", "used"), [(np.inf, 12), (4, 3)])
def test_an_interval_is_students_t_in_any_units(unit, df, used):
    found = interval(refitted(unit * ESTIMATE, unit * REPLICATES, df, stretch=0.5), 0.9)
    se = 0.5 * spread(REPLICATES, ESTIMATE)
    assert_close(np.array([found.lower, found.upper]) / unit, stats.t.interval(0.9, used, ESTIMATE, se))
    assert_close(found.p_value, 2 * stats.t.sf(ESTIMATE / se, used))


def test_a_point_needs_enough_replicates_and_a_degree_of_freedom():
    replicates = REPLICATES.copy()
    replicates[2:, 0, 0] = replicates[3:, 0, 1] = np.nan
    draws = refitted(ESTIMATE, replicates)
    draws.df[1, 2] = 0
    found = interval(draws, 0.95)
    assert np.isnan(found.lower).tolist() == [[True, False, False], [False, False, True]]
    assert found.usable[0].tolist() == [2, 3, 12]
    assert found.se[0, 1] == pytest.approx(spread(REPLICATES[:3], ESTIMATE)[0, 1])


def test_estimates_alone_have_no_interval():
    found = interval(refitted(ESTIMATE, REPLICATES[:0]), 0.95, simultaneous=True)
    assert np.isnan(found.lower).all()
    assert_close(found.estimate, ESTIMATE)


def test_series_stay_paired_in_a_contrast():
    draws = refitted(ESTIMATE, REPLICATES)
    centred = contrast(draws, draws.take(points=[0]))
    found = interval(contrast(centred.take([1]), centred.take([0])), 0.95)
    changes = REPLICATES - REPLICATES[:, :, :1]
    assert_close(found.estimate, [[0, -1, 2]])
    assert_close(found.se[0], spread(changes[:, 1] - changes[:, 0], [0, -1, 2]))


def test_a_difference_of_probabilities_stays_between_minus_one_and_one():
    draws = refitted([[0.1, 0.9]], np.random.default_rng(0).random((3, 1, 2)), bounds=(0, 1))
    found = interval(contrast(draws, draws.take(points=[0])), 0.9999)
    assert (found.lower[0, 1], found.upper[0, 1]) == (-1, 1)


@pytest.mark.parametrize(
    ("kind", "value", "se"),
    [
        ("ratio", 1.5, np.sqrt(1 / 20 + 1 / 30 - 2 / 100)),
        ("odds_ratio", 30 * 80 / (20 * 70), np.sqrt(1 / 20 + 1 / 80 + 1 / 30 + 1 / 70)),
    ],
)
def test_ratios_of_two_shares_have_katzs_and_woolfs_intervals(kind, value, se):
    shares = np.array([0.2, 0.3])
    draws = with_covariance(shares, np.diag(shares * (1 - shares) / 100))
    found = interval(contrast(draws.take(points=[1]), draws.take(points=[0]), kind), 0.95)
    expected = value * np.exp(np.array([0, -1, 1]) * stats.norm.ppf(0.975) * se)
    assert_close(np.ravel([found.estimate, found.lower, found.upper]), expected, 1e-5)


def test_a_mean_that_is_not_positive_has_no_ratio():
    draws = refitted([[2.0, 0, -1]], REPLICATES[:, :1])
    found = interval(contrast(draws, draws.take(points=[0]), "ratio"), 0.95)
    assert np.isnan([found.estimate, found.lower]).tolist() == [[[False, True, True]]] * 2


@pytest.mark.parametrize(("correlation", "tests"), [(0, 6), (1 - 1e-9, 1)])
def test_a_simultaneous_interval_runs_from_sidaks_to_the_pointwise_one(correlation, tests):
    draws = with_covariance(np.array([2.4, 0, 0, 0, 0, 0]), correlation + (1 - correlation) * np.eye(6))
    found = interval(draws, 0.95, simultaneous=True)
    assert_close(found.upper[0, 1:], np.full(5, stats.norm.ppf((1 + 0.95 ** (1 / tests)) / 2)), 0.02)
    assert zero_p_values(draws)[0] == pytest.approx(1 - (1 - 2 * stats.norm.sf(2.4)) ** tests, rel=0.15)


@pytest.mark.parametrize("refits", [5, 10, 25])
def test_with_few_refits_a_simultaneous_band_in_every_direction_of_a_plane_is_hotellings(refits):
    angles, plane = (
        np.linspace(0, np.pi, 60),
        np.linalg.qr(np.random.default_rng(0).normal(size=(refits, 2)))[0],
    )
    draws = refitted([0 * angles], (plane @ [np.cos(angles), np.sin(angles)])[:, None])
    found = interval(draws, 0.95, simultaneous=True)
    expected = np.sqrt(2 * refits / (refits - 1) * stats.f.ppf(0.95, 2, refits - 1))
    assert_close(found.upper / found.se, np.full((1, 60), expected), 0.03)


def two_shares(shares, rows, correlation=0.0):
    se = np.sqrt(np.multiply(shares, np.subtract(1, shares)) / rows)
    covariance = np.outer(se, se) * [[1, correlation], [correlation, 1]]
    draws = with_covariance(np.array(shares), covariance, link="logit", bounds=(0, 1))
    return draws, contrast(draws.take(points=[1]), draws.take(points=[0]))


def test_a_difference_of_two_shares_has_woolfs_p_value_and_nearly_newcombes_interval():
    from statsmodels.stats.proportion import confint_proportions_2indep

    found = interval(two_shares([0.06, 0.16], 100)[1], 0.95)
    z = (logit(0.16) - logit(0.06)) / np.sqrt(1 / 6 + 1 / 94 + 1 / 16 + 1 / 84)
    assert found.p_value.item() == pytest.approx(2 * stats.norm.sf(z), rel=1e-4)
    assert found.se.item() == pytest.approx(np.sqrt(0.06 * 0.94 + 0.16 * 0.84) / 10)
    expected = confint_proportions_2indep(16, 100, 6, 100, method="newcomb")
    np.testing.assert_allclose([found.lower.item(), found.upper.item()], expected, atol=0.004)


@pytest.mark.parametrize("correlation", [-0.5, 0.5, 0.999])
def test_a_difference_spans_the_confidence_ellipse_and_reaches_zero_at_its_p_value(correlation):
    shares = np.array([0.1, 0.14])
    _, difference = two_shares(shares, 200, correlation)
    angles = np.linspace(0, 2 * np.pi, 2000)
    edge = stats.norm.ppf(0.975) * np.array([np.cos(angles), np.cos(angles - np.arccos(correlation))]).T
    on_edge = np.diff(expit(logit(shares) + edge / np.sqrt(200 * shares * (1 - shares))))
    found = interval(difference, 0.95)
    assert_close([found.lower.item(), found.upper.item()], [on_edge.min(), on_edge.max()], 0.002)
    if correlation < 0.9:
        assert interval(difference, 1 - found.p_value.item()).lower.item() == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize("link", ["logit", "log"])
@pytest.mark.parametrize("estimate", [0, 1e-12, 1e-3])
def test_a_mean_beside_its_bound_has_an_interval_of_the_size_of_its_error(link, estimate):
    replicates = np.array([0, 0, 0, 0.01, 0.02] * 5).reshape(-1, 1, 1)
    found = interval(refitted([[estimate]], replicates, link=link, bounds=(0, 1)), 0.95)
    assert found.lower.item() == 0
    assert 2 < found.upper.item() / found.se.item() < 7


def test_a_count_of_events_has_twice_as_many_degrees_of_freedom():
    influences = 1e-200 * (np.arange(100)[:, None] < [3, 40, 0])
    assert effective_df(influences).tolist() == pytest.approx([6, 80, np.inf])


def ratio_of(means, covariance, **more):
    draws = with_covariance(np.array(means), np.array(covariance), **more)
    return contrast(draws.take(points=slice(1, None)), draws.take(points=[0]), "ratio")


def test_a_simultaneous_ratio_of_plain_means_is_fiellers():
    means, covariance = [4.0, 6.0], [[0.3, 0.1], [0.1, 0.2]]
    found = interval(ratio_of(means, covariance), 0.95, simultaneous=True)
    for limit in (found.lower.item(), found.upper.item()):
        weights = np.array([-limit, 1])
        z = weights @ means / np.sqrt(weights @ covariance @ weights)
        assert abs(z) == pytest.approx(1.96, abs=0.05)


def test_a_ratio_whose_reference_may_be_zero_stays_on_the_log_scale():
    found = interval(ratio_of([1.0, 6.0], [[0.3, 0.1], [0.1, 0.2]]), 0.95, simultaneous=True)
    assert_close(found.lower * found.upper, [[36]], 1e-6)


def test_a_curve_of_risks_is_as_flat_in_ratios_as_in_differences():
    means, covariance = [0.2, 0.25, 0.31], 0.001 * (np.eye(3) + 1)
    draws = with_covariance(np.array(means), covariance, link="logit")
    differences = contrast(draws.take(points=slice(1, None)), draws.take(points=[0]))
    ratios = ratio_of(means, covariance, link="logit")
    p_value = zero_p_values(ratios).item()
    assert p_value == pytest.approx(zero_p_values(differences).item(), abs=0.004)
    assert interval(ratios, 1 - p_value, simultaneous=True).lower.max() == pytest.approx(1, abs=0.01)
