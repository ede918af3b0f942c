"""glum, pyGAM and explainable boosting machines."""

import numpy as np
import pandas as pd
import pygam
import pytest
from glum import GeneralizedLinearRegressor, GeneralizedLinearRegressorCV
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from scipy.special import expit, logit

from pdwidget import Explainer
from tests.datasets import untidy
from tests.oracle import assert_close, assert_exact

RNG = np.random.default_rng(0)
X = pd.DataFrame({"age": RNG.normal(size=300), "dose": RNG.integers(0, 4, 300), "mass": RNG.random(300)})
LEVELS = X.assign(town=pd.Categorical(RNG.choice(list("cab"), 300), list("cab")))
MARGIN = 0.6 * X["age"] - 0.3 * X["dose"] + X["mass"]
EXPOSURE = RNG.uniform(0.2, 3, 300)
COUNTS = pd.Series(RNG.poisson(np.exp(MARGIN) * EXPOSURE), name="claims")
EVENTS = pd.Series(RNG.random(300) < expit(2 * MARGIN)).astype(int)
SMALL = {
    "outer_bags": 1,
    "max_rounds": 15,
    "interactions": 1,
    "max_bins": 16,
    "n_jobs": 1,
    "learning_rate": 0.2,
}
STEADY = {"outer_bags": 4, "max_rounds": 60, "interactions": 0, "learning_rate": 0.04}  # between seeds


def assert_has_band(ex, feature="age"):
    table = ex.curves(feature, grid=3, bands="bootstrap", refits=20).to_frame()
    assert (table["lower"] < table["upper"]).all()


@pytest.mark.parametrize(
    ("table", "options", "route"),
    [
        (X, {}, "linear"),
        (X.to_numpy(), {}, "linear"),
        (LEVELS, {"drop_first": True}, "linear"),
        (LEVELS.iloc[:, ::-1], {"alpha": 0.1}, "linear"),
        (
            LEVELS.assign(town=LEVELS["town"].shift()),
            {"alpha": 0.1, "cat_missing_method": "convert"},
            "predict",
        ),
        (LEVELS, {"formula": "bs(age, 4) + C(dose) + town * np.log(mass)", "alpha": 0.01}, "predict"),
    ],
)
def test_glum_with_a_log_link(table, options, route):
    model = GeneralizedLinearRegressor(family="poisson", **options).fit(table, COUNTS)
    ex = Explainer(model, table, COUNTS)
    assert len(ex.capabilities.features) == table.shape[1]
    assert_exact(ex, model.predict, table, route)
    assert_exact(ex, model.linear_predictor, table, route, scale="link")


def test_glum_matches_columns_by_name_and_refits_a_formula_with_a_response():
    table = LEVELS.assign(claims=COUNTS).iloc[:, ::-1]
    model = GeneralizedLinearRegressor(family="poisson", formula="claims ~ age * town", drop_first=True)
    ex = Explainer(model.fit(table), table, COUNTS)
    assert list(ex.capabilities.features) == ["town", "age"]
    assert_exact(ex, model.predict, table, "predict")
    assert_has_band(ex)
    plain = GeneralizedLinearRegressorCV(family="gamma", n_alphas=3, cv=2).fit(X, COUNTS + 1)
    assert_exact(Explainer(plain, table), lambda rows: plain.predict(rows[X.columns]), table, "linear")


