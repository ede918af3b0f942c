import numpy as np
import pytest
import statsmodels.api as sm
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from pdwidget.data.rounding import rounded_curve
from pdwidget.effects.surrogate.agreement import are_held_out
from pdwidget.effects.surrogate.regression import regress
from pdwidget.effects.surrogate.terms import fit_spline, trend

ONES = np.ones(300)


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def X(rng):
    return rng.normal(5, 1, size=(300, 3))


@pytest.fixture
def survival(rng, X):
    return np.ceil(5 * rng.exponential(np.exp(X[:, 0] - X[:, 1]))), rng.random(300) < 0.7


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
def test_a_spline_follows_a_smooth_curve_and_holds_its_ends(unit):
    x, fine = np.linspace(0, 6, 50), np.linspace(-2, 8, 500)
    spline = fit_spline(x * unit, np.sin(x) * unit, None)
    np.testing.assert_allclose(spline(fine * unit) / unit, np.sin(fine.clip(0, 6)), atol=2e-3)


def test_a_spline_smooths_noise(rng):
    x = np.linspace(0, 1, 50)
    assert np.abs(fit_spline(x, x + rng.normal(0, 0.1, 50), None)(x) - x).mean() < 0.04


@pytest.mark.parametrize("points", [2, 3, 9, 10, 50])
@pytest.mark.parametrize("direction", [None, "up"])
def test_a_straight_line_stays_straight_on_a_skewed_grid(points, direction):
    x, fine = np.geomspace(1, 1e6, points), np.geomspace(1, 1e6, 300)
    np.testing.assert_allclose(fit_spline(x, 3 * x, direction)(fine), 3 * fine, atol=1e-2)


@pytest.mark.parametrize("points", [1, 2, 6, 50])
@pytest.mark.parametrize(("direction", "sign"), [("up", 1), ("down", -1)])
def test_a_monotonic_spline_is_monotonic_everywhere(rng, points, direction, sign):
    x = np.sort(rng.exponential(size=points))
    spline = fit_spline(x, sign * x + np.sin(9 * x), direction)
    assert (sign * np.diff(spline(np.linspace(-5, 15, 20_000))) > -1e-14).all()


def test_the_trend_is_the_direction_that_fits_best():
    x = np.linspace(0, 1, 30)
    assert (trend(x, (x - 0.3) ** 2), trend(x, (x - 0.7) ** 2)) == ("up", "down")


def test_gaussian_equals_weighted_least_squares_in_any_units(rng, X):
    y, weights, units = X @ [1, -2, 0] + rng.normal(size=300), rng.random(300), np.array([1e-15, 1, 1e15])
    fit, reference = (
        regress(X * units, "regression", y, None, weights),
        sm.WLS(y, sm.add_constant(X), weights).fit(cov_type="HC3", use_t=True),
    )
    np.testing.assert_allclose(fit.estimate * [1, *units], reference.params)
    np.testing.assert_allclose(fit.se * [1, *units], reference.bse)
    np.testing.assert_allclose(fit.p_value, reference.pvalues, rtol=1e-6)
    np.testing.assert_allclose(fit.predict(X * units), reference.fittedvalues)


def test_aic_counts_the_variance(rng, X):
    y = rng.normal(size=300)
    aic = regress(X, "regression", y, None, ONES).statistics["AIC"]
    assert aic == pytest.approx(sm.OLS(y, sm.add_constant(X)).fit().aic + 2)


def test_binomial_equals_logit(rng, X):
    y = (X[:, 0] + rng.logistic(size=300) > 5).astype(float)
    fit, reference = regress(X, "classification", y, None, ONES), sm.Logit(y, sm.add_constant(X)).fit(disp=0)
    np.testing.assert_allclose([fit.estimate, fit.se], [reference.params, reference.bse], rtol=1e-4)
    np.testing.assert_allclose(fit.predict(X), reference.predict())
    assert fit.statistics["AIC"] == pytest.approx(reference.aic)
    assert fit.statistics["Null deviance"] == pytest.approx(-2 * reference.llnull)


def test_separation_is_reported(X):
    with pytest.warns(UserWarning, match="separates the outcomes"):
        fit = regress(X, "classification", (X[:, 0] > 5).astype(float), None, ONES)
    assert np.isnan([fit.se, fit.p_value]).all()


def test_errors_allow_for_groups(rng, X):
    groups, design = rng.integers(30, size=300), sm.add_constant(X)
    y = rng.normal(size=30)[groups] + rng.normal(size=300)
    clustered = {"cov_type": "cluster", "cov_kwds": {"groups": groups}, "use_t": True}
    fit, reference = regress(X, "regression", y, None, ONES, groups), sm.OLS(y, design).fit(**clustered)
    np.testing.assert_allclose([fit.se, fit.p_value], [reference.bse, reference.pvalues])
    fit = regress(X, "classification", 1.0 * (y > 0), None, ONES, groups)
    np.testing.assert_allclose(fit.se, sm.Logit(y > 0, design).fit(disp=0, **clustered).bse, rtol=1e-4)


