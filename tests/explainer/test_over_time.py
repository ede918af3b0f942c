"""Adjusted curves over time."""

import numpy as np
import pandas as pd
import pytest
from sksurv.ensemble import RandomSurvivalForest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from sksurv.util import Surv

from pdwidget import Explainer
from pdwidget.data.risk_sets import numbers_at_risk
from tests.datasets import rotterdam


@pytest.fixture(scope="module")
def cohort():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"arm": rng.integers(0, 2, 150), "age": rng.normal(size=150), "site": np.arange(150) % 2}
    )
    time, end = rng.exponential(4 * np.exp(0.5 * X.arm - 0.5 * X.age)), rng.uniform(2, 10, 150)
    return X, Surv.from_arrays(time < end, np.minimum(time, end))


@pytest.fixture(scope="module")
def cox(cohort):
    return Explainer(CoxPHSurvivalAnalysis().fit(*cohort), *cohort, labels={"time_unit": "years"})


def test_the_risk_difference_of_rotterdam_is_that_of_risk_regression():
    X, y = rotterdam()
    ex = Explainer(CoxPHSurvivalAnalysis(ties="breslow").fit(X, y), X, y)
    plain, difference, ratio = (
        ex.over_time("hormon", scale="risk", time=[365, 1825], bands=True, **own)
        .to_frame()
        .query("time > 365")
        for own in ({}, {"center": True}, {"contrast": "ratio"})
    )
    assert plain["estimate"].tolist() == pytest.approx([0.257919, 0.249494], abs=1e-5)
    assert difference["estimate"].tolist() == pytest.approx([0, -0.008425], abs=1e-5)
    assert ratio["estimate"].tolist() == pytest.approx([1, 0.967334], abs=1e-5)
    assert (difference.upper - difference.estimate).iloc[1] / 1.96 == pytest.approx(0.0173, rel=0.1)


@pytest.mark.parametrize("scale", ["surv", "rmst"])
def test_a_forests_curves_are_its_mean_predictions_in_each_group(cohort, scale):
    X, y = cohort
    model, weights = RandomSurvivalForest(3, random_state=0).fit(X, y), 1 + np.arange(150) % 3
    ex = Explainer(model, X, y, sample_weight=weights)
    found = ex.over_time("age", values=[1, -1], by="site", scale=scale, time=5).to_frame()
    assert (found.time.min(), found.time.max()) == (0, 5)
    knots = np.append(0, model.unique_times_)
    for (age, site), own in found.groupby(["value", "group"]):
        ice = model.predict_survival_function(X.assign(age=age), return_array=True)
        mean = np.append(1, np.average(ice, 0, weights * (X.site == int(site))))
        expected = mean[np.searchsorted(knots, own.time, "right") - 1]
        if scale == "rmst":
            expected = [mean @ np.diff(np.minimum(knots, time), append=time) for time in own.time]
        np.testing.assert_allclose(own.estimate, expected, atol=1e-9)


@pytest.mark.parametrize("bands", ["analytic", "bootstrap"])
@pytest.mark.parametrize("contrast", ["difference", "ratio"])
def test_a_band_is_that_of_the_curves_at_each_time(cox, bands, contrast):
    settings = {"scale": "risk", "contrast": contrast, "bands": bands, "refits": 5}
    found = cox.over_time("arm", values=[1, 0], center=True, **settings).to_frame()
    assert found[["lower", "upper"]].notna().all(axis=None)
    for time in found.time.unique()[[0, 20, -1]]:
        expected = cox.curves("arm", time=time, center={"arm": 1}, **settings).to_frame()
        columns = ["estimate", "lower", "upper"]
        np.testing.assert_allclose(found.loc[found.time == time, columns], expected[columns], 1e-4)


