"""Contrasts against brute force and closed forms."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy.special import expit, logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pdwidget import CompetingRisks, Explainer
from tests.datasets import survival_outcome, trial, untidy

ROWS = trial()
X = ROWS[["age", "dose", "arm"]]
NUMBERS = X.assign(arm=(X.arm == "test").astype(int))


def estimates(ex, *features, **settings):
    return ex.contrasts(*features, bands=False, **settings).to_frame()


def mean_at(predict, rows, weights=None, **values):
    return np.average(predict(rows.assign(**values)), axis=0, weights=weights)


def risk(rows):
    return expit((rows.age - 55) / 30 + (rows.arm == "test") * (rows.dose - 3))


@pytest.fixture(scope="module")
def logistic():
    model = LogisticRegression().fit(NUMBERS, ROWS.died)
    return model, Explainer(model, NUMBERS, ROWS.died, n_jobs=1)


@pytest.mark.parametrize(
    ("kind", "compare"),
    [
        ("difference", np.subtract),
        ("ratio", np.divide),
        ("odds_ratio", lambda to, reference: np.exp(logit(to) - logit(reference))),
    ],
)
def test_each_kind_compares_two_means_over_the_same_rows(logistic, kind, compare):
    model, ex = logistic
    found = estimates(ex, contrast=kind)
    assert found.feature.tolist() == ["age", "dose", "arm"]
    for row in found.itertuples():
        means = [
            mean_at(model.predict_proba, NUMBERS, **{row.feature: at})[1] for at in (row.to, row.reference)
        ]
        assert row.estimate == pytest.approx(compare(*means))
    assert found[["se", "lower", "upper", "p_value"]].isna().all(axis=None)
    assert set(found.contrast) == {kind}


def test_the_default_values():
    rows = X.assign(rare=np.r_[np.zeros(230), np.arange(1, 11)], flag=np.r_[np.ones(235), np.zeros(5)])
    rows["city"] = pd.Categorical([*"zba"] * 79 + [None] * 3, list("zba"))
    found = estimates(Explainer(risk, rows)).set_index("feature")
    assert found.loc["age", ["reference", "to"]].tolist() == pytest.approx(
        np.sort(X.age)[[59, 179]], abs=0.05
    )
    assert found.loc["rare", ["reference", "to"]].tolist() == [0, 6]
    assert found.loc["flag", ["reference", "to"]].tolist() == [0, 1]
    assert found.loc["city", ["reference", "to"]].to_numpy().tolist() == [
        ["z", "b"],
        ["z", "a"],
        ["z", "(missing)"],
    ]


def test_values_keep_their_order_and_one_level_is_the_reference_for_all():
    ex = Explainer(
        lambda rows: rows.age * rows.site, ROWS[["age", "site"]], level_labels={"site": {5: "Oslo"}}
    )
    found = estimates(ex, values={"age": [60, 70, 40, 70], "site": "Oslo"})
    assert found[["reference", "to"]].to_numpy().tolist() == [
        [60, 70],
        [60, 40],
        ["Oslo", "1"],
        ["Oslo", "2"],
    ]
    age, site = ROWS.age.mean(), ROWS.site.mean()
    assert found.estimate.tolist() == pytest.approx([10 * site, -20 * site, -4 * age, -3 * age])


def test_the_compared_values_are_printed_as_they_were_used():
    ex = Explainer(lambda rows: rows.age, X.astype({"age": "float32"}))
    for values, words in [([365.25, 730.5], "730.5 vs 365.25"), ([1997.86, 2002.1], "2002.1 vs 1997.86")]:
        assert ex.contrasts("age", values={"age": values}, bands=False).table().cells.Comparison[0] == words


def test_exposure_gives_the_rate_ratio_and_interval_of_the_model():
    fit = smf.glm("visits ~ age + arm", ROWS, family=sm.families.Poisson(), exposure=ROWS.years).fit()
    (row,) = Explainer(fit, ROWS, exposure="years").contrasts("arm", contrast="ratio").to_frame().itertuples()
    expected = np.exp([fit.params["arm[T.test]"], *fit.conf_int().loc["arm[T.test]"]])
    assert [row.estimate, row.lower, row.upper] == pytest.approx(expected, rel=1e-4)
    assert row.p_value == pytest.approx(fit.pvalues["arm[T.test]"], rel=0.01)


def test_inverse_applies_to_each_row_before_the_contrast():
    model = LinearRegression().fit(NUMBERS, np.log(ROWS.cost))
    ex = Explainer(model, NUMBERS, inverse=np.exp)
    assert estimates(ex, "arm", contrast="ratio").estimate[0] == pytest.approx(np.exp(model.coef_[2]))
    slope = model.coef_[0] * np.exp(model.predict(NUMBERS)).mean()
    assert estimates(ex, "age", contrast="slope").estimate[0] == pytest.approx(slope, rel=1e-5)


def test_groups_and_the_rows_that_compare_them():
    ex = Explainer(risk, X, sample_weight=ROWS.cases)
    for kind, compare in [("difference", np.subtract), ("ratio", np.divide)]:
        found = estimates(ex, values={"dose": [1, 4]}, by="arm", contrast=kind)
        assert found.feature.unique().tolist() == ["age", "dose"]
        own = [
            compare(*(mean_at(risk, part, ROWS.cases[part.index], dose=at) for at in (4, 1)))
            for _, part in X.groupby("arm")
        ]
        dose = found[found.feature == "dose"]
        assert dose.estimate.tolist() == pytest.approx([*own, compare(own[1], own[0])])
        assert dose.group.tolist() == ["control", "test", "test vs control"]
        assert dose.contrast.tolist() == [kind, kind, f"{kind}_between_groups"]


def test_the_difference_between_groups_is_tested_as_the_interaction_is():
    fit = smf.ols("score ~ dose * arm + age", ROWS).fit(cov_type="HC0")
    ex = Explainer(fit, ROWS, n_jobs=1)
    row = ex.contrasts("dose", values={"dose": [1, 2]}, by="arm").to_frame().iloc[-1]
    assert row.estimate == pytest.approx(fit.params["dose:arm[T.test]"])
    assert row.se == pytest.approx(fit.bse["dose:arm[T.test]"], rel=1e-3)
    assert (row.p_value < 0.05) == (not row.lower <= 0 <= row.upper)


def test_the_error_between_groups_includes_that_of_sampling_their_rows():
    """The model is exact, so the groups' slopes differ only by the chance of who is in them."""
    rows = X.assign(y=X.age * X.dose + ROWS.score * 1e-4)
    result = Explainer(smf.ols("y ~ age * dose + arm", rows).fit(), rows).contrasts(
        "dose", contrast="slope", by="arm"
    )
    ages = X.age.groupby(X.arm)
    assert result.to_frame().se[2] == pytest.approx(np.sqrt((ages.var(ddof=0) / ages.size()).sum()), rel=1e-3)


