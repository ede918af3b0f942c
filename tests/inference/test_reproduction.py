"""A band comes only from refits that reproduce the model."""

import lightgbm
import numpy as np
import pandas as pd
import polars as pl
import pytest
import xgboost
from catboost import CatBoostRegressor
from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LassoCV, LinearRegression, LogisticRegression, Ridge, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pdwidget import Explainer
from tests.benchmarks import bench_reproduction as simulation
from tests.datasets import friedman, survival_outcome
from tests.oracle import assert_close

X, y = friedman(300, 5)
RNG = np.random.default_rng(0)
PRICE, LIVES = np.exp(10 + y / 10), survival_outcome((y - y.mean()) / y.std())
BANDS = {"features": "x3", "grid": {"x3": [0.2, 0.8]}, "bands": "bootstrap", "refits": 4}
REFUSAL = r"does not reproduce.*train=.*same units.*sample_weight=.*offset.*SMOTE.*refit="


def widths(ex, **settings):
    return ex.curves(**BANDS | settings).to_frame().eval("upper - lower").to_numpy()


def assert_refused(model, X, y, **options):
    with pytest.raises(ValueError, match=REFUSAL):
        Explainer(model, X, y, **options).curves(**BANDS)


@pytest.mark.parametrize(
    ("model", "keyword"),
    [
        (lightgbm.LGBMRegressor(n_estimators=20, objective="poisson", verbose=-1), "init_score"),
        (xgboost.XGBRegressor(n_estimators=10, objective="count:poisson"), "base_margin"),
    ],
)
def test_an_offset_that_was_not_passed(model, keyword):
    exposure = np.random.default_rng(0).uniform(0.1, 5, len(X))
    counts = np.random.default_rng(1).poisson(exposure * np.exp(X.x3))
    assert_refused(model.fit(X, counts, **{keyword: np.log(exposure)}), X, counts)


@pytest.mark.parametrize("model", [LinearRegression(), RandomForestRegressor(30), ExtraTreesRegressor(30)])
@pytest.mark.parametrize("fitted_on", [slice(None), slice(50, None)], ids=["some", "test"])
def test_other_rows_than_the_fits(model, fitted_on):
    assert_refused(clone(model).fit(X[fitted_on], y[fitted_on]), X[:50], y[:50])


@pytest.mark.parametrize("model", [LogisticRegression(), RandomForestClassifier(20, min_samples_leaf=5)])
def test_resampling_or_weights_that_were_not_passed(model):
    rare = np.asarray(y > y.quantile(0.9))
    # As SMOTE does: new rows of the rare class, between pairs of its own.
    one, other = (X[rare].sample(240, replace=True, random_state=seed, ignore_index=True) for seed in (0, 1))
    balanced = pd.concat([X, (one + other) / 2]), np.append(rare, [True] * 240)
    assert_refused(clone(model).fit(*balanced), X, rare)
    weighted = clone(model).set_params(random_state=0).fit(X, rare, sample_weight=1 + 8 * rare)
    assert_refused(weighted, X, rare)
    assert widths(Explainer(weighted, X, rare, sample_weight=1 + 8 * rare)).all()


@pytest.mark.parametrize("model", [LinearRegression(), RandomForestRegressor(5)])
@pytest.mark.parametrize(
    ("fitted", "given"),
    [(np.log(PRICE), PRICE), (PRICE, np.log(PRICE)), (y, 1.5 * y), (y, RNG.permutation(y))],
    ids=["raw", "logged", "units", "shuffled"],
)
def test_another_y_than_the_fits(model, fitted, given):
    assert_refused(model.fit(X, fitted), X, given)


@pytest.mark.parametrize("model", [CoxPHSurvivalAnalysis(), RandomSurvivalForest(10, min_samples_leaf=15)])
@pytest.mark.parametrize(("flipped", "factor"), [(True, 1), (False, 1 / 7), (False, 2)])
def test_flipped_events_or_other_units_of_time(model, flipped, factor):
    event, time = (LIVES[name] for name in LIVES.dtype.names)
    assert_refused(model.fit(X, LIVES), X, pd.DataFrame({"event": event ^ flipped, "time": factor * time}))


def test_a_clone_that_loses_part_of_the_model():
    class Forgetful(BaseEstimator):
        terms = ()  # no parameter, so a clone has none

        def fit(self, X, y):
            self.mean_ = np.mean(y)
            return self

        def predict(self, X):
            return self.mean_ + X[list(self.terms)].sum(axis=1)

    model = Forgetful().fit(X, y)
    model.terms = ["x3"]
    assert_refused(model, X, y)


