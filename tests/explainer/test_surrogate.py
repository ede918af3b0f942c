"""Surrogates of known additive functions."""

import pickle
import struct
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import log_loss, r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from sksurv.ensemble import GradientBoostingSurvivalAnalysis, RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.svm import FastSurvivalSVM

from pdwidget import Explainer
from tests.datasets import survival_outcome
from tests.oracle import assert_close

PREMIUM = {"a": 0.0, "b": 1.5, "c": 0.0, "d": 1.5, "e": -1.0}
NUMBERS = ["wave", "size", "count"]


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "wave": rng.uniform(-3, 3, rows),
            "size": rng.lognormal(size=rows),
            "count": rng.integers(4, size=rows),
            "city": pd.Categorical(rng.choice(list(PREMIUM), rows)),
        }
    )
    return X, (truth(X) + rng.normal(0, 0.3, rows)).rename("price")


def truth(X):
    premium = X["city"].map(PREMIUM).astype(float).fillna(3)
    return np.sin(1.5 * X["wave"]) + np.log1p(X["size"]).fillna(-2) - X["count"] ** 2 / 5 + premium


X, y = table(2000, 0)
NEW, NEW_Y = table(500, 1)


def classes(X, seed=2):
    return np.where(np.random.default_rng(seed).random(len(X)) < expit(truth(X)), "yes", "no")


@pytest.fixture(scope="module")
def booster():
    return HistGradientBoostingRegressor(max_depth=3, max_iter=200).fit(X, y)


@pytest.fixture(scope="module")
def surrogate(booster):
    return Explainer(booster, X, y).surrogate()


def test_it_reproduces_a_booster_of_an_additive_truth_on_new_rows(surrogate, booster):
    ours, theirs, found = surrogate.predict(NEW), booster.predict(NEW), surrogate.fidelity(NEW, NEW_Y)
    assert found.r2 == pytest.approx(r2_score(theirs, ours))
    assert found.r2 > 0.98
    assert_close(
        [found.largest_gap, found.surrogate_score, found.model_score],
        [np.abs(ours - theirs).max(), r2_score(NEW_Y, ours), r2_score(NEW_Y, theirs)],
    )
    assert [set(group) for group in surrogate.merges["city"].groups] == [{"e"}, {"a", "c"}, {"b", "d"}]


def test_the_coefficients_are_those_of_the_truth():
    found = Explainer(truth, X, y).surrogate().to_frame().set_index("term")
    assert list(found) == ["estimate", "se", "statistic", "p_value"]
    expected = {"s(wave)": 1, "s(size)": 1, "s(count)": 1, "city: e": -1, "city: b + d": 1.5}
    np.testing.assert_allclose(found.estimate[list(expected)], list(expected.values()), atol=0.05)


@pytest.mark.parametrize("weights", [None, 1 + X["count"]], ids=["plain", "weighted"])
def test_linear_terms_and_merged_levels_equal_least_squares(weights):
    found = Explainer(truth, X, y, sample_weight=weights).surrogate("city", linear=["size"]).to_frame()
    design = np.column_stack([np.ones(2000), X.city == "e", X.city.isin(["b", "d"]), X["size"]])
    fit = sm.WLS(y, design, 1 if weights is None else weights).fit()
    assert found.term.tolist() == ["(Intercept)", "city: e", "city: b + d", "size"]
    np.testing.assert_allclose(found.estimate, fit.params)


def test_a_classifier_gets_a_binomial_model_of_its_target():
    labels, new_labels = classes(X), classes(NEW, 3)
    model = HistGradientBoostingClassifier(max_depth=1, max_iter=300).fit(X, labels)
    ex = Explainer(model, X, labels)
    yes, no = ex.surrogate(), ex.surrogate(target="no")
    assert_close(yes.predict(NEW), 1 - no.predict(NEW), 1e-6)
    found = yes.fidelity(NEW, new_labels)
    assert found.r2 > 0.95
    assert found.model_score == pytest.approx(log_loss(new_labels, model.predict_proba(NEW)))
    assert yes.summary().startswith("Binomial surrogate of class yes, 2,000 rows")


def test_one_of_three_classes_stands_against_the_others():
    thirds = np.digitize(y, [-0.5, 1])
    model = LogisticRegression().fit(X[NUMBERS], thirds)
    found = Explainer(model, X[NUMBERS], thirds).surrogate(linear=NUMBERS, target=0).predict(NEW)
    reference = sm.Logit(thirds == 0, sm.add_constant(X[NUMBERS])).fit(disp=0)
    assert_close(found, reference.predict(sm.add_constant(NEW[NUMBERS])), 1e-6)