def test_a_simultaneous_band_is_wider_but_within_bonferronis(cox):
    pointwise, whole, bonferroni = (
        cox.over_time("arm", time=range(1, 7), center=True, bands=True, **own).to_frame().upper[6:]
        for own in ({}, {"simultaneous": True}, {"level": 1 - 0.05 / 6})
    )
    assert (pointwise < whole).all()
    assert (whole < bonferroni).all()


def test_a_band_spans_the_times_with_enough_events_and_rows_at_risk(cox, cohort):
    y, found = cohort[1], cox.over_time("arm", bands=True).to_frame()
    assert (y["event"] & (y["time"] <= found.time.min())).sum() == 20
    assert (y["time"] >= found.time.max()).sum() == 20


def test_a_simultaneous_band_of_survival_is_even_in_the_logit_and_mirrors_that_of_risk(cox):
    survival, risk = (
        cox.over_time("arm", scale=scale, bands=True, simultaneous=True).to_frame()
        for scale in ("surv", "risk")
    )
    lower, estimate, upper = np.log(1 / survival[["lower", "estimate", "upper"]] - 1).values.T
    assert (lower > upper).all()
    np.testing.assert_allclose(lower + upper, 2 * estimate, atol=1e-9)
    np.testing.assert_allclose(risk.upper, 1 - survival.lower, 1e-3)


def test_numbers_at_risk_count_the_rows_as_observed(cox, cohort):
    X, y = cohort
    counted = cox.over_time("arm", by="site").at_risk()
    assert counted.time.unique().tolist() == [0, 2, 4, 6, 8]
    for row in counted.itertuples():
        assert (
            row.at_risk == ((X.arm == row.value) & (X.site == int(row.group)) & (y["time"] >= row.time)).sum()
        )
    together = cox.over_time("age").at_risk()
    assert together.at_risk.tolist() == [(y["time"] >= time).sum() for time in together.time]
    entry, exit = np.array([0, 0, 2, 3.0]), np.array([2, 5, 4, 6.0])
    assert numbers_at_risk(exit, entry, np.arange(7.0)).tolist() == [2, 2, 2, 2, 3, 2, 1]


def test_the_caption_and_the_exports(cox, tmp_path):
    result = cox.over_time("arm", scale="risk", center=True, bands=True, simultaneous=True)
    for words in ("Risk of the event, difference", "the reference is arm = 0", "simultaneous", "at risk"):
        assert words in result.caption
    for ending in ("svg", "pdf", "csv", "vg.json"):
        result.save(tmp_path / f"figure.{ending}", theme="manuscript")
    picture = (tmp_path / "figure.svg").read_text()
    for words in ("Time (years)", "Number at risk", f">{result.at_risk().at_risk[1]}<"):
        assert words in picture
    assert "Number at risk" not in str(result.to_vegalite(at_risk=False))
    np.testing.assert_allclose(pd.read_csv(tmp_path / "figure.csv").upper, result.to_frame().upper)


def test_without_y_there_are_curves_and_no_numbers_at_risk(cox, cohort):
    result = Explainer(CoxPHSurvivalAnalysis().fit(*cohort), cohort[0]).over_time("arm")
    pd.testing.assert_frame_equal(result.to_frame(), cox.over_time("arm").to_frame())
    assert "at risk" not in result.caption + str(result.to_vegalite())
    with pytest.raises(ValueError, match="need y"):
        result.at_risk()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scale": "hazard"}, "does not change with time"),
        ({"time": []}, "needs one"),
        ({"time": [1, -1]}, "0 or more"),
        ({"values": range(13)}, "limit is 12"),
        ({"values": [1], "center": True}, "one more value"),
        ({"scale": "risk", "contrast": "ratio", "time": [0]}, "positive means"),
    ],
)
def test_refusals(cox, settings, message):
    with pytest.raises(ValueError, match=message):
        cox.over_time("age", **settings)


def test_a_model_with_no_times_is_refused(cohort):
    with pytest.raises(ValueError, match="survival curves"):
        Explainer(lambda rows: rows.age, cohort[0]).over_time("age")