@pytest.mark.parametrize("kind", ["difference", "slope"])
def test_rounding_errors_between_the_groups_of_an_additive_model_get_no_p_value(kind):
    y = ROWS.score + 1000
    ex = Explainer(LinearRegression().fit(NUMBERS, y), NUMBERS, y, n_jobs=1)
    found = ex.contrasts(by="arm", contrast=kind, refits=8).to_frame()
    between = found[found.group == "1 vs 0"]
    assert between.estimate.tolist() == [0, 0]
    assert between.p_value.isna().all()
    assert found.drop(between.index).p_value.notna().all()


def test_every_model_class_and_group_has_its_own_row():
    models = {
        name: LogisticRegression(C=C, max_iter=500).fit(NUMBERS, ROWS.stage)
        for name, C in [("a", 1), ("b", 0.01)]
    }
    found = estimates(Explainer(models, NUMBERS), "dose", values={"dose": [1, 2, 4]}, target="all", by="arm")
    assert len(found) == 2 * 2 * 3 * 3
    for row in found[found.contrast == "difference"].itertuples():
        model, part = models[row.model], NUMBERS[NUMBERS.arm == int(row.group)]
        change = mean_at(model.predict_proba, part, dose=row.to) - mean_at(model.predict_proba, part, dose=1)
        assert row.estimate == pytest.approx(change[list(model.classes_).index(row.target)])


