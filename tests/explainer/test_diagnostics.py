"""Observed and predicted means, against pandas, SciPy, statsmodels, scikit-survival and planted truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import special, stats
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, PoissonRegressor, QuantileRegressor
from sklearn.svm import LinearSVC
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.nonparametric import cumulative_incidence_competing_risks, kaplan_meier_estimator
from sksurv.util import Surv

from pdwidget import CompetingRisks, Explainer
from pdwidget.data import bins
from pdwidget.explainer import explore
from pdwidget.explainer.settings import Settings
from tests import datasets
from tests.charts.rendering import marks, texts

close = np.testing.assert_allclose


def members(table, column):
    """The rows of each line of a table, read from its `bin` or `level`."""
    for line in table.itertuples():
        if line.level == "(missing)":
            yield column.isna().to_numpy()
        elif pd.isna(line.bin):
            yield (column.astype(str) == line.level).to_numpy()
        else:
            ends = {part[0]: float(part[2:]) for part in line.bin.split(", ")}
            yield column.between(ends.get(">", -np.inf), ends.get("≤", np.inf), "right").to_numpy()


@pytest.fixture(scope="module")
def houses():
    X, y = datasets.untidy(600)
    return HistGradientBoostingRegressor(max_iter=8).fit(X, y), X, y


@pytest.fixture(scope="module")
def trial():
    rows = datasets.trial(600)
    return rows, rows[["age", "dose", "site"]]


@pytest.mark.parametrize("feature", ["size", "city", "count", "ratio"])
def test_every_row_is_in_one_bin_with_its_weight_outcome_and_prediction(houses, feature, monkeypatch):
    monkeypatch.setattr(bins, "CUT_ROWS", 400)
    model, X, y = houses
    weights = np.random.default_rng(0).integers(0, 4, len(X))
    table = Explainer(model, X, y, sample_weight=weights, sample=50).diagnostics(feature).to_frame()
    rows, predicted = [own & (weights > 0) for own in members(table, X[feature])], model.predict(X)
    assert (np.sum(rows, axis=0) == (weights > 0)).all()
    assert ("(missing)" in set(table["level"])) == X[feature].isna().any()
    close(table[["rows", "weight"]], [(own.sum(), weights[own].sum()) for own in rows])
    close(table.observed, [np.average(y[own], weights=weights[own]) for own in rows])
    close(table.predicted, [np.average(predicted[own], weights=weights[own]) for own in rows])


def test_partial_dependence_is_at_each_bins_value_and_the_interval_is_students(houses):
    model, X, y = houses
    table = Explainer(model, X, y).diagnostics("size", bins=4, level=0.9).to_frame()
    close(table.partial, [model.predict(X.assign(size=value)).mean() for value in table.value])
    expected = [stats.ttest_1samp(y[own], 0).confidence_interval(0.9) for own in members(table, X["size"])]
    close(table[["lower", "upper"]], expected)
    assert len(table) == 4
    assert not set(table.value) & set(X["size"])


def test_a_mean_far_from_zero_keeps_its_interval(houses):
    model, X, y = houses
    near, far = (Explainer(model, X, y - shift).diagnostics("city").to_frame() for shift in (0, 1e9))
    close(far.upper - far.lower, near.upper - near.lower, rtol=1e-4)


def test_the_enlarged_panel_has_the_same_points(houses):
    ex = Explainer(*houses)
    table, drawn = (
        ex.diagnostics("ratio", by="city").to_frame(),
        explore.observed(ex.state, "ratio", Settings(by="city")),
    )
    close(table[["value", "observed", "lower"]].T, [drawn.values, drawn.estimate, drawn.lower])


def test_a_share_has_wilsons_interval_and_odds_are_those_of_the_mean_probability(trial):
    rows, X = trial
    model = LogisticRegression().fit(X, rows.outcome)
    ex = Explainer(model, X, rows.outcome)
    table = ex.diagnostics("age", target="alive").to_frame()
    tests = [
        stats.binomtest(int((1 - rows.died[own]).sum()), int(own.sum())) for own in members(table, X.age)
    ]
    close(
        table[["observed", "lower", "upper"]],
        [(own.statistic, *own.proportion_ci(method="wilson")) for own in tests],
    )
    columns = ["observed", "lower", "upper", "predicted"]
    odds = ex.diagnostics("age", target="alive", scale="odds").to_frame()
    close(odds[columns], table[columns] / (1 - table[columns]))


def test_a_rate_is_events_over_exposure_with_at_least_the_exact_poisson_interval(trial):
    rows, X = trial
    counts = rows.visits.where(X.site != 5, 0)
    model = PoissonRegressor().fit(X, counts / rows.years, sample_weight=rows.years)
    found = Explainer(model, X, counts, exposure=rows.years).diagnostics("site")
    table, events, years = found.to_frame(), counts.groupby(X.site).sum(), rows.years.groupby(X.site).sum()
    close(table[["weight", "observed"]].T, [years, events / years])
    close(table.predicted, (rows.years * model.predict(X)).groupby(X.site).sum() / years)
    exact = stats.chi2.ppf(0.975, 2 * events + 2) / 2 / years.to_numpy()
    assert (table.upper[:2] > exact[:2]).all()  # the counts are overdispersed
    close(table.loc[2, ["lower", "upper"]].astype(float), [0, exact[2]])
    assert "bars show the exposure in each bin" in found.caption


def test_rows_that_belong_together_have_a_cluster_robust_interval():
    rng = np.random.default_rng(0)
    patient = np.arange(400) // 4
    X, y = pd.DataFrame({"arm": patient % 2}), rng.normal(size=100)[patient] + rng.normal(size=400) / 3
    table = Explainer(LinearRegression().fit(X, y), X, y, groups=patient).diagnostics().to_frame()
    own = patient % 2 == 1
    fit = sm.OLS(y[own], np.ones(200)).fit(cov_type="cluster", cov_kwds={"groups": patient[own]}, use_t=True)
    close(table.loc[1, ["lower", "upper"]].astype(float), fit.conf_int()[0])


def test_survival_is_kaplan_meier_with_greenwoods_log_log_interval(trial):
    rows, X = trial
    y = Surv.from_arrays(rows.event, rows.time)
    model = CoxPHSurvivalAnalysis().fit(X, y)
    ex, survival = Explainer(model, X, y), np.array([own(4) for own in model.predict_survival_function(X)])
    table, risk, hazard = (
        ex.diagnostics("site", time=4, scale=s).to_frame() for s in ("surv", "risk", "cumhaz")
    )
    for at, own in enumerate(members(table, X.site)):
        times, curve, ends = kaplan_meier_estimator(y["event"][own], y["time"][own], conf_type="log-log")
        expected = [*np.vstack([curve, ends])[:, times <= 4][:, -1], survival[own].mean()]
        close(table.loc[at, ["observed", "lower", "upper", "predicted"]].astype(float), expected)
    close(
        risk[["observed", "lower", "upper", "predicted"]],
        1 - table[["observed", "upper", "lower", "predicted"]],
    )
    close(hazard.predicted, -np.log(table.predicted))
    early = ex.diagnostics("site", time=0.01).to_frame()
    assert (early.observed == 1).all()
    assert early.lower.between(0.95, 0.99).all()
    with pytest.raises(ValueError, match="cannot be observed on 'hazard'"):
        ex.diagnostics(scale="hazard")


def test_competing_risks_are_aalen_johansen():
    X, y = datasets.competing(500)
    X["noise"] = (X.noise > 0).astype(int)
    fits = {
        cause: CoxPHSurvivalAnalysis().fit(X, Surv.from_arrays(y.cause == cause, y.time)) for cause in (1, 2)
    }
    table = Explainer(CompetingRisks(fits), X, y).diagnostics("noise", target=2, time=0.5).to_frame()
    for at, own in enumerate(members(table, X.noise)):
        times, curves, ends = cumulative_incidence_competing_risks(
            y.cause[own], y.time[own], conf_type="log-log"
        )
        last = np.flatnonzero(times <= 0.5)[-1]
        close(table.observed[at], curves[2, last])
        close(table.loc[at, ["lower", "upper"]].astype(float), ends[2, :, last], atol=0.003)


def test_a_right_quantile_model_agrees_although_the_quantile_of_y_is_far_higher():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"wide": rng.normal(size=500), "side": rng.integers(0, 2, 500)})
    y = 10 * X.wide + rng.normal(size=500)
    found = Explainer(QuantileRegressor(quantile=0.9, alpha=0).fit(X, y), X, y).diagnostics("side")
    table = found.to_frame()
    assert table.predicted.between(table.lower, table.upper).all()
    assert (table.upper - table.lower < 1).all()
    assert found.misfit.p_value[0] > 0.05


def test_training_rows_models_and_groups_each_have_their_own_numbers(houses):
    model, X, y = houses
    models = {"boosted": model, "flat": lambda rows: np.full(len(rows), 0.5)}
    held_out = X[400:].dropna()
    found = Explainer(models, held_out, y[held_out.index], train=(X[:400], y[:400])).diagnostics(
        "ratio", by="city"
    )
    table = found.to_frame().query("model == 'boosted' and group == 'e'")
    for name, rows in (("X", held_out), ("train", X[:400])):
        own, rows = table[table["data"] == name], rows[rows.city == "e"]
        close(own.observed, [y[rows.index][at].mean() for at in members(own, rows.ratio)])
        close(own.predicted, [model.predict(rows[at]).mean() for at in members(own, rows.ratio)])
        assert own.rows.sum() == len(rows)
    words = texts(found.to_vegalite())
    assert {"ratio (held-out rows)", "ratio (training rows)", "Mean prediction · flat · city: e"} <= set(
        words
    )
    assert words.count("Observed · city: e") == 1


def test_misfit_finds_a_missed_bend_in_an_unimportant_feature_and_a_column_left_out():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(2000, 4)), columns=["big", "small", "bent", "omitted"])
    y = 5 * X.big + X.small + X.bent**2 + X.omitted + rng.normal(size=2000)
    ex = Explainer(LinearRegression().fit(X.iloc[:, :3], y), X, y)
    assert ex.diagnostics(nvars=1).features == ["big"]
    found = ex.diagnostics(nvars=2, order="misfit")
    assert found.verdict == "Observed and predicted differ beyond chance along bent."
    assert found.features[0] == "bent"
    omitted = ex.diagnostics("omitted")
    assert omitted.misfit.p_value[0] < 1e-9
    assert omitted.to_frame().partial.isna().all()


@pytest.mark.parametrize("family", ["normal", "rare"])
def test_a_right_model_is_seldom_accused_even_with_small_levels_and_weights(family):
    rng = np.random.default_rng(0)
    shares = 1 / np.arange(1, 16) ** 1.5
    X = pd.DataFrame({f"f{at}": rng.choice(15, 1500, p=shares / shares.sum()) for at in range(100)})
    X["x"] = rng.normal(size=1500)

    def truth(rows):
        return rows.x.to_numpy() if family == "normal" else special.expit(rows.x.to_numpy() - 3.5)

    y = rng.normal(truth(X)) if family == "normal" else rng.binomial(1, truth(X))
    ex = Explainer(truth, X, y, categorical=list(X)[:-1], sample_weight=rng.uniform(1, 3, 1500), sample=20)
    p_values = ex.diagnostics(list(X)[:-1]).misfit.p_value
    assert (p_values < 0.05).mean() <= 0.1
    assert p_values.min() > 1e-4


def test_the_chart_draws_each_interval_and_bar(houses):
    found = Explainer(*houses).diagnostics(["ratio", "city"])
    drawn = [
        mark["items"] for mark in marks(found.to_vegalite(theme="manuscript")) if mark["marktype"] == "rule"
    ]
    items = [item for own in drawn for item in own]
    bars = [item["y2"] for item in items if item.get("opacity") == 0.22]
    assert len(bars) == len(found.to_frame()) == sum(item.get("opacity") == 0.7 for item in items)


def test_refusals_name_the_cause(trial):
    rows, X = trial
    model = LinearSVC().fit(X, rows.died)
    with pytest.raises(ValueError, match="needs y"):
        Explainer(model, X).diagnostics()
    with pytest.raises(ValueError, match="only a score"):
        Explainer(model, X, rows.died).diagnostics()
    with pytest.raises(ValueError, match="bins"):
        Explainer(model, X, rows.died).diagnostics(bins=1)


def test_rows_at_a_level_that_the_grid_leaves_out_join_no_bin(houses):
    _, X, y = houses
    drawn = explore.observed(Explainer(*houses).state, "city", Settings(grid={"city": ["e", None]}))
    close(drawn.estimate, [y[X.city == "e"].mean(), y[X.city.isna()].mean()])
    drawn = explore.observed(Explainer(*houses).state, "city", Settings(grid={"city": [None]}))
    close(drawn.estimate, y[X.city.isna()].mean())
