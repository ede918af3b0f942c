"""The controls of bands, on a model that has every kind."""

from playwright.sync_api import expect

COX = """
from sksurv.linear_model import CoxPHSurvivalAnalysis
from tests.datasets import pbc
X, y = pbc()
model = CoxPHSurvivalAnalysis().fit(X, y)
"""


def test_a_cox_models_bands_are_analytic_until_another_kind_is_chosen(lab):
    lab.execute(COX)
    screen = lab.show("PDWidget(model, X, y, nvars=3, center=True)")
    screen.tick("Bands")
    screen.press("More")
    expect(screen.control("combobox", "Band kind").locator("option:checked")).to_have_text("Analytic")
    expect(screen.control("spinbutton", "Refits")).to_have_count(0)
    screen.tick("Simultaneous")
    screen.shows(
        lab.table("w.explainer.curves(nvars=3, center=True, bands='analytic', simultaneous=True).to_frame()")
    )
    assert "test of a flat curve" in lab.value("w.caption")
    screen.choose("Band kind", "Subsample")
    expect(screen.control("spinbutton", "Refits")).to_have_value("25")
    assert lab.value("w.curves.band.kind") == "subsample"