def test_the_surrogate_of_a_cox_model_is_that_model():
    rows, outcome = X[NUMBERS][:400], survival_outcome(truth(X[:400]))
    model = CoxPHSurvivalAnalysis().fit(rows, outcome)
    surrogate = Explainer(model, rows, outcome).surrogate()
    np.testing.assert_allclose(surrogate.to_frame().estimate, 1, atol=1e-4)
    curves = model.predict_survival_function(rows)
    assert_close(surrogate.predict(rows, time=0.5), [curve(0.5) for curve in curves], 1e-4)
    found = surrogate.fidelity(rows, outcome)
    assert_close([found.surrogate_score, found.model_score], [model.score(rows, outcome)] * 2, 1e-3)


@pytest.mark.parametrize(
    "model",
    [
        RandomSurvivalForest(20, min_samples_leaf=15, random_state=0),
        GradientBoostingSurvivalAnalysis(max_depth=1),
        FastSurvivalSVM(random_state=0),
        FastSurvivalSVM(rank_ratio=0, fit_intercept=True, random_state=0),
    ],
    ids=["forest", "boosting", "risk score", "time score"],
)
def test_any_survival_model_gives_terms_that_raise_the_hazard(model):
    rows = X[NUMBERS][:400]
    outcome = survival_outcome(np.log1p(rows["size"]) - rows["count"])
    surrogate = Explainer(model.fit(rows, outcome), rows, outcome).surrogate(["size", "count"])
    found = surrogate.fidelity(rows, outcome)
    assert (surrogate.to_frame().estimate > 0).all()
    assert min(found.r2, found.surrogate_score, found.model_score) > 0.7


def test_a_classifier_with_only_a_score_is_compared_on_it():
    labels = classes(X)
    found = Explainer(LinearSVC().fit(X[NUMBERS], labels), X[NUMBERS], labels).surrogate().fidelity(X, labels)
    assert (found.metric, found.r2 > 0.99) == ("AUC", True)


@pytest.mark.parametrize("monotonic", ["auto", {"size": "up", "count": "down"}])
def test_a_monotonic_term_is_monotonic_everywhere(booster, monotonic):
    ex, values = Explainer(booster, X, y), np.linspace(-50, 80, 20_000)

    def steps(surrogate, feature):
        return np.diff(surrogate.predict(NEW.iloc[[0] * len(values)].assign(**{feature: values})))

    assert steps(ex.surrogate(), "size").min() < -1e-6
    assert steps(ex.surrogate(monotonic=monotonic), "size").min() > -1e-12
    assert steps(ex.surrogate(monotonic=monotonic), "count").max() < 1e-12


def test_the_direction_holds_even_where_y_says_otherwise():
    surrogate = Explainer(truth, X, y - 3 * np.log1p(X["size"])).surrogate(monotonic={"size": "up"})
    assert np.ptp(surrogate.predict(NEW.iloc[[0] * 50].assign(size=np.linspace(0, 9, 50)))) == 0
    assert np.isnan(surrogate.to_frame().set_index("term").estimate["s(size)"])
    assert "s(size) is left out" in surrogate.summary()


def test_beyond_the_grid_a_spline_holds_and_a_linear_term_carries_on():
    surrogate = Explainer(truth, X, y).surrogate(linear="count")
    rows, slope = NEW.iloc[[0, 0]], surrogate.to_frame().set_index("term").estimate["count"]
    assert np.diff(surrogate.predict(rows.assign(wave=[3, 1e9]))) == 0
    assert np.diff(surrogate.predict(rows.assign(count=[0, 100]))) == pytest.approx(100 * slope)


def test_a_missing_value_has_the_black_boxs_value_or_else_the_average(surrogate):
    gappy = X.assign(size=X["size"].mask(X.index % 9 == 0), city=X.city.mask(X.index % 7 == 0))
    assert_close(Explainer(truth, gappy, truth(gappy)).surrogate().predict(gappy), truth(gappy), 0.02)
    blank = X[:1].assign(wave=np.nan, size=None, count=pd.NA, city=None)
    assert surrogate.predict(blank) == pytest.approx(y.mean(), abs=0.02)


