"""The relative hazard of the models that have proportional hazards but no survival curves."""

import numpy as np
import pytest
from catboost import CatBoostRegressor
from sksurv.linear_model import CoxnetSurvivalAnalysis
from sksurv.util import Surv
from xgboost import XGBRegressor

from pdwidget import Explainer
from tests.datasets import trial
from tests.oracle import assert_exact

df = trial(120)
X, signed = df[["age", "dose"]], df.time * (2 * df.event - 1)


def test_catboosts_cox_loss():
    model = CatBoostRegressor(10, loss_function="Cox", verbose=0, allow_writing_files=False).fit(X, signed)
    ex = Explainer(model, X, signed)
    assert ex.curves("age").label == "Relative hazard (lower is better)"
    assert_exact(ex, lambda X: np.exp(model.predict(X)), X, "trees")


def test_xgboosts_cox_objective():
    model = XGBRegressor(n_estimators=5, objective="survival:cox").fit(X, signed)
    ex = Explainer(model, X, signed)
    table = ex.curves("age", bands=True, refits=10).to_frame()
    assert set(table.scale) == {"hazard"}
    assert (table.upper > table.estimate).all()
    assert_exact(ex, model.predict, X, "trees", tolerance=1e-5)


def test_the_score_of_a_cox_model_is_named_for_what_it_is():
    model = CoxnetSurvivalAnalysis(n_alphas=5).fit(X, Surv.from_arrays(df.event, df.time))
    ex = Explainer(model, X)
    assert ex.curves("age").label == "Log relative hazard (lower is better)"
    assert_exact(ex, lambda X: np.exp(model.predict(X)), X, "linear", scale="hazard")


def test_another_loss_has_no_relative_hazard():
    model = CatBoostRegressor(2, verbose=0, allow_writing_files=False).fit(X, df.time)
    with pytest.raises(ValueError, match="'hazard' does not apply"):
        Explainer(model, X).curves(scale="hazard")
