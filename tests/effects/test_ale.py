import numpy as np
import pandas as pd
import pytest

from pdwidget import Explainer
from pdwidget.data.table import Table
from pdwidget.effects.ale import order_levels
from tests.datasets import untidy
from tests.oracle import assert_close


@pytest.mark.parametrize("grid", [50, {"size": [-9, -8, 0, 7, 8]}], ids=["quantiles", "empty intervals"])
def test_it_lies_on_the_partial_dependence_of_an_additive_model(grid):
    X, _ = untidy()

    def additive(X):
        return X["size"] ** 2 + X.city.cat.codes**2 + np.log(X.ratio).fillna(5) + X["count"]

    table = (
        Explainer(additive, X, sample_weight=1 + X["count"])
        .curves(method=["pd", "ale"], grid=grid)
        .to_frame()
    )
    assert_close(table.query("method == 'ale'").estimate, table.query("method == 'pd'").estimate)


def test_closed_form_for_a_product_of_tied_features():
    rng = np.random.default_rng(0)
    a = rng.random(4000)
    X = pd.DataFrame({"a": a, "b": a + rng.normal(0, 0.02, 4000)})
    table = Explainer(lambda X: X.a * X.b, X).curves("a", method="ale").to_frame()
    # The local slope is E[b | a] = a, and the mean prediction is 1/3.
    assert_close(table.estimate, table.value**2 / 2 - 1 / 6 + 1 / 3, 0.02)


def test_levels_whose_rows_are_alike_are_neighbours():
    rng = np.random.default_rng(0)
    place = rng.integers(5, size=900)
    X = pd.DataFrame({"level": np.array(list("daebc"))[place], "x": place + rng.normal(size=900)})
    level, other = Table(X).columns
    order = "".join(np.array(level.levels.values)[np.argsort(order_levels(level, [other], np.arange(900)))])
    assert order in ("daebc", "cbead")

    def wild(X):
        own = X.level.map(dict(zip("daebc", range(5), strict=True)))
        return own + 50 * ((X.x - own).abs() > 4.6)

    lines = Explainer(wild, X).curves("level", method=["ale", "pd"], center={"level": "d"}).panels[0].lines
    errors = [np.abs(line.estimate - [1, 3, 4, 0, 2]).max() for line in lines]
    assert errors[0] < 0.3 < 2 < errors[1]


def test_it_keeps_its_steps_where_they_lead_past_the_bounds_of_the_scale():
    a = np.linspace(0, 1, 2000)
    X = pd.DataFrame({"a": a, "b": a})

    def shares(X):
        p = 0.5 + 2 * np.clip(X.a - X.b, -0.2, 0.2)
        return np.column_stack([1 - p, p])

    table = Explainer(shares, X, derived=False).curves("a", method="ale").to_frame()
    assert_close(np.diff(table.estimate), 2 * np.diff(table.value))
    assert table.estimate.min() < 0 < 1 < table.estimate.max()


def test_a_groups_curve_stops_where_its_rows_stop():
    age = np.random.default_rng(0).uniform(20, 80, 600)
    X = pd.DataFrame({"age": age, "stage": np.where(age > 50, "post", "pre")})
    table = Explainer(lambda X: X.age / 10, X).curves("age", method="ale", by="stage").to_frame()
    has_rows = (table.value > 50) == (table.group == "post")
    assert (table.estimate.notna() == has_rows).all()
    assert_close(table.estimate[has_rows], table.value[has_rows] / 10)
