import pickle
import warnings

import cloudpickle
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv
from statsmodels.miscmodels.ordinal_model import OrderedModel

from pdwidget import Explainer
from tests.datasets import trial
from tests.oracle import assert_close, assert_exact, brute_ice, relative_hazard, survival_at

df = trial()
RIGHT = "bs(age, df=4) * arm + dose:age + C(site) + np.log(dose)"
PLAIN = "age + dose + arm"
VARIABLES = ["age", "dose", "arm", "site"]
families, links = sm.families, sm.families.links


def quietly(fit):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return fit()


MEANS = {
    "ols": lambda: smf.ols(f"score ~ {RIGHT}", df).fit(),
    "wls": lambda: smf.wls(f"score ~ {RIGHT}", df, weights=df.cases).fit(),
    "quantile": lambda: smf.quantreg(f"score ~ {RIGHT}", df).fit(0.25),
    "gamma": lambda: smf.glm(f"cost ~ {RIGHT}", df, family=families.Gamma(links.Log())).fit(),
    "inverse link": lambda: smf.glm(f"cost ~ {RIGHT}", df, family=families.Gamma()).fit(),
    "share": lambda: smf.logit(f"share ~ {RIGHT}", df).fit(disp=0),
    "poisson": lambda: smf.poisson(f"visits ~ {RIGHT}", df).fit(disp=0),
    "negative binomial": lambda: smf.negativebinomial(f"visits ~ {RIGHT}", df).fit(maxiter=500, disp=0),
    "gee": lambda: smf.gee(f"score ~ {RIGHT}", "patient", df, cov_struct=sm.cov_struct.Exchangeable()).fit(),
    "mixed": lambda: smf.mixedlm(f"score ~ {RIGHT}", df, groups="patient").fit(),
}
BINARY = {
    "logit": lambda: smf.logit(f"died ~ {RIGHT}", df).fit(disp=0),
    "probit": lambda: smf.probit(f"died ~ {RIGHT}", df).fit(disp=0),
    "binomial": lambda: smf.glm(f"died ~ {RIGHT}", df, family=families.Binomial()).fit(),
    "cloglog": lambda: smf.glm(f"died ~ {RIGHT}", df, family=families.Binomial(links.CLogLog())).fit(),
    "gee": lambda: smf.gee(f"died ~ {RIGHT}", "patient", df, family=families.Binomial()).fit(),
}


@pytest.mark.parametrize("name", MEANS)
def test_a_formula_has_panels_for_its_raw_variables_on_the_linear_route(name):
    model = quietly(MEANS[name])
    ex = Explainer(model, df)
    assert list(ex.capabilities.features) == VARIABLES
    assert_exact(ex, model.predict, df, "linear")


@pytest.mark.parametrize("name", BINARY)
def test_a_binary_model_is_a_classifier(name):
    model = BINARY[name]()
    ex = Explainer(model, df, df.died)
    assert_exact(ex, model.predict, df, "linear", scale="prob")
    assert_exact(ex, lambda X: 1 - model.predict(X), df, "linear", features=["age"], target=0)
    assert_exact(
        ex, lambda X: model.predict(X, which="linear"), df, "linear", features=["age"], scale="score"
    )


def test_the_link_scale_is_the_linear_predictor():
    model = MEANS["poisson"]()
    assert_exact(Explainer(model, df), lambda X: model.predict(X, which="linear"), df, "linear", scale="link")


@pytest.mark.parametrize(("left", "first"), [("outcome", "alive"), ("I(died > 0)", False)])
def test_a_binomial_formula_predicts_its_first_level_and_says_so(left, first):
    model = smf.glm(f"{left} ~ {PLAIN}", df, family=families.Binomial()).fit()
    ex = Explainer(model, df)
    assert ex.curves("age").to_frame().target[0] == first
    assert_exact(ex, model.predict, df, "linear", target=first)
    assert model.predict(df).mean() == pytest.approx(1 - df.died.mean())


@pytest.mark.parametrize("by_formula", [True, False])
def test_multinomial_classes_keep_their_own_labels(by_formula):
    X = sm.add_constant(df[["age", "dose"]])
    model = smf.mnlogit("grade ~ age * dose", df) if by_formula else sm.MNLogit(df.grade, X)
    model, X = model.fit(disp=0), df if by_formula else X
    for place, label in enumerate([1, 2, 3]):
        assert_exact(Explainer(model, X), lambda X, k=place: model.predict(X)[k], X, "linear", target=label)


@pytest.mark.parametrize("distribution", ["logit", "probit"])
def test_ordered_classes(distribution):
    model = OrderedModel.from_formula("stage ~ age * arm + dose", df, distr=distribution)
    model = model.fit(method="bfgs", disp=0)
    for place, label in enumerate(["low", "middle", "high"]):
        assert_exact(Explainer(model, df), lambda X, k=place: model.predict(X)[k], df, "linear", target=label)


@pytest.mark.parametrize("named_fit", [True, False])
@pytest.mark.parametrize("given", ["frame", "frame with const", "array", "array with const"])
def test_a_fit_by_arrays_takes_x_with_or_without_its_constant(named_fit, given):
    X = df[["age", "dose"]]
    exog = sm.add_constant(X)
    model = sm.Logit(df.died, exog if named_fit else exog.to_numpy()).fit(disp=0)
    table = exog if "const" in given else X
    ex = Explainer(model, table if "frame" in given else table.to_numpy())
    assert len(ex.capabilities.features) == 2
    curves = ex.curves(list(ex.capabilities.features)[:1], grid=5)
    expected = brute_ice(model.predict, exog, "age", curves.to_frame().value).mean(axis=0)
    assert curves.route == "linear"
    assert_close(curves.panels[0].lines[0].estimate, expected)