def test_several_horizons_and_causes_give_what_each_gives_alone():
    cause = ROWS.event * (1 + ROWS.died)
    outcomes = {own: np.rec.fromarrays([cause == own, ROWS.time], names="event,time") for own in (1, 2)}
    model = CompetingRisks({own: CoxPHSurvivalAnalysis().fit(NUMBERS, y) for own, y in outcomes.items()})
    ex = Explainer(model, NUMBERS, pd.DataFrame({"time": ROWS.time, "cause": cause}), n_jobs=1)
    asked = {"values": {"dose": [1, 2, 4]}, "by": "arm", "contrast": "ratio", "refits": 3}
    together = ex.contrasts("dose", time=[5, 2], target="all", **asked).to_frame()
    assert together[["target", "time"]].drop_duplicates().to_numpy().tolist() == [
        [1, 2],
        [1, 5],
        [2, 2],
        [2, 5],
    ]
    for (target, time), part in together.groupby(["target", "time"]):
        alone = ex.contrasts("dose", time=time, target=target, **asked).to_frame()
        pd.testing.assert_frame_equal(part.reset_index(drop=True), alone)
    curve = ex.curves("dose", grid={"dose": [1, 2]}, by="arm", time=2, target=1).to_frame().estimate
    assert together.estimate[0] == pytest.approx(curve[1] / curve[0])


def test_simultaneous_intervals_are_wider_than_pointwise_ones():
    y = survival_outcome(NUMBERS.dose - 2)
    ex = Explainer(CoxPHSurvivalAnalysis().fit(NUMBERS, y), NUMBERS, y, n_jobs=1)
    asked = {"time": [0.05, 0.3, 1, 2], "refits": 10}
    pointwise, together = (ex.contrasts("dose", simultaneous=own, **asked) for own in (False, True))
    one, other = pointwise.to_frame(), together.to_frame()
    assert (other.upper - other.lower > 1.05 * (one.upper - one.lower)).all()
    assert ("simultaneous" in together.caption, "simultaneous" in pointwise.caption) == (True, False)


def test_a_slope_is_the_average_marginal_effect_of_statsmodels():
    fit = smf.logit("died ~ age + dose + site + arm", ROWS).fit(disp=0)
    found = Explainer(fit, ROWS, n_jobs=1).contrasts(contrast="slope").to_frame().set_index("feature")
    expected = fit.get_margeff().summary_frame().loc[["age", "dose", "site"]]
    assert found.estimate[expected.index].tolist() == pytest.approx(expected["dy/dx"].tolist(), rel=1e-5)
    assert found.se[expected.index].tolist() == pytest.approx(expected["Std. Err."].tolist(), rel=1e-3)
    assert found.contrast["arm"] == "difference"


def test_a_slope_stays_within_the_range_and_leaves_out_rows_with_no_value():
    rows = X.assign(dose=X.dose.mask(X.age > 70) - X.dose.min())
    ex = Explainer(lambda rows: (rows.dose**1.5).fillna(0), rows, sample_weight=ROWS.cases)
    found = estimates(ex, "dose", contrast="slope", by="arm")
    expected = [
        np.average(1.5 * part.dose**0.5, weights=ROWS.cases[part.index])
        for _, part in rows.dropna().groupby("arm")
    ]
    assert found.estimate[:2].tolist() == pytest.approx(expected, rel=1e-3)
    known = rows.dose.dropna()
    overall = np.average(1.5 * known**0.5, weights=ROWS.cases[known.index])
    assert estimates(ex, "dose", contrast="slope").estimate[0] == pytest.approx(overall, rel=1e-3)


def test_the_slope_of_trees_is_over_a_stated_step():
    model = RandomForestRegressor(5, random_state=0).fit(NUMBERS, ROWS.score)
    result = Explainer(model, NUMBERS).contrasts("age", contrast="slope", bands=False)
    start = (X.age - 5).clip(X.age.min(), X.age.max() - 10)
    expected = mean_at(model.predict, NUMBERS, age=start + 10) - mean_at(model.predict, NUMBERS, age=start)
    assert result.to_frame().estimate[0] == pytest.approx(expected / 10)
    assert "of 10 for age" in result.caption