@pytest.mark.parametrize("groups", [None, np.arange(300) // 3])
def test_a_level_with_one_row_is_as_uncertain_as_that_row(rng, groups):
    alone = (np.arange(300) == 0).astype(float)[:, None]
    fit = regress(alone, "regression", rng.normal(size=300), None, 1 + rng.random(300) / 10, groups)
    assert fit.se[1] == pytest.approx(1, abs=0.15)


def test_the_robust_errors_of_cox_are_those_of_the_infinitesimal_jackknife(rng, X, survival):
    groups, weights = np.arange(300) % 10, 0.5 + rng.random(300)

    def estimate(group, change):
        return regress(X, "survival", *survival, weights * (1 + change * (groups == group))).estimate

    influence = np.array([(estimate(group, 0.01) - estimate(group, -0.01)) / 0.02 for group in range(10)])
    expected = np.sqrt((influence**2).sum(axis=0) * 10 / 9 * 299 / 297)
    np.testing.assert_allclose(regress(X, "survival", *survival, weights, groups).se, expected, rtol=1e-3)


@pytest.mark.parametrize("unit", [1e-20, 1, 1e20])
@pytest.mark.parametrize("points", [1, 2, 50])
def test_a_rounded_curve_is_the_same_line_and_covers_the_rows(rng, points, unit):
    x = np.sort(rng.lognormal(0, 3, points)) * unit
    grid, curve = rounded_curve(np.append(x, np.nan), np.append(3 * x, 7), x, 1)
    assert not np.isin(grid, x).any()
    assert (np.diff(grid[:-1]) > 0).all()
    np.testing.assert_array_equal([grid[-1], curve[-1]], [np.nan, 7])
    if points > 1:
        assert grid[0] < x[0] < x[-1] < grid[-2]
        np.testing.assert_allclose(curve[:-1], 3 * grid[:-1], atol=1e-12 * x[-1])


def test_values_that_many_rows_share_are_not_rounded():
    doses = np.array([0.25, 0.5, 0.75])
    np.testing.assert_array_equal(rounded_curve(doses, doses, doses.repeat(5), 1)[0], doses)


@pytest.mark.parametrize("levels", [None, 8], ids=["continuous", "with duplicates"])
def test_held_out_rows_are_told_from_training_rows(rng, levels):
    for _ in range(20):
        rows = rng.random((800, 3)) if levels is None else rng.integers(levels, size=(800, 3)).astype(float)
        rows[::7, 0] = np.nan
        assert are_held_out(rows[500:], rows[:500])
        for seen in (rows[:500], rows[:50], rows[300:600]):
            assert not are_held_out(seen.astype(np.float32), rows[:500])


def test_cox_equals_statsmodels_and_scikit_survival(X, survival):
    time, event = survival
    fit, reference = regress(X, "survival", time, event, ONES), sm.PHReg(time, X, event).fit()
    np.testing.assert_allclose([fit.estimate, fit.se], [reference.params, reference.bse], rtol=1e-6)
    assert fit.statistics["Residual deviance"] == pytest.approx(-2 * reference.llf)
    curves = CoxPHSurvivalAnalysis().fit(X, Surv.from_arrays(event, time)).predict_survival_function(X)
    np.testing.assert_allclose(fit.predict(X, 4), [curve(4) for curve in curves], rtol=1e-5)
    assert (fit.predict(X, 0.5) == 1).all()


def test_a_weight_in_cox_acts_as_repeated_rows(rng, X, survival):
    times = rng.integers(1, 4, 300)
    repeated = [values.repeat(times, axis=0) for values in (X, *survival, ONES)]
    np.testing.assert_allclose(
        regress(X, "survival", *survival, times).estimate,
        regress(repeated[0], "survival", *repeated[1:]).estimate,
        rtol=1e-6,
    )


@pytest.mark.parametrize("family", ["regression", "classification", "survival"])
def test_constant_and_collinear_columns_get_no_coefficient(X, survival, family):
    time, event = survival
    outcome = (time, event) if family == "survival" else (event.astype(float), None)
    padded = np.column_stack([0.1 * ONES, X, 0 * ONES, X @ [1, 2, 3]])
    fit, plain = regress(padded, family, *outcome, ONES), regress(X, family, *outcome, ONES)
    assert np.isnan(fit.estimate[-6:]).tolist() == [True, False, False, False, True, True]
    np.testing.assert_allclose(fit.estimate[np.isfinite(fit.se)], plain.estimate)
    np.testing.assert_allclose(fit.predict(padded), plain.predict(X))
    assert np.ptp(regress(padded[:, :1], family, *outcome, ONES).predict(padded[:, :1])) == 0