def test_columns_are_matched_by_name_and_levels_by_value():
    model = MEANS["ols"]()
    other = df[df.columns[::-1]].astype({"arm": pd.CategoricalDtype(["test", "unused", "control"])})
    for feature in VARIABLES:
        found, clean = (Explainer(model, X).ice(feature) for X in (other, df))
        assert_close(found[clean.columns], clean)


def test_a_factor_of_two_variables_is_predicted():
    model = smf.ols("score ~ I(dose / age) + arm", df).fit()
    assert_exact(Explainer(model, df), model.predict, df, "predict")


def test_a_formula_with_quoted_names_and_the_programs_own_function():
    def capped(values, most=60):
        return np.minimum(values, most)

    table = df.rename(columns={"dose": "dose (mg)"})
    model = smf.ols("score ~ capped(age) * Q('dose (mg)') + C(arm, Sum) + center(age)", table).fit()
    assert_exact(Explainer(model, table), model.predict, table, "linear")


def test_formulaic_as_the_engine(monkeypatch):
    monkeypatch.setattr("statsmodels.formula.options.formula_engine", "formulaic")
    model = smf.logit(f"died ~ {RIGHT}", df).fit(disp=0)
    assert_exact(Explainer(model, df), model.predict, df, "linear")


def test_a_parsed_formula_can_be_sent_to_a_worker():
    from pdwidget.models.adapters import adapt

    adapter = adapt(MEANS["ols"]())
    X = df[adapter.column_names]
    assert_close(pickle.loads(cloudpickle.dumps(adapter.design))(X), adapter.model.exog)


def survival(model, time, kind="surv"):
    """statsmodels gives the hazard just before an event time, so the next one has Breslow's for `time`."""
    later = df.time.where((df.time > time) & (df.event > 0))
    if model.model.strata is None:
        return lambda X: model.predict(np.full(len(X), later.min()), X, pred_type=kind).predicted_values
    first = later.groupby(df.site).min()
    return lambda X: (
        model.predict(first[X.site].to_numpy(), X, X.site.to_numpy(), pred_type=kind).predicted_values
    )


@pytest.mark.parametrize("strata", [None, "site"])
def test_phreg(strata):
    model = smf.phreg(
        "time ~ bs(age, df=3) + dose * arm", df, status="event", strata=strata, ties="efron"
    ).fit()
    ex = Explainer(model, df)
    assert_exact(ex, survival(model, 4.0), df, "linear", time=4.0)
    assert_exact(ex, survival(model, 4.0, "cumhaz"), df, "linear", time=4.0, scale="cumhaz")
    hazard = relative_hazard(survival(model, 0, "lhr"), df)
    assert_exact(ex, hazard, df, "linear", scale="hazard", features=["age", "dose", "arm"])


def test_phreg_has_the_curves_of_scikit_survival_up_to_the_last_event():
    X, time = df[["age", "dose"]], np.ceil(df.time)
    model = sm.PHReg(time, X, df.event).fit()
    other = CoxPHSurvivalAnalysis().fit(X, Surv.from_arrays(df.event, time))
    for at in (1, 3, time.max()):
        assert_exact(Explainer(model, X), survival_at(other, at), X, "linear", time=at, tolerance=1e-5)


def test_phreg_with_entries_at_event_times_has_its_own_risk_sets():
    time = np.ceil(df.time) + 1
    model = sm.PHReg(time, df[["age"]], df.event, entry=time // 2).fit()
    ex, (times, hazards, _) = Explainer(model, df), model.baseline_cumulative_hazard[0]
    table = ex.curves("age", grid={"age": [0]}, scale="cumhaz", time=times[2], bands="analytic").to_frame()
    assert_close(table.estimate, hazards[3:4])


def test_another_model_is_only_called():
    model = smf.rlm(f"score ~ {PLAIN}", df).fit()
    assert_exact(Explainer(model, df), model.predict, df, "predict")


def test_a_model_without_its_data_still_predicts():
    for model, X in [
        (BINARY["logit"](), df),
        (sm.OLS(df.score, sm.add_constant(df[["age", "dose"]])).fit(), df),
    ]:
        expected = Explainer(model, X).ice("age")
        model.remove_data()
        assert_close(Explainer(model, X).ice("age"), expected)


def test_a_model_that_is_not_fitted():
    with pytest.raises(ValueError, match=r"results that OLS.fit\(\) returns"):
        Explainer(smf.ols("score ~ age", df), df)


def test_a_formula_is_not_evaluated_again_for_each_grid_point():
    cells = []

    def counted(values):
        cells.append(len(values))
        return np.log(values)

    model = smf.glm("visits ~ counted(age) * dose", df, family=families.Poisson()).fit()
    ex = Explainer(model, df)
    ex.curves("dose", grid=3)
    cells.clear()
    ex.curves("age", grid=50, bands="analytic")
    assert 0 < sum(cells) < 3 * len(df)