def test_a_slope_does_not_miss_a_jump_in_a_linear_model():
    fit = smf.ols("y ~ age + I(age > 55)", X.assign(y=X.age / 10 + 5 * (X.age > 55))).fit()
    found = estimates(Explainer(fit, X), contrast="slope")
    assert found.estimate[0] == pytest.approx(0.1 + 5 * X.age.between(50, 60).mean() / 10)


def test_codes_that_a_pipeline_encodes_get_no_slope():
    encoder = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["site"]), remainder="passthrough"
    )
    rows = ROWS[["site", "age"]]
    model = make_pipeline(encoder, LinearRegression()).fit(rows, ROWS.score)
    assert estimates(Explainer(model, rows), contrast="slope").contrast.tolist() == ["difference", "slope"]


def test_a_slope_between_given_values_is_per_unit():
    found = estimates(
        Explainer(lambda rows: rows.age**2, X), "age", contrast="slope", values={"age": [50, 60, 30]}
    )
    assert found.estimate.tolist() == pytest.approx([110, 80])


def test_dummies_and_derived_columns_move_with_their_feature():
    rows = pd.get_dummies(ROWS[["age", "dose", "stage"]], drop_first=True, dtype=int)
    rows = rows.assign(square=rows.age**2, product=rows.age * rows.dose)
    fit = sm.OLS(ROWS.score, sm.add_constant(rows)).fit()
    found = Explainer(fit, sm.add_constant(rows), n_jobs=1).contrasts(contrast="slope", refits=5).to_frame()
    b = fit.params
    age = b["age"] + 2 * b["square"] * rows.age.mean() + b["product"] * rows.dose.mean()
    dose = b["dose"] + b["product"] * rows.age.mean()
    assert found.estimate.tolist() == pytest.approx([age, dose, b["stage_middle"], b["stage_high"]], rel=1e-4)
    assert (found.se > 0).all()


def test_held_out_rows_are_averaged_over_and_the_training_rows_give_the_error():
    train, test = NUMBERS[:160], NUMBERS[160:]
    model = LogisticRegression().fit(train, ROWS.died[:160])
    ex = Explainer(model, test, train=(train, ROWS.died[:160]), n_jobs=1)
    row = ex.contrasts("arm", refits=5).to_frame().iloc[0]
    means = [mean_at(model.predict_proba, test, arm=at)[1] for at in (0, 1)]
    assert row.estimate == pytest.approx(means[1] - means[0])
    assert row.lower < row.estimate < row.upper


@pytest.mark.parametrize("unit", [1e-30, 1e30])
def test_units_change_nothing(unit):
    rows, _ = untidy(gaps=False)
    plain = estimates(Explainer(lambda own: np.sin(own["size"]), rows), "size", contrast="slope")
    scaled = Explainer(lambda own: unit * np.sin(own["size"] / unit), rows.assign(size=rows["size"] * unit))
    assert estimates(scaled, "size", contrast="slope").estimate[0] == pytest.approx(
        plain.estimate[0], rel=1e-5
    )


def test_a_ratio_needs_positive_means():
    ex = Explainer(lambda rows: rows.age - 50, X)
    with pytest.warns(UserWarning, match="two positive means.*'age'"):
        assert estimates(ex, contrast="ratio").estimate.isna().tolist() == [True, False, False]
    with pytest.raises(ValueError, match="two positive means"):
        estimates(ex, "age", contrast="ratio")


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"contrast": "odds ratio"}, "Did you mean 'odds_ratio'"),
        ({"contrast": "ratio", "scale": "logodds"}, "arbitrary. Use 'difference', 'slope'"),
        ({"contrast": "odds_ratio", "scale": "odds"}, "only a probability has odds"),
        ({"values": [40, 60]}, r"values must be \{feature"),
        ({"values": {"agee": [40, 60]}}, "Did you mean 'age'"),
        ({"values": {"age": 40}}, "needs a reference and at least one other"),
        ({"values": {"age": [40, 40.0]}}, "needs a reference and at least one other"),
        ({"values": {"age": [40, "old"]}}, "must hold numbers"),
        ({"values": {"age": [40, None]}}, "missing value, which the model does not take"),
        ({"time": [1, 2]}, "time applies to survival models"),
        ({"time": []}, "0 horizons"),
        ({"time": [1, -1]}, "0 or more"),
    ],
)
def test_bad_arguments_are_named(logistic, asked, message):
    with pytest.raises((ValueError, TypeError), match=message):
        logistic[1].contrasts(**asked)


