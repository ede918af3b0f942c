import warnings

import lifelines
import numpy as np
import pytest

from pdwidget import Explainer
from tests.datasets import trial
from tests.oracle import assert_close, assert_exact, brute_ice

df = trial(160)[["patient", "age", "dose", "arm", "site", "cases", "time", "event"]]
df["entry"] = df.time * np.linspace(0, 0.5, len(df))
numbers = df[["age", "dose", "site", "time", "event"]]
FORMULA = "bs(age, df=3) + dose * arm + C(site)"
TIME = df.time.sort_values().iloc[80]


def fitted(model, table=df, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return model.fit(table, "time", "event", **options), table


def survival(model, time):
    return lambda X: model.predict_survival_function(X, times=[time]).iloc[0][X.index]


Cox = lifelines.CoxPHFitter
COX = {
    "plain": lambda: fitted(Cox(), numbers),
    "formula": lambda: fitted(Cox(), formula=FORMULA),
    "stratum": lambda: fitted(Cox(), numbers, strata="site"),
    "strata": lambda: fitted(Cox(), formula="np.log(dose) * age", strata=["site", "arm"]),
    "penalty": lambda: fitted(Cox(penalizer=np.array([0.1, 0.3, 0]), l1_ratio=0.2), numbers),
    "weights": lambda: fitted(Cox(), formula="age + arm", weights_col="cases"),
    "clusters": lambda: fitted(Cox(), formula="age + arm", cluster_col="patient"),
    "entry": lambda: fitted(Cox(), formula="age + arm", entry_col="entry"),
}
SMOOTH = {
    "weibull": lambda: fitted(lifelines.WeibullAFTFitter(), formula=FORMULA),
    "ancillary": lambda: fitted(lifelines.WeibullAFTFitter(), formula="age", ancillary="dose"),
    "log-normal": lambda: fitted(lifelines.LogNormalAFTFitter(), numbers),
    "log-logistic": lambda: fitted(lifelines.LogLogisticAFTFitter(penalizer=0.1), numbers, ancillary=True),
    "gamma": lambda: fitted(
        lifelines.GeneralizedGammaRegressionFitter(),
        regressors={"mu_": "dose + arm", "sigma_": "1", "lambda_": "1"},
    ),
    "piecewise": lambda: fitted(lifelines.PiecewiseExponentialRegressionFitter([1.5, 5]), numbers),
    "spline cox": lambda: fitted(Cox("spline", n_baseline_knots=3), formula="dose + arm"),
    "piecewise cox": lambda: fitted(Cox("piecewise", breakpoints=[1.5, 5]), formula="dose + arm"),
}


def weights_of(model, X):
    return X.cases if getattr(model, "weights_col", None) else None


@pytest.mark.parametrize("name", COX)
def test_cox(name):
    model, X = COX[name]()
    ex = Explainer(model, X, sample_weight=weights_of(model, X))
    settings = {"grid": 3, "weights": weights_of(model, X)}
    assert_exact(ex, survival(model, TIME), X, "linear", time=TIME, **settings)
    assert_exact(ex, model.predict_partial_hazard, X, "linear", features=["age"], scale="hazard", **settings)


@pytest.mark.parametrize("name", SMOOTH)
def test_a_parametric_model_is_exact_between_the_observed_times(name):
    model, X = SMOOTH[name]()
    ex = Explainer(model, X)
    assert_exact(ex, survival(model, 3.333), X, "linear", time=3.333, grid=3)
    rmst = ex.ice("dose", scale="rmst", time=7.77, grid=2).iloc[:3]

    def area(rows):
        edges = np.concatenate([[0], np.geomspace(1e-6, 7.77, 4000)])
        return np.diff(edges) @ model.predict_survival_function(rows, times=(edges[1:] + edges[:-1]) / 2)

    assert_close(rmst, brute_ice(area, X.iloc[:3], "dose", rmst.columns), 1e-5)


@pytest.mark.parametrize("name", ["weibull", "spline cox", "piecewise cox"])
def test_a_parametric_models_relative_hazard_is_the_ratio_of_its_hazards(name):
    model, X = SMOOTH[name]()
    ice = Explainer(model, X).ice("dose", scale="hazard", grid=3)
    hazards = brute_ice(
        lambda X: model.predict_cumulative_hazard(X, times=[2]).iloc[0], X, "dose", ice.columns
    )
    assert_close(ice / ice.iloc[0, 0], hazards / hazards[0, 0])


@pytest.mark.parametrize("name", ["ancillary", "log-normal"])
def test_hazards_that_are_not_proportional_have_no_relative_hazard(name):
    with pytest.raises(ValueError, match="'hazard' does not apply"):
        Explainer(*SMOOTH[name]()).curves("age", scale="hazard")


def test_a_stratified_spline_model():
    model, X = fitted(Cox("spline", n_baseline_knots=2), formula="dose + age", strata="arm")
    assert_exact(Explainer(model, X), survival(model, 3.333), X, "predict", time=3.333, grid=3)


def test_aalens_additive_model():
    model, X = fitted(lifelines.AalenAdditiveFitter(), formula="age + arm")
    time = model.cumulative_hazards_.index[20]
    assert_exact(
        Explainer(model, X), lambda X: model.predict_survival_function(X).loc[time], X, "predict", time=time
    )


def time_varying(**options):
    model = lifelines.CoxTimeVaryingFitter()
    return model.fit(df, "event", "entry", "time", id_col="patient", formula="age + dose * arm", **options)


def test_a_time_varying_model_gives_its_relative_hazard():
    model = time_varying()
    ex = Explainer(model, df)
    assert ex.curves("age").to_frame().scale[0] == "hazard"
    assert_exact(ex, model.predict_partial_hazard, df, "linear")
    with pytest.raises(ValueError, match="relative hazards only"):
        ex.curves("age", scale="surv")


def test_names_with_dots_and_spaces():
    table = df.rename(columns={"dose": "ph.dose", "arm": "the arm"})
    model, X = fitted(Cox(), table, formula="ph.dose * C(`the arm`) + np.sqrt(age)")
    assert_exact(Explainer(model, X), survival(model, TIME), X, "linear", time=TIME, grid=3)


def test_a_later_fit_changes_nothing():
    model, X = COX["plain"]()
    ex, expected = Explainer(model, X), Explainer(model, X).ice("age")
    fitted(model, X.iloc[:80])
    assert_close(ex.ice("age"), expected)


def test_models_that_cannot_be_explained():
    with pytest.raises(ValueError, match="not fitted"):
        Explainer(Cox(), df)
    with pytest.raises(TypeError, match="no covariates"):
        Explainer(lifelines.KaplanMeierFitter().fit(df.time, df.event), df)