def test_a_parameter_that_was_changed_after_the_fit():
    assert_refused(Ridge(0.1).fit(X, y).set_params(alpha=30), X, y)


def test_a_pipeline_that_routes_weights_has_the_band_of_refits_that_do():
    weights = np.where(X.x3 > 0.8, 20.0, 1)

    def fit(X, y, sample_weight):
        steps = [own.set_fit_request(sample_weight=True) for own in (StandardScaler(), Ridge(2000))]
        return make_pipeline(*steps).fit(X, y, sample_weight=sample_weight)

    with config_context(enable_metadata_routing=True):
        model = fit(X, y, weights)
        assert_close(*(widths(Explainer(model, X, y, sample_weight=weights, refit=f)) for f in (None, fit)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model",
    [
        CatBoostRegressor(learning_rate=0.6, early_stopping_rounds=3, verbose=0, allow_writing_files=False),
        lightgbm.LGBMRegressor(max_iter=500, learning_rate=0.5, early_stopping_round=3, verbose=-1),
        xgboost.XGBRegressor(early_stopping_rounds=3, verbosity=0),
    ],
    ids=lambda model: type(model).__name__,
)
def test_an_early_stopped_booster_is_reproduced_on_its_training_rows_alone(model):
    model.fit(X[:150], y[:150], eval_set=[(X[150:], y[150:])])
    assert_refused(model, X, y)
    assert widths(Explainer(model, X, y, train=(X[:150], y[:150]))).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "model", [LassoCV(alphas=15, cv=3), SGDRegressor(max_iter=30), RandomForestRegressor(5)], ids=str
)
def test_right_rows_pass_in_any_order_with_or_without_a_seed(model):
    assert not any(simulation.is_refused(model, simulation.response, run) for run in range(6))


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_the_check_has_no_units(unit):
    model = LinearRegression().fit(X, unit * y)
    assert_refused(model, X, 1.2 * unit * y)
    assert_close(
        widths(Explainer(model, X, unit * y)) / unit, widths(Explainer(clone(model).fit(X, y), X, y))
    )


def test_rows_that_were_rounded_on_their_way_through_a_file_pass():
    model = LinearRegression().fit(X, y)
    assert_close(widths(Explainer(model, X.round(4), y.round(3))), widths(Explainer(model, X, y)), 1e-2)


def test_a_model_that_cannot_predict_on_shuffled_columns_is_compared_on_real_rows():
    def majority(rows):
        assert ((rows.a == rows.b) | (rows.b == rows.c) | (rows.a == rows.c)).all()
        return rows

    rows = X.assign(a=X.x0, b=X.x0, c=X.x0)
    model = make_pipeline(FunctionTransformer(majority), Ridge()).fit(rows, y)
    assert widths(Explainer(model, rows, y, derived=False)).all()
    assert_refused(model, rows, 2 * y, derived=False)


# A user's own function


def test_refit_is_trusted_within_its_spread_and_no_further():
    def logged(X, y):
        return Ridge().fit(X, np.log(y))

    model = logged(X, PRICE)
    assert_close(
        *(widths(ex) for ex in (Explainer(model, X, PRICE, refit=logged), Explainer(model, X, np.log(PRICE))))
    )
    assert widths(Explainer(model, X[:250], PRICE[:250], refit=logged)).all()
    ex = Explainer(model, X, PRICE, refit=lambda X, y: Ridge().fit(X, y))
    with pytest.raises(ValueError, match="lie far outside those of the refits that refit= makes"):
        ex.curves(**BANDS)


def test_a_subsample_that_a_penalty_shrinks_is_no_reason_to_distrust_refit():
    def fit(X, y):
        return Ridge(25, fit_intercept=False).fit(X - 0.5, y).predict

    exact = X.x3 * 10 - 5
    ex = Explainer(fit(X, exact), X, exact, refit=fit)
    assert widths(ex, bands="subsample").all()


def test_a_refit_that_hides_one_object_in_a_closure_is_refused():
    shared = Ridge()

    def fit(X, y):
        shared.fit(X, y)
        return lambda rows: shared.predict(rows)

    with pytest.raises(ValueError, match="fits one object again and again"):
        Explainer(Ridge().fit(X, y), X, y, refit=fit, n_jobs=1).curves(**BANDS)


# train=