def test_other_refusals():
    with pytest.raises(ValueError, match=r"need y.*bands=False"):
        Explainer(risk, X).contrasts()
    with pytest.raises(ValueError, match=r"constant.*values="):
        estimates(Explainer(risk, X.assign(dose=2)), "dose")
    with pytest.raises(ValueError, match="limit is 20,000"):
        estimates(Explainer(dict.fromkeys("abcdefgh", risk), X), values={"age": range(1000)}, by="arm")


@pytest.mark.parametrize(("kind", "compare"), [("difference", np.subtract), ("ratio", np.divide)])
def test_at_sets_a_column_in_every_row_and_compares_its_values(kind, compare):
    weights = np.arange(len(X)) % 3
    ex = Explainer(risk, X, sample_weight=weights)
    found = estimates(ex, "arm", values={"arm": ["control", "test"]}, at={"dose": [1, 4]}, contrast=kind)
    low, high = (
        compare(*(mean_at(risk, X, weights, dose=dose, arm=arm) for arm in ("test", "control")))
        for dose in (1, 4)
    )
    assert found.group.tolist() == ["dose = 1", "dose = 4", "dose = 4 vs dose = 1"]
    assert found.contrast.tolist() == [kind, kind, f"{kind}_between_groups"]
    np.testing.assert_allclose(found.estimate, [low, high, compare(high, low)])


def test_at_with_by_compares_values_within_groups_and_groups_at_each_value():
    result = Explainer(risk, X).contrasts(
        "age", values={"age": [40, 70]}, at={"dose": [1, 4]}, by="arm", bands=False
    )
    by_hand = {
        f"{arm}, dose = {dose}": mean_at(risk, rows, dose=dose, age=70)
        - mean_at(risk, rows, dose=dose, age=40)
        for arm, rows in X.groupby("arm", observed=True)
        for dose in (1, 4)
    }
    names = list(by_hand)
    pairs = [(names[later], names[first]) for later, first in [(2, 0), (3, 1), (1, 0), (3, 2)]]
    by_hand |= {f"{later} vs {first}": by_hand[later] - by_hand[first] for later, first in pairs}
    assert dict(result.to_frame()[["group", "estimate"]].to_numpy()) == pytest.approx(by_hand)
    assert result.table().to_frame()["arm, Set for everyone"].tolist() == list(by_hand)
    assert "with every row set to dose = 1 and to dose = 4" in result.caption


def test_the_comparison_of_two_values_of_at_is_a_linear_models_interaction():
    rows = NUMBERS.assign(y=NUMBERS.arm * NUMBERS.dose + np.random.default_rng(0).normal(size=len(X)))
    model = smf.ols("y ~ age + arm * dose", rows).fit()
    slope = Explainer(model, rows).contrasts("dose", contrast="slope", at="arm").to_frame().iloc[-1]
    expected = [model.params["arm:dose"], model.bse["arm:dose"], *model.conf_int().loc["arm:dose"]]
    assert slope[["estimate", "se", "lower", "upper"]].tolist() == pytest.approx(expected, rel=1e-6)


def test_the_column_that_at_sets_has_no_contrast():
    ex = Explainer(risk, X)
    assert set(estimates(ex, at="arm").feature) == {"age", "dose"}
    with pytest.warns(UserWarning, match="no contrast of 'arm' while it is set"):
        assert set(estimates(ex, ["arm", "age"], at="arm").feature) == {"age"}
    with pytest.raises(ValueError, match="no contrast of 'arm' while it is set"):
        estimates(ex, "arm", at="arm")
