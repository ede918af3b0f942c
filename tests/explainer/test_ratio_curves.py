"""Curves as ratios to a reference."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from sklearn.ensemble import RandomForestClassifier
from sksurv.linear_model import CoxPHSurvivalAnalysis

from pdwidget import Curves, Explainer
from pdwidget.charts.axes import ratio_ticks
from tests.datasets import rotterdam


@pytest.fixture(scope="module")
def claims():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"age": rng.integers(20, 70, 600), "area": rng.choice(list("ABC"), 600)})
    rows["claims"] = rng.poisson(np.exp(1 - rows.age / 40 + 0.5 * (rows.area == "C")))
    return smf.poisson("claims ~ age + area", rows).fit(disp=0), rows


def test_relativities_and_their_intervals_are_the_models_own(claims):
    fit, rows = claims
    found = Explainer(fit, rows).curves("area", contrast="ratio", bands=True).to_frame()
    expected = np.exp(pd.concat([fit.params, fit.conf_int()], axis=1).filter(like="area", axis=0))
    np.testing.assert_allclose(found[["estimate", "lower", "upper"]], [[1, 1, 1], *expected.values], 1e-5)
    assert found["is_reference"].tolist() == [1, 0, 0]


def test_the_hazard_ratio_and_risk_ratio_of_rotterdam():
    X, y = rotterdam()
    ex = Explainer(CoxPHSurvivalAnalysis(ties="breslow").fit(X, y), X, y)
    hazard = ex.curves("hormon", scale="hazard", contrast="ratio")
    risk = ex.curves("hormon", scale="risk", time=1825, contrast="ratio", bands=True)
    assert hazard.to_frame()["estimate"].tolist() == pytest.approx([1, 0.959785], abs=1e-5)
    assert risk.to_frame()["estimate"].tolist() == pytest.approx([1, 0.967334], abs=1e-5)
    assert hazard.label == "Hazard ratio (lower is better)"
    assert "by the delta method, on the log scale" in risk.caption


def test_a_ratio_is_of_means_and_each_ice_line_is_its_rows_own():
    rng = np.random.default_rng(1)
    X = pd.DataFrame({"a": rng.integers(0, 4, 80), "b": rng.normal(size=80)})
    y = rng.random(80) < 0.2 + 0.15 * X.a
    model = RandomForestClassifier(5, random_state=0).fit(X, y)
    settings = {"contrast": "ratio", "center": {"a": 2}, "ice": True, "bands": True, "refits": 6}
    (line,) = Explainer(model, X, y).curves("a", **settings).lines
    ice = np.column_stack([model.predict_proba(X.assign(a=a))[:, 1] for a in range(4)])
    np.testing.assert_allclose(line.estimate, ice.mean(0) / ice[:, 2].mean())
    np.testing.assert_allclose(line.lower * line.upper, line.estimate**2)
    positive = np.where(ice > 0, ice, np.nan)[line.ice_rows]
    assert np.isnan(positive).any()
    np.testing.assert_allclose(line.ice, positive / positive[:, [2]])


@pytest.mark.parametrize("which", ["both", "continuous", "categorical"])
def test_the_table_and_every_chart_keep_the_ratio(claims, tmp_path, which):
    curves = Explainer(*claims).curves(contrast="ratio", center={"age": 40}, bands=True)
    curves.save(tmp_path / "curves.csv")
    again = Curves.from_frame(tmp_path / "curves.csv")
    assert (again.contrast, again.label) == ("ratio", curves.label)
    for result in (curves, again):
        spec = json.dumps(result.to_vegalite(which=which))
        assert '"type": "log"' in spec
        assert '{"calculate": "1", "as": "zero"}' in spec
        result.save(tmp_path / "curves.svg", which=which, share_y=which != "continuous")


def test_what_has_no_ratio_is_refused(claims):
    ex, table = Explainer(*claims), Explainer(*claims).curves("area", contrast="ratio").to_frame()
    with pytest.raises(ValueError, match="the zero of this scale is arbitrary"):
        ex.curves(scale="link", contrast="ratio")
    with pytest.raises(ValueError, match="'causal' gives differences"):
        ex.curves(method="causal", contrast="ratio")
    with pytest.raises(ValueError, match="y_range must lie above 0"):
        ex.curves(contrast="ratio").chart(y_range=(0, 2))
    with pytest.raises(ValueError, match="not positive"):
        Curves.from_frame(table.assign(estimate=[1, 0, 2]))
    with pytest.raises(ValueError, match="is no ratio"):
        Curves.from_frame(pd.concat([table, ex.curves("age").to_frame()]))


def test_a_mean_that_is_not_positive_has_no_ratio():
    ex = Explainer(lambda rows: rows.x, pd.DataFrame({"x": [-1.0, 1, 2]}))
    with pytest.raises(ValueError, match="two positive means"):
        ex.curves(contrast="ratio")
    with pytest.warns(UserWarning, match="left empty"):
        (line,) = ex.curves(contrast="ratio", center={"x": 1}).lines
    np.testing.assert_allclose(line.estimate, [np.nan, 1, 2])


def test_a_log_axis_has_a_few_ticks_and_one_at_1():
    rng = np.random.default_rng(0)
    for low, high in np.exp([-1, 1] * 10 ** rng.uniform(-3, 1.3, (500, 2))):
        ticks = ratio_ticks(low, high)
        assert 1 in ticks
        assert 2 <= len(ticks) <= 9