def test_rows_come_in_any_table(surrogate):
    expected, plain = surrogate.predict(NEW), NEW.astype({"city": str})
    for rows in (plain, NEW.iloc[:, ::-1].assign(extra=1), pl.from_pandas(plain), plain.to_numpy()):
        assert_close(surrogate.predict(rows), expected)
    assert surrogate.fidelity(pl.from_pandas(plain)).r2 == pytest.approx(surrogate.fidelity(NEW).r2)


def test_arrays_with_no_names():
    rows = X[NUMBERS].to_numpy()
    model = LinearRegression().fit(rows, y)
    assert_close(Explainer(model, rows, y).surrogate().predict(rows), model.predict(rows), 1e-6)


def test_it_pickles_without_the_black_box_or_the_rows(surrogate):
    saved = pickle.dumps(surrogate)
    assert b"sklearn" not in saved
    loaded = pickle.loads(saved)
    np.testing.assert_array_equal(loaded.predict(NEW), surrogate.predict(NEW))
    assert (loaded.summary(), loaded.to_vegalite()) == (surrogate.summary(), surrogate.to_vegalite())
    with pytest.raises(ValueError, match="needs the black box"):
        loaded.fidelity(NEW)


@pytest.mark.parametrize("rows", [30, 400])
@pytest.mark.parametrize("is_survival", [False, True])
def test_its_pickle_holds_no_value_of_any_row(rows, is_survival):
    seconds = np.random.default_rng(0).integers(10**8, size=rows)
    table = X[["wave", "size"]][:rows].assign(day=pd.to_datetime(seconds, unit="s").as_unit("us"))
    outcome = survival_outcome(table.wave) if is_survival else y[:rows]
    model = make_pipeline(
        FunctionTransformer(lambda rows: rows.assign(day=rows.day.dt.year - 1970)),
        CoxPHSurvivalAnalysis() if is_survival else LinearRegression(),
    ).fit(table, outcome)
    saved = pickle.dumps(Explainer(model, table, outcome).surrogate(linear="size"))
    observed = outcome[outcome.dtype.names[1]] if is_survival else outcome
    for value in np.concatenate([table.wave, table["size"], observed, seconds * 1000.0]):
        assert struct.pack("<d", value) not in saved  # in an array
        assert struct.pack(">d", value) not in saved  # alone
    assert not any(day.tobytes() in saved for day in table.day.to_numpy())


def test_the_summary_reads_like_a_statistics_packages():
    summary = Explainer(truth, X, y).surrogate([], linear="size").summary()
    fit = sm.OLS(y, sm.add_constant(X["size"])).fit()
    lines = [line.split() for line in summary.splitlines()]
    assert lines[2] == ["Estimate", "Std.", "error", "t", "P>|t|"]
    assert lines[4][:3] == ["size", f"{fit.params['size']:.7g}", f"{fit.bse['size']:.7g}"]
    assert ["Residual", "deviance", f"{fit.ssr:.8g}"] in lines
    assert ["AIC", f"{fit.aic + 2:.8g}"] in lines


def test_a_function_for_a_derived_column_stays_out_of_the_pickle():
    rows = X[NUMBERS].assign(square=X.wave**2)
    ex = Explainer(LinearRegression().fit(rows, y), rows, y, derived={"square": lambda rows: rows.wave**2})
    assert_close(pickle.loads(pickle.dumps(ex.surrogate())).predict(rows), ex.surrogate().predict(rows))


def test_without_statsmodels_the_install_command_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "statsmodels.genmod.generalized_linear_model", None)
    with pytest.raises(ImportError, match=r"pip install .*surrogate"):
        Explainer(truth, X, y).surrogate()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ex: Explainer(truth, X).surrogate(), "needs y"),
        (lambda ex: ex.surrogate([]), "features is empty"),
        (lambda ex: ex.surrogate(linear="sise"), "linear.*Did you mean 'size'"),
        (lambda ex: ex.surrogate(monotonic="increasing"), "monotonic.*'up'"),
        (lambda ex: ex.surrogate(monotonic={"city": "up"}), "it has levels"),
        (lambda ex: ex.surrogate().predict(NEW.assign(city="z")), "'city'.*'z'.*only the levels"),
        (lambda ex: ex.surrogate().predict(NEW.drop(columns="wave")), "lacks columns.*'wave'"),
        (lambda ex: ex.surrogate().predict(NEW.assign(wave="high")), "'wave'.* must hold numbers"),
        (lambda ex: ex.surrogate().predict(NEW, time=1), "only to the surrogate of a survival model"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(Explainer(truth, X, y))