def test_train_gives_the_textbook_band_of_the_training_fit_over_the_rows_of_x():
    rows, outcome = friedman(2000, 5)
    model, few = LinearRegression().fit(rows, outcome), rows[:100]
    design = rows.assign(one=1).to_numpy()
    covariance = np.var(outcome - model.predict(rows)) * np.linalg.inv(design.T @ design)
    means = np.array([few.assign(x3=value, one=1).mean() for value in (0.2, 0.8)])
    ex = Explainer(model, few, train=(rows, outcome))
    assert_close(widths(ex, refits=150), 2 * 1.98 * np.sqrt(np.diag(means @ covariance @ means.T)), 0.2)
    assert_close(ex.curves(**BANDS).to_frame().estimate, means @ [*model.coef_, model.intercept_])


@pytest.mark.parametrize("bands", ["bootstrap", "subsample"])
def test_with_train_a_band_includes_the_error_of_a_sample_of_x(bands):
    exact = 10 * X.x0
    ex = Explainer(LinearRegression().fit(X, exact), X, train=(X, exact), sample=100)
    expected = 2 * 1.98 * exact.std() * np.sqrt(1 / 100 - 1 / 300)
    assert_close(widths(ex, bands=bands, refits=150), [expected] * 2, 0.2)


@pytest.mark.parametrize(
    "form", [lambda d: d.assign(id=1).iloc[:, ::-1], lambda d: pl.DataFrame(d.to_dict("list")), np.asarray]
)
def test_train_may_be_any_table_that_holds_the_models_columns(form):
    model = Ridge().fit(X[50:], y[50:])
    found, expected = (Explainer(model, X[:50], train=(own, y[50:])) for own in (form(X[50:]), X[50:]))
    assert_close(widths(found), widths(expected))


def test_weights_by_name_serve_both_tables_and_x_may_have_other_columns():
    rows = X.assign(w=np.linspace(0.1, 3, len(X)))
    model = Ridge().fit(X[50:], y[50:], sample_weight=rows.w[50:])
    given = []

    def fit(X, y, sample_weight):
        given.append(list(X))
        return Ridge().fit(X.drop(columns="w"), y, sample_weight=sample_weight)

    options = {"train": (rows[50:], y[50:]), "sample_weight": "w"}
    ex, by_hand = (Explainer(model, rows[:50].assign(site="a"), refit=f, **options) for f in (None, fit))
    assert_close(widths(ex), widths(by_hand))
    assert given[0] == list(rows)
    expected = [np.average(model.predict(X[:50].assign(x3=at)), weights=rows.w[:50]) for at in (0.2, 0.8)]
    assert_close(ex.curves(**BANDS).to_frame().estimate, expected)


def test_a_level_has_a_band_by_its_training_rows_and_not_by_those_of_x():
    rows = pd.DataFrame({"kind": np.repeat(["a", "b", "only in train", "once"], [150, 100, 49, 1])})
    model = make_pipeline(OneHotEncoder(handle_unknown="ignore"), Ridge()).fit(rows, y)
    ex = Explainer(
        model, pd.DataFrame({"kind": ["a", "a", "b", "new", "new", "once", "once"]}), train=(rows, y)
    )
    assert ex.curves(bands=True).to_frame().lower.isna().tolist() == [False, False, True, True]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"train": X}, r"train must be a pair \(X, y\)"),
        ({"train": (X, None)}, r"train must be a pair \(X, y\)"),
        ({"train": (y, X)}, "train: X must be a table"),
        ({"train": (X, y[1:])}, "train: y has 299 rows"),
        ({"train": (X.drop(columns="x1"), y)}, "train: its rows lack .*'x1'"),
        ({"train": (X, y), "sample_weight": y}, "with train=, pass the name of a column"),
        ({"train": (X, y), "sample_weight": "w"}, "sample_weight.*'w'"),
        ({"train": (X[:150], y[:150])}, "train= must hold exactly the rows"),
    ],
)
def test_a_bad_train_is_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        Explainer(Ridge().fit(X, y), X, **options).curves(**BANDS)


# The order of rows


@pytest.mark.parametrize("name", ["y", "sample_weight"])
def test_values_with_the_index_of_x_in_another_order_are_refused_with_both_remedies(name):
    model, mixed = Ridge().fit(X, y), y.sort_values()
    with pytest.raises(ValueError, match=rf"{name}\.loc\[X\.index\].*{name}\.set_axis\(X\.index\)"):
        Explainer(model, X, **{name: mixed})
    for rows, values in [(X, mixed.loc[X.index]), (X, mixed.set_axis(X.index)), (X.to_numpy(), mixed)]:
        Explainer(model, rows, **{name: values})
    Explainer(model, X.loc[mixed.index], **{name: mixed})
    Explainer(model, X.set_axis(X.index + 1000), **{name: y})
