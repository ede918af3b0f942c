import warnings

import autograd.numpy as anp
import lifelines
import numpy as np
import pandas as pd
import pytest

from pdwidget import Explainer
from pdwidget.data.table import Table
from pdwidget.models.adapters import adapt
from tests.datasets import trial
from tests.oracle import assert_close, assert_exact, brute_ice, relative_hazard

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
    "spline cox": lambda: fitted(Cox("spline", n_baseline_knots=2), formula="dose + arm"),
    "piecewise cox": lambda: fitted(Cox("piecewise", breakpoints=[1.5, 5]), formula="dose + arm"),
}


def weights_of(model, X):
    return X.cases if getattr(model, "weights_col", None) else None


@pytest.mark.parametrize("name", COX)
def test_cox(name):
    model, X = COX[name]()
    ex = Explainer(model, X)
    settings = {"grid": 3, "weights": weights_of(model, X)}
    if name != "entry":
        assert_exact(ex, survival(model, TIME), X, "linear", time=TIME, **settings)
    hazard = relative_hazard(model.predict_log_partial_hazard, X, settings["weights"])
    assert_exact(ex, hazard, X, "linear", features=["age"], scale="hazard", **settings)


@pytest.mark.parametrize("strata", [None, "site", ["site", "arm"]])
def test_splitting_follow_up_in_two_changes_no_curve(strata):
    early, late = df.assign(time=df.time / 3, event=0, entry=0.0), df.assign(entry=df.time / 3)
    options = {"formula": "age + dose", "strata": strata, "weights_col": "cases"}
    whole, _ = fitted(Cox(), **options)
    split, _ = fitted(Cox(), pd.concat([late, early], ignore_index=True), entry_col="entry", **options)
    settings = {"features": ["age"], "weights": df.cases, "time": TIME, "tolerance": 1e-4}
    assert_exact(Explainer(split, df), survival(whole, TIME), df, "linear", **settings)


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


def test_the_table_gives_y_and_weights_and_loses_its_incomplete_rows():
    model, X = COX["weights"]()
    table = X.assign(age=X.age.mask(X.index < 3), time=X.time.mask(X.index == 3))
    ex, kept = Explainer(model, table), X.iloc[4:]
    assert ex.curves("age").time == kept.time.median()
    assert "4 rows with missing values are left out" in ex.curves("age").caption
    assert_exact(ex, survival(model, TIME), kept, "linear", time=TIME, weights=kept.cases)


def test_x_and_y_may_come_apart():
    model, X = COX["plain"]()
    apart, whole = Explainer(model, X[["site", "dose", "age"]], X[["time", "event"]]), Explainer(model, X)
    found, expected = (ex.curves("age", bands="bootstrap", refits=10).to_frame() for ex in (apart, whole))
    assert_close(found.lower, expected.lower)


OTHERS = {
    "stratified spline": lambda: fitted(
        Cox("spline", n_baseline_knots=2), formula="dose + age", strata="arm"
    ),
    "additive": lambda: fitted(lifelines.AalenAdditiveFitter(), formula="dose + arm"),
    "time-varying": lambda: (time_varying(strata="site"), df),
}


@pytest.mark.parametrize("name", [*COX, *SMOOTH, *OTHERS])
@pytest.mark.filterwarnings("ignore")
def test_a_refit_of_the_same_rows_is_the_model(name):
    model, X = (COX | SMOOTH | OTHERS)[name]()
    adapter = adapt(model)
    own, rows = adapter.recorded(Table(X)), X[adapter.column_names]
    refit = adapt(adapter.refit_with(rows, own.y, dict(own.arguments)))
    half = adapt(
        adapter.refit_with(rows[::2], own.y[::2].to_records(), {k: v[::2] for k, v in own.arguments.items()})
    )
    coefficients = [
        own.setting("params_", "cumulative_hazards_").to_numpy() for own in (adapter, refit, half)
    ]
    assert_close(coefficients[1], coefficients[0], 1e-3)
    assert not np.array_equal(coefficients[2], coefficients[0])


@pytest.mark.parametrize("name", ["strata", "weights", "entry", "weibull", "time-varying"])
def test_bands_need_neither_y_nor_refit(name):
    curves = Explainer(*(COX | SMOOTH | OTHERS)[name]()).curves("age", grid=3, bands="bootstrap", refits=10)
    table = curves.to_frame()
    assert ((table.lower < table.estimate) & (table.estimate < table.upper)).all()


