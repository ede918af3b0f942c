"""A model or a table that pdwidget cannot copy is refused once it has changed."""

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, RobustScaler

from pdwidget import Explainer
from pdwidget.data import table
from tests.datasets import friedman
from tests.oracle import assert_close

X, y = friedman(100, 5)


def closure():
    model = Ridge().fit(X, y)
    return lambda rows: model.predict(rows), lambda: model.fit(X, -y)


def subclass():
    class Doubled(Ridge):
        def predict(self, X):
            return 2 * super().predict(X)

    model = Doubled().fit(X, y)
    return model, lambda: model.fit(X, -y)


def function_in_a_step():
    factor = {"x3": 1}
    step = make_column_transformer(
        (FunctionTransformer(lambda Z: Z * factor["x3"]), ["x3"]), ("passthrough", ["x0"])
    )
    return make_pipeline(step, Ridge()).fit(X, y), lambda: factor.update(x3=2)


def frozen_step():
    scaler = RobustScaler().fit(X)
    return make_pipeline(FrozenEstimator(scaler), Ridge()).fit(X, y), lambda: scaler.fit(2 * X)


def prefit_member():
    member = Ridge().fit(X, y)
    return StackingRegressor([("a", member)], cv="prefit").fit(X, y), lambda: member.fit(X, -y)


def native_booster():
    rows = xgboost.DMatrix(X, y)
    booster = xgboost.train({"booster": "gblinear", "nthread": 1}, rows, 1)
    return booster, lambda: booster.update(rows, 1)


@pytest.mark.parametrize("used", [False, True])
@pytest.mark.parametrize(
    "make", [closure, subclass, function_in_a_step, frozen_step, prefit_member, native_booster]
)
def test_a_model_that_has_changed_is_refused(make, used):
    model, change = make()
    ex = Explainer(model, X)
    before = ex.curves("x0").to_frame() if used else None
    change()
    with pytest.raises(ValueError, match=r"changed since it was passed.*new Explainer"):
        ex.curves("x3")
    if used:
        pd.testing.assert_frame_equal(ex.curves("x0").to_frame(), before)
    assert Explainer(model, X).curves("x3").features == ["x3"]


def test_functions_made_in_a_loop_do_not_all_explain_the_last_model():
    made = []
    for slope in (1, 2):
        made.append(Explainer(lambda rows: slope * rows.x0, X))  # noqa: B023 - the mistake under test
    assert_close(made[1].curves("x0", grid={"x0": [1]}).to_frame().estimate, [2])
    with pytest.raises(ValueError, match="changed since"):
        made[0].curves("x0")


def test_a_change_in_the_middle_of_the_work_is_refused():
    slope = [1]

    def model(rows):
        slope[0] += len(rows) >= len(X)
        return slope[0] * rows.x0

    with pytest.raises(ValueError, match="changed since"):
        Explainer(model, X).curves("x0")


def test_coefficients_that_are_edited_in_place_change_no_earlier_explainer():
    model = Ridge().fit(X, y)
    ex, expected = Explainer(model, X), model.predict(X.assign(x0=1.0)).mean()
    model.coef_[0] = 0
    assert_close(ex.curves("x0", grid={"x0": [1]}).to_frame().estimate, [expected])


def test_a_large_array_that_is_edited_in_place_is_refused(monkeypatch):
    monkeypatch.setattr(table, "MOST_COPIED_CELLS", 100)
    rows = np.array(X)
    ex = Explainer(Ridge().fit(rows, y), rows)
    ex.curves(0)
    rows[:, 3] *= 10
    with pytest.raises(ValueError, match="X has been edited"):
        ex.curves(3)
