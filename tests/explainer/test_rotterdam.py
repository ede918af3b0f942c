"""Numbers from `riskRegression::ate` and `survival::coxph`, with Breslow's ties, on the Rotterdam cohort."""

import pytest
from sksurv.linear_model import CoxPHSurvivalAnalysis
from statsmodels.duration.hazard_regression import PHReg

from pdwidget import Explainer
from tests.datasets import rotterdam


@pytest.fixture(scope="module")
def ex():
    X, y = rotterdam()
    return Explainer(CoxPHSurvivalAnalysis(ties="breslow").fit(X, y), X, y)


def test_the_two_risks(ex):
    risks = ex.curves("hormon", scale="risk", time=1825).to_frame().estimate
    assert risks.tolist() == pytest.approx([0.257919, 0.249494], abs=1e-5)


@pytest.mark.parametrize(
    ("scale", "kind", "estimate", "se"),
    [
        ("risk", "difference", -0.008425, 0.0173),
        ("risk", "ratio", 0.967334, 0.0669 / 0.9673),
        ("hazard", "ratio", 0.959785, 0.0879),
    ],
)
def test_the_contrast_and_its_error(ex, scale, kind, estimate, se):
    result = ex.contrasts("hormon", scale=scale, contrast=kind, time=1825)
    (row,) = result.to_frame().itertuples()
    assert row.estimate == pytest.approx(estimate, abs=1e-5)
    assert row.se == pytest.approx(se, rel=0.1)
    assert "delta method" in result.caption


def test_the_hazard_ratio_of_statsmodels():
    X, y = rotterdam()
    ex = Explainer(PHReg(y["time"], X, y["event"], ties="breslow").fit(), X, y)
    (row,) = ex.contrasts("hormon", scale="hazard", contrast="ratio").to_frame().itertuples()
    assert row.estimate == pytest.approx(0.959785, abs=1e-5)
    assert row.se == pytest.approx(0.0879, rel=0.1)


def test_a_relative_hazard_has_no_difference(ex):
    with pytest.raises(ValueError, match=r"only its ratio.*Use 'ratio'"):
        ex.contrasts(scale="hazard")