def test_a_stratum_has_no_relative_hazard():
    ex = Explainer(*COX["stratum"]())
    assert set(ex.curves().features) == {"age", "dose", "site"}
    assert set(ex.curves(scale="hazard").features) == {"age", "dose"}
    assert ex.curves(scale="score").label.startswith("Log relative hazard")
    with pytest.raises(ValueError, match="'site' is a stratum"):
        ex.curves("site", scale="hazard")


@pytest.mark.filterwarnings("ignore")
def test_a_level_that_was_not_fitted_is_refused():
    model, X = COX["formula"]()
    with pytest.raises(ValueError, match="'arm' holds 'placebo'"):
        Explainer(model, X.replace({"arm": {"control": "placebo"}}))


def test_interval_censoring_has_curves_but_no_refits():
    table = numbers[["age", "dose", "time"]].assign(upper=numbers.time + 1)
    model = lifelines.WeibullAFTFitter().fit_interval_censoring(table, "time", "upper")
    assert_exact(Explainer(model, table), survival(model, 3.333), table, "linear", time=3.333, grid=3)
    with pytest.raises(ValueError, match="right-censored"):
        Explainer(model, table, numbers[["event", "time"]]).curves(bands="bootstrap")


def test_your_own_parametric_model():
    class Exponential(lifelines.fitters.ParametricRegressionFitter):
        _fitted_parameter_names = ("rate_",)

        def _cumulative_hazard(self, params, t, Xs):
            return t * anp.exp(anp.dot(Xs["rate_"], params["rate_"]))

    model, X = fitted(Exponential(), regressors={"rate_": "dose + arm"})
    assert_exact(Explainer(model, X), survival(model, 3.333), X, "predict", time=3.333, grid=3)


def half_width(curves):
    table = curves.to_frame()
    return (table.upper - table.lower).to_numpy() / 2 / 1.959964


@pytest.mark.parametrize(
    "options",
    [{}, {"strata": "site"}, {"weights_col": "cases"}, {"entry_col": "entry"}, {"cluster_col": "patient"}],
)
def test_the_analytic_error_of_a_log_hazard_ratio_is_lifelines_own(options):
    model, X = fitted(Cox(), formula="age + arm", **options)
    curves = Explainer(model, X).curves("arm", scale="score", center=True, bands="analytic")
    tolerance = 0.1 if "cluster_col" in options else 1e-3  # ours allows for the number of clusters
    assert half_width(curves)[1] == pytest.approx(model.standard_errors_.iloc[1], rel=tolerance)


@pytest.mark.parametrize("time_varies", [False, True])
def test_a_log_hazard_has_no_error_at_its_reference(time_varies):
    if time_varies:
        model = lifelines.CoxTimeVaryingFitter().fit(df, "event", "entry", "time", formula="age")
    else:
        model = fitted(Cox(), formula="age")[0]
    ages = df.age.mean() + np.array([0, 10])
    curves = Explainer(model, df).curves("age", scale="score", grid={"age": ages}, bands="analytic")
    assert_close(half_width(curves), [0, 10 * model.standard_errors_.iloc[0]], 1e-3)


@pytest.mark.parametrize("scale", ["surv", "hazard"])
@pytest.mark.parametrize("name", ["weibull", "spline cox"])
def test_a_parametric_models_band_is_the_delta_method_on_its_own_predictions(name, scale):
    model, X = SMOOTH[name]()
    inner = getattr(model, "_model", model)
    params, rows = inner.params_.copy(), X.assign(dose=3.5)

    def mean(step):
        inner.params_ = params + step
        hazards, own = (inner.predict_cumulative_hazard(own, times=[3]).to_numpy() for own in (rows, X))
        return np.mean(np.exp(-hazards) if scale == "surv" else hazards / np.exp(np.log(own).mean()))

    gradient = np.array([(mean(step) - mean(-step)) / 2e-6 for step in 1e-6 * np.eye(len(params))])
    inner.params_ = params
    table = Explainer(model, X).curves("dose", scale=scale, time=3, grid={"dose": [3.5]}, bands="analytic")
    assert half_width(table)[0] == pytest.approx(
        np.sqrt(gradient @ inner.variance_matrix_.to_numpy() @ gradient), 0.03
    )
