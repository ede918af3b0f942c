"""The curves of single rows, against the model's own predictions."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

from pdwidget import Curves, Explainer
from tests import datasets
from tests.charts.rendering import marks, texts
from tests.widget import models

close = np.testing.assert_allclose


def curve(found, feature, group="This row"):
    table = found.to_frame()
    return table[(table.feature == feature) & (table.group == group)]


def test_each_row_has_its_curve_through_its_own_value_over_the_mean():
    model, X, y = models.untidy()
    rows = pd.DataFrame({"ratio": [np.nan, 0.123], "size": [9.0, 0], "count": [2, 3], "city": ["e", None]})
    found = Explainer(model, X, y).what_if(rows.set_axis(["Ann", "Bob"]), grid=12)
    rows = rows[list(X)].astype(X.dtypes)
    close(found.predictions.estimate, model.predict(rows))
    for feature in ("size", "ratio", "count"):
        for group, own in (("Row 1", rows[:1]), ("Row 2", rows[1:]), ("Mean of all rows", X)):
            line = curve(found, feature, group)
            close(line.estimate, [model.predict(own.assign(**{feature: at})).mean() for at in line.value])
    for panel in found.panels:
        close([line.estimate[line.mark.point] for line in panel.lines[1:]], model.predict(rows))
    assert found.warnings == ["Row 1 is outside the data in size."]
    spec = found.to_vegalite()
    assert texts(spec).count("outside the data") == 1
    assert sum(item.get("size") == 121 for mark in marks(spec) for item in mark["items"]) == 2 * 4
    assert "Ann" not in f"{spec} {found.caption} {found.to_frame().to_csv()} {found.predictions}"
    close(Curves.from_frame(found.to_frame()).to_frame().estimate, found.to_frame().estimate)


def test_features_are_ordered_by_how_far_they_move_this_row():
    X = pd.DataFrame(np.random.default_rng(0).uniform(size=(200, 3)), columns=["gate", "a", "b"])
    ex = Explainer(lambda rows: np.squeeze(np.where(rows.gate > 0.5, 3 * rows.a, 3 * rows.b)), X)
    assert ex.what_if({"gate": 0.9, "a": 0.5, "b": 0.4}).features == ["a", "gate", "b"]
    assert ex.what_if({"gate": 0.1, "a": 0.5, "b": 0.4}).features == ["b", "gate", "a"]


def test_a_row_comes_in_any_form():
    X, y = datasets.friedman(60, 5)
    model = LinearRegression().fit(X, y)
    ex, row = Explainer(model, X), X.iloc[[7]]
    forms = [
        row,
        row.iloc[0],
        row.iloc[0].to_dict(),
        row.to_dict("records"),
        row.to_numpy(),
        row.to_numpy()[0],
    ]
    for form in [*forms, pl.DataFrame(row.to_dict("list")), row.iloc[:, ::-1].assign(extra="x")]:
        close(ex.what_if(form).predictions.estimate, model.predict(row))


def test_dummies_and_derived_columns_follow():
    rng = np.random.default_rng(0)
    raw = pd.DataFrame({"age": rng.uniform(20, 80, 300), "region": rng.choice(list("ABC"), 300)})
    X = pd.get_dummies(raw.assign(age2=raw.age**2), drop_first=True)
    model = LinearRegression().fit(X, rng.normal(size=300))
    ex = Explainer(model, X)
    row = pd.DataFrame({"age": [30.0], "age2": 900.0, "region_B": False, "region_C": True})
    for form in (row, row.iloc[0], {"age": 30, "region": "C"}):
        close(ex.what_if(form).predictions.estimate, model.predict(row))
    with pytest.warns(UserWarning, match="'age2' does not agree"):
        line = curve(ex.what_if(row.assign(age2=1.0)), "age")
    close(line.estimate, [model.predict(row.assign(age=at, age2=at**2))[0] for at in line.value])


def test_a_survival_model_gives_the_rows_survival_curve():
    model, X, y = models.pbc()
    found = Explainer(model, X, y).what_if(X[5:6], nvars=2, time=1000)
    for group, rows in (("This row", X[5:6]), ("Mean of all rows", X)):
        line = curve(found, "(time)", group)[1:]
        steps = model.predict_survival_function(rows, return_array=True).mean(axis=0)
        close(line.estimate, steps[np.searchsorted(model.unique_times_, line.value, "right") - 1])
    own = found.over_time.lines[1]
    assert found.over_time.axis.values[own.mark.point] == 1000
    close(own.estimate[own.mark.point], found.predictions.estimate)
    assert "Time" in texts(found.to_vegalite(theme="manuscript"))


def test_only_a_pair_of_values_that_never_go_together_is_marked():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(1000, 4)), columns=["height", "weight", "a", "b"])
    X["weight"] = X.height + X.weight / 3
    X["sex"] = rng.choice(["f", "m"], 1000)
    X["pregnant"] = (X.sex == "f") & (rng.random(1000) < 0.2)
    ex = Explainer(lambda rows: rows.height + rows.a, X, sample=400)
    usual = {"height": 1, "weight": 1, "a": -2.5, "b": 2.5, "sex": "f", "pregnant": True}
    found = ex.what_if([usual, usual | {"weight": -1}, usual | {"sex": "m"}])
    assert [[set(pair) for pair in own] for own in found.predictions.unseen] == [
        [],
        [{"height", "weight"}],
        [{"sex", "pregnant"}],
    ]
    assert texts(found.to_vegalite()).count("unlike any real row") == 4
    assert not ex.what_if(X.nlargest(12, "height")).warnings


def test_refusals_name_the_cause():
    X, y = datasets.friedman(60, 5)
    model = LinearRegression().fit(X, y)
    ex = Explainer(model, X)
    for rows, words in [
        (X[:1].drop(columns="x2"), "lacks columns .* 'x2'"),
        (X[:13], "13 rows"),
        (X[:1].assign(x1="tall"), r"rows\['x1'\] must hold numbers"),
        (X[:1].assign(x1=np.nan), "'x1' is missing"),
        ([1, 2], "2 columns"),
        (17, r"X.loc\[\[17\]\]"),
    ]:
        with pytest.raises((TypeError, ValueError), match=words):
            ex.what_if(rows)
    for features in (None, "x0"):
        with pytest.raises(ValueError, match=r"X has one row.*what_if"):
            Explainer(model, X[:1]).curves(features)