@pytest.mark.parametrize(
    ("names", "formula"), [([0, 1, 2], None), (["a b", "c.d", "e"], "`a b` + `c.d` + e.abs()")]
)
def test_glum_with_awkward_names(names, formula):
    table = X.set_axis(names, axis=1)
    model = GeneralizedLinearRegressor(formula=formula).fit(table, COUNTS)
    ex = Explainer(model, table, COUNTS)
    assert list(ex.capabilities.features) == names
    assert_exact(ex, model.predict, table, "predict" if formula else "linear")


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_a_binomial_glum_is_a_classifier_unless_y_holds_proportions(link):
    model = GeneralizedLinearRegressor(family="binomial", link=link, alpha=0.05).fit(X, EVENTS)
    ex, route = Explainer(model, X, EVENTS), "linear"
    assert_exact(ex, model.predict, X, route, scale="prob")
    clip = 0 if link == "logit" else 0.001
    assert_exact(ex, lambda rows: logit(model.predict(rows).clip(clip, 1 - clip)), X, route, scale="logodds")
    assert_has_band(ex)
    shares = Explainer(model.fit(X, expit(MARGIN)), X, expit(MARGIN))
    assert_exact(shares, model.predict, X, "linear", scale="response")
    assert_exact(shares, model.linear_predictor, X, "linear", scale="link")


@pytest.mark.parametrize(
    ("model", "y", "scale", "link"),
    [
        (
            pygam.LinearGAM(pygam.s(0) + pygam.f(1) + pygam.te(0, 2, n_splines=4)),
            MARGIN**2,
            "score",
            np.asarray,
        ),
        (pygam.PoissonGAM(n_splines=5), COUNTS, "link", np.log),
        (pygam.LogisticGAM(n_splines=5), EVENTS, "logodds", logit),
        (pygam.GAM(distribution="gamma", link="inverse", n_splines=5), 9 + MARGIN, "link", np.reciprocal),
    ],
)
def test_pygam_gives_means_and_never_labels(model, y, scale, link):
    ex = Explainer(model.fit(X, y), X, y)
    assert_exact(ex, model.predict_mu, X, "predict", grid=3)
    assert_exact(ex, lambda rows: link(model.predict_mu(rows)), X, "predict", grid=3, scale=scale)
    before = model.coef_.copy()
    assert_has_band(ex)
    assert (model.coef_ == before).all()


def test_an_explainable_booster_takes_levels_and_missing_values():
    table, y = untidy(150)
    classes = pd.cut(y, 3, labels=["low", "mid", "high"]).astype(str)
    model = ExplainableBoostingClassifier(**SMALL | {"interactions": 0}).fit(table, classes)
    ex = Explainer(model, table.iloc[:, ::-1], classes)
    assert_exact(ex, lambda rows: model.predict_proba(rows)[:, 1], table, "predict", target="low")
    two = ExplainableBoostingClassifier(**SMALL).fit(table, y > 0)
    assert_exact(Explainer(two, table), two.decision_function, table, "predict", scale="logodds")


def test_an_explainable_booster_on_an_array_has_its_link_and_stays_as_it_was():
    model = ExplainableBoostingRegressor(objective="poisson_deviance", **SMALL).fit(X.to_numpy(), COUNTS)
    ex = Explainer(model, X, COUNTS)
    assert_exact(ex, lambda rows: np.log(model.predict(rows.to_numpy())), X, "predict", scale="link")
    assert_has_band(ex)
    kept, expected = Explainer(model, X), ex.ice("age")
    model.scale(0, 0)
    assert_close(kept.ice("age"), expected)


@pytest.mark.parametrize(
    ("make", "options"),
    [
        (lambda: GeneralizedLinearRegressor(family="poisson"), {"offset": np.log(EXPOSURE)}),
        (lambda: pygam.PoissonGAM(n_splines=5), {"exposure": EXPOSURE}),
        (
            lambda: ExplainableBoostingRegressor(objective="poisson_deviance", **SMALL | STEADY),
            {"init_score": np.log(EXPOSURE)},
        ),
    ],
)
def test_rates_and_their_bands_come_from_the_exposure(make, options):
    model = make().fit(X, COUNTS.to_numpy(), **options)
    ex = Explainer(model, X, COUNTS, exposure=EXPOSURE)
    route = "linear" if "offset" in options else "predict"
    assert_exact(ex, model.predict, X, route, weights=EXPOSURE, grid=3)
    assert_has_band(ex)
    with pytest.raises(ValueError, match="does not reproduce"):
        assert_has_band(Explainer(model, X, COUNTS))
