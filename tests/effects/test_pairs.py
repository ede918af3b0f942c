import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.inspection import partial_dependence
from sklearn.linear_model import LinearRegression

from pdwidget import Explainer
from tests.datasets import friedman, untidy
from tests.oracle import assert_close, brute_ice, with_value

X, y = friedman(200, 6)


def test_a_surface_equals_scikit_learns_brute_force():
    model = RandomForestRegressor(3, random_state=0).fit(X, y)
    brute = partial_dependence(model, X, ["x0", "x1"], method="brute", grid_resolution=9)
    surface = Explainer(model, X).surface(
        "x0", "x1", grid=dict(zip(["x0", "x1"], brute.grid_values, strict=True))
    )
    assert (surface.route, surface.count.sum()) == ("trees", 200)
    assert_close(surface.estimate, brute.average[0])


@pytest.mark.parametrize("route", ["trees", "predict"])
def test_levels_gaps_and_weights(route):
    rows, price = untidy()
    model = HistGradientBoostingClassifier(max_iter=9).fit(rows, price > 1)
    weights = 1.0 + rows["count"]
    ex = Explainer(model if route == "trees" else model.predict_proba, rows, sample_weight=weights)
    surface = ex.surface("city", "ratio", grid=4)
    ratios = [*surface.b.values[:-1], "(missing)"]
    ice = [
        brute_ice(lambda X: model.predict_proba(X)[:, 1], with_value(rows, "city", city), "ratio", ratios)
        for city in surface.a.levels
    ]
    assert surface.route == route
    assert_close(surface.estimate, np.average(ice, axis=1, weights=weights))
    assert surface.count[-1, -1] == (rows.city.isna() & rows.ratio.isna()).sum()


@pytest.mark.parametrize("model", [LinearRegression().fit(X, y), lambda X: np.sin(9 * X.x0) + X.x1**2])
def test_an_additive_model_has_no_interaction(model):
    ex = Explainer(model, X)
    assert (ex.interactions().to_frame()[["h2", "strength"]] == 0).all(axis=None)
    assert not ex.surface("x0", "x1").interaction.any()


def test_closed_form_for_a_product():
    ex = Explainer(lambda X: 4 * X.x0 * X.x1 + X.x2, X)
    top = ex.interactions(3).to_frame().iloc[0]
    left = 4 * (X.x0 - X.x0.mean()) * (X.x1 - X.x1.mean())
    assert {top.feature_a, top.feature_b} == {"x0", "x1"}
    assert (top.strength, top.h2) == pytest.approx((left.std(ddof=0), left.var() / (4 * X.x0 * X.x1).var()))
    table = ex.surface("x0", "x1").to_frame()
    assert_close(
        table.interaction, 4 * (table.value_a - X.x0.mean()) * (table.value_b - X.x1.mean()) + left.mean()
    )


def test_refusals():
    ex = Explainer(lambda X: X.x0, friedman(400, 5)[0])
    with pytest.raises(ValueError, match="two different features"):
        ex.surface("x0", "x0")
    with pytest.raises(ValueError, match="limit"):
        ex.surface("x0", "x1", grid=300)
