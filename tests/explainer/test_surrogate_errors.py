"""A surrogate gives p-values only where they hold their level."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import PoissonRegressor
from sksurv.ensemble import RandomSurvivalForest
from sksurv.util import Surv

from pdwidget import Explainer
from tests.datasets import trial

FORESTS = {"gaussian": RandomForestRegressor, "binomial": RandomForestClassifier, "cox": RandomSurvivalForest}


def noise(seed, family="gaussian"):
    """A forest that has learnt noise, its own rows, and new ones."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(300, 4)), columns=[*"abcd"])
    y = {
        "gaussian": rng.normal(size=300),
        "binomial": rng.integers(2, size=300),
        "cox": Surv.from_arrays(rng.random(300) < 0.7, rng.exponential(size=300)),
    }[family]
    model = FORESTS[family](4, min_samples_leaf=3, random_state=0).fit(X[:150], y[:150])
    return model, (X[:150], y[:150]), (X[150:], y[150:])


def noise_p_values(family, seeds, **options):
    for seed in seeds:
        model, train, test = noise(seed, family)
        table = Explainer(model, *test, train=train, n_jobs=1).surrogate(**options).to_frame()
        yield from table.p_value[table.term != "(Intercept)"]


@pytest.mark.parametrize("family", FORESTS)
def test_on_held_out_rows_noise_is_seldom_significant(family):
    p_values = np.array(list(noise_p_values(family, range(25), linear="d")))
    assert len(p_values) == 100
    assert (p_values < 0.05).mean() <= 0.11
    assert 0.35 < (p_values < 0.5).mean() < 0.65


@pytest.mark.parametrize("options", [{}, {"linear": "a"}, {"features": "a", "linear": "b"}])
@pytest.mark.parametrize("given", ["no train", "the same rows", "some of them", "as Polars", "half new"])
def test_on_the_training_rows_there_are_no_errors(given, options):
    model, (X, y), (new, new_y) = noise(0)
    rows = {
        "some of them": (X[40:90], y[40:90]),
        "as Polars": (pl.from_pandas(X.astype("float32")), y),
        "half new": (pd.concat([X, new]), np.append(y, new_y)),
    }.get(given, (X, y))
    surrogate = Explainer(model, *rows, train=None if given == "no train" else (X, y)).surrogate(**options)
    assert surrogate.to_frame().estimate.notna().all()
    assert surrogate.to_frame()[["se", "statistic", "p_value"]].isna().all(axis=None)
    assert "train=" in surrogate.summary()
    assert "Std. error" not in surrogate.summary()
    assert "AIC" not in surrogate.statistics


def test_features_that_the_user_names_as_linear_have_the_usual_errors():
    model, (X, y), _ = noise(0)
    found = Explainer(model, X, y).surrogate([], linear=["a", "b"]).to_frame()
    fit = sm.OLS(y, sm.add_constant(X[["a", "b"]])).fit()
    np.testing.assert_allclose(found.iloc[:, 1:].T, [fit.params, fit.bse, fit.tvalues, fit.pvalues])


def test_rows_in_groups_need_groups_that_are_held_out():
    model, (X, y), (new, new_y) = noise(0)
    patients, options = np.arange(150) // 5, {"train": (X.assign(id=np.arange(150) // 5), y), "groups": "id"}

    def surrogate(rows, **terms):
        return Explainer(model, rows, new_y, **options).surrogate(**terms)

    assert surrogate(new.assign(id=patients + 100)).to_frame().se.notna().all()
    assert "same rows or groups" in " ".join(surrogate(new.assign(id=patients)).notes)
    assert "those of X are not known" in " ".join(surrogate(new, features=[], linear="a").notes)
    clustered = sm.OLS(new_y, sm.add_constant(new.a)).fit(cov_type="cluster", cov_kwds={"groups": patients})
    for found in (
        surrogate(new.assign(id=patients), features=[], linear="a"),
        Explainer(model, new, new_y, groups=patients).surrogate([], linear="a"),
    ):
        np.testing.assert_allclose(found.to_frame().se, clustered.bse)


def test_a_model_with_delayed_entry_is_refused():
    _, (X, y), _ = noise(0, "cox")
    model = sm.PHReg(y["time"], X, y["event"], entry=y["time"] / 2).fit()
    with pytest.raises(ValueError, match="delayed entry"):
        Explainer(model, X, y).surrogate()


def test_the_surrogate_of_a_stratified_model_is_stratified():
    df = trial()
    df["time"] *= 1 + 3 * (df.site == df.site.max())
    model = smf.phreg("time ~ age + dose", df, status="event", strata="site").fit()
    ex = Explainer(model, df)
    found = ex.surrogate(linear=["age", "dose"])
    assert "stratified by site" in found.summary()
    np.testing.assert_allclose(found.to_frame()[["estimate", "se"]].T, [model.params, model.bse], rtol=1e-4)
    fidelity = found.fidelity(df, df[["event", "time"]])
    assert fidelity.r2 > 0.99
    assert fidelity.surrogate_score == pytest.approx(fidelity.model_score, abs=0.01)
    with pytest.raises(ValueError, match="stratified by 'site'"):
        ex.surrogate("site")


def test_with_an_exposure_it_is_a_regression_of_rates():
    df = trial()
    X, rates = df[["age", "dose"]], df.cases / df.time
    model = PoissonRegressor().fit(X, rates, sample_weight=df.time)
    found = Explainer(model, df, df.cases, exposure="time").surrogate(linear=["age", "dose"])
    table = found.to_frame().set_index("term").loc[["(Intercept)", "age", "dose"]]
    expected = sm.WLS(rates, sm.add_constant(X), df.time).fit(cov_type="HC3")
    assert "cases per unit of time" in found.summary()
    np.testing.assert_allclose(table[["estimate", "se"]][1:].T, [expected.params[1:], expected.bse[1:]])
    np.testing.assert_allclose(found.predict(df), expected.fittedvalues)
